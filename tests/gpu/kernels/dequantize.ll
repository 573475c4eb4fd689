; Each thread turns a word of eight signed 4-bit weights into halves. Every 128 weights share a scale.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @dequantize(ptr noalias readonly %words, ptr noalias readonly %scales, ptr noalias %weights) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %block_start = shl nuw nsw i32 %block, 8
  %index = add nuw nsw i32 %block_start, %thread
  %group = lshr i32 %index, 4
  %word_at = getelementptr inbounds i32, ptr %words, i32 %index
  %scale_at = getelementptr inbounds half, ptr %scales, i32 %group
  %packed = load <8 x i4>, ptr %word_at, align 4
  %scale = load half, ptr %scale_at, align 2
  %integers = sext <8 x i4> %packed to <8 x i32>
  %unscaled = sitofp <8 x i32> %integers to <8 x half>
  %one_scale = insertelement <8 x half> poison, half %scale, i32 0
  %all_scales = shufflevector <8 x half> %one_scale, <8 x half> poison, <8 x i32> zeroinitializer
  %scaled = fmul <8 x half> %unscaled, %all_scales
  %weights_at = getelementptr inbounds <8 x half>, ptr %weights, i32 %index
  store <8 x half> %scaled, ptr %weights_at, align 16
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
