; RUN: -O2 --passes coalesce --print-after coalesce
@table = constant [8 x i32] [i32 2, i32 3, i32 5, i32 7, i32 11, i32 13, i32 17, i32 19]
@counts = global [8 x i32] zeroinitializer

;--- a copy of a constant is read in place
; CHECK: ptradd {{.*}}@table
define i32 @f(i64 %i) {
  %copy = alloca [8 x i32]
  call void @llvm.memcpy(ptr %copy, ptr @table, i64 32, i1 false)
  %at = getelementptr i32, ptr %copy, i64 %i
  %v = load i32, ptr %at
  ret i32 %v
}

;--- a copy of what then changes is kept
; CHECK: [[COPY:%[0-9]+]]: ptr = alloca
; CHECK: ptradd {{.*}}[[COPY]],
define i32 @f(i64 %i) {
  %copy = alloca [8 x i32]
  call void @llvm.memcpy(ptr %copy, ptr @counts, i64 32, i1 false)
  store i32 1, ptr @counts
  %at = getelementptr i32, ptr %copy, i64 %i
  %v = load i32, ptr %at
  ret i32 %v
}

;--- a moved array is the array
; CHECK: memcpy [[ARRAY:%[0-9]+]],
; CHECK-SAME: [[ARRAY]],
define i32 @f(i64 %i, i64 %j) {
  %old = alloca [8 x i32]
  %new = alloca [8 x i32]
  %to = getelementptr i32, ptr %old, i64 %i
  store i32 1, ptr %to
  call void @llvm.memcpy(ptr %new, ptr %old, i64 32, i1 false)
  %from = getelementptr i32, ptr %new, i64 %j
  %v = load i32, ptr %from
  ret i32 %v
}

;--- an array that is written while its copy lives stays apart
; CHECK: [[OLD:%[0-9]+]]: ptr = alloca
; CHECK: [[NEW:%[0-9]+]]: ptr = alloca
; CHECK: memcpy [[NEW]], [[OLD]]
define i32 @f(i64 %i, i64 %j) {
  %old = alloca [8 x i32]
  %new = alloca [8 x i32]
  %to = getelementptr i32, ptr %old, i64 %i
  store i32 1, ptr %to
  call void @llvm.memcpy(ptr %new, ptr %old, i64 32, i1 false)
  store i32 2, ptr %to
  %from = getelementptr i32, ptr %new, i64 %j
  %v = load i32, ptr %from
  %w = load i32, ptr %old
  %sum = add i32 %v, %w
  ret i32 %sum
}
