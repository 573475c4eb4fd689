; RUN: -O2 --passes speculate --print-after speculate

;--- a load from one of two allocas becomes two loads
; CHECK-COUNT-2: i32 = load
; CHECK: i32 = select %0
define i32 @f(i1 %c, i32 %x, i32 %y) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %v = load i32, ptr %p
  ret i32 %v
}

;--- a pointer that may be invalid is not read unless it is chosen
; CHECK: [[P:%[0-9]+]]: ptr = select
; CHECK-NEXT: load [[P]]
; CHECK-NOT: load
define i32 @f(i1 %c, i32 %x, ptr %other) {
  %a = alloca i32
  store i32 %x, ptr %a
  %p = select i1 %c, ptr %a, ptr %other
  %v = load i32, ptr %p
  ret i32 %v
}
