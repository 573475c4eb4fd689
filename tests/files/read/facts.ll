; The readers keep promises for the optimiser from -O2 on.
; RUN: -O2 --print-after read
; RUN: -O1 --print-after read | check NONE

; NONE: = load
; NONE-NOT: {{assume|tbaa}}
define i8 @f(ptr %p) {
  ; CHECK: [[FLAG:%[0-9]+]]: i8 = load %0, tbaa
  ; CHECK-NEXT: assume ult [[FLAG]], i8 2
  %flag = load i8, ptr %p, !tbaa !2, !range !{i8 0, i8 2}, !noundef !{}
  ret i8 %flag
}

!0 = !{!"root"}
!1 = !{!"bool", !0, i64 0}
!2 = !{!1, !1, i64 0}
