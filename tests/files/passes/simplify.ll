; RUN: -O2 --passes simplify --print-after simplify
declare void @fail()
declare void @effect()

;--- equal sums are merged, and keep only the flags of both
; CHECK: [[SUM:%[0-9]+]]: i32 = add %1, %2
; CHECK-NOT: add
; CHECK-COUNT-2: store %0, [[SUM]]
define void @f(ptr %p, i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  store volatile i32 %a, ptr %p
  store volatile i32 %b, ptr %p
  ret void
}

;--- floats are folded, with their rounding
; CHECK-NOT: fadd
; CHECK: return true
define i1 @f() {
  %sum = fadd float 16777216.0, 1.0
  %same = fcmp oeq float %sum, 16777216.0
  ret i1 %same
}

;--- a float plus zero may be another zero
; CHECK: fadd
define float @f(float %x) {
  %y = fadd float %x, 0.0
  ret float %y
}

;--- a bounds check goes where a branch above has decided it
; CHECK-NOT: call
; CHECK: return
define void @f(i64 %i, i64 %n, i64 %length) {
  %fits = icmp ule i64 %n, %length
  br i1 %fits, label %next, label %done
next:
  %inside = icmp ult i64 %i, %n
  br i1 %inside, label %check, label %done
check:
  %outside = icmp uge i64 %i, %length
  br i1 %outside, label %panic, label %done
panic:
  call void @fail()
  br label %done
done:
  ret void
}

;--- a signed test says nothing of an unsigned one
; CHECK: call
define void @f(i64 %i, i64 %n) {
  %inside = icmp slt i64 %i, %n
  br i1 %inside, label %check, label %done
check:
  %outside = icmp uge i64 %i, %n
  br i1 %outside, label %panic, label %done
panic:
  call void @fail()
  br label %done
done:
  ret void
}

;--- a counter that rises from zero is never negative
; CHECK-NOT: select
; CHECK: return
define void @f(ptr %p, i64 %n) {
entry:
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %trip]
  %is_negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %index = select i1 %is_negative, i64 %from_end, i64 %i
  store volatile i64 %index, ptr %p
  %next = add nsw i64 %i, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a counter that may wrap can be negative
; CHECK: slt
define void @f(ptr %p) {
entry:
  br label %trip
trip:
  %i = phi i8 [0, %entry], [%next, %trip]
  %is_negative = icmp slt i8 %i, 0
  store volatile i1 %is_negative, ptr %p
  %next = add i8 %i, 1
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- an edge that decides the next branch is threaded
; CHECK: branch %0
; CHECK-NOT: branch
define void @f(i1 %c, ptr %p) {
  br i1 %c, label %some, label %none
some:
  store volatile i32 1, ptr %p
  br label %join
none:
  store volatile i32 2, ptr %p
  br label %join
join:
  %has_item = phi i1 [true, %some], [false, %none]
  br i1 %has_item, label %use, label %done
use:
  call void @effect()
  br label %done
done:
  ret void
}

;--- the block where a loop's exits join is not threaded, even if two of them have met before it
; CHECK: [[FOUND:%[0-9]+]]: i1 = phi
; CHECK-NEXT: branch [[FOUND]]
define void @f(ptr %p) {
entry:
  br label %top
top:
  %too_far = load volatile i1, ptr %p
  br i1 %too_far, label %missed, label %middle
middle:
  %is_near = load volatile i1, ptr %p
  br i1 %is_near, label %hit, label %bottom
bottom:
  %goes_on = load volatile i1, ptr %p
  br i1 %goes_on, label %top, label %missed
missed:
  store volatile i32 1, ptr %p
  br label %join
hit:
  store volatile i32 2, ptr %p
  br label %join
join:
  %found = phi i1 [false, %missed], [true, %hit]
  br i1 %found, label %use, label %done
use:
  call void @effect()
  br label %done
done:
  ret void
}

;--- a block with a barrier is not copied onto separate paths
; CHECK: i1 = phi
; CHECK-NEXT: barrier
; CHECK-NEXT: branch
; CHECK-NOT: barrier
define void @f(i1 %c, ptr %p) {
  br i1 %c, label %some, label %none
some:
  store volatile i32 1, ptr %p
  br label %join
none:
  store volatile i32 2, ptr %p
  br label %join
join:
  %has_item = phi i1 [true, %some], [false, %none]
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br i1 %has_item, label %use, label %done
use:
  call void @effect()
  br label %done
done:
  ret void
}

;--- the active threads are asked for again after a branch
; CHECK-COUNT-2: activemask
define i32 @f(i1 %c) {
  %all = call i32 @llvm.nvvm.activemask()
  br i1 %c, label %some, label %done
some:
  %few = call i32 @llvm.nvvm.activemask()
  %gone = xor i32 %all, %few
  ret i32 %gone
done:
  ret i32 %all
}

;--- a phi of copies of one address is that address
; CHECK-NOT: phi
; CHECK: return
define ptr @f(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  %a = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %a
  br label %join
right:
  %b = getelementptr i8, ptr %p, i64 4
  store i32 2, ptr %b
  br label %join
join:
  %either = phi ptr [%a, %left], [%b, %right]
  ret ptr %either
}

;--- phis that swap one value are that value
; CHECK-NOT: phi
; CHECK: store %0, %1
define void @f(ptr %p, i32 %x) {
entry:
  br label %trip
trip:
  %a = phi i32 [%x, %entry], [%b, %trip]
  %b = phi i32 [%x, %entry], [%a, %trip]
  store volatile i32 %a, ptr %p
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a select on a phi of constants becomes a phi
; CHECK-NOT: select
; CHECK: return
define i32 @f(i1 %c, ptr %p, i32 %sum) {
entry:
  br i1 %c, label %some, label %join
some:
  %item = load i32, ptr %p
  br label %join
join:
  %has_item = phi i1 [true, %some], [false, %entry]
  %payload = phi i32 [%item, %some], [undef, %entry]
  %more = add i32 %sum, %payload
  %total = select i1 %has_item, i32 %more, i32 %sum
  ret i32 %total
}

;--- a remainder by a stride that doubles is a mask
; CHECK-NOT: rem
; CHECK: and
define void @f(ptr %p, i32 %x) {
entry:
  br label %trip
trip:
  %stride = phi i32 [1, %entry], [%next, %trip]
  %rest = urem i32 %x, %stride
  store volatile i32 %rest, ptr %p
  %next = mul i32 %stride, 2
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a stride that triples is no power of two
; CHECK: urem
define void @f(ptr %p, i32 %x) {
entry:
  br label %trip
trip:
  %stride = phi i32 [1, %entry], [%next, %trip]
  %rest = urem i32 %x, %stride
  store volatile i32 %rest, ptr %p
  %next = mul i32 %stride, 3
  %more = load volatile i1, ptr %p
  br i1 %more, label %trip, label %done
done:
  ret void
}
