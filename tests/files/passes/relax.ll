; RUN: -mcpu=sm_80 | check ORDERED
; RUN: -mcpu=sm_80 --relaxed-atomicrmw | check RELAXED
; ORDERED: fence.sc
; ORDERED: atom
; ORDERED: fence.sc
; RELAXED-NOT: fence
; RELAXED: atom
; RELAXED: fence.sc
; RELAXED: ld.acquire
define i32 @f(ptr %p) {
  %old = atomicrmw add ptr %p, i32 1 seq_cst
  %now = load atomic i32, ptr %p seq_cst, align 4
  %sum = add i32 %old, %now
  ret i32 %sum
}
