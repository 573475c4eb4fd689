; The compiler answers these questions at every level, and drops the code that an answer rules out.

;--- the architecture
; RUN: -mcpu=sm_90 -O0 | check NEW
; RUN: -mcpu=sm_80 -O0 | check OLD
; NEW: // new
; OLD-NOT: // new
@arch = private constant [12 x i8] c"__CUDA_ARCH\00"
declare i32 @__nvvm_reflect(ptr)

define void @f() {
  %arch = call i32 @__nvvm_reflect(ptr @arch)
  %is_new = icmp uge i32 %arch, 900
  br i1 %is_new, label %new, label %old
new:
  call void asm sideeffect "// new", ""()
  ret void
old:
  ret void
}

;--- constants, and the sizes of objects
; RUN: -mcpu=sm_80 -O0
; RUN: -mcpu=sm_80 -O2
@row = global [100 x i8] zeroinitializer

define void @f(ptr %p, i32 %x) {
  %tail = getelementptr i8, ptr @row, i64 23
  ; CHECK: , 77;
  %left = call i32 @llvm.objectsize.i32.p0(ptr %tail, i1 false, i1 false, i1 false)
  store volatile i32 %left, ptr %p
  ; CHECK: , 0;
  %nothing = call i32 @llvm.objectsize.i32.p0(ptr null, i1 false, i1 false, i1 false)
  store volatile i32 %nothing, ptr %p
  ; CHECK: , -1;
  %unknown = call i32 @llvm.objectsize.i32.p0(ptr null, i1 false, i1 true, i1 false)
  store volatile i32 %unknown, ptr %p
  ; CHECK: , 501;
  %pair = call i1 @llvm.is.constant.sl_i8i8s({i8, i8} {i8 1, i8 2})
  %first = select i1 %pair, i32 501, i32 500
  store volatile i32 %first, ptr %p
  ; CHECK-NOT: nanosleep
  %variable = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %variable, label %immediate, label %done
immediate:
  call void asm sideeffect "nanosleep.u32 $0;", "n"(i32 %x)
  br label %done
done:
  ret void
}
