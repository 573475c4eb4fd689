; RUN: -O2 --passes inline --print-after inline

;--- a small callee is inlined
; CHECK-LABEL: @f after inline
; CHECK-NOT: call
; CHECK: mul %0, %0
define internal i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}
define i32 @f(i32 %x) {
  %y = call i32 @square(i32 %x)
  ret i32 %y
}

;--- noinline, optnone and weak callees stay calls
; CHECK-LABEL: @f after inline
; CHECK-COUNT-3: call
define void @never(ptr %p) noinline {
  store i32 1, ptr %p
  ret void
}
define void @unoptimized(ptr %p) noinline optnone {
  store i32 2, ptr %p
  ret void
}
define weak void @replaceable(ptr %p) {
  store i32 3, ptr %p
  ret void
}
define void @f(ptr %p) {
  call void @never(ptr %p)
  call void @unoptimized(ptr %p)
  call void @replaceable(ptr %p)
  ret void
}

;--- a callee that writes its byval parameter gets a copy
; CHECK-LABEL: @f after inline
; CHECK: [[COPY:%[0-9]+]]: ptr = alloca
; CHECK: memcpy [[COPY]], %0
; CHECK: store [[COPY]], i32 1
define internal void @change(ptr byval(i32) %p) {
  store volatile i32 1, ptr %p
  ret void
}
define void @f(ptr %p) {
  call void @change(ptr byval(i32) %p)
  ret void
}

;--- a callee with another denormal mode stays a call
; CHECK-LABEL: @f after inline
; CHECK: call
define internal float @flushing(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %y = fmul float %x, %x
  ret float %y
}
define float @f(float %x) "denormal-fp-math-f32"="ieee,ieee" {
  %y = call float @flushing(float %x)
  ret float %y
}

;--- straight callees join the block of their calls
; CHECK-LABEL: @f after inline
; CHECK-NOT: jump
; CHECK: return
define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
define i32 @f(i32 %x) {
  %a = call i32 @twice(i32 %x)
  %b = call i32 @twice(i32 %a)
  ret i32 %b
}

;--- what follows a callee that never returns goes, with its edge to a phi
; CHECK-LABEL: @f after inline
; CHECK-NOT: i32 77
; CHECK: return
define internal i32 @spin(ptr %p) {
entry:
  br label %again
again:
  store volatile i32 1, ptr %p
  br label %again
}
define i32 @f(i1 %c, ptr %p) {
entry:
  br i1 %c, label %stuck, label %done
stuck:
  %never = call i32 @spin(ptr %p)
  %sum = add i32 %never, 77
  br label %done
done:
  %result = phi i32 [%sum, %stuck], [5, %entry]
  ret i32 %result
}
