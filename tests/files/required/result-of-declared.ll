; A declaration may be wrong about its function's result, so the call's own type counts.
; RUN: -mcpu=sm_80 -O0
; RUN: -mcpu=sm_80 -O2
; CHECK: call
; CHECK: ld.param.b32 [[RESULT:%r\d+]],
; CHECK: [func_retval0+0], [[RESULT]];
declare void @elsewhere()

define i32 @f() {
  %r = call i32 @elsewhere()
  ret i32 %r
}
