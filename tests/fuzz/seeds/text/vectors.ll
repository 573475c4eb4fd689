define <4 x i8> @lanes(<4 x i8> %v, i32 %n, ptr %p, <4 x i1> %on) {
  %one = extractelement <4 x i8> %v, i32 %n
  %with = insertelement <4 x i8> splat (i8 3), i8 %one, i32 2
  %mixed = shufflevector <4 x i8> %v, <4 x i8> %with, <4 x i32> <i32 0, i32 7, i32 poison, i32 5>
  %sum = add <4 x i8> %mixed, <i8 1, i8 undef, i8 0, i8 -1>
  %all = call i8 @llvm.vector.reduce.add.v4i8(<4 x i8> %sum)
  %places = getelementptr i8, ptr %p, <4 x i8> %sum
  %read = call <4 x i8> @llvm.masked.gather.v4i8.v4p0(<4 x ptr> %places, i32 1, <4 x i1> %on, <4 x i8> %v)
  store i8 %all, ptr %p
  ret <4 x i8> %read
}
