; c = a * b, for square matrices whose side is a multiple of 16. Each block of 256 threads makes one 16 by 16 tile.
target triple = "nvptx64-nvidia-cuda"

@gemm_a = internal addrspace(3) global [256 x float] undef, align 16
@gemm_b = internal addrspace(3) global [256 x float] undef, align 16

define ptx_kernel void @gemm(ptr noalias readonly %a, ptr noalias readonly %b, ptr noalias %c, i32 %n) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %x = and i32 %thread, 15
  %y = lshr i32 %thread, 4
  %tiles = lshr i32 %n, 4
  %tile_x = urem i32 %block, %tiles
  %tile_y = udiv i32 %block, %tiles
  %left = shl nuw nsw i32 %tile_x, 4
  %top = shl nuw nsw i32 %tile_y, 4
  %column = or disjoint i32 %left, %x
  %row = add nuw nsw i32 %top, %y
  %row_start = mul nsw i32 %row, %n
  %own_a = getelementptr inbounds float, ptr addrspace(3) @gemm_a, i32 %thread
  %own_b = getelementptr inbounds float, ptr addrspace(3) @gemm_b, i32 %thread
  %tile_row = getelementptr inbounds [16 x float], ptr addrspace(3) @gemm_a, i32 %y
  %tile_column = getelementptr inbounds float, ptr addrspace(3) @gemm_b, i32 %x
  br label %fetch

fetch:
  %depth = phi i32 [ 0, %entry ], [ %next_depth, %tile_done ]
  %sum = phi float [ 0.0, %entry ], [ %next_partial, %tile_done ]
  %a_column = or disjoint i32 %depth, %x
  %a_index = add nsw i32 %row_start, %a_column
  %b_row = add nuw nsw i32 %depth, %y
  %b_row_start = mul nsw i32 %b_row, %n
  %b_index = add nsw i32 %b_row_start, %column
  %a_at = getelementptr inbounds float, ptr %a, i32 %a_index
  %b_at = getelementptr inbounds float, ptr %b, i32 %b_index
  %a_value = load float, ptr %a_at
  %b_value = load float, ptr %b_at
  store float %a_value, ptr addrspace(3) %own_a
  store float %b_value, ptr addrspace(3) %own_b
  call void @llvm.nvvm.barrier0()
  br label %multiply

multiply:
  %k = phi i32 [ 0, %fetch ], [ %next_k, %multiply ]
  %partial = phi float [ %sum, %fetch ], [ %next_partial, %multiply ]
  %left_at = getelementptr inbounds float, ptr addrspace(3) %tile_row, i32 %k
  %right_at = getelementptr inbounds [16 x float], ptr addrspace(3) %tile_column, i32 %k
  %left_factor = load float, ptr addrspace(3) %left_at
  %right_factor = load float, ptr addrspace(3) %right_at
  %next_partial = call float @llvm.fma.f32(float %left_factor, float %right_factor, float %partial)
  %next_k = add nuw nsw i32 %k, 1
  %is_last_k = icmp eq i32 %next_k, 16
  br i1 %is_last_k, label %tile_done, label %multiply

tile_done:
  call void @llvm.nvvm.barrier0()
  %next_depth = add nuw nsw i32 %depth, 16
  %has_more = icmp slt i32 %next_depth, %n
  br i1 %has_more, label %fetch, label %done

done:
  %c_index = add nsw i32 %row_start, %column
  %c_at = getelementptr inbounds float, ptr %c, i32 %c_index
  store float %next_partial, ptr %c_at
  ret void
}

declare float @llvm.fma.f32(float, float, float)
declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
