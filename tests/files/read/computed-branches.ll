; RUN: -mcpu=sm_80 -O0 | run 1 | check ONE
; RUN: -mcpu=sm_80 -O2 | run 1 | check ONE
; RUN: -mcpu=sm_80 -O2 | run 0 | check ZERO
; RUN: -mcpu=sm_80 -O2 | run 2 | check TWO
; ZERO: out: 10 0
; ONE: out: 20 0
; TWO: out: 30 0
@steps = internal constant [3 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@k, %second) to i64), i64 ptrtoint (ptr blockaddress(@k, %first) to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@k, %0) to i64), i64 ptrtoint (ptr blockaddress(@k, %first) to i64)) to i32)
]

define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %place = getelementptr i32, ptr @steps, i32 %n
  %step = load i32, ptr %place
  %target = getelementptr i8, ptr blockaddress(@k, %first), i32 %step
  indirectbr ptr %target, [label %first, label %second, label %0, label %second]
first:
  br label %0
second:
  %twenty = phi i32 [ 20, %entry ], [ 20, %entry ]
  br label %0
0:
  %r = phi i32 [ 10, %first ], [ %twenty, %second ], [ 30, %entry ]
  store i32 %r, ptr %out
  ret void
}
