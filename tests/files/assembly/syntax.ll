; Odd but sound text passes the check that finds slips.
; RUN: -mcpu=sm_90

; CHECK: @!p ld .global .u32
; CHECK: ld.shared::cta.b32
; CHECK: shfl.sync.up.b32
; CHECK: mov.b32 %7,
define void @f(i32 %a, ptr %p) {
  call i32 asm sideeffect "{ .reg .pred p; .reg .b32 t<2>; setp.ne.s32 p, $1, -$3; @!p ld .global .u32 $0, [ $2 + -4 ]; }", "=r,r,l,n"(i32 %a, ptr %p, i32 4)
  call i32 asm sideeffect "{\0A// a b; c d;\0Aagain${:uid}: /* ]; */ ld.shared::cta.b32 $0, [$2+$3*2]; }", "=r,r,l,n"(i32 %a, ptr %p, i32 4)
  call i32 asm sideeffect "{ .reg .pred p; shfl.sync.up.b32 $0|p, $1, (.s64) 7 % $3, ~0, -1; bar.sync 0; membar.gl; }", "=r,r,l,n"(i32 %a, ptr %p, i32 4)
  call i32 asm sideeffect "{ .reg .b32 %7; $(mov$|other$).b32 %7, $1; mov.b32 $0, $(%7$); }", "=r,r,l,n"(i32 %a, ptr %p, i32 4)
  ret void
}
