; A loop that another optimiser has left is not unrolled.
; RUN: -O2 --print-after finish

;--- from a front end
; CHECK-COUNT-4: store
define void @f(ptr %p) {
entry:
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  store volatile i32 %lane, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- from an optimiser
; CHECK: store
; CHECK-NOT: store
define void @f(ptr %p) {
entry:
  %lane = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  store volatile i32 %lane, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %trip, label %done
done:
  ret void
}
