; RUN: -mcpu=sm_80 -O3

;--- a constant leaves an index that may wrap only in a small space
; CHECK-LABEL: ) in_shared(
; CHECK: +128]
define i32 @in_shared(ptr addrspace(3) %p, i32 %i) {
  %j = add i32 %i, 32
  %at = getelementptr i32, ptr addrspace(3) %p, i32 %j
  %x = load i32, ptr addrspace(3) %at
  ret i32 %x
}

; CHECK-LABEL: ) in_global(
; CHECK-NOT: +128]
define i32 @in_global(ptr addrspace(1) %p, i32 %i) {
  %j = add i32 %i, 32
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %j
  %x = load i32, ptr addrspace(1) %at
  ret i32 %x
}

;--- addresses given to assembly and to intrinsics share their variable part
; CHECK: mul.wide
; CHECK-NOT: mul.wide
; CHECK: , 256;
; CHECK-NOT: mul.wide
; CHECK: +512]
define void @f(ptr addrspace(1) %p, i32 %i) {
  %j = or disjoint i32 %i, 64
  %k = or disjoint i32 %i, 128
  %a = getelementptr i32, ptr addrspace(1) %p, i32 %j
  %b = getelementptr i32, ptr addrspace(1) %p, i32 %k
  call void asm sideeffect "st.global.b32 [$0], 0;", "l"(ptr addrspace(1) %a)
  call void @llvm.nvvm.prefetch.global.L2(ptr addrspace(1) %b)
  ret void
}

;--- an offset from null is in no known space
; CHECK: st.b64
define ptx_kernel void @k(ptr %out, i64 %x) {
  %p = getelementptr i8, ptr null, i64 %x
  store i64 0, ptr %p
  store i8 0, ptr %out
  ret void
}
