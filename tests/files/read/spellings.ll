; Valid, and seldom written.

;--- constants
; RUN: -mcpu=sm_80
; CHECK: row[12] = {1, 0, 0, 0, 2, 0, 0, 0, 3}
; CHECK: same = row;
; CHECK: short[16] = {0, 0, 0, 0, 0, 0, 0, 0, 52, 18}
@row = addrspace(1) global [3x i32] [i32 1, i32 2, i32 3]
@same = addrspace(1) global i64 xor (i64 0, i64 ptrtoint (ptr addrspace(1) @row to i64))
@short = addrspace(1) global fp128 0xL1234

;--- summary
; RUN: -mcpu=sm_80
; CHECK: .entry k
define ptx_kernel void @k() {
  ret void
}
^0 = module: (path: "", hash: (1, 2, 3, 4, 5))
^1 = gv: (name: "k", summaries: (function: (module: ^0, flags: (linkage: external), insts: 1))) ; guid = 7

;--- hints
; RUN: -mcpu=sm_80 -O0 | run 3
; RUN: -mcpu=sm_80 -O2 | run 3
; CHECK: out: 3 0
define ptx_kernel void @k(ptr %out, i32 %n) convergent {
  %entry = call token @llvm.experimental.convergence.entry()
  %slot = alloca inalloca i32
  call void @llvm.assume(i1 true) [ "no_such_attribute"(ptr %out, i64 8), "align"(ptr %out, i64 4) ]
  call void (...) @llvm.fake.use({ i32, float } zeroinitializer)
  store i32 %n, ptr %slot
  call void @copy(ptr inalloca(i32) %slot, ptr %out) [ "convergencectrl"(token %entry) ]
  ret void
}
define void @copy(ptr inalloca(i32) %from, ptr %to) convergent noinline {
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  ret void
}

;--- bundle
; RUN: -mcpu=sm_80 | fails
; CHECK: error: the operand bundle "kcfi" asks for a calling sequence that PTX lacks
define void @f(ptr %g) {
  call void %g() [ "kcfi"(i32 1) ]
  ret void
}

;--- bytes
; RUN: -mcpu=sm_80 -O0 | run 6
; RUN: -mcpu=sm_80 -O2 | run 6
; CHECK: out: 6 9 0
define ptx_kernel void @k(ptr %out, i32 %n) {
  %slot = alloca b64
  %bytes = bitcast ptr %out to <2 x b32>
  store <2 x b32> %bytes, ptr %slot
  %again = load b64, ptr %slot
  %pointer = bitcast b64 %again to ptr
  %word = bitcast i32 %n to b32
  store { b32, b8 } { b32 0, b8 9 }, ptr %pointer
  store b32 %word, ptr %pointer
  ret void
}
