//! The kernels that run a module's constructors and destructors, in the simulator.

mod common;

use lowerdeck_simulator::{Device, Grid};

/// `one` and `two` each append their digit to the log. `load` stands in for the loader, and lists them in that order.
const IR: &str = "
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @one, ptr null}]
@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @two, ptr null}]
@log = global i32 0
@array = addrspace(1) global [2 x ptr] [ptr @one, ptr @two]
@start = addrspace(1) global ptr addrspace(1) null
@end = addrspace(1) global ptr addrspace(1) null

define void @append(i32 %digit) {
  %old = load i32, ptr @log
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %digit
  store i32 %new, ptr @log
  ret void
}
define void @one() {
  call void @append(i32 1)
  ret void
}
define void @two() {
  call void @append(i32 2)
  ret void
}
define ptx_kernel void @load() {
  store ptr addrspace(1) @array, ptr addrspace(1) @start
  store ptr addrspace(1) getelementptr (ptr, ptr addrspace(1) @array, i64 2), ptr addrspace(1) @end
  ret void
}
define ptx_kernel void @read(ptr %out) {
  %log = load i32, ptr @log
  store i32 %log, ptr %out
  ret void
}";

#[test]
fn constructors_run_in_order_and_destructors_in_reverse() {
    for level in [0, 2] {
        let mut text = common::ptx_with(IR, &common::options("sm_80", level));
        for (phase, bound) in [("init", "start"), ("init", "end"), ("fini", "start"), ("fini", "end")] {
            text = text.replace(&format!("[__{phase}_array_{bound}]"), &format!("[{bound}]"));
        }
        let mut device = Device::load(&text).unwrap();
        // The first launch finds the array empty.
        for kernel in ["nvptx$device$init", "load", "nvptx$device$init", "nvptx$device$fini"] {
            device.launch(kernel, Grid::linear(1, 1), &[]).unwrap();
        }
        let out = device.allocate(&[0; 4]);
        device.launch("read", Grid::linear(1, 1), &[&out.to_le_bytes()]).unwrap();
        assert_eq!(device.read(out, 4).unwrap(), 1221u32.to_le_bytes());
    }
}
