define i32 @mix(i32 signext %a, i32 %b, i1 %c) {
  %sum = add nsw i32 %a, 3
  %product = mul i32 %sum, %b
  %quotient = udiv i32 %product, 7
  %shifted = shl i32 %quotient, %b
  %less = icmp ult i32 %shifted, -1
  %chosen = select i1 %less, i32 %a, i32 %shifted
  %most = call i32 @llvm.smax.i32(i32 %chosen, i32 %b)
  %turned = call i32 @llvm.fshl.i32(i32 %most, i32 %a, i32 5)
  %both = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %turned, i32 %b)
  %low = extractvalue { i32, i1 } %both, 0
  %fixed = freeze i32 %low
  ret i32 %fixed
}
