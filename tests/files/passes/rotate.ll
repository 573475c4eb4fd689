; RUN: -O2 --passes rotate --print-after rotate

;--- the test is copied in front of the loop
; CHECK-COUNT-2: slt
define void @f(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  br label %test
done:
  ret void
}

;--- a header with a barrier is not copied
; CHECK: barrier
; CHECK-NEXT: slt
; CHECK-NOT: {{barrier|slt}}
define void @f(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %body]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  br label %test
done:
  ret void
}
