; RUN: -O2 --passes licm --print-after licm

;--- a product and a load leave the loop
; CHECK: load %1
; CHECK: mul
; CHECK: phi
define void @f(ptr noalias %out, ptr %scale, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %s = load i64, ptr %scale
  %square = mul i64 %s, %s
  %at = getelementptr i64, ptr %out, i64 %i
  store i64 %square, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a load of what the loop may write stays
; CHECK: phi
; CHECK: load %1
define void @f(ptr %out, ptr %scale, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %s = load i64, ptr %scale
  %at = getelementptr i64, ptr %out, i64 %i
  store i64 %s, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a sum in memory is loaded before the loop and stored after it
; CHECK: load %0
; CHECK: phi
; CHECK-NOT: store %0
; CHECK: branch
; CHECK: store %0
define void @f(ptr noalias %sum, ptr %in, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %at = getelementptr i64, ptr %in, i64 %i
  %item = load i64, ptr %at
  %old = load i64, ptr %sum
  %new = add i64 %old, %item
  store i64 %new, ptr %sum
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- nothing in shared memory moves over a barrier
; CHECK: phi
; CHECK: load %0
; CHECK: store %0
; CHECK-NEXT: barrier
define void @f(ptr addrspace(3) noalias %sum, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %old = load i64, ptr addrspace(3) %sum
  %new = add i64 %old, %i
  store i64 %new, ptr addrspace(3) %sum
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a vote stays in the loop, which threads leave on different trips
; CHECK: phi
; CHECK: vote
define void @f(ptr %out, i1 %c, i32 %mask, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %ballot = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %c)
  store volatile i32 %ballot, ptr %out
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a store that not every trip makes is not made after the loop
; CHECK: branch %1
; CHECK: store %0
; CHECK: ult
; CHECK-NOT: store
define void @f(ptr noalias %count, i1 %c, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %latch]
  br i1 %c, label %bump, label %latch
bump:
  %old = load i64, ptr %count
  %new = add i64 %old, 1
  store i64 %new, ptr %count
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}
