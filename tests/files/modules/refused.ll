; What PTX can't express is refused at its place.
; RUN: -mcpu=sm_80 | fails

;--- x86's floats
define void @f(ptr %p) {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}x86_fp80 has no meaning
  %x = load volatile x86_fp80, ptr %p
  ret void
}

;--- a store to constant memory
define void @f(ptr addrspace(4) %p) {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}can't be stored to
  store i8 0, ptr addrspace(4) %p
  ret void
}

;--- an unknown address space
define i8 @f(ptr addrspace(9) %p) {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}no address space 9
  %x = load i8, ptr addrspace(9) %p
  ret i8 %x
}

;--- an unknown intrinsic
define void @f() {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}not an intrinsic
  call void @llvm.nvvm.nonesuch()
  ret void
}

;--- the address of a system call
declare void @free(ptr)
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}can only be called directly
define ptr @f() { ret ptr @free }

;--- a system call with other types
declare void @free(ptr)
define void @f() {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}can only be called directly
  call void @free(i32 0)
  ret void
}

;--- a system call in an initialiser
declare void @free(ptr)
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}can only be called directly
@release = global ptr @free

;--- a launch bound of zero
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}0 is no value for "nvvm.reqntid"
define ptx_kernel void @k() "nvvm.reqntid"="8,0" { ret void }

;--- a call of a kernel
define ptx_kernel void @k() {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}only be launched
  call void @k()
  ret void
}

;--- a misaligned atomic
define void @f(ptr %p) {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}aligned to its size
  %x = atomicrmw add ptr %p, i32 1 monotonic, align 2
  ret void
}

;--- initialised shared memory
; CHECK: refused.ll:[[@LINE+1]]:1: error: `@s` lies in memory that can't be initialised
@s = addrspace(3) global i32 1

;--- a module's variable in local memory
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}use an `alloca`
@v = addrspace(5) global i32 undef

;--- an exported alias of a variable
@v = global i8 0
; CHECK: make `@w` internal
@w = alias i8, ptr @v

;--- a test of a weak variable
@v = extern_weak addrspace(1) global i32
define i1 @f() {
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}whether a variable exists
  %c = icmp ne ptr addrspacecast (ptr addrspace(1) @v to ptr), null
  ret i1 %c
}

;--- a managed constant
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}is managed
@c = addrspace(4) global i32 1
!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(4) @c, !"managed", i32 1}

;--- an alignment that PTX can't spell
; CHECK: refused.ll:[[@LINE+1]]:{{.*}}aligned more
@v = global i32 1, align 4294967296

;--- a question that is loaded
@name = constant [12 x i8] c"__CUDA_ARCH\00"
@pointer = constant ptr @name
declare i32 @__nvvm_reflect(ptr)
define i32 @f() {
  %name = load ptr, ptr @pointer
  ; CHECK: refused.ll:[[@LINE+1]]:{{.*}}constant string
  %answer = call i32 @__nvvm_reflect(ptr %name)
  ret i32 %answer
}
