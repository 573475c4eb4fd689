; A matrix's column lies in memory as a vector does, so its flags share a byte. The stride counts whole elements.
; RUN: -mcpu=sm_80 -O0 | run 2309
; RUN: -mcpu=sm_80 -O2 | run 2309
; CHECK: out: 149 2309
define ptx_kernel void @k(ptr %out, i32 %n) {
  store i32 %n, ptr %out
  %flags = call <8 x i1> @llvm.matrix.column.major.load.v8i1.i32(ptr %out, i32 1, i1 false, i32 4, i32 2)
  %byte = bitcast <8 x i1> %flags to i8
  %word = zext i8 %byte to i32
  store i32 %word, ptr %out
  %next = getelementptr i32, ptr %out, i32 1
  call void @llvm.matrix.column.major.store.v8i1.i32(<8 x i1> %flags, ptr %next, i32 1, i1 false, i32 4, i32 2)
  %stored = load i32, ptr %next
  %columns = and i32 %stored, u0x0f0f
  store i32 %columns, ptr %next
  ret void
}
