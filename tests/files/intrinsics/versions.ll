; An intrinsic is spelled for the version that the module ends with. Here a growing stack raises that to 7.3.
declare void @llvm.nvvm.wmma.m16n16k16.store.d.row.f16.p0(ptr, <2 x half>, <2 x half>, <2 x half>, <2 x half>)
declare i32 @llvm.nvvm.shfl.up.i32(i32, i32, i32)

;--- a later spelling
; RUN: -mcpu=sm_70
; CHECK: .version 7.3
; CHECK: wmma.store.d.sync.aligned
define void @f(ptr %p, <2 x half> %h, i32 %n) {
  %stack = alloca i8, i32 %n
  store ptr %stack, ptr %p
  call void @llvm.nvvm.wmma.m16n16k16.store.d.row.f16.p0(ptr %p, <2 x half> %h, <2 x half> %h, <2 x half> %h, <2 x half> %h)
  ret void
}

;--- an instruction that has been dropped
; RUN: -mcpu=sm_70 | fails
define i32 @f(ptr %p, i32 %n) {
  %stack = alloca i8, i32 %n
  store ptr %stack, ptr %p
  ; CHECK: versions.ll:[[@LINE+1]]:{{.*}}needs PTX 7.3, which no longer has
  %x = call i32 @llvm.nvvm.shfl.up.i32(i32 %n, i32 1, i32 0)
  ret i32 %x
}
