; Programs in which passes over memory meet. Each must give the same values at every level.
; RUN: -mcpu=sm_80 -O0 | run 128
; RUN: -mcpu=sm_80 -O1 | run 128
; RUN: -mcpu=sm_80 -O2 | run 128
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

;--- a load does not rise above a store that sinks
; CHECK: out: 262147 131073 0 131073
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %at2 = getelementptr i8, ptr %out, i64 2
  %at4 = getelementptr i8, ptr %out, i64 4
  %at6 = getelementptr i8, ptr %out, i64 6
  %at12 = getelementptr i8, ptr %out, i64 12
  store i16 1, ptr %at4, align 4
  store i16 2, ptr %at6, align 2
  %a = load i32, ptr %out, align 8
  store i16 3, ptr %out, align 8
  store i16 4, ptr %at2, align 2
  %b = load i32, ptr %at4, align 4
  %sum = add i32 %a, %b
  store i32 %sum, ptr %at12
  ret void
}

;--- a copy changes the type of an array
; CHECK: out: 127 0
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %ints = alloca [32 x i32]
  %floats = alloca [32 x float]
  %zero = lshr i32 %n, 20
  %also_zero = lshr i32 %n, 21
  %to = getelementptr i32, ptr %ints, i32 %zero
  %from = getelementptr float, ptr %floats, i32 %also_zero
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  store i32 %i, ptr %to, !tbaa !3
  call void @llvm.memcpy(ptr align 4 %floats, ptr align 4 %ints, i64 128, i1 false)
  %v = load float, ptr %from, !tbaa !4
  store float %v, ptr %out, !tbaa !4
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a callee can tell an array from its copy
; CHECK: out: 1 0
define internal i32 @differ(ptr %p, ptr %q) noinline {
  %differ = icmp ne ptr %p, %q
  %word = zext i1 %differ to i32
  ret i32 %word
}
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %array = alloca [32 x i32]
  %copy = alloca [32 x i32]
  %zero = lshr i32 %n, 20
  %at = getelementptr i32, ptr %array, i32 %zero
  store i32 1, ptr %at
  call void @llvm.memcpy(ptr align 4 %copy, ptr align 4 %array, i64 128, i1 false)
  %v = call i32 @differ(ptr %array, ptr %copy)
  store i32 %v, ptr %out
  ret void
}

;--- the type of a store that never runs says nothing
; CHECK: out: 7 7 7 7
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %array = alloca [4 x i32]
  %zero = lshr i32 %n, 20
  call void @llvm.memset(ptr %array, i8 0, i64 16, i1 false)
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %latch]
  %index = and i32 %i, 3
  %at = getelementptr i32, ptr %array, i32 %index
  store i32 7, ptr %at, !tbaa !3
  %never = icmp ult i32 %i, %zero
  br i1 %never, label %rare, label %latch
rare:
  store float 1.0, ptr %array, !tbaa !4
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  call void @llvm.memcpy(ptr align 4 %out, ptr align 4 %array, i64 16, i1 false)
  ret void
}

;--- the type of a load that never runs says nothing
; CHECK: out: 5 0
@cell = addrspace(1) global [4 x i32] zeroinitializer
define internal i32 @read(i32 %n, i32 %zero) {
entry:
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi float [0.0, %entry], [%total, %latch]
  %never = icmp ult i32 %i, %zero
  br i1 %never, label %rare, label %latch
rare:
  %item = load float, ptr addrspace(1) @cell, !tbaa !4
  %larger = fadd float %sum, %item
  br label %latch
latch:
  %total = phi float [%larger, %rare], [%sum, %trip]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  %word = load i32, ptr addrspace(1) @cell, !tbaa !3
  %whole = fptoui float %total to i32
  %both = add i32 %word, %whole
  ret i32 %both
}
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %zero = lshr i32 %n, 20
  %at = getelementptr i32, ptr addrspace(1) @cell, i32 %zero
  store i32 1, ptr addrspace(1) @cell, !tbaa !3
  store i32 5, ptr addrspace(1) %at, !tbaa !3
  %v = call i32 @read(i32 %n, i32 %zero)
  store i32 %v, ptr %out
  ret void
}

;--- a slot holds one type after another
; CHECK: out: 1073741824 0
define void @keep(ptr %p) noinline {
  call void asm sideeffect "", "l"(ptr %p)
  ret void
}
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %first = alloca [16 x i32], align 16
  %second = alloca [16 x i32], align 16
  %zero = lshr i32 %n, 20
  %also_zero = lshr i32 %n, 21
  %x = zext i32 %zero to i64
  %y = zext i32 %also_zero to i64
  call void @llvm.lifetime.start(ptr %first)
  call void @keep(ptr %first)
  %even = getelementptr inbounds [2 x i32], ptr %first, i64 %x
  store i32 1, ptr %even, align 8, !tbaa !3
  call void @llvm.lifetime.end(ptr %first)
  call void @llvm.lifetime.start(ptr %second)
  %any = getelementptr inbounds float, ptr %second, i64 %y
  store float 2.0, ptr %any, !tbaa !4
  %odd = getelementptr inbounds [2 x i32], ptr %second, i64 %x, i64 1
  store i32 3, ptr %odd, !tbaa !3
  call void @keep(ptr %second)
  %v = load i32, ptr %second
  store i32 %v, ptr %out
  ret void
}

;--- a promoted place is not written back into another array's slot
; CHECK: out: 7 0
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %a = alloca [4 x i32]
  %b = alloca [4 x i32]
  %zero = lshr i32 %n, 20
  %also_zero = lshr i32 %n, 21
  %uses_a = icmp ne i32 %zero, 0
  br i1 %uses_a, label %open_a, label %open_b
open_a:
  call void @llvm.lifetime.start(ptr %a)
  call void @llvm.memset(ptr %a, i8 1, i64 16, i1 false)
  br label %ready
open_b:
  call void @llvm.lifetime.start(ptr %b)
  call void @llvm.memset(ptr %b, i8 0, i64 16, i1 false)
  br label %ready
ready:
  br label %trip
trip:
  %i = phi i32 [0, %ready], [%next, %latch]
  br i1 %uses_a, label %write_a, label %write_b
write_a:
  store i32 %i, ptr %a
  br label %latch
write_b:
  %index = and i32 %i, 3
  %in_b = getelementptr i32, ptr %b, i32 %index
  store i32 7, ptr %in_b
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  br i1 %uses_a, label %read_a, label %read_b
read_a:
  %in_a = getelementptr i32, ptr %a, i32 %also_zero
  %from_a = load i32, ptr %in_a
  store i32 %from_a, ptr %out
  ret void
read_b:
  %from_b = load i32, ptr %b
  store i32 %from_b, ptr %out
  ret void
}

;--- a cycle with two ways in runs its blocks in any order
; CHECK: out: 100 100 100 101
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %zero = lshr i32 %n, 20
  %also_zero = lshr i32 %n, 21
  store i32 1, ptr %out
  %count = add i32 %zero, 3
  %trips = zext i32 %count to i64
  br label %trip
trip:
  %i = phi i64 [0, %entry], [%next, %latch]
  %here = getelementptr i32, ptr %out, i64 %i
  %after = getelementptr i8, ptr %here, i64 4
  %writes_first = icmp eq i32 %also_zero, 0
  br i1 %writes_first, label %write, label %read
read:
  %reads = phi i32 [0, %trip], [%rounds, %write]
  %v = load i32, ptr %here
  %again = icmp ult i32 %reads, %zero
  br i1 %again, label %write, label %latch
write:
  %writes = phi i32 [0, %trip], [%reads, %read]
  %rounds = add i32 %writes, 1
  store i32 100, ptr %here
  br label %read
latch:
  %w = add i32 %v, 1
  store i32 %w, ptr %after
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %trips
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a load through a cast to the wrong space is not speculated
; CHECK: out: 128 0
@cell = global i32 9
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %as_shared = addrspacecast ptr @cell to ptr addrspace(3)
  %never = icmp ugt i32 %n, 100000
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%total, %latch]
  br i1 %never, label %rare, label %latch
rare:
  %loaded = load i32, ptr addrspace(3) %as_shared
  br label %latch
latch:
  %item = phi i32 [%loaded, %rare], [1, %trip]
  %total = add i32 %sum, %item
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  store i32 %total, ptr %out
  ret void
}

;--- a load does not rise above the thread's end
; CHECK: out: 0 0
@table = addrspace(1) constant i32 9
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %far = getelementptr i8, ptr addrspace(1) @table, i32 %n
  br label %trip
trip:
  %i = phi i32 [0, %entry], [%next, %trip]
  call void @llvm.nvvm.exit()
  %v = load i32, ptr addrspace(1) %far
  store volatile i32 %v, ptr %out
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %trip, label %done
done:
  ret void
}

;--- a volatile local is reached by an index that wraps
; CHECK: out: 7 0
define ptx_kernel void @k(ptr %out, i32 %n) {
entry:
  %bytes = alloca [8 x i8]
  %top = shl i32 %n, 24
  %index = add i32 %top, -2147483648
  %at = getelementptr i8, ptr %bytes, i32 %index
  store volatile i8 7, ptr %at
  %v = load volatile i8, ptr %at
  store i8 %v, ptr %out
  ret void
}
