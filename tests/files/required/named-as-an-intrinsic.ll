; An alias is no intrinsic, whatever its name.
; RUN: -O0 --verify-each
; RUN: -O2 --verify-each
; CHECK-LABEL: .visible .func f(
; CHECK-NOT: trap
; CHECK: ret;
@llvm.trap = internal alias void (), ptr @nothing

define internal void @nothing() {
  ret void
}
define void @f() {
  call void @llvm.trap()
  ret void
}
