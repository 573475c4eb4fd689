; A mask in an aggregate has a byte for each lane, as in llc, wherever padding leaves room for that.
; RUN: -mcpu=sm_80 -O1
; RUN: -mcpu=sm_80 -O1 | run 6 | check OUT
; OUT: out: 6 6 0

; CHECK-LABEL: roomy(
; CHECK: st.param.b32 [func_retval0+0]
define { <4 x i1>, i32 } @roomy({ <4 x i1>, i32 } %x) {
  ret { <4 x i1>, i32 } %x
}

; CHECK-LABEL: tight(
; CHECK: st.param.b8 [func_retval0+0]
; CHECK: st.param.b16 [func_retval0+2]
define { <4 x i1>, i16 } @tight({ <4 x i1>, i16 } %x) {
  ret { <4 x i1>, i16 } %x
}

define ptx_kernel void @k(ptr %out, i32 %n) {
  %bits = trunc i32 %n to i4
  %mask = bitcast i4 %bits to <4 x i1>
  %a = insertvalue { <4 x i1>, i32 } zeroinitializer, <4 x i1> %mask, 0
  %b = insertvalue { <4 x i1>, i16 } zeroinitializer, <4 x i1> %mask, 0
  %c = call { <4 x i1>, i32 } @roomy({ <4 x i1>, i32 } %a)
  %d = call { <4 x i1>, i16 } @tight({ <4 x i1>, i16 } %b)
  %second = getelementptr i32, ptr %out, i32 1
  store { <4 x i1>, i32 } %c, ptr %out
  store { <4 x i1>, i16 } %d, ptr %second
  ret void
}
