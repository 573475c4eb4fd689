; Each `stop` is a breakpoint of the test's. `kernel.bc` is what `llvm-as` 22 makes of this file.
target triple = "nvptx64-nvidia-cuda"

%Pair = type { i32, float }

@"gr\C3\B6\C3\9Fe" = addrspace(1) global i32 41, !dbg !60
@tile = internal addrspace(3) global [2 x i32] undef, !dbg !62
@scale = addrspace(4) constant float 1.5, !dbg !64

declare i32 @other(ptr byval(%Pair) align 4)

define internal i32 @twice(i32 %n) alwaysinline !dbg !50 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !51, !DIExpression(), !52)
  store i32 %n, ptr %slot, !dbg !52
  %sum = add i32 %n, %n, !dbg !52
  call void asm sideeffect "// stop inlined", ""(), !dbg !52
  ret i32 %sum, !dbg !52
}

define ptx_kernel void @k(ptr %out, i32 %n, ptr byval(%Pair) align 4 %given) !dbg !20 {
entry:
  %pair = alloca %Pair
  %pointer = alloca ptr
    #dbg_value(i32 %n, !21, !DIExpression(), !40)
    #dbg_declare(ptr %given, !22, !DIExpression(), !40)
    #dbg_declare(ptr %pair, !23, !DIExpression(), !40)
    #dbg_declare(ptr %pointer, !33, !DIExpression(DW_OP_deref, DW_OP_plus_uconst, 4), !40)
  store %Pair { i32 3, float 2.0 }, ptr %pair, !dbg !40
  store ptr %pair, ptr %pointer, !dbg !40
  store [2 x i32] [i32 8, i32 9], ptr addrspace(3) @tile, !dbg !40
  call void asm sideeffect "// stop start", ""(), !dbg !40
    #dbg_value(i32 0, !24, !DIExpression(), !40)
  br label %loop, !dbg !40

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  call void asm sideeffect "// stop head", ""(), !dbg !40
    #dbg_value(i32 %i, !25, !DIExpression(), !41)
  %more = add i32 %total, %i, !dbg !41
    #dbg_value(i32 %more, !24, !DIExpression(), !41)
  call void asm sideeffect "// stop loop", ""(), !dbg !41
  %next = add i32 %i, 1, !dbg !41
  %again = icmp slt i32 %next, %n, !dbg !41
  br i1 %again, label %loop, label %after, !dbg !41

after:
  %whole = load %Pair, ptr %pair, !dbg !42
  %long = zext i32 %more to i128, !dbg !42
  %shifted = shl i128 %long, 100, !dbg !42
  %field = getelementptr i8, ptr %out, i32 4, !dbg !42
  store i32 77, ptr %field, !dbg !42
    #dbg_value(%Pair %whole, !26, !DIExpression(), !42)
    #dbg_value(float 4.0, !27, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !42)
    #dbg_value(!DIArgList(i32 %n, i32 %more), !28, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_plus_uconst, 1, DW_OP_stack_value), !42)
    #dbg_value(i1 %again, !29, !DIExpression(), !42)
    #dbg_value(i128 %shifted, !31, !DIExpression(), !42)
    #dbg_value(ptr %out, !32, !DIExpression(DW_OP_plus_uconst, 4, DW_OP_deref), !42)
    #dbg_value(i32 poison, !21, !DIExpression(), !42)
  call void asm sideeffect "// stop after", ""(), !dbg !42
  %first = call i32 @twice(i32 %more), !dbg !43
  %second = call i32 @other(ptr byval(%Pair) align 4 %pair), !dbg !42
  %sum = add i32 %first, %second, !dbg !42
  store i32 %sum, ptr %out, !dbg !42
  ret void, !dbg !42
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "by hand", emissionKind: FullDebug, enums: !{!12}, globals: !{!60, !62, !64, !66})
!1 = !DIFile(filename: "kernel.cu", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}

!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!5 = !DIBasicType(name: "bool", size: 8, encoding: DW_ATE_boolean)
!6 = !DIBasicType(name: "u128", size: 128, encoding: DW_ATE_unsigned)
!7 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "Pair", scope: !10, file: !1, line: 2, size: 64, elements: !{!8, !9, !14, !15})
!8 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !7, baseType: !3, size: 32)
!9 = !DIDerivedType(tag: DW_TAG_member, name: "weight", scope: !7, baseType: !4, size: 32, offset: 32)
!10 = !DINamespace(name: "shapes", scope: null)
!11 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, size: 64, elements: !{!DISubrange(count: 2)})
!12 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "Side", baseType: !3, size: 32, elements: !{!DIEnumerator(name: "Left", value: -1), !DIEnumerator(name: "Right", value: 1)})
!13 = !DIDerivedType(tag: DW_TAG_typedef, name: "Index", baseType: !3)
!14 = !DIDerivedType(tag: DW_TAG_member, name: "least", scope: !7, baseType: !13, flags: DIFlagStaticMember, extraData: i32 -4)
!15 = !DIDerivedType(tag: DW_TAG_member, name: "one", scope: !7, baseType: !4, flags: DIFlagStaticMember, extraData: float 1.0)

!20 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 10, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!34})
!21 = !DILocalVariable(name: "n", arg: 2, scope: !20, file: !1, line: 10, type: !3)
!22 = !DILocalVariable(name: "given", arg: 3, scope: !20, file: !1, line: 10, type: !7)
!23 = !DILocalVariable(name: "pair", scope: !20, file: !1, line: 11, type: !7)
!24 = !DILocalVariable(name: "\E5\90\88\E8\A8\88", scope: !20, file: !1, line: 12, type: !3)
!25 = !DILocalVariable(name: "i", scope: !30, file: !1, line: 13, type: !13)
!26 = !DILocalVariable(name: "copy", scope: !20, file: !1, line: 15, type: !7)
!27 = !DILocalVariable(name: "half", scope: !20, file: !1, line: 15, type: !7)
!28 = !DILocalVariable(name: "computed", scope: !20, file: !1, line: 15, type: !3)
!29 = !DILocalVariable(name: "again", scope: !20, file: !1, line: 15, type: !5)
!30 = distinct !DILexicalBlock(scope: !20, file: !1, line: 13)
!31 = !DILocalVariable(name: "wide", scope: !20, file: !1, line: 15, type: !6)
!32 = !DILocalVariable(name: "field", scope: !20, file: !1, line: 15, type: !3)
!33 = !DILocalVariable(name: "indirect", scope: !20, file: !1, line: 11, type: !4)
!34 = !DILocalVariable(name: "unused", scope: !20, file: !1, line: 11, type: !3)
!40 = !DILocation(line: 11, scope: !20)
!41 = !DILocation(line: 14, scope: !30)
!42 = !DILocation(line: 15, scope: !20)
!43 = !DILocation(line: 16, scope: !20)

!50 = distinct !DISubprogram(name: "twice", scope: !1, file: !1, line: 6, type: !DISubroutineType(types: !{!3, !3}), spFlags: DISPFlagDefinition | DISPFlagLocalToUnit, unit: !0)
!51 = !DILocalVariable(name: "n", arg: 1, scope: !50, file: !1, line: 6, type: !3)
!52 = !DILocation(line: 7, scope: !50)

!60 = !DIGlobalVariableExpression(var: !61, expr: !DIExpression())
!61 = distinct !DIGlobalVariable(name: "gr\C3\B6\C3\9Fe", scope: !0, file: !1, line: 3, type: !3, isLocal: false, isDefinition: true)
!62 = !DIGlobalVariableExpression(var: !63, expr: !DIExpression(DW_OP_constu, 8, DW_OP_swap, DW_OP_xderef))
!63 = distinct !DIGlobalVariable(name: "tile", scope: !20, file: !1, line: 11, type: !11, isLocal: true, isDefinition: true)
!64 = !DIGlobalVariableExpression(var: !65, expr: !DIExpression())
!65 = distinct !DIGlobalVariable(name: "scale", scope: !0, file: !1, line: 4, type: !4, isLocal: false, isDefinition: true)
!66 = !DIGlobalVariableExpression(var: !67, expr: !DIExpression(DW_OP_constu, 12, DW_OP_stack_value))
!67 = distinct !DIGlobalVariable(name: "dozen", scope: !0, file: !1, line: 5, type: !3, isLocal: true, isDefinition: true)
