; Lines name their files, and the calls that they were inlined at.
; RUN: -mcpu=sm_90
; RUN: -mcpu=sm_70 | check OLD

; CHECK: .loc 1 10 3{{$}}
; CHECK: .loc 2 20 5, function_name $L__name1, inlined_at 1 10 3
; CHECK-NEXT: st.volatile
; CHECK: .loc 1 10 3
; CHECK-NEXT: ret;
; CHECK: .file 1 "/src/k\042\012\303\274.cu"
; CHECK: .file 2 "/h.cuh"
; CHECK: $L__name1:
; CHECK-NEXT: .b8 103,0
; OLD-NOT: inlined_at
define void @f(ptr %p) !dbg !3 {
  store volatile i32 1, ptr %p, !dbg !6
  ret void, !dbg !5
}

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "k\22\0Aü.cu", directory: "/src")
!2 = !DIFile(filename: "/h.cuh", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, unit: !0)
!4 = distinct !DISubprogram(name: "g", file: !2, line: 1, unit: !0)
!5 = !DILocation(line: 10, column: 3, scope: !3)
!6 = !DILocation(line: 20, column: 5, scope: !4, inlinedAt: !5)
