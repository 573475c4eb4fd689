; A lesser target is told what it lacks.

;--- a newer GPU
; RUN: -mcpu=sm_75 | fails
define i32 @f(i32 %x) {
  ; CHECK: targets.ll:[[@LINE+1]]:{{.*}}llvm.nvvm.redux.sync.add needs a target with sm >= 80 and ptx >= 70
  %sum = call i32 @llvm.nvvm.redux.sync.add(i32 %x, i32 -1)
  ret i32 %sum
}

;--- a variant
; RUN: -mcpu=sm_90 | fails
define void @f() {
  ; CHECK: needs a target with sm == 90 and variant == specific
  call void @llvm.nvvm.wgmma.fence.sync.aligned()
  ret void
}
