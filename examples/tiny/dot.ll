; The sum of the products of n words of signed 4-bit lanes, each product wrapped to 4 bits.
define i32 @dot(ptr %a, ptr %b, i32 %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%total, %loop]
  %pa = getelementptr <8 x i4>, ptr %a, i32 %i
  %pb = getelementptr <8 x i4>, ptr %b, i32 %i
  %x = load <8 x i4>, ptr %pa, align 4
  %y = load <8 x i4>, ptr %pb, align 4
  %product = mul <8 x i4> %x, %y
  %wide = sext <8 x i4> %product to <8 x i32>
  %part = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %wide)
  %total = add i32 %sum, %part
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret i32 %total
}

declare i32 @llvm.vector.reduce.add.v8i32(<8 x i32>)
