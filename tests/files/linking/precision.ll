; A library is told to be exact, unless the flags say otherwise.
; RUN: --link library.ll | check SQRT1,DIV1
; RUN: --link library.ll -nvptx-prec-sqrtf32=0 | check SQRT0,DIV1
; RUN: --link library.ll -nvptx-prec-sqrtf32=0 -nvptx-prec-divf32=1 -nvvm-reflect-add=__CUDA_PREC_SQRT=1 | check SQRT1,DIV0

; SQRT0: // sqrt 0
; SQRT1: // sqrt 1
; DIV0: // div 0
; DIV1: // div 1
declare void @ask()

define ptx_kernel void @k() {
  call void @ask()
  ret void
}

;--- library.ll
@sqrt = private constant [17 x i8] c"__CUDA_PREC_SQRT\00"
@div = private constant [16 x i8] c"__CUDA_PREC_DIV\00"
declare i32 @__nvvm_reflect(ptr)

define void @ask() {
  %sqrt = call i32 @__nvvm_reflect(ptr @sqrt)
  call void asm sideeffect "// sqrt $0", "n"(i32 %sqrt)
  %div = call i32 @__nvvm_reflect(ptr @div)
  call void asm sideeffect "// div $0", "n"(i32 %div)
  ret void
}
