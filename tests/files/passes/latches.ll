; RUN: -O2 --passes latches --print-after latches

;--- a loop comes to go round on a true test
; CHECK: [[MORE:%[0-9]+]]: i1 = ne
; CHECK-NEXT: branch [[MORE]], b1, b2
define void @f(ptr %p, i32 %n) {
entry:
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %n
  br i1 %is_last, label %done, label %trip
done:
  ret void
}

;--- another use of the test keeps its meaning
; CHECK: [[IS_LAST:%[0-9]+]]: i1 = eq
; CHECK: store %0, [[IS_LAST]]
define void @f(ptr %p, i32 %n) {
entry:
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %n
  store volatile i1 %is_last, ptr %p
  br i1 %is_last, label %done, label %trip
done:
  ret void
}
