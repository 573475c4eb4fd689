; A linked variable has the alignment that any input counts on.
; RUN: -mcpu=sm_80 --link library.ll

; CHECK: .align 16 .b8 v[32]
@v = addrspace(1) global [8 x i32] zeroinitializer, align 4

;--- library.ll
@v = weak addrspace(1) global [8 x i32] zeroinitializer
