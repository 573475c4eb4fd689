; A texture variable gives a handle.
; RUN: -mcpu=sm_80
@image = addrspace(1) global i64 0

; CHECK: mov.u64 [[HANDLE:%rd[0-9]+]], image;
; CHECK: txq.width{{.*}}[[[HANDLE]]];
define i32 @f() {
  %handle = call i64 @llvm.nvvm.texsurf.handle.internal.p1(ptr addrspace(1) @image)
  %width = call i32 @llvm.nvvm.txq.width(i64 %handle)
  ret i32 %width
}

!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @image, !"texture", i32 1}
