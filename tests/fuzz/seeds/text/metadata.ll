target datalayout = "e-p3:32:32-i64:64"
module asm ".pragma \22nounroll\22;"
@image = addrspace(1) global i64 0
define void @"a b"(i32* %p) #0 !dbg !4 {
  %x = load i32, i32* %p, !invariant.load !{}, !dbg !6
    #dbg_value(i32 %x, !8, !DIExpression(), !5)
  store i32 %x, i32* %p, !dbg !5
  ret void, !dbg !6
}
attributes #0 = { "nvvm.maxntid"="32,2" "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
!nvvm.annotations = !{!0, !7}
!llvm.module.flags = !{!1}
!llvm.dbg.cu = !{!2}
!0 = !{void (i32*)* @"a b", !"kernel", i32 1, !"reqntidx", i32 64}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_C, file: !3, emissionKind: LineTablesOnly)
!3 = !DIFile(filename: "a.c", directory: "src")
!4 = distinct !DISubprogram(name: "a", scope: !3, file: !3, line: 1, spFlags: DISPFlagDefinition, unit: !2)
!5 = !DILocation(line: 2, column: 3, scope: !4)
!6 = !DILocation(line: 4, column: 5, scope: !4, inlinedAt: !5)
!7 = !{i64 addrspace(1)* @image, !"texture", i32 1}
!8 = !DILocalVariable(name: "x", scope: !4, file: !3)
