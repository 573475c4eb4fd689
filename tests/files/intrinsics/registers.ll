; Two reads of a special register are merged only if it can't change.
; RUN: -mcpu=sm_80

; CHECK-LABEL: .func read_laneid(
; CHECK: mov.u32 {{.*}}%laneid;
; CHECK-NOT: mov.u32
define void @read_laneid(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  store volatile i32 %x, ptr %p
  store volatile i32 %y, ptr %p
  ret void
}

; CHECK-LABEL: .func read_smid(
; CHECK-COUNT-2: mov.u32 {{.*}}%smid;
; CHECK-NOT: mov.u32
define void @read_smid(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.smid()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.smid()
  store volatile i32 %x, ptr %p
  store volatile i32 %y, ptr %p
  ret void
}

; CHECK-LABEL: .func read_clock(
; CHECK-COUNT-2: mov.u32 {{.*}}%clock;
; CHECK-NOT: mov.u32
define void @read_clock(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.clock()
  store volatile i32 %x, ptr %p
  store volatile i32 %y, ptr %p
  ret void
}
