; An alloca that only holds a kernel's parameter is read in place, unless its offsets are narrower than that space's.
; RUN: -mcpu=sm_80 -O2 | check WIDE
; RUN: -mcpu=sm_80 -O2 -nvptx-short-ptr | check SHORT
; WIDE-NOT: .local
; SHORT: ld.local
define ptx_kernel void @k([4 x i32] %items, ptr %out, i32 %i) {
  %array = alloca [4 x i32], addrspace(5)
  store [4 x i32] %items, ptr addrspace(5) %array
  %at = getelementptr i32, ptr addrspace(5) %array, i32 %i
  %v = load i32, ptr addrspace(5) %at
  store i32 %v, ptr %out
  ret void
}
