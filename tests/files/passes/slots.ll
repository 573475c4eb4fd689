; RUN: -O2 --passes slots --print-after slots
declare void @keep(ptr)

;--- allocas that live one after the other share a slot
; CHECK: [[SLOT:%[0-9]+]]: ptr = alloca
; CHECK-COUNT-2: call {{.*}}[[SLOT]]
define void @f() {
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @keep(ptr %a)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @keep(ptr %b)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}

;--- allocas that live together do not
; CHECK: [[A:%[0-9]+]]: ptr = alloca
; CHECK: [[B:%[0-9]+]]: ptr = alloca
; CHECK: call {{.*}}[[A]]
; CHECK: call {{.*}}[[B]]
define void @f() {
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @llvm.lifetime.start(ptr %a)
  call void @keep(ptr %a)
  call void @llvm.lifetime.start(ptr %b)
  call void @keep(ptr %b)
  call void @llvm.lifetime.end(ptr %a)
  call void @llvm.lifetime.end(ptr %b)
  ret void
}
