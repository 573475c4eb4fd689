; Allocas become registers, even one whose address lies in another, and a constant divisor becomes a product.
; RUN: -mcpu=sm_80

; CHECK-NOT: {{local|div}}
; CHECK: mul.hi.u32
; CHECK-NOT: {{local|div}}
define i32 @f(i32 %x, i1 %c) {
entry:
  %a = alloca {i32, ptr}
  %b = alloca i32
  %q = getelementptr i8, ptr %a, i64 8
  store ptr %b, ptr %q
  store i32 1, ptr %b
  br i1 %c, label %then, label %end
then:
  %p = load ptr, ptr %q
  store i32 %x, ptr %p
  br label %end
end:
  %v = load i32, ptr %b
  %r = udiv i32 %v, 7
  ret i32 %r
}
