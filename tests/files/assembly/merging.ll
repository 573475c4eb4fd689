; Assembly is merged only if it is pure and the same.
; RUN: -mcpu=sm_80 -O1

; CHECK-LABEL: ) pure(
; CHECK: brev
; CHECK-NOT: brev
define i32 @pure(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) old_spelling(
; CHECK: brev
; CHECK-NOT: brev
define i32 @old_spelling(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) readnone
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) in_two_blocks(
; CHECK-COUNT-2: brev
define i32 @in_two_blocks(i32 %x, i1 %c) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  br i1 %c, label %next, label %early
early:
  ret i32 %a
next:
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) other_text(
; CHECK-COUNT-2: brev
define i32 @other_text(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %b = call i32 asm "brev.b32 $0, 1;", "=r,r"(i32 %x) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) other_operand(
; CHECK-COUNT-2: brev
define i32 @other_operand(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %a) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) unknown_effects(
; CHECK-COUNT-2: brev
define i32 @unknown_effects(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x)
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x)
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) reading(
; CHECK-COUNT-2: brev
define i32 @reading(i32 %x) {
  %a = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) memory(read)
  %b = call i32 asm "brev.b32 $0, $1;", "=r,r"(i32 %x) memory(read)
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: ) side_effects(
; CHECK-COUNT-2: brev
define i32 @side_effects(i32 %x) {
  %a = call i32 asm sideeffect "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %b = call i32 asm sideeffect "brev.b32 $0, $1;", "=r,r"(i32 %x) #0
  %sum = add i32 %a, %b
  ret i32 %sum
}

attributes #0 = { convergent memory(none) }
