; What one function taught the legalizer misleads no other.
; RUN: -mcpu=sm_80

; CHECK-LABEL: ) a(
; CHECK: mul.rn.f32
; CHECK: , 4;
define i64 @a(float %x, i32 %n) {
  %square = fmul float %x, %x
  %m = fptoui float %square to i32
  %sum = add i32 %m, %n
  %wide = zext i32 %sum to i64
  %r = shl i64 %wide, 2
  ret i64 %r
}

; CHECK-LABEL: ) b(
; CHECK: mul.rn.f32
; CHECK: , 8;
define i64 @b(float %x, i32 %n) {
  %square = fmul float %x, %x
  %m = fptoui float %square to i32
  %sum = add i32 %m, %n
  %wide = zext i32 %sum to i64
  %r = shl i64 %wide, 3
  ret i64 %r
}

; CHECK-LABEL: ) c(
; CHECK: mul.rn.ftz.f32
; CHECK: , 4;
define i64 @c(float %x, i32 %n) #0 {
  %square = fmul float %x, %x
  %m = fptoui float %square to i32
  %sum = add i32 %m, %n
  %wide = zext i32 %sum to i64
  %r = shl i64 %wide, 2
  ret i64 %r
}

; CHECK-LABEL: ) d(
; CHECK: mul.rn.f32
; CHECK: shl.b64
define i64 @d(float %x, i32 %n) {
  %square = fmul float %x, %x
  %m = fptoui float %square to i32
  %sum = add i32 %m, %n
  %wide = zext i32 %sum to i64
  %r = shl i64 %wide, 40
  ret i64 %r
}

attributes #0 = { "denormal-fp-math-f32"="preserve-sign" }
