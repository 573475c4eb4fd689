; RUN: -O2 --passes sroa --print-after sroa
declare void @keep(ptr)

;--- a record that is filled, stored to and copied becomes values
; CHECK-NOT: {{alloca|memcpy|memset}}
; CHECK: return
define i32 @f(i32 %x) {
  %first = alloca {i32, i32}
  %second = alloca {i32, i32}
  call void @llvm.memset(ptr %first, i8 0, i64 8, i1 false)
  store i32 %x, ptr %first
  call void @llvm.memcpy(ptr %second, ptr %first, i64 8, i1 false)
  %y = load i32, ptr %second
  ret i32 %y
}

;--- stores on two paths meet in a phi
; CHECK-NOT: alloca
; CHECK: i32 = phi
define i32 @f(i1 %c, i32 %x) {
  %slot = alloca i32
  store i32 7, ptr %slot
  br i1 %c, label %set, label %join
set:
  store i32 %x, ptr %slot
  br label %join
join:
  %y = load i32, ptr %slot
  ret i32 %y
}

;--- a narrow load takes its bits from a wide store
; CHECK-NOT: alloca
; CHECK: lshr %0, i64 32
define i32 @f(i64 %x) {
  %slot = alloca i64
  store i64 %x, ptr %slot
  %high = getelementptr i8, ptr %slot, i64 4
  %y = load i32, ptr %high
  ret i32 %y
}

;--- an alloca whose address escapes stays
; CHECK: alloca
; CHECK: call
; CHECK-NEXT: load
define i32 @f(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @keep(ptr %slot)
  %y = load i32, ptr %slot
  ret i32 %y
}

;--- a volatile access stays
; CHECK: alloca
; CHECK: load {{.*}}volatile
define i32 @f(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load volatile i32, ptr %slot
  ret i32 %y
}

;--- an array that is indexed at run time stays
; CHECK: alloca
; CHECK: store
; CHECK: load
define i32 @f(i32 %x, i64 %i) {
  %array = alloca [4 x i32]
  %at = getelementptr [4 x i32], ptr %array, i64 0, i64 %i
  store i32 %x, ptr %at
  %y = load i32, ptr %array
  ret i32 %y
}
