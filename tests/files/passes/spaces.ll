; RUN: -mcpu=sm_80 -O2
@tile = internal addrspace(3) global [8 x float] undef

;--- an atomic intrinsic is given its space
; CHECK: {{atom|red}}{{.*}}.shared
define void @f(float %x) {
  %p = addrspacecast ptr addrspace(3) @tile to ptr
  %old = call float @llvm.nvvm.atomic.load.add.f32.p0(ptr %p, float %x)
  ret void
}

;--- an address just below the first shared array is still the lower one
; CHECK: setp.ge.s
define void @f(i64 %last) {
entry:
  %first = addrspacecast ptr addrspace(3) @tile to ptr
  %end = getelementptr float, ptr %first, i64 %last
  br label %trip
trip:
  %p = phi ptr [%end, %entry], [%before, %trip]
  store volatile float 0.0, ptr %p
  %before = getelementptr float, ptr %p, i64 -1
  %more = icmp uge ptr %before, %first
  br i1 %more, label %trip, label %done
done:
  ret void
}
