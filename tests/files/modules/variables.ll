; RUN: -mcpu=sm_80

;--- a variable follows what it names, and a cycle is declared ahead
; CHECK: early = 1;
; CHECK: late = generic(early);
; CHECK: .extern .global .align 8 .u64 a;
; CHECK: b = generic(a);
; CHECK: a = generic(b);
@late = global ptr @early
@early = internal global i8 1
@a = global ptr @b
@b = global ptr @a
@own = internal global ptr @own

;--- linkages and spaces are spelled
; CHECK: .common .global .align 4 .u32 c;
@c = common addrspace(1) global i32 0
; CHECK: .weak .const .align 2 .u16 w = 7;
@w = weak addrspace(4) constant i16 7
; CHECK: .extern .shared .align 16 .b8 dynamic[];
@dynamic = external addrspace(3) global [0 x float], align 16
; CHECK: .attribute(.managed)
@m = addrspace(1) global i32 0
; CHECK: .weak .func
define weak_odr ptr addrspace(3) @f() { ret ptr addrspace(3) @dynamic }

!nvvm.annotations = !{!0}
!0 = !{ptr addrspace(1) @m, !"managed", i32 1}

;--- a variable with no alignment gets the one that LLVM prefers
; CHECK: .shared .align 8 {{.*}} pair
@pair = addrspace(3) global { i16, i16 } undef
; CHECK: .shared .align 8 {{.*}} packed
@packed = addrspace(3) global <{ i8, i32 }> undef
; CHECK: .shared .align 8 {{.*}} nested
@nested = addrspace(3) global [2 x [2 x { i8 }]] undef
; CHECK: .shared .align 4 {{.*}} small
@small = addrspace(3) global [4 x i32] undef
; CHECK: .shared .align 16 {{.*}} large
@large = addrspace(3) global [17 x i8] undef
; CHECK: .shared .align 64 {{.*}} vector
@vector = addrspace(3) global <16 x i32> undef
; CHECK: .shared .align 2 {{.*}} stated
@stated = addrspace(3) global [17 x i8] undef, align 2
; CHECK: .extern .global .align 4 {{.*}} declared
@declared = external addrspace(1) global [9 x i32]
@user = addrspace(1) global ptr addrspace(1) @declared
