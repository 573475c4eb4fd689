; A loop as a front end leaves it, with its variables on the stack and a call of a small function.
; RUN: -mcpu=sm_80 -O3 | snapshot sum.ptx
; RUN: -mcpu=sm_80 -O3 --print-after finish | snapshot sum.ir

define internal i32 @square(i32 %x) {
  %product = mul nsw i32 %x, %x
  ret i32 %product
}

define ptx_kernel void @sum_of_squares(ptr %values, i32 %n, ptr %out) {
entry:
  %i = alloca i32
  %sum = alloca i32
  store i32 0, ptr %i
  store i32 0, ptr %sum
  br label %test
test:
  %index = load i32, ptr %i
  %goes_on = icmp slt i32 %index, %n
  br i1 %goes_on, label %body, label %done
body:
  %at = getelementptr inbounds i32, ptr %values, i32 %index
  %value = load i32, ptr %at
  %term = call i32 @square(i32 %value)
  %old = load i32, ptr %sum
  %new = add nsw i32 %old, %term
  store i32 %new, ptr %sum
  %next = add nsw i32 %index, 1
  store i32 %next, ptr %i
  br label %test
done:
  %total = load i32, ptr %sum
  store i32 %total, ptr %out
  ret void
}
