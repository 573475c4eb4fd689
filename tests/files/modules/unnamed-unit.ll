; The assembler must take DWARF whose source file has no name.
; RUN: -mcpu=sm_80 -O0
; CHECK: .section .debug_info
; The bytes of "<unknown>".
; CHECK: 60,117,110,107,110,111,119,110,62,0
define ptx_kernel void @k() !dbg !3 {
  ret void, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
