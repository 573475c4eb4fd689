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

;--- assembly text reads a copy of a copy, since it may make a choice too
; CHECK-COUNT-2: own_copy
; CHECK-NEXT: asm
define void @f(ptr %p, i1 %q, i16 %a, i16 %b, i16 %c) {
  %first = call i16 asm "add.f16 $0, $1, $2;", "=h,h,h"(i16 %a, i16 %b)
  %s = select i1 %q, i16 %c, i16 %a
  store volatile i16 %first, ptr %p
  store volatile i16 %s, ptr %p
  ret void
}

;--- assembly text keeps a pair in a word, but not all words are pairs
; CHECK-COUNT-2: own_copy
; CHECK-NEXT: asm
; CHECK-NEXT: asm
define void @f(ptr %p, i1 %q, i32 %a, i32 %b, i32 %c) {
  %pair = call i32 asm "add.f16x2 $0, $1, $2;", "=r,r,r"(i32 %a, i32 %b)
  %word = call i32 asm "add.s32 $0, $1, $2;", "=r,r,r"(i32 %a, i32 %b)
  %s = select i1 %q, i32 %c, i32 %a
  store volatile i32 %pair, ptr %p
  store volatile i32 %word, ptr %p
  store volatile i32 %s, ptr %p
  ret void
}

;--- assembly text may compute an arm again
; CHECK: own_copy
; CHECK-NEXT: fadd
define void @f(ptr %p, i1 %q, float %x, half %b) {
  %a = fptrunc float %x to half
  %sum = fadd half %a, 1.0
  %again = call half asm "cvt.rn.f16.f32 $0, $1;", "=h,f"(float %x)
  %s = select i1 %q, half %b, half %again
  store volatile half %sum, ptr %p
  store volatile half %s, ptr %p
  ret void
}

;--- a callee may compute on an arm, or choose an operand
; CHECK: own_copy %2
; CHECK-NEXT: own_copy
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

;--- a pair may lose a lane
; CHECK: own_copy %2
; CHECK-NEXT: fadd
define void @f(ptr %p, i1 %q, <2 x half> %a, <2 x half> %b) {
  %sum = fadd <2 x half> %a, splat (half 1.0)
  %lane = extractelement <2 x half> %sum, i32 0
  %s = select i1 %q, <2 x half> %b, <2 x half> %a
  store volatile half %lane, ptr %p
  store volatile <2 x half> %s, ptr %p
  ret void
}

;--- a load may be merged with one that is an arm
; CHECK: own_copy
; CHECK-NEXT: fadd
define void @f(ptr %p, ptr %maybe_p, i1 %q, half %b) {
  %a = load half, ptr %p
  %sum = fadd half %a, 1.0
  %again = load half, ptr %maybe_p
  %s = select i1 %q, half %b, half %again
  store volatile half %sum, ptr %p
  store volatile half %s, ptr %p
  ret void
}

;--- a choice of a constant overwrites nothing
; CHECK-NOT: own_copy
; CHECK: fadd
; CHECK-NOT: own_copy
define void @f(ptr %p, i1 %q, half %a) {
  %sum = fadd half %a, 1.0
  %s = select i1 %q, half 0.0, half %a
  store volatile half %sum, ptr %p
  store volatile half %s, ptr %p
  ret void
}

;--- comparisons and conversions are never paired
; CHECK-NOT: own_copy
; CHECK: fpext
; CHECK-NOT: own_copy
define void @f(ptr %p, i1 %q, half %a, half %b) {
  %s = select i1 %q, half %b, half %a
  %test = fcmp olt half %a, 1.0
  %single = fpext half %a to float
  store volatile half %s, ptr %p
  store volatile i1 %test, ptr %p
  store volatile float %single, ptr %p
  ret void
}
