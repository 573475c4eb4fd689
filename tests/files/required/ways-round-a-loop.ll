; ptxas may drop a loop that has two ways round, if it finds that one is never taken.
; RUN: -O0 --print-after finish
; RUN: -O1 --print-after finish
; RUN: -O2 --print-after finish

;--- a way that a constant rules out is folded
; CHECK: load
; CHECK-NOT: 4711
define void @f(ptr %p) {
entry:
  br label %poll
poll:
  %failed = phi i1 [false, %entry], [%again, %poll], [%again, %report]
  %busy = load volatile i1, ptr %p
  %again = and i1 %busy, %failed
  br i1 %busy, label %poll, label %check
check:
  br i1 %again, label %report, label %done
report:
  store volatile i32 4711, ptr %p
  br label %poll
done:
  ret void
}

;--- two ways that stay are joined
; CHECK: phi [{{[^\]]*}}], [{{[^\]]*}}]{{$}}
; CHECK-NEXT: store
define void @f(ptr %p, i1 %again) {
entry:
  br label %poll
poll:
  %tries = phi i32 [0, %entry], [%more, %poll], [%more, %check]
  store volatile i32 %tries, ptr %p
  %more = add i32 %tries, 1
  %busy = load volatile i1, ptr %p
  br i1 %busy, label %poll, label %check
check:
  store volatile i32 7, ptr %p
  br i1 %again, label %poll, label %done
done:
  ret void
}
