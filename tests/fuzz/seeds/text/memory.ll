%cell = type { i8, [2 x i32], ptr }
@tile = internal addrspace(3) global [8 x %cell] undef, align 16
define ptx_kernel void @move(ptr noalias readonly %from, ptr %to, ptr byval(%cell) align 8 %given, i64 %n) {
  %own = alloca %cell, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %own, ptr align 8 %given, i64 16, i1 false)
  %field = getelementptr inbounds %cell, ptr %own, i32 0, i32 1, i64 1
  %a = load i32, ptr %field, align 4
  %b = load i32, ptr %from, align 8
  %next = getelementptr i32, ptr %from, i64 1
  %c = load i32, ptr %next, align 4
  %shared = getelementptr %cell, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 %n
  %old = atomicrmw add ptr %shared, i32 %a syncscope("block") acq_rel
  %swap = cmpxchg ptr %to, i32 %b, i32 %c seq_cst monotonic
  store volatile i32 %old, ptr %to, align 2
  call void @llvm.memset.p0.i64(ptr %to, i8 1, i64 %n, i1 false)
  fence release
  ret void
}
