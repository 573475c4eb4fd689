; RUN: -O2 --passes dce --print-after dce

;--- a cycle that nothing uses goes
; CHECK-NOT: {{phi|mul}}
; CHECK: return
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %power = phi i32 [1, %entry], [%next, %trip]
  %next = mul i32 %power, 3
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- effects stay, though nothing uses their results
; CHECK: load {{.*}}volatile
; CHECK-NEXT: atomic_add
; CHECK-NEXT: return
define void @f(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = load i32, ptr %p
  %c = atomicrmw add ptr %p, i32 1 monotonic
  ret void
}
