; RUN: -mcpu=sm_100 -mattr=+ptx88 | check CHECK,NEW
; RUN: -mcpu=sm_75 -mattr=+ptx74 -O0 | check CHECK,OLD
; RUN: -mcpu=sm_70 -mattr=+ptx70 | check NONE
; NONE-NOT: ::

; CHECK-LABEL: .func stream
; NEW: ld.global.L1::no_allocate.L2::256B.u32
; OLD: ld.global.L1::no_allocate.L2::128B.u32
; CHECK: st.global.L1::evict_first.b32
; CHECK: st.shared.b32
; CHECK: st.volatile.global.b32
define void @stream(ptr addrspace(1) %from, ptr addrspace(1) %to, ptr addrspace(3) %near) {
  %x = load i32, ptr addrspace(1) %from, !mem.cache_hint !0
  store i32 %x, ptr addrspace(1) %to, !mem.cache_hint !2
  store i32 %x, ptr addrspace(3) %near, !mem.cache_hint !2
  store volatile i32 %x, ptr addrspace(1) %from, !mem.cache_hint !2
  ret void
}

; Only the widest accesses can speak of the second level.
; CHECK-LABEL: .func wide
; NEW: st.global.L1::evict_first.L2::evict_last.v4.b64
; OLD-COUNT-2: st.global.L1::evict_first.v2.b64
define void @wide(ptr addrspace(1) %to, <4 x i64> %x) {
  store <4 x i64> %x, ptr addrspace(1) %to, !mem.cache_hint !2
  ret void
}

; CHECK-LABEL: .func neighbours
; NEW: st.global.L1::evict_first.v2.b32
define void @neighbours(ptr addrspace(1) %to, i32 %x) {
  %next = getelementptr i32, ptr addrspace(1) %to, i32 1
  store i32 %x, ptr addrspace(1) %to, align 8, !mem.cache_hint !2
  store i32 %x, ptr addrspace(1) %next, !mem.cache_hint !2
  ret void
}

!0 = !{i32 0, !1}
!1 = !{!"other.key", i32 1, !"nvvm.l2_prefetch_size", !"256B", !"nvvm.l1_eviction", !"no_allocate"}
!2 = !{i32 1, !3}
!3 = !{!"nvvm.l1_eviction", !"first", !"nvvm.l2_eviction", !"last"}
