; From sm_100 on, two floats share a register, and wide accesses stay as wide as they were.

;--- sums
; RUN: -mcpu=sm_90 | check OLD
; RUN: -mcpu=sm_100 | check NEW
; RUN: -mcpu=sm_120 | check LANES
; OLD: ld.global.v4.f32
; OLD-COUNT-4: add.rn.f32 %
; OLD: st.global.v4.f32
; NEW: ld.global.v2.b64 {[[LOW:%rd\d+]], [[HIGH:%rd\d+]]}
; NEW-NEXT: add.rn.f32x2 {{.*}}, [[LOW]], [[LOW]];
; NEW-NEXT: add.rn.f32x2 {{.*}}, [[HIGH]], [[HIGH]];
; NEW-NEXT: st.global.v2.b64
; LANES: ld.global.v2.b64
; LANES-NOT: f32x2
; LANES: st.global.v2.b64
define ptx_kernel void @twice(ptr %p, ptr %q) {
  %v = load <4 x float>, ptr %p, align 16
  %sum = fadd <4 x float> %v, %v
  store <4 x float> %sum, ptr %q, align 16
  ret void
}

;--- longest
; RUN: -mcpu=sm_100 -mattr=+ptx88
; CHECK: ld.global.v4.b64
; CHECK-COUNT-4: sub.rn.f32x2
; CHECK: st.global.v4.b64
define ptx_kernel void @from_one(ptr %p) {
  %v = load <8 x float>, ptr %p, align 32
  %rest = fsub <8 x float> splat (float 1.0), %v
  store <8 x float> %rest, ptr %p, align 32
  ret void
}

;--- fusing
; The assembler fuses a product of pairs with a sum whatever they say, unless something stands between them.
; RUN: -mcpu=sm_100 | check CHECK
; RUN: -mcpu=sm_100 -fp-contract=fast | check FAST
; FAST-NOT: or.b64
; FAST: mul.f32x2
; FAST-NOT: or.b64
; CHECK-LABEL: @neither
; CHECK: mul.rn.f32x2 [[P:%rd\d+]],
; CHECK-NEXT: or.b64 [[P]], [[P]], 0;
; CHECK-NEXT: add.rn.f32x2
define <2 x float> @neither(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %product = fmul <2 x float> %a, %b
  %sum = fadd <2 x float> %product, %c
  ret <2 x float> %sum
}

; CHECK-LABEL: @only_the_product
; CHECK: mul.f32x2
; CHECK-NEXT: or.b64
; CHECK-NEXT: add.rn.f32x2
define <2 x float> @only_the_product(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %product = fmul contract <2 x float> %a, %b
  %sum = fadd <2 x float> %product, %c
  ret <2 x float> %sum
}

; CHECK-LABEL: @both
; CHECK: mul.f32x2
; CHECK-NEXT: add.f32x2
define <2 x float> @both(<2 x float> %a, <2 x float> %b, <2 x float> %c) {
  %product = fmul contract <2 x float> %a, %b
  %sum = fadd contract <2 x float> %c, %product
  ret <2 x float> %sum
}

; CHECK-LABEL: @product_by_fma
; CHECK: fma.rn.f32x2
; CHECK-NEXT: or.b64
define <2 x float> @product_by_fma(<2 x float> %a, <2 x float> %b, <2 x float> %zero) {
  %product = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %b, <2 x float> %zero)
  ret <2 x float> %product
}

; CHECK-LABEL: @loose_product_by_fma
; CHECK: fma.rn.f32x2
; CHECK-NEXT: or.b64
define <2 x float> @loose_product_by_fma(<2 x float> %a, <2 x float> %b, <2 x float> %zero, <2 x float> %c) {
  %product = call contract <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %b, <2 x float> %zero)
  %sum = fadd <2 x float> %product, %c
  ret <2 x float> %sum
}

;--- lanes
; RUN: -mcpu=sm_100
; CHECK: mov.b64 {_, [[HIGH:%f\d+]]}, %rd
; CHECK-NEXT: mov.b64 %rd{{\d+}}, {[[HIGH]], %f{{\d+}}};
define <2 x float> @shifted(<2 x float> %v, float %x) {
  %high = extractelement <2 x float> %v, i32 1
  %first = insertelement <2 x float> poison, float %high, i32 0
  %both = insertelement <2 x float> %first, float %x, i32 1
  ret <2 x float> %both
}
