; RUN: -O2 --passes simplifycfg --print-after simplifycfg

;--- a cheap arm becomes a select
; CHECK-NOT: branch
; CHECK: select %0
define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %y = add i32 %x, 1
  br label %join
join:
  %v = phi i32 [%y, %arm], [%x, %entry]
  ret i32 %v
}

;--- a load stays behind its test
; CHECK: branch
; CHECK: load
define i32 @f(i1 %c, ptr %p) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %y = load i32, ptr %p
  br label %join
join:
  %v = phi i32 [%y, %arm], [0, %entry]
  ret i32 %v
}

;--- a division stays behind its test
; CHECK: branch
; CHECK: udiv
define i32 @f(i1 %c, i32 %x, i32 %divisor) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %y = udiv i32 %x, %divisor
  br label %join
join:
  %v = phi i32 [%y, %arm], [0, %entry]
  ret i32 %v
}

;--- a convergent operation stays behind its test
; CHECK: branch
; CHECK: shfl
define i32 @f(i1 %c, i32 %x, i32 %mask) {
entry:
  br i1 %c, label %arm, label %join
arm:
  %y = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 %mask, i32 %x, i32 1, i32 31)
  br label %join
join:
  %v = phi i32 [%y, %arm], [0, %entry]
  ret i32 %v
}

;--- two tests are joined by a select, which keeps the second one's poison out
; CHECK: i1 = select %0, {{%[0-9]+}}, false
; CHECK-NEXT: branch
; CHECK-NOT: branch
define void @f(i1 %c, i32 %x, ptr %p) {
  br i1 %c, label %second, label %done
second:
  %d = icmp sgt i32 %x, 5
  br i1 %d, label %both, label %done
both:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}
