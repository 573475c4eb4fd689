; The running sums of each 256 integers, by one block of 256 threads.
target triple = "nvptx64-nvidia-cuda"

@scan_warps = internal addrspace(3) global [8 x i32] undef, align 4

define ptx_kernel void @scan(ptr noalias readonly %values, ptr noalias %sums) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %block_start = shl nuw nsw i32 %block, 8
  %index = add nuw nsw i32 %block_start, %thread
  %lane = and i32 %thread, 31
  %warp = lshr i32 %thread, 5
  %at = getelementptr inbounds i32, ptr %values, i32 %index
  %of_1 = load i32, ptr %at
  %below_1 = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %of_1, i32 1, i32 0)
  %has_1 = icmp uge i32 %lane, 1
  %term_1 = select i1 %has_1, i32 %below_1, i32 0
  %of_2 = add i32 %of_1, %term_1
  %below_2 = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %of_2, i32 2, i32 0)
  %has_2 = icmp uge i32 %lane, 2
  %term_2 = select i1 %has_2, i32 %below_2, i32 0
  %of_4 = add i32 %of_2, %term_2
  %below_4 = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %of_4, i32 4, i32 0)
  %has_4 = icmp uge i32 %lane, 4
  %term_4 = select i1 %has_4, i32 %below_4, i32 0
  %of_8 = add i32 %of_4, %term_4
  %below_8 = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %of_8, i32 8, i32 0)
  %has_8 = icmp uge i32 %lane, 8
  %term_8 = select i1 %has_8, i32 %below_8, i32 0
  %of_16 = add i32 %of_8, %term_8
  %below_16 = call i32 @llvm.nvvm.shfl.sync.up.i32(i32 -1, i32 %of_16, i32 16, i32 0)
  %has_16 = icmp uge i32 %lane, 16
  %term_16 = select i1 %has_16, i32 %below_16, i32 0
  %of_32 = add i32 %of_16, %term_16
  %ends_warp = icmp eq i32 %lane, 31
  br i1 %ends_warp, label %publish, label %meet

publish:
  %slot = getelementptr inbounds i32, ptr addrspace(3) @scan_warps, i32 %warp
  store i32 %of_32, ptr addrspace(3) %slot
  br label %meet

meet:
  call void @llvm.nvvm.barrier0()
  %is_first_warp = icmp eq i32 %warp, 0
  br i1 %is_first_warp, label %done, label %add_earlier

add_earlier:
  %earlier = phi i32 [ 0, %meet ], [ %next_earlier, %add_earlier ]
  %sum = phi i32 [ %of_32, %meet ], [ %next_sum, %add_earlier ]
  %earlier_slot = getelementptr inbounds i32, ptr addrspace(3) @scan_warps, i32 %earlier
  %earlier_sum = load i32, ptr addrspace(3) %earlier_slot
  %next_sum = add i32 %sum, %earlier_sum
  %next_earlier = add nuw nsw i32 %earlier, 1
  %has_all = icmp eq i32 %next_earlier, %warp
  br i1 %has_all, label %done, label %add_earlier

done:
  %total = phi i32 [ %of_32, %meet ], [ %next_sum, %add_earlier ]
  %sum_at = getelementptr inbounds i32, ptr %sums, i32 %index
  store i32 %total, ptr %sum_at
  ret void
}

declare void @llvm.nvvm.barrier0()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.shfl.sync.up.i32(i32, i32, i32, i32)
