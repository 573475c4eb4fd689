; Cases for the rules that the generated programs miss. Each kernel traps if it finds a wrong value.

@bytes = addrspace(1) global [32 x i8] c"0123456789abcdefghijklmnopqrstuv", align 32
@scratch = addrspace(1) global [32 x i8] zeroinitializer, align 32

define void @expect(i64 %found, i64 %wanted) noinline {
  %differ = icmp ne i64 %found, %wanted
  br i1 %differ, label %wrong, label %right
wrong:
  call void @llvm.trap()
  unreachable
right:
  ret void
}

define ptx_kernel void @blocks_of_words() {
  %digit = load volatile i8, ptr addrspace(1) @bytes
  %three = ashr i8 %digit, 4
  %words = zext i8 %three to i64
  %size = shl i64 %words, 3
  %second = getelementptr i8, ptr addrspace(1) @scratch, i64 8
  %last = getelementptr i8, ptr addrspace(1) @scratch, i64 24
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 8 @scratch, ptr addrspace(1) align 8 @bytes, i64 %size, i1 0)
  call void @llvm.memmove.p1.p1.i64(ptr addrspace(1) align 4 %second, ptr addrspace(1) align 4 @scratch, i64 %size, i1 0)
  call void @llvm.memset.p1.i64(ptr addrspace(1) align 2 @scratch, i8 %three, i64 %size, i1 0)
  %filled = load i64, ptr addrspace(1) %second
  %moved = load i64, ptr addrspace(1) %last
  call void @expect(i64 %filled, i64 u0x0303030303030303)
  call void @expect(i64 %moved, i64 u0x6e6d6c6b6a696867)
  ret void
}

define ptx_kernel void @lanes() {
  %all = load volatile <8 x i32>, ptr addrspace(1) @bytes, align 32
  %reversed = call <8 x i32> @llvm.vector.reverse.v8i32(<8 x i32> %all)
  %steps = call <8 x i32> @llvm.stepvector.v8i32()
  %sum = add <8 x i32> %reversed, %steps
  store volatile <8 x i32> %sum, ptr addrspace(1) @scratch, align 32
  %first = load volatile i64, ptr addrspace(1) @scratch
  call void @expect(i64 %first, i64 u0x7271707076757473)

  %halves = load <4 x half>, ptr addrspace(1) @bytes, align 8, !invariant.load !{}
  %word = bitcast <4 x half> %halves to i64
  %split = bitcast i64 %first to <2 x i32>
  %again = bitcast <2 x i32> %split to i64
  call void @expect(i64 %word, i64 u0x3736353433323130)
  call void @expect(i64 %again, i64 %first)

  %eight = load volatile <8 x i8>, ptr addrspace(1) @bytes
  %odd = shufflevector <8 x i8> %eight, <8 x i8> poison, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  %apart = shufflevector <8 x i8> %eight, <8 x i8> poison, <4 x i32> <i32 2, i32 1, i32 7, i32 4>
  %both = shufflevector <4 x i8> %odd, <4 x i8> %apart, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %digits = bitcast <8 x i8> %both to i64
  call void @expect(i64 %digits, i64 u0x3437313237333531)

  %floats = uitofp <8 x i32> %steps to <8 x float>
  %total = call reassoc float @llvm.vector.reduce.fadd.v8f32(float 1.0, <8 x float> %floats)
  %rounded = fptoui float %total to i64
  call void @expect(i64 %rounded, i64 29)
  ret void
}

define ptx_kernel void @bits() {
  %x = load volatile i32, ptr addrspace(1) @bytes
  %is_odd = trunc i32 %x to i1
  %is_even = xor i1 %is_odd, 1
  %number = zext i1 %is_even to i32
  %truth = icmp ne i32 %number, 0
  %same = bitcast i1 %truth to i1
  %both = call i1 @llvm.clmul.i1(i1 %same, i1 %is_even)
  %factor = select i1 %both, i32 3, i32 0
  %product = call i32 @llvm.clmul.i32(i32 %x, i32 %factor)
  %wide = zext i32 %product to i64
  call void @expect(i64 %wide, i64 u0x55565350)

  %inside = getelementptr i8, ptr addrspace(1) @bytes, i64 5
  %start = call ptr addrspace(1) @llvm.ptrmask.p1.i64(ptr addrspace(1) %inside, i64 -4)
  %byte = load i8, ptr addrspace(1) %start
  %fifth = zext i8 %byte to i64
  call void @expect(i64 %fifth, i64 52)
  ret void
}

define ptx_kernel void @choices() {
  %digit = load volatile i8, ptr addrspace(1) @bytes
  %number = zext i8 %digit to i64
  %negated = sub i64 0, %number
  %is_below = icmp ult i64 %number, %negated
  %greater = select i1 %is_below, i64 %negated, i64 %number
  call void @expect(i64 %greater, i64 -48)

  %one = bitcast i16 u0x3c00 to half
  %half = uitofp i8 %digit to half
  %sum = fadd half %half, %one
  %chosen = select i1 %is_below, half %sum, half %one
  %whole = fptoui half %chosen to i64
  call void @expect(i64 %whole, i64 49)
  ret void
}

; Only assembled: the simulator has no clusters.
define ptr @casts(ptr addrspace(7) %far, ptr addrspace(101) %parameter, i1 %which) {
  %a = addrspacecast ptr addrspace(7) %far to ptr
  %b = addrspacecast ptr addrspace(101) %parameter to ptr
  %chosen = select i1 %which, ptr %a, ptr %b
  ret ptr %chosen
}

; For the second target, whose own tests execute each of these operations.
define i32 @recipes(i32 %x, i32 %y) {
  %a = call i32 @llvm.ctlz.i32(i32 %x, i1 0)
  %b = call i32 @llvm.cttz.i32(i32 %a, i1 0)
  %c = call i32 @llvm.bitreverse.i32(i32 %b)
  %d = urem i32 %c, %y
  ret i32 %d
}

; With (3, 5) and (2, 4), the product is (6, 20), and the result (6 + 3, 20 + 5) + (2 - 6, 4 - 20) + (6, 20) = (11, 29).
define ptx_kernel void @pairs() {
  store volatile <4 x float> <float 3.0, float 5.0, float 2.0, float 4.0>, ptr addrspace(1) @scratch, align 16
  %both = load volatile <4 x float>, ptr addrspace(1) @scratch, align 16
  %a = shufflevector <4 x float> %both, <4 x float> poison, <2 x i32> <i32 0, i32 1>
  %b = shufflevector <4 x float> %both, <4 x float> poison, <2 x i32> <i32 2, i32 3>
  %product = fmul contract <2 x float> %a, %b
  %sum = fadd contract <2 x float> %product, %a
  %rest = fsub contract <2 x float> %b, %product
  %two = fadd <2 x float> %sum, %rest
  %all = fadd <2 x float> %two, %product
  %bits = bitcast <2 x float> %all to i64
  call void @expect(i64 %bits, i64 u0x41e8000041300000)
  ret void
}
