; RUN: -O2 --passes simplify,carry --print-after carry

;--- what the last trip stored is not loaded again
; CHECK: load
; CHECK: phi
; CHECK-NOT: load
define void @f(ptr %a, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %here = getelementptr inbounds i32, ptr %a, i64 %i
  %after = getelementptr inbounds i32, ptr %here, i64 1
  %last = load i32, ptr %here
  %new = mul i32 %last, 3
  store i32 %new, ptr %after
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- it is loaded again if another store may reach it
; CHECK: phi
; CHECK: load
define void @f(ptr %a, ptr %other, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %here = getelementptr inbounds i32, ptr %a, i64 %i
  %after = getelementptr inbounds i32, ptr %here, i64 1
  %last = load i32, ptr %here
  %new = mul i32 %last, 3
  store i32 %new, ptr %after
  store i32 0, ptr %other
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}
