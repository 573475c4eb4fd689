; An alloca in a loop is one slot, unless a later trip can reach it.
; RUN: -mcpu=sm_80 -O0
; RUN: -mcpu=sm_80 -O2
declare void @keep(ptr)

;--- unseen
; CHECK-NOT: alloca.
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %earlier = phi ptr [%p, %entry], [%p, %trip]
  %buffer = alloca [8 x i8]
  %at = getelementptr i8, ptr %buffer, i64 %n
  store volatile i8 1, ptr %at
  %more = load volatile i1, ptr %earlier
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- carried by a phi
; CHECK: alloca.
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %earlier = phi ptr [%p, %entry], [%at, %trip]
  %buffer = alloca [8 x i8]
  %at = getelementptr i8, ptr %buffer, i64 %n
  store volatile i8 1, ptr %at
  %more = load volatile i1, ptr %earlier
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- passed to a call
; CHECK: alloca.
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %earlier = phi ptr [%p, %entry], [%p, %trip]
  %buffer = alloca [8 x i8]
  %at = getelementptr i8, ptr %buffer, i64 %n
  store volatile i8 1, ptr %at
  call void @keep(ptr %at)
  %more = load volatile i1, ptr %earlier
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- stored
; CHECK: alloca.
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %earlier = phi ptr [%p, %entry], [%p, %trip]
  %buffer = alloca [8 x i8]
  %at = getelementptr i8, ptr %buffer, i64 %n
  store volatile i8 1, ptr %at
  store ptr %at, ptr %p
  %more = load volatile i1, ptr %earlier
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- in NVVM IR, which has no growing stack
; CHECK-NOT: alloca.
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %earlier = phi ptr [%p, %entry], [%p, %trip]
  %buffer = alloca [8 x i8]
  %at = getelementptr i8, ptr %buffer, i64 %n
  store volatile i8 1, ptr %at
  call void @keep(ptr %at)
  %more = load volatile i1, ptr %earlier
  br i1 %more, label %trip, label %done
done:
  ret void
}

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
