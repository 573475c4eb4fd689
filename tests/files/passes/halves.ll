; RUN: -mcpu=sm_80 -O1 --print-after halves

;--- arithmetic on an arm reads a copy
; CHECK: [[OWN:%[0-9]+]]: half = own_copy %2
; CHECK-NEXT: fadd %3, [[OWN]]
; CHECK: select %1, %4, %2
; CHECK-NOT: own_copy
define void @f(ptr %p, i1 %q, half %a, half %b, half %c) {
  %first = fadd half %b, %a
  %s = select i1 %q, half %c, half %a
  %second = fadd half %b, %s
  store volatile half %first, ptr %p
  store volatile half %second, ptr %p
  ret void
}

;--- so does arithmetic on part of an arm
; CHECK: own_copy
; CHECK-NEXT: fmul
define void @f(ptr %p, i1 %q, i32 %word, bfloat %b) {
entry:
  %high = lshr i32 %word, 16
  %bits = trunc i32 %high to i16
  %a = bitcast i16 %bits to bfloat
  %first = fmul bfloat %a, %b
  br i1 %q, label %other, label %join
other:
  %loaded = load volatile i32, ptr %p
  br label %join
join:
  %s = phi i32 [%word, %entry], [%loaded, %other]
  store volatile bfloat %first, ptr %p
  store volatile i32 %s, ptr %p
  ret void
}

;--- and assembly text
; CHECK: own_copy
; CHECK-NEXT: asm
define void @f(ptr %p, i1 %q, i16 %a, i16 %b, i16 %c) {
  %first = call i16 asm "add.f16 $0, $1, $2;", "=h,h,h"(i16 %a, i16 %b)
  %s = select i1 %q, i16 %c, i16 %a
  store volatile i16 %first, ptr %p
  store volatile i16 %s, ptr %p
  ret void
}

;--- a callee may compute on an arm, or choose an operand
; CHECK: own_copy %2
; CHECK-NEXT: call
; CHECK: own_copy %3
; CHECK-NEXT: fadd
declare void @g(half, half)
define void @f(ptr %p, i1 %q, half %a, half %b, half %c) {
  call void @g(half %a, half %b)
  %sum = fadd half %b, 1.0
  %s = select i1 %q, half %c, half %a
  store volatile half %sum, ptr %p
  store volatile half %s, ptr %p
  ret void
}

;--- whole pairs, comparisons and conversions are never paired
; CHECK-NOT: own_copy
; CHECK: fadd
; CHECK-NOT: own_copy
define void @f(ptr %p, i1 %q, <2 x half> %a, <2 x half> %b) {
  %sum = fadd <2 x half> %a, %b
  %s = select i1 %q, <2 x half> %b, <2 x half> %a
  %lane = extractelement <2 x half> %a, i32 0
  %test = fcmp olt half %lane, 1.0
  %single = fpext half %lane to float
  store volatile <2 x half> %sum, ptr %p
  store volatile <2 x half> %s, ptr %p
  store volatile i1 %test, ptr %p
  store volatile float %single, ptr %p
  ret void
}
