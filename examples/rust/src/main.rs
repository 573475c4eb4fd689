//! Has its kernels built in. A real program would give this text to `cuModuleLoadData`.

const PTX: &str = include_str!(env!("KERNEL_PTX"));

fn main() {
    for line in PTX.lines().filter(|line| line.contains(".entry")) {
        println!("{line}");
    }
}
