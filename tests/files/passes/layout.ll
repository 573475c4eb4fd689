; RUN: -O2 --passes layout --print-after layout

;--- equal traps become one, and come last
; CHECK: return
; CHECK: trap
; CHECK-NOT: trap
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

;--- ends that differ stay apart
; CHECK: store %1, i32 {{[12]}}
; CHECK: store %1, i32 {{[12]}}
define void @f(i1 %c, ptr %p) {
  br i1 %c, label %first, label %second
first:
  store volatile i32 1, ptr %p
  call void @llvm.trap()
  unreachable
second:
  store volatile i32 2, ptr %p
  call void @llvm.trap()
  unreachable
}
