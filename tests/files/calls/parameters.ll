; RUN: -mcpu=sm_80

;--- an odd integer fills its slot, and is read by its own bytes
; CHECK: .param .b32 f_param_0,
; CHECK-NEXT: .param .b64 f_param_1
; CHECK: ld.param.u16
; CHECK: [f_param_0+2]
; CHECK: ld.param.u32
; CHECK: [f_param_1+4]
; CHECK: 1048575
; CHECK: st.param.b32 [param0+0]
; CHECK: ld.param.b32
; CHECK: bfe.s32
; CHECK: st.param.b32 [func_retval0+0]
define signext i20 @f(i20 %a, i36 %b) {
  %r = call signext i20 @f(i20 zeroext %a, i36 %b)
  ret i20 %r
}

;--- a vector result is the same buffer everywhere
; CHECK: .param .align 16 .b8 func_retval0[16]) g
declare <3 x float> @g()

; CHECK: .param .align 16 .b8 func_retval0[16]) f
; CHECK: .param .align 16 .b8 retval0[16];
; CHECK: .param .align 16 .b8 _[16]
define <3 x float> @f(ptr %p) {
  %a = call <3 x float> @g()
  %b = call <3 x float> %p()
  ret <3 x float> %b
}
