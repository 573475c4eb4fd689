;--- operands take their places
; RUN: -mcpu=sm_80
; CHECK-NOT: gone
define void @f(i32 %a, float %b) {
  ; CHECK: ld.param.u32 [[TIED:%r[0-9]+]], [f_param_0];
  ; CHECK: add.s32 [[TIED]],
  ; CHECK-SAME: [[TIED]], 5; // $ -5 ?
  %r = call i32 asm "add.s32 $0, $1, ${2}; // $$ ${2:n} é", "=r,0,n"(i32 %a, i32 5)
  ; CHECK: mov.b32 t, [[TIED]];
  call void asm sideeffect "{ .reg .b32 t; mov.b32 t, $0; }", "r"(i32 %r)
  ; CHECK: // %r2
  call void asm sideeffect "// $0", "r"(float %b)
  ; CHECK-NOT: gone
  %unused = call i32 asm "gone $0;", "=r"()
  ret void
}

;--- an accumulator stays in one register, since ptxas would wait for an asynchronous instruction before a copy
; RUN: -O1
; RUN: -O2
define float @f(float %start, i32 %n) {
entry:
  br label %again
again:
  %sum = phi float [%start, %entry], [%waited, %again]
  %i = phi i32 [0, %entry], [%next, %again]
  ; CHECK: // first [[SUM:%f[0-9]+]]
  ; CHECK-NOT: mov.f32
  ; CHECK: // second [[SUM]]
  ; CHECK-NOT: mov.f32
  ; CHECK: // wait [[SUM]]
  ; CHECK-NOT: mov.f32
  ; CHECK: // last wait [[SUM]]
  %first = call float asm sideeffect "// first $0", "=f,0"(float %sum)
  %second = call float asm sideeffect "// second $0", "=f,0"(float %first)
  %waited = call float asm sideeffect "// wait $0", "=f,0"(float %second)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %again, label %done
done:
  %result = call float asm sideeffect "// last wait $0", "=f,0"(float %waited)
  ret float %result
}

;--- a result that is tied to undef has one value
; RUN: -O2
; CHECK: mov.b32 [[TIED:%r[0-9]+]], 0;
; CHECK-NEXT: // [[TIED]]
define i32 @f() {
  %x = call i32 asm sideeffect "// $0", "=r,0"(i32 undef)
  ret i32 %x
}

;--- a wide operand is packed and unpacked
; RUN: -mcpu=sm_90 -mattr=+ptx83
; CHECK: mov.b128 %wide1, {
; CHECK: mov.b128 %wide0, %wide1;
; CHECK: }, %wide0;
define i128 @f(i128 %w) {
  %x = call i128 asm "mov.b128 $0, $1;", "=q,q"(i128 %w)
  ret i128 %x
}

;--- a wide operand needs its version and its GPU
; RUN: -mcpu=sm_70
; RUN: -mcpu=sm_60 | fails | check OLD
; CHECK: .version 8.3
; OLD: needs a newer GPU than sm_60
define void @f(ptr %p) {
  call void asm "// $0", "=*q"(ptr elementtype(i128) %p)
  ret void
}

;--- an indirect output reaches shared memory
; RUN: -mcpu=sm_80
; CHECK: st.shared
@s = addrspace(3) global i32 undef

define void @f() {
  call void asm "mov.b32 $0, 6;", "=*imr"(ptr addrspace(3) elementtype(i32) @s)
  ret void
}
