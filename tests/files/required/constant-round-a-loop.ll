; A condition that stays false round a loop is folded at every level.
; RUN: -mcpu=sm_80 -O0
; RUN: -mcpu=sm_80 -O2

; CHECK: ld.volatile
; CHECK-NOT: 4711
define void @f(ptr %p) {
entry:
  br label %poll
poll:
  %failed = phi i1 [false, %entry], [%again, %poll]
  %busy = load volatile i1, ptr %p
  %again = and i1 %busy, %failed
  br i1 %busy, label %poll, label %check
check:
  br i1 %again, label %report, label %done
report:
  store volatile i32 4711, ptr %p
  br label %done
done:
  ret void
}
