target triple = "nvptx64-nvidia-cuda"
@table = constant { ptr, i64, [3 x i8] } { ptr @pick, i64 ptrtoint (ptr getelementptr (i8, ptr @count, i64 4) to i64), [3 x i8] c"a\00b" }
@count = weak global i32 7
@other = alias i32 (i32, ptr), ptr @pick
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
define internal i32 @pick(i32 zeroext %a, ptr byval({ i8, float }) %b) alwaysinline {
  ret i32 %a
}
define i64 @sum(i32 %n, ...) noinline {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  %first = va_arg ptr %list, i64
  ret i64 %first
}
define void @start() {
  %f = load ptr, ptr @table
  %a = call i32 @pick(i32 1, ptr byval({ i8, float }) @table)
  %b = call i32 %f(i32 %a, ptr null)
  %c = call i64 (i32, ...) @sum(i32 %b, i8 1, float 2.0)
  %d = call { i32, i64 } asm sideeffect "mov.b32 $0, $2; add.s64 $1, $3, ${4:n};", "=r,=l,r,1,n"(i32 %b, i64 %c, i32 4)
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %e = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %id, i32 0, i32 31)
  ret void
}
