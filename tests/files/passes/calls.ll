; What the passes learn of callees, and what becomes of those.
; RUN: -O2

;--- noalias outlives inlining
; CHECK-NOT: call
; CHECK-NOT: ld.u32
; CHECK: st.param.b32 [func_retval0+0], 1;
define internal i32 @set(ptr noalias %p, ptr noalias %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @f(ptr %p, ptr %q) {
  %v = call i32 @set(ptr %p, ptr %q)
  ret i32 %v
}

;--- noalias holds for one call only
; CHECK-LABEL: f(
; CHECK: ld.u32
; CHECK: st.b32
; CHECK: ld.u32
; CHECK: st.b32
define internal void @copy(ptr noalias %to, ptr noalias %from) {
  %v = load i32, ptr %from
  %w = add i32 %v, 1
  store i32 %w, ptr %to
  ret void
}
define void @f(ptr %a, ptr %b, ptr %c, ptr %d) {
  call void @copy(ptr %a, ptr %b)
  call void @copy(ptr %c, ptr %d)
  ret void
}

;--- a load is forwarded over a call that only reads
; CHECK-LABEL: f(
; CHECK: call
; CHECK-NOT: ld.u32
; CHECK: ret;
define internal i32 @peek(ptr %p) noinline {
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @f(ptr %p, ptr %q, i32 %x) {
  store i32 %x, ptr %p
  %a = call i32 @peek(ptr %q)
  %b = load i32, ptr %p
  %sum = add i32 %a, %b
  ret i32 %sum
}

;--- a weak callee's body says nothing of its effects
; CHECK-LABEL: ) f(
; CHECK: call
; CHECK: ld.u32
define weak void @hook() {
  ret void
}
define i32 @f(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  call void @hook()
  %v = load i32, ptr %p
  ret i32 %v
}

;--- an inlined linkonce_odr body is dropped
; CHECK-NOT: twice
define linkonce_odr i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
define i32 @f(i32 %x) {
  %y = call i32 @twice(i32 %x)
  ret i32 %y
}

;--- a call through a constant table is inlined, and the rest of the table is never read
; CHECK-NOT: call
; CHECK: mul.lo.s32
@methods = internal constant [2 x ptr] [ptr @triple, ptr @unsupported]
define internal i32 @triple(i32 %x) {
  %y = mul i32 %x, 3
  ret i32 %y
}
define internal i32 @unsupported(i32 %x) {
  %y = call i32 @llvm.no.such.thing(i32 %x)
  ret i32 %y
}
define internal i32 @dispatch(ptr %table, i32 %x) {
  %method = load ptr, ptr %table
  %y = call i32 %method(i32 %x)
  ret i32 %y
}
define i32 @f(i32 %x) {
  %y = call i32 @dispatch(ptr @methods, i32 %x)
  ret i32 %y
}
