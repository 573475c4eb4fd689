; Types that no register has, across a call.
; RUN: -mcpu=sm_80 | snapshot odd-types.ptx

declare { i64, i1 } @consume(i128, i8 signext)

define i1 @widen(i128 %wide, i4 %nibble) {
  %extended = sext i4 %nibble to i128
  %sum = add i128 %wide, %extended
  %byte = sext i4 %nibble to i8
  %pair = call { i64, i1 } @consume(i128 %sum, i8 signext %byte)
  %flag = extractvalue { i64, i1 } %pair, 1
  ret i1 %flag
}
