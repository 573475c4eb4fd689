; RUN: -O2 --passes dse --print-after dse

;--- a store that is overwritten goes
; CHECK-NOT: i32 1
; CHECK: store %0, i32 2
define void @f(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

;--- a store to an alloca that nothing reads goes
; CHECK-NOT: store
define void @f(i64 %i) {
  %array = alloca [8 x i32]
  %at = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %at
  ret void
}

;--- a store that is only partly overwritten stays
; CHECK-COUNT-2: store
define void @f(ptr %p) {
  store i32 1, ptr %p
  store i8 2, ptr %p
  ret void
}

;--- a store that may be read stays
; CHECK-COUNT-2: store
define i32 @f(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %v = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %v
}

;--- a store that other threads can see at a barrier stays
; CHECK-COUNT-2: store
define void @f(ptr addrspace(3) %p) {
  store i32 1, ptr addrspace(3) %p
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i32 2, ptr addrspace(3) %p
  ret void
}
