; Launch bounds come from attributes or from annotations.
; RUN: -mcpu=sm_90

; CHECK: .entry a()
; CHECK-NEXT: .maxntid 8, 4
; CHECK-NEXT: .minnctapersm 2
; CHECK-NEXT: .explicitcluster
; CHECK-NEXT: .reqnctapercluster 2, 1, 1
define ptx_kernel void @a() "nvvm.maxntid"="8,4" "nvvm.minctasm"="2" "nvvm.cluster_dim"="2,1,1" { ret void }

; CHECK: .entry b()
; CHECK-NEXT: .reqntid 1, 3
define void @b() { ret void }

!nvvm.annotations = !{!0}
!0 = !{ptr @b, !"kernel", i32 1, !"reqntidy", i32 3}
