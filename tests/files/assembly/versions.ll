;--- a version that is asked for is never raised
; RUN: -mcpu=sm_80
; RUN: -mcpu=sm_80 -mattr=+ptx78 | fails | check ASKED
; CHECK: .version 8.2
define ptx_kernel void @k() {
  ; ASKED: versions.ll:[[@LINE+1]]:{{.*}}`ld.mmio.relaxed.sys.u32` needs PTX 8.2
  call void asm sideeffect "{ .reg .b32 r; .reg .b64 l; ld.mmio.relaxed.sys.u32 r, [l]; }", ""()
  ret void
}

;--- the module's own assembly counts too
; RUN: -mcpu=sm_80
; CHECK: .version 7.6
module asm ".func f() { .reg .b32 r; bmsk.clamp.b32 r, 1, 2; ret; }"

;--- a constant may be part of a modifier
; RUN: -mcpu=sm_80
; CHECK: .version 7.4
define i32 @f(ptr %p) {
  %v = call i32 asm "ld.global.L2::$2B.b32 $0, [$1];", "=r,l,n"(ptr %p, i32 128)
  ret i32 %v
}

;--- an operand may be a predicate
; RUN: -mcpu=sm_80
; CHECK: .version 7.5
define void @f(i32 %to, ptr %from, i1 %skips) {
  call void asm sideeffect "cp.async.ca.shared.global [$0], [$1], 4, $2;", "r,l,b"(i32 %to, ptr %from, i1 %skips)
  ret void
}
