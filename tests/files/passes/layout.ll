; RUN: -O2 --passes layout --print-after layout

;--- traps come last, and stay apart
; CHECK: return
; CHECK-COUNT-2: trap
define void @f(i1 %c, i1 %d, ptr %p) {
  br i1 %c, label %first, label %next
first:
  call void @llvm.trap()
  unreachable
next:
  store i32 1, ptr %p
  br i1 %d, label %second, label %done
second:
  call void @llvm.trap()
  unreachable
done:
  ret void
}
