; The size of a kernel's parameters, with their padding, sets the PTX version.

;--- the most of the old limit
; RUN: -mcpu=sm_80
; CHECK: .version 7.0
define ptx_kernel void @k(i8 %a, ptr byval([4336 x i8]) align 16 %b) { ret void }

;--- one more
; RUN: -mcpu=sm_80
; RUN: -mcpu=sm_60 | fails | check OLD
; CHECK: .version 8.1
; OLD: 4353 bytes of parameters needs a newer GPU
define ptx_kernel void @k(i8 %a, ptr byval([4337 x i8]) align 16 %b) { ret void }

;--- the most of the new limit
; RUN: -mcpu=sm_80
; CHECK: .version 8.1
define ptx_kernel void @k(i8 %a, ptr byval([32748 x i8]) align 16 %b) { ret void }

;--- too many
; RUN: -mcpu=sm_80 | fails
; CHECK: a kernel may have 32764 bytes of parameters
define ptx_kernel void @k(i8 %a, ptr byval([32749 x i8]) align 16 %b) { ret void }
