; What the host, assembly text or another module has a part in stays, though it is not exported by name.
; RUN: -mcpu=sm_80 --export-symbol k
; CHECK-NOT: dropped
; CHECK: .visible .global {{.*}} listed
; CHECK: .visible .global {{.*}} from_host
; CHECK: .extern .global {{.*}} foreign
; CHECK-NOT: dropped
@dropped = addrspace(1) global i32 1
@listed = addrspace(1) global i32 2
@from_host = addrspace(1) externally_initialized global i32 3
@foreign = available_externally addrspace(1) global i32 4
@llvm.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @listed to ptr)], section "llvm.metadata"

define ptx_kernel void @k() {
  %v = call i32 asm sideeffect "ld.global.u32 $0, [listed];", "=r"()
  store i32 %v, ptr addrspace(1) @foreign
  ret void
}
