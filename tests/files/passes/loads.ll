; RUN: -O2 --passes loads --print-after loads
declare void @unknown()
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}

;--- over a store at another offset
; CHECK: return i32 1
define i32 @f(ptr %p) {
  store i32 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

;--- not over a store that overlaps
; CHECK: load
define i32 @f(ptr %p) {
  store i32 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 3
  store i8 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

;--- over a store in another address space
; CHECK: return i32 1
define i32 @f(ptr addrspace(1) %p, ptr addrspace(3) %q) {
  store i32 1, ptr addrspace(1) %p
  store i32 2, ptr addrspace(3) %q
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}

;--- not over a generic store
; CHECK: load
define i32 @f(ptr addrspace(3) %p, ptr %q) {
  store i32 1, ptr addrspace(3) %p
  store i32 2, ptr %q
  %v = load i32, ptr addrspace(3) %p
  ret i32 %v
}

;--- over a store of another type
; CHECK: return i32 1
define i32 @f(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

;--- over a store outside the scope
; CHECK: return i32 1
define i32 @f(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !7
  store i32 2, ptr %q, !noalias !7
  %v = load i32, ptr %p, !alias.scope !7
  ret i32 %v
}

;--- not over a barrier, even from a noalias parameter
; CHECK: barrier
; CHECK-NEXT: load
define i32 @f(ptr noalias %p) {
  store i32 1, ptr %p
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %v = load i32, ptr %p
  ret i32 %v
}

;--- over an unknown call, from a private alloca
; CHECK: return i32 1
define i32 @f() {
  %p = alloca i32
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

;--- not over a store on the way round a loop
; CHECK: load %0
define void @f(ptr %p, ptr %q) {
entry:
  store i32 1, ptr %p
  br label %trip
trip:
  %v = load i32, ptr %p
  store i32 0, ptr %q
  %more = icmp ne i32 %v, 0
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- not over a fill of any length, however far away
; CHECK: load
define i32 @f(ptr %p, i64 %n) {
  %far = getelementptr inbounds i8, ptr %p, i64 2147483648
  store i32 1, ptr %far
  call void @llvm.memset(ptr %p, i8 0, i64 %n, i1 false)
  %v = load i32, ptr %far
  ret i32 %v
}
