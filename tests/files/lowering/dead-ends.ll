; A loop keeps its pragma, and what is unreachable exits.
; RUN: -mcpu=sm_80

; CHECK: [[LOOP:\$L__BB[0-9]+]]:
; CHECK-NEXT: .pragma "nounroll";
; CHECK: bra [[LOOP]];
; CHECK: trap;
; CHECK-NEXT: exit;
define void @f(ptr %p) {
  br label %poll
poll:
  %busy = load volatile i1, ptr %p
  br i1 %busy, label %poll, label %stop, !llvm.loop !0
stop:
  call void @llvm.trap()
  unreachable
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
