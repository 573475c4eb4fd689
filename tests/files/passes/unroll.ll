; RUN: -O2 --passes unroll --print-after unroll
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.full"}
!2 = distinct !{!2, !3}
!3 = !{!"llvm.loop.unroll.disable"}

;--- a small loop is copied for each trip
; CHECK-COUNT-4: store
; CHECK-NOT: store
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a long loop is left to ptxas
; CHECK: store
; CHECK-NOT: store
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 500
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a long loop is unrolled where the source asks
; CHECK-COUNT-500: store
; CHECK-NOT: store
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 500
  br i1 %more, label %trip, label %done, !llvm.loop !0
done:
  ret void
}

;--- a long loop is unrolled to free an array
; CHECK-COUNT-400: store
; CHECK-NOT: store
define void @f(i8 %x) {
entry:
  %array = alloca [400 x i8]
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %at = getelementptr i8, ptr %array, i64 %i
  store i8 %x, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 400
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a small loop stays where the source asks
; CHECK: store
; CHECK-NOT: store
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  store volatile i64 %i, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 4
  br i1 %more, label %trip, label %done, !llvm.loop !2
done:
  ret void
}
