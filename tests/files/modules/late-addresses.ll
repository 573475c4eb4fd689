; What no GPU's loader can place matters only if code needs it.
@tile = internal addrspace(3) global [8 x i32] undef
@rows = private constant [2 x { ptr, i32 }] [
  { ptr, i32 } { ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 11 },
  { ptr, i32 } { ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 12), i32 22 }
]
@near = internal addrspace(4) constant [1 x ptr addrspace(3)] [ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 3)]
@errors = thread_local global i32 0

;--- read
; RUN: -mcpu=sm_80 -O0 | run 1
; RUN: -mcpu=sm_80 -O1 | run 1
; RUN: -mcpu=sm_80 -O2 | run 1
; CHECK: out: 22 0
define ptx_kernel void @k(ptr %out, i32 %n) {
  %place = getelementptr { ptr, i32 }, ptr @rows, i32 %n
  %row = load { ptr, i32 }, ptr %place
  %pointer = extractvalue { ptr, i32 } %row, 0
  %number = extractvalue { ptr, i32 } %row, 1
  store i32 %number, ptr %pointer
  %third = load ptr addrspace(3), ptr addrspace(4) @near
  %seen = load i32, ptr addrspace(3) %third
  store i32 %seen, ptr %out
  ret void
}

;--- cast
; RUN: -mcpu=sm_80 -O0 | run 0
; RUN: -mcpu=sm_80 -O2 | run 0
; CHECK: out: 5 0
define ptx_kernel void @k(ptr %out, i32 %n) {
  %place = getelementptr ptr addrspace(3), ptr addrspacecast (ptr addrspace(4) @near to ptr), i32 %n
  %third = load ptr addrspace(3), ptr %place
  store i32 5, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 3)
  %seen = load i32, ptr addrspace(3) %third
  store i32 %seen, ptr %out
  ret void
}

;--- kept
; RUN: -mcpu=sm_80 | fails
; CHECK: error: the address of `@tile` is not known early enough
define ptr @table() {
  ret ptr @rows
}

;--- thread-local
; RUN: -mcpu=sm_80 | fails
; CHECK: error: `@errors` is thread-local
define i32 @count() {
  %n = load i32, ptr @errors
  ret i32 %n
}
