; The instruction flushes denormals in global memory. So it is used only where that is harmless or meant.
; RUN: -mcpu=sm_80

; CHECK-LABEL: .func any_addend(
; CHECK: .cas.
define void @any_addend(ptr addrspace(1) %p, float %x) {
  atomicrmw fadd ptr addrspace(1) %p, float %x monotonic
  ret void
}

; CHECK-LABEL: .func zero(
; CHECK: .cas.
define void @zero(ptr addrspace(1) %p) {
  atomicrmw fadd ptr addrspace(1) %p, float 0.0 monotonic
  ret void
}

; CHECK-LABEL: .func large_constant(
; CHECK: {{atom|red}}.{{.*}}.add.f32
; CHECK-NOT: .cas.
define void @large_constant(ptr addrspace(1) %p) {
  atomicrmw fsub ptr addrspace(1) %p, float 1.0 monotonic
  ret void
}

; CHECK-LABEL: .func in_shared(
; CHECK: {{atom|red}}.{{.*}}.add.f32
; CHECK-NOT: .cas.
define void @in_shared(ptr addrspace(3) %p, float %x) {
  atomicrmw fadd ptr addrspace(3) %p, float %x monotonic
  ret void
}

; CHECK-LABEL: .func flushing(
; CHECK: {{atom|red}}.{{.*}}.add.f32
; CHECK-NOT: .cas.
define void @flushing(ptr addrspace(1) %p, float %x) "denormal-fp-math-f32"="preserve-sign" {
  atomicrmw fadd ptr addrspace(1) %p, float %x monotonic
  ret void
}

; CHECK-LABEL: .func intrinsic(
; CHECK: {{atom|red}}.{{.*}}add.f32
; CHECK-NOT: .cas.
define void @intrinsic(ptr addrspace(1) %p, float %x) {
  call float @llvm.nvvm.atomic.load.add.f32.p1(ptr addrspace(1) %p, float %x)
  ret void
}
