; Each block of 256 threads sums its share of `count` groups of four floats. The grid has at most `count` threads.
target triple = "nvptx64-nvidia-cuda"

@reduction_warps = internal addrspace(3) global [8 x float] undef, align 32

define ptx_kernel void @reduction(ptr noalias readonly %values, ptr noalias %sums, i32 %count) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %block_start = shl nuw nsw i32 %block, 8
  %first = add nuw nsw i32 %block_start, %thread
  %stride = shl nuw nsw i32 %blocks, 8
  br label %gather

gather:
  %index = phi i32 [ %first, %entry ], [ %next_index, %gather ]
  %four = phi <4 x float> [ zeroinitializer, %entry ], [ %next_four, %gather ]
  %at = getelementptr inbounds <4 x float>, ptr %values, i32 %index
  %group = load <4 x float>, ptr %at, align 16
  %next_four = fadd <4 x float> %four, %group
  %next_index = add nsw i32 %index, %stride
  %has_more = icmp slt i32 %next_index, %count
  br i1 %has_more, label %gather, label %in_warp

in_warp:
  %of_1 = call reassoc float @llvm.vector.reduce.fadd.v4f32(float -0.0, <4 x float> %next_four)
  %other_1 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_1, i32 1, i32 31)
  %of_2 = fadd float %of_1, %other_1
  %other_2 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_2, i32 2, i32 31)
  %of_4 = fadd float %of_2, %other_2
  %other_4 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_4, i32 4, i32 31)
  %of_8 = fadd float %of_4, %other_4
  %other_8 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_8, i32 8, i32 31)
  %of_16 = fadd float %of_8, %other_8
  %other_16 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_16, i32 16, i32 31)
  %of_32 = fadd float %of_16, %other_16
  %lane = and i32 %thread, 31
  %leads_warp = icmp eq i32 %lane, 0
  br i1 %leads_warp, label %publish, label %meet

publish:
  %warp = lshr i32 %thread, 5
  %slot = getelementptr inbounds float, ptr addrspace(3) @reduction_warps, i32 %warp
  store float %of_32, ptr addrspace(3) %slot
  br label %meet

meet:
  call void @llvm.nvvm.barrier0()
  %leads_block = icmp eq i32 %thread, 0
  br i1 %leads_block, label %in_block, label %done

in_block:
  %warps = load <8 x float>, ptr addrspace(3) @reduction_warps, align 32
  %total = call reassoc float @llvm.vector.reduce.fadd.v8f32(float -0.0, <8 x float> %warps)
  %sum_at = getelementptr inbounds float, ptr %sums, i32 %block
  store float %total, ptr %sum_at
  br label %done

done:
  ret void
}

declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @llvm.nvvm.shfl.sync.bfly.f32(i32, float, i32, i32)
declare float @llvm.vector.reduce.fadd.v4f32(float, <4 x float>)
declare float @llvm.vector.reduce.fadd.v8f32(float, <8 x float>)
