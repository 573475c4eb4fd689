; softmax(q * k^T / 8) * v in base 2, in one pass over `length` keys. A row has 64 floats, and each query has a warp.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @attention(ptr noalias readonly %q, ptr noalias readonly %k, ptr noalias readonly %v, ptr noalias %out, i32 %length) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %block_start = shl nuw nsw i32 %block, 8
  %pair = add nuw nsw i32 %block_start, %thread
  %lane = and i32 %thread, 31
  %query_at = getelementptr inbounds <2 x float>, ptr %q, i32 %pair
  %unscaled = load <2 x float>, ptr %query_at, align 8
  %query = fmul <2 x float> %unscaled, <float 0.125, float 0.125>
  br label %attend

attend:
  %row = phi i32 [ 0, %entry ], [ %next_row, %attend ]
  %peak = phi float [ 0xFFF0000000000000, %entry ], [ %next_peak, %attend ]
  %mass = phi float [ 0.0, %entry ], [ %next_mass, %attend ]
  %blend = phi <2 x float> [ zeroinitializer, %entry ], [ %next_blend, %attend ]
  %key_at = getelementptr inbounds [32 x <2 x float>], ptr %k, i32 %row, i32 %lane
  %value_at = getelementptr inbounds [32 x <2 x float>], ptr %v, i32 %row, i32 %lane
  %key = load <2 x float>, ptr %key_at, align 8
  %value = load <2 x float>, ptr %value_at, align 8
  %products = fmul contract <2 x float> %query, %key
  %even = extractelement <2 x float> %products, i32 0
  %odd = extractelement <2 x float> %products, i32 1
  %of_1 = fadd contract float %even, %odd
  %other_1 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_1, i32 1, i32 31)
  %of_2 = fadd float %of_1, %other_1
  %other_2 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_2, i32 2, i32 31)
  %of_4 = fadd float %of_2, %other_2
  %other_4 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_4, i32 4, i32 31)
  %of_8 = fadd float %of_4, %other_4
  %other_8 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_8, i32 8, i32 31)
  %of_16 = fadd float %of_8, %other_8
  %other_16 = call float @llvm.nvvm.shfl.sync.bfly.f32(i32 -1, float %of_16, i32 16, i32 31)
  %score = fadd float %of_16, %other_16
  %next_peak = call float @llvm.maxnum.f32(float %peak, float %score)
  %fall = fsub float %peak, %next_peak
  %below = fsub float %score, %next_peak
  %fade = call float @llvm.nvvm.ex2.approx.ftz.f(float %fall)
  %weight = call float @llvm.nvvm.ex2.approx.ftz.f(float %below)
  %next_mass = call float @llvm.fma.f32(float %mass, float %fade, float %weight)
  %one_fade = insertelement <2 x float> poison, float %fade, i32 0
  %fades = shufflevector <2 x float> %one_fade, <2 x float> poison, <2 x i32> zeroinitializer
  %one_weight = insertelement <2 x float> poison, float %weight, i32 0
  %weights = shufflevector <2 x float> %one_weight, <2 x float> poison, <2 x i32> zeroinitializer
  %weighted = fmul <2 x float> %value, %weights
  %next_blend = call <2 x float> @llvm.fma.v2f32(<2 x float> %blend, <2 x float> %fades, <2 x float> %weighted)
  %next_row = add nuw nsw i32 %row, 1
  %is_done = icmp eq i32 %next_row, %length
  br i1 %is_done, label %done, label %attend

done:
  %inverse = fdiv float 1.0, %next_mass
  %one_inverse = insertelement <2 x float> poison, float %inverse, i32 0
  %inverses = shufflevector <2 x float> %one_inverse, <2 x float> poison, <2 x i32> zeroinitializer
  %result = fmul <2 x float> %next_blend, %inverses
  %result_at = getelementptr inbounds <2 x float>, ptr %out, i32 %pair
  store <2 x float> %result, ptr %result_at, align 8
  ret void
}

declare float @llvm.fma.f32(float, float, float)
declare <2 x float> @llvm.fma.v2f32(<2 x float>, <2 x float>, <2 x float>)
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.nvvm.ex2.approx.ftz.f(float)
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @llvm.nvvm.shfl.sync.bfly.f32(i32, float, i32, i32)
