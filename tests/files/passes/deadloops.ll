; RUN: -O2 --passes deadloops --print-after deadloops

;--- a counted loop with no effect goes
; CHECK-NOT: branch
define void @f(i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %square = mul i64 %i, %i
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a loop with a barrier stays
; CHECK: barrier
; CHECK: branch
define void @f(i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a loop that may never end stays
; CHECK: branch
define void @f(i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %next = add i64 %i, 2
  %more = icmp ne i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a loop stays if a cycle in it may never end
; CHECK-COUNT-4: branch
define void @f(i32 %n, i1 %c, i1 %d) {
entry:
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %latch]
  br i1 %c, label %ping, label %pong
ping:
  br i1 %d, label %pong, label %latch
pong:
  br i1 %d, label %ping, label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}
