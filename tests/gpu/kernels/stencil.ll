; One step of diffusion on a square grid, a thread for each cell. Beyond the edge, a cell is its own neighbour.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @stencil(ptr noalias readonly %old, ptr noalias %new, i32 %side) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %block_start = mul nuw nsw i32 %block, %threads
  %cell = add nuw nsw i32 %block_start, %thread
  %cells = mul nsw i32 %side, %side
  %is_inside = icmp slt i32 %cell, %cells
  br i1 %is_inside, label %update, label %done

update:
  %x = urem i32 %cell, %side
  %y = udiv i32 %cell, %side
  %last = add nsw i32 %side, -1
  %has_west = icmp ne i32 %x, 0
  %has_east = icmp ne i32 %x, %last
  %has_north = icmp ne i32 %y, 0
  %has_south = icmp ne i32 %y, %last
  %up = sub nsw i32 0, %side
  %to_west = sext i1 %has_west to i32
  %to_east = zext i1 %has_east to i32
  %to_north = select i1 %has_north, i32 %up, i32 0
  %to_south = select i1 %has_south, i32 %side, i32 0
  %centre_at = getelementptr inbounds float, ptr %old, i32 %cell
  %west_at = getelementptr inbounds float, ptr %centre_at, i32 %to_west
  %east_at = getelementptr inbounds float, ptr %centre_at, i32 %to_east
  %north_at = getelementptr inbounds float, ptr %centre_at, i32 %to_north
  %south_at = getelementptr inbounds float, ptr %centre_at, i32 %to_south
  %centre = load float, ptr %centre_at
  %west = load float, ptr %west_at
  %east = load float, ptr %east_at
  %north = load float, ptr %north_at
  %south = load float, ptr %south_at
  %across = fadd float %west, %east
  %along = fadd float %north, %south
  %around = fadd float %across, %along
  %kept = fmul float %centre, 0.5
  %value = call float @llvm.fma.f32(float %around, float 0.125, float %kept)
  %new_at = getelementptr inbounds float, ptr %new, i32 %cell
  store float %value, ptr %new_at
  br label %done

done:
  ret void
}

declare float @llvm.fma.f32(float, float, float)
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
