; Nothing unwinds, so an invoke is a call, and all that only unwinding reaches is dropped.
declare i32 @personality(...)
declare i32 @llvm.eh.typeid.for.p0(ptr)
declare void @cleans_up(i32)
@kind = external global i8

define i32 @twice(i32 %x) noinline {
  %r = shl i32 %x, 1
  ret i32 %r
}

;--- landing-pads
; RUN: -mcpu=sm_80 -O0
; RUN: -mcpu=sm_80 -O0 | run 5 | check OUT
; RUN: -mcpu=sm_80 -O2 | run 5 | check OUT
; CHECK-NOT: cleans_up
; CHECK-NOT: personality
; OUT: out: 20 0
define ptx_kernel void @k(ptr %out, i32 %n) personality ptr @personality {
entry:
  %a = invoke i32 @twice(i32 %n) to label %next unwind label %pad
next:
  %b = invoke i32 @twice(i32 %a) nounwind [ "deopt"(i32 %n) ]
          to label %end unwind label %pad
pad:
  %progress = phi i32 [ 0, %entry ], [ %a, %next ]
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr @kind
          filter [0 x ptr] zeroinitializer
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @kind)
  call void @cleans_up(i32 %progress)
  %ours = icmp eq i32 %id, 1
  br i1 %ours, label %end, label %again
again:
  resume { ptr, i32 } %caught
end:
  %r = phi i32 [ %b, %next ], [ -1, %pad ]
  store i32 %r, ptr %out
  ret void
}

;--- funclets
; RUN: -mcpu=sm_80 -O0 | run 4
; CHECK: out: 8 0
define ptx_kernel void @k(ptr %out, i32 %n) personality ptr @personality {
entry:
  %a = invoke i32 @twice(i32 %n) to label %end unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %last
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  call void @cleans_up(i32 1) [ "funclet"(token %pad) ]
  catchret from %pad to label %end
last:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
end:
  %r = phi i32 [ %a, %entry ], [ -1, %handler ]
  store i32 %r, ptr %out
  ret void
}
