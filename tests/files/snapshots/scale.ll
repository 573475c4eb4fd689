; A kernel as an optimiser leaves it. Its pointers become global, and the read-only one non-coherent.
; RUN: -mcpu=sm_80 -O0 | snapshot scale.O0.ptx
; RUN: -mcpu=sm_80 -O2 | snapshot scale.O2.ptx

define ptx_kernel void @scale(i32 %n, float %a, ptr noalias readonly %x, ptr %y) {
entry:
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul nsw i32 %block, %width
  %i = add nsw i32 %first, %thread
  %is_inside = icmp slt i32 %i, %n
  br i1 %is_inside, label %work, label %done
work:
  %from = getelementptr inbounds float, ptr %x, i32 %i
  %to = getelementptr inbounds float, ptr %y, i32 %i
  %value = load float, ptr %from
  %old = load float, ptr %to
  %product = fmul contract float %a, %value
  %sum = fadd contract float %product, %old
  store float %sum, ptr %to
  br label %done
done:
  ret void
}
