; An invariant load is non-coherent, in its own shape.
; RUN: -mcpu=sm_80

; CHECK-LABEL: ) long(
; CHECK: ld.global.nc.u64 {{.*}};
define i64 @long(ptr addrspace(1) %p) {
  %x = load i64, ptr addrspace(1) %p, !invariant.load !{}
  ret i64 %x
}

; CHECK-LABEL: ) pair(
; CHECK: ld.global.nc.b32 {{.*}};
define <2 x half> @pair(ptr addrspace(1) %p) {
  %x = load <2 x half>, ptr addrspace(1) %p, !invariant.load !{}
  ret <2 x half> %x
}

; CHECK-LABEL: ) four(
; CHECK: ld.global.nc.v4.b16 {{.*}};
define <4 x half> @four(ptr addrspace(1) %p) {
  %x = load <4 x half>, ptr addrspace(1) %p, !invariant.load !{}
  ret <4 x half> %x
}

; CHECK-LABEL: ) eight(
; CHECK: ld.global.nc.v4.b32 {{.*}};
define <8 x half> @eight(ptr addrspace(1) %p) {
  %x = load <8 x half>, ptr addrspace(1) %p, !invariant.load !{}
  ret <8 x half> %x
}

; CHECK-LABEL: ) doubles(
; CHECK: ld.global.nc.v2.f64 {{.*}};
define <2 x double> @doubles(ptr addrspace(1) %p) {
  %x = load <2 x double>, ptr addrspace(1) %p, !invariant.load !{}
  ret <2 x double> %x
}
