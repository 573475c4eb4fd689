define i32 @walk(i32 %n, ptr %p) {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %tail ]
  %q = phi ptr [ %p, %entry ], [ %slot, %tail ]
  switch i32 %i, label %tail [ i32 1, label %odd  i32 2, label %done  i32 3, label %odd  i32 4, label %never ]
odd:
  store i32 %i, ptr %q
  br i1 true, label %tail, label %head2
head2:
  br label %odd
never:
  unreachable
tail:
  %next = add nuw i32 %i, 1
  %more = icmp sgt i32 %n, %next
  br i1 %more, label %head, label %done, !llvm.loop !0
done:
  %last = load i32, ptr %slot
  ret i32 %last
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
