define i16 @through(i64 %wide, float %real) {
  %narrow = trunc i64 %wide to i8
  %back = sext i8 %narrow to i32
  %other = sitofp i32 %back to float
  %sum = fadd fast float %other, %real
  %root = call float @llvm.sqrt.f32(float %sum)
  %long = fpext float %root to double
  %is = fcmp oeq double %long, 0x3FF8000000000000
  %kept = select i1 %is, double %long, double 1.0e3
  %whole = fptoui double %kept to i16
  ret i16 %whole
}
