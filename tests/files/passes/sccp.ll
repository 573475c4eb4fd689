; RUN: -O2 --passes sccp --print-after sccp
declare void @effect()

;--- a constant that goes round a loop decides a branch
; CHECK-NOT: call
; CHECK: return i32 1
define i32 @f(ptr %p) {
entry:
  br label %trip
trip:
  %mode = phi i32 [1, %entry], [%next, %latch]
  %same = icmp eq i32 %mode, 1
  br i1 %same, label %latch, label %never
never:
  call void @effect()
  br label %latch
latch:
  %next = phi i32 [%mode, %trip], [2, %never]
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret i32 %next
}

;--- a value that changes on the second trip is no constant
; CHECK: phi
; CHECK: return %
define i32 @f(ptr %p) {
entry:
  br label %trip
trip:
  %mode = phi i32 [1, %entry], [%next, %trip]
  %next = add i32 %mode, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret i32 %mode
}
