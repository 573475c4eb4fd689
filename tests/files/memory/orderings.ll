;--- orderings are stated, or fenced on an old GPU
; RUN: -mcpu=sm_80
; RUN: -mcpu=sm_60 | check OLD
define i32 @f(ptr %p) {
  ; CHECK: st.release.cta
  ; OLD: membar.cta;
  ; OLD-NEXT: st.volatile
  store atomic i32 1, ptr %p syncscope("block") release, align 4
  ; CHECK: fence.sc.gpu;
  ; CHECK-NEXT: atom.{{.*}}.gpu.add
  ; OLD: membar.gl;
  ; OLD-NEXT: atom.gpu.add
  ; OLD: membar.gl
  %a = atomicrmw add ptr %p, i32 1 syncscope("device") seq_cst
  ; CHECK: fence.acq_rel.sys
  ; OLD: membar.sys
  fence acquire
  ; CHECK: ld.acquire.sys
  ; OLD: ld.volatile
  ; OLD: membar.sys
  %b = load atomic i32, ptr %p acquire, align 4
  ret i32 %b
}

;--- a sequentially consistent access releases once
; RUN: -mcpu=sm_80 -O3
define i32 @f(ptr %p) {
  ; CHECK: fence.sc.sys;
  ; CHECK-NEXT: st.relaxed.sys
  store atomic i32 1, ptr %p seq_cst, align 4
  ; CHECK: fence.sc.sys;
  ; CHECK-NEXT: atom.acquire.sys
  %a = atomicrmw add ptr %p, i32 1 seq_cst
  ; CHECK: atom.acq_rel.sys
  %b = atomicrmw add ptr %p, i32 %a acq_rel
  ; CHECK: fence.sc.sys;
  ; CHECK-NEXT: ld.acquire.sys
  %c = load atomic i32, ptr %p seq_cst, align 4
  ret i32 %c
}

;--- a narrowed access keeps the scope of its sequential fence
; RUN: -mcpu=sm_80
define i32 @f(ptr addrspace(3) %p) {
  ; CHECK: fence.sc.sys;
  ; CHECK-NEXT: ld.acquire.cta.shared
  %x = load atomic i32, ptr addrspace(3) %p seq_cst, align 4
  ; CHECK: fence.sc.gpu;
  ; CHECK-NEXT: atom.acquire.cta.shared
  %y = atomicrmw add ptr addrspace(3) %p, i32 %x syncscope("device") seq_cst
  ret i32 %y
}

;--- an atomic in shared memory has the scope of those who can reach it
; RUN: -mcpu=sm_60 | check SM60
; RUN: -mcpu=sm_80 -O3 | check NEW,SM80
; RUN: -mcpu=sm_90 | check NEW,SM90
define void @f(ptr addrspace(3) %p) {
  ; SM60: membar.sys;
  ; SM60-NEXT: atom.sys.shared
  ; NEW: fence.sc.sys;
  ; SM80-NEXT: atom.acquire.cta.shared
  ; SM90-NEXT: atom.acquire.cluster.shared
  %a = atomicrmw add ptr addrspace(3) %p, i32 1 seq_cst
  ; NEW: fence.sc.sys
  fence seq_cst
  ret void
}
