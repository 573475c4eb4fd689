; The PTX version is the lowest that the code allows.
; RUN: -mcpu=sm_70

;--- an empty module
; CHECK: .version 6.0

;--- a growing stack
; RUN: -mcpu=sm_70 -mattr=+ptx70 | fails | check ASKED
; CHECK: .version 7.3
define void @f(i32 %n, ptr %p) {
  ; ASKED: version.ll:[[@LINE+1]]:{{.*}} PTX 7.3
  %a = alloca i8, i32 %n
  store volatile ptr %a, ptr %p
  ret void
}
