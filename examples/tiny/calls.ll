; Recursion, a call through a table of functions, a frame, and variables.

@calls = internal global i32 0
@"table of functions" = internal constant [2 x ptr] [ptr @fibonacci, ptr @times_five]
@digits = internal global [4 x i8] c"\03\04\05\06"
@five = internal global ptr getelementptr (i8, ptr @digits, i32 2)

define i64 @apply(i32 %which, i32 %n) {
  %before = load i32, ptr @calls
  %after = add i32 %before, 1
  store i32 %after, ptr @calls
  %entry = getelementptr ptr, ptr @"table of functions", i32 %which
  %function = load ptr, ptr %entry
  %result = call i64 %function(i32 %n)
  ret i64 %result
}

define i32 @count() {
  %calls = load i32, ptr @calls
  ret i32 %calls
}

; The first result waits in the frame while the second is computed.
define internal i64 @fibonacci(i32 %n) {
entry:
  %tag = alloca i8
  %kept = alloca i64, align 8
  %is_small = icmp ult i32 %n, 2
  br i1 %is_small, label %small, label %large

small:
  %itself = zext i32 %n to i64
  ret i64 %itself

large:
  %one_less = sub i32 %n, 1
  %two_less = sub i32 %n, 2
  %first = call i64 @fibonacci(i32 %one_less)
  store volatile i64 %first, ptr %kept
  store volatile i8 -1, ptr %tag
  %second = call i64 @fibonacci(i32 %two_less)
  %again = load volatile i64, ptr %kept
  %sum = add i64 %again, %second
  ret i64 %sum
}

define internal i64 @times_five(i32 %n) {
  %address = load ptr, ptr @five
  %digit = load i8, ptr %address
  %factor = zext i8 %digit to i64
  %wide = zext i32 %n to i64
  %product = mul i64 %wide, %factor
  ret i64 %product
}
