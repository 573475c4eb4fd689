;--- volatile atomics stay volatile, and are ordered by fences
; RUN: -mcpu=sm_80 -mattr=+ptx81 | check CHECK,OLD
; RUN: -mcpu=sm_80 -mattr=+ptx82 | check CHECK,NEW

; CHECK-LABEL: .func in_generic(
; CHECK: fence.acq_rel.cta;
; CHECK-NEXT: st.volatile.b32
; CHECK: fence.sc.sys;
; CHECK-NEXT: ld.volatile.u32
; CHECK: fence.acq_rel.sys
define void @in_generic(ptr %p) {
  store atomic volatile i32 1, ptr %p syncscope("block") release, align 4
  %x = load atomic volatile i32, ptr %p seq_cst, align 4
  ret void
}

; CHECK-LABEL: .func in_global(
; CHECK: fence.acq_rel.cta;
; OLD-NEXT: st.volatile.global.b32
; NEW-NEXT: st.mmio.relaxed.sys.global.b32
; CHECK: fence.sc.sys;
; OLD-NEXT: ld.volatile.global.u32
; NEW-NEXT: ld.mmio.relaxed.sys.global.u32
; CHECK: fence.acq_rel.sys
define void @in_global(ptr addrspace(1) %p) {
  store atomic volatile i32 1, ptr addrspace(1) %p syncscope("block") release, align 4
  %x = load atomic volatile i32, ptr addrspace(1) %p seq_cst, align 4
  ret void
}

; CHECK-LABEL: .func in_shared(
; CHECK: fence.acq_rel.cta;
; CHECK-NEXT: st.volatile.shared.b32
; CHECK: fence.sc.sys;
; CHECK-NEXT: ld.volatile.shared.u32
; CHECK: fence.acq_rel.cta
define void @in_shared(ptr addrspace(3) %p) {
  store atomic volatile i32 1, ptr addrspace(3) %p syncscope("block") release, align 4
  %x = load atomic volatile i32, ptr addrspace(3) %p seq_cst, align 4
  ret void
}

;--- volatile locals are reached through generic addresses
; RUN: -mcpu=sm_80
; CHECK: cvta.local
; CHECK: st.volatile.b16
; CHECK: st.volatile.b8
; CHECK: ld.volatile.u32
define void @f(i24 %x) {
  %a = alloca i32
  store volatile i24 %x, ptr %a, align 4
  %y = load atomic volatile i32, ptr %a monotonic, align 4
  ret void
}
