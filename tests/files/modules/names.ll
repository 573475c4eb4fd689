; RUN: -mcpu=sm_80

;--- names that PTX can't spell are renamed without clashes
; CHECK-NOT: {{[^\x00-\x7f]}}
; CHECK: .func a$2Eb$(
define void @"a.b"() { ret void }
; CHECK: .func a$2Eb(
define void @"a$2Eb"() { ret void }
; CHECK: .func $__(
define void @"_"() { ret void }
; CHECK: .func $_WARP_SZ(
define void @"WARP_SZ"() { ret void }
; CHECK: .func $_9lives(
define void @"9lives"() { ret void }
; CHECK-NOT: {{[^\x00-\x7f]}}
; CHECK: .func gr$C3$B6$C3$9Fe(
define void @"größe"() { ret void }
; CHECK: // @quote"?// ret;{{$}}
; CHECK: .func quote$22$0A$2F$2F$20ret$3B(
define void @"quote\22\0A// ret;"() { ret void }
; CHECK: .func $25r1(
define void @"%r1"() { ret void }

;--- our own names never hide a symbol
@param0 = global i32 0
@f_param_0 = global i32 0
declare void @g(ptr, ptr)

; CHECK: .param .b32 f_param_0${{$}}
; CHECK: st.global.b32 [f_param_0],
; CHECK: .param .b64 param0$;
define void @f(i32 %x) {
  store i32 %x, ptr @f_param_0
  call void @g(ptr @param0, ptr null)
  ret void
}
