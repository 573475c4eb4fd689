; RUN: -mcpu=sm_80

;--- aliases export functions and kernels
; CHECK: .visible .func g{{$}}
; CHECK: .visible .entry entry(
; CHECK: .alias g, f;
define void @f() { ret void }
@g = alias void (), ptr @f
define private ptx_kernel void @body() { ret void }
@entry = alias void (), ptr @body

;--- constructors are listed for the loader
; CHECK-NOT: fini
; CHECK: __init_array_object_setup_{{.*}}_101 = setup;
; CHECK-NOT: fini
; CHECK: .weak .entry nvptx$device$init()
; CHECK-NOT: fini
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 101, ptr @setup, ptr null}]
define internal void @setup() { ret void }

;--- a function's address is in a register before it is added to or read
; RUN: -mcpu=sm_80 -O0
; CHECK-NOT: {{g\+|name\+|\[g}}
@other_name = alias void (), ptr @g
define void @g() { ret void }

define i32 @f(ptr %p) {
  store volatile ptr getelementptr (i8, ptr @g, i64 3), ptr %p
  store volatile i64 sub (i64 ptrtoint (ptr @other_name to i64), i64 8), ptr %p
  %a = load volatile i32, ptr @g
  %b = load volatile i32, ptr getelementptr (i8, ptr @g, i64 -4)
  ret i32 %b
}

;--- a weak declaration is weak wherever the assembler allows
; CHECK: .weak .func {{.*}}malloc
; CHECK: .extern .func hook
; CHECK: .weak .global .align 4 .u32 v;
@v = extern_weak addrspace(1) global i32
declare extern_weak ptr @malloc(i64)
declare extern_weak void @hook(ptr addrspace(1))

define ptr @f() {
  call void @hook(ptr addrspace(1) @v)
  %p = call ptr @malloc(i64 1)
  ret ptr %p
}
