; A second compile unit, with calls in place of records and quoted names, as llvmlite writes them.
target triple = "nvptx64-nvidia-cuda"

declare void @"llvm.dbg.declare"(metadata, metadata, metadata)
declare void @"llvm.dbg.value"(metadata, metadata, metadata)

define i32 @other({ i32, float }* byval({ i32, float }) align 4 %"p") !dbg !4 {
  %"count" = bitcast { i32, float }* %"p" to i32*
  call void @"llvm.dbg.declare"(metadata i32* %"count", metadata !5, metadata !7), !dbg !8
  %"x" = load i32, i32* %"count", !dbg !8
  %"big" = icmp sgt i32 %"x", 1, !dbg !8
  br i1 %"big", label %"yes", label %"no", !dbg !8
"yes":
  call void @"llvm.dbg.value"(metadata i32 100, metadata !6, metadata !7), !dbg !8
  br label %"join", !dbg !8
"no":
  call void @"llvm.dbg.value"(metadata i32 200, metadata !6, metadata !7), !dbg !8
  br label %"join", !dbg !8
"join":
  call void asm sideeffect "// stop other", ""(), !dbg !8
  ret i32 %"x", !dbg !8
}

!llvm.dbg.cu = !{ !0 }
!0 = distinct !DICompileUnit(emissionKind: FullDebug, file: !1, language: DW_LANG_C99)
!1 = !DIFile(directory: "/src", filename: "other.py")
!3 = !DIBasicType(encoding: DW_ATE_signed, name: "int32", size: 32)
!4 = distinct !DISubprogram(file: !1, isDefinition: true, isLocal: false, line: 1, name: "other_in_python", unit: !0)
!5 = !DILocalVariable(arg: 1, file: !1, line: 1, name: "count", scope: !4, type: !3)
!6 = !DILocalVariable(file: !1, line: 2, name: "chosen", scope: !4, type: !3)
!7 = !DIExpression()
!8 = !DILocation(column: 1, line: 2, scope: !4)
