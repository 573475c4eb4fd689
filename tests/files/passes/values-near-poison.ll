; Programs that make poison and never use it. What is known of it must not reach the values that they do use.
; RUN: -mcpu=sm_80 -O0 | run 128
; RUN: -mcpu=sm_80 -O1 | run 128
; RUN: -mcpu=sm_80 -O2 | run 128

;--- a loop leaves before it tests its limit
; CHECK: out: 111
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %start = xor i32 %n, 2147483519
  %limit = add nsw i32 %start, 4
  br label %trip
trip:
  %i = phi i32 [%start, %entry], [%next, %latch]
  %is_greatest = icmp eq i32 %i, 2147483647
  br i1 %is_greatest, label %side, label %latch
latch:
  %next = add i32 %i, 1
  store volatile i32 %i, ptr %out
  %more = icmp slt i32 %next, %limit
  br i1 %more, label %trip, label %done
side:
  store i32 111, ptr %out
  ret void
done:
  store i32 222, ptr %out
  ret void
}

;--- a limit says nothing of its operands before it is tested
; CHECK: out: 111
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %length = load i32, ptr %out
  %odd = or i32 %n, 1
  %last = sub nuw i32 %length, %odd
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %test]
  %is_inside = icmp ult i32 %i, %length
  br i1 %is_inside, label %latch, label %side
latch:
  %next = add i32 %i, 1
  %is_enough = icmp eq i32 %next, %n
  br i1 %is_enough, label %done, label %test
test:
  store volatile i32 %i, ptr %out
  %more = icmp ule i32 %next, %last
  br i1 %more, label %trip, label %done
side:
  store i32 111, ptr %out
  ret void
done:
  store i32 222, ptr %out
  ret void
}

;--- a counter that has overflowed goes round once more
; CHECK: out: 111
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %limit = trunc i32 %n to i8
  br label %trip
trip:
  %small = phi i8 [0, %entry], [%next_small, %latch]
  %i = phi i32 [0, %entry], [%next, %latch]
  %is_past = icmp eq i32 %i, 128
  br i1 %is_past, label %side, label %latch
latch:
  %next_small = add nsw i8 %small, 1
  %next = add i32 %i, 1
  store volatile i32 %i, ptr %out
  %more = icmp ult i8 %small, %limit
  br i1 %more, label %trip, label %done
side:
  store i32 111, ptr %out
  ret void
done:
  store i32 222, ptr %out
  ret void
}

;--- a fact does not outlive an operand's flag
; CHECK: out: 1
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %ones = xor i32 %n, -129
  %x = or i32 %ones, 1
  %one = lshr i32 %n, 7
  %promised = shl nuw i32 %x, %one
  %promised_gap = sub i32 %promised, %x
  %frozen = freeze i32 %promised_gap
  %second = getelementptr i32, ptr %out, i32 1
  store i32 %frozen, ptr %second
  %plain = shl i32 %x, %one
  %gap = sub i32 %plain, %x
  %is_all_ones = icmp eq i32 %gap, -1
  %word = zext i1 %is_all_ones to i32
  store i32 %word, ptr %out
  ret void
}

;--- undef does not become poison
; CHECK: out: 1 0
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %rest = sub nuw i32 127, %n
  %fits = icmp ult i32 %n, 128
  br i1 %fits, label %set, label %join
set:
  store volatile i32 0, ptr %out
  br label %join
join:
  %field = phi i32 [%rest, %set], [undef, %entry]
  %low = and i32 %field, 127
  %packed = or i32 %low, 128
  store volatile i32 %packed, ptr %out
  %seen = load volatile i32, ptr %out
  %high = lshr i32 %seen, 7
  store i32 %high, ptr %out
  ret void
}
