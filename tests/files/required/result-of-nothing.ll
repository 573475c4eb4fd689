; A call may expect a result of a function that gives none, as Numba's calls of `sincos` do. It is still a direct call.
; RUN: -mcpu=sm_80 -O0 --link library.ll | check CALLED
; RUN: -mcpu=sm_80 -O2 --link library.ll | check INLINED
; CALLED-NOT: prototype
; CALLED: call.uni fill,
; INLINED-NOT: call
; INLINED: st.global.b32 [{{.*}}], 7;
declare ptr @fill(ptr)

define ptx_kernel void @k(ptr %p) {
  %unused = call ptr @fill(ptr %p)
  ret void
}
;--- library.ll
define void @fill(ptr %p) {
  store i32 7, ptr %p
  ret void
}
