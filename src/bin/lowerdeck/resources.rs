//! `--resource-usage`: what ptxas says that each kernel needs, and what in the input forces its stack.

use lowerdeck::internal::StackCause;

#[derive(Default)]
struct Kernel<'l> {
    name: &'l str,
    registers: u64,
    /// The rest are in bytes.
    stack: u64,
    spilled: u64,
    shared: u64,
}

/// `log` is that of `ptxas -v`. Its other lines are kept.
pub fn report(log: &str, causes: &[(String, Vec<StackCause>)]) -> String {
    let mut text: String = log.lines().filter(|line| !is_figures(line)).map(|line| format!("{line}\n")).collect();
    let mut kernels = kernels(log);
    kernels.sort_by_key(|kernel| kernel.name);
    for Kernel { name, registers, stack, spilled, shared } in kernels {
        text += &format!(
            "{name}: {registers} registers, {stack} bytes of stack, {spilled} bytes spilled, {shared} bytes shared\n"
        );
        let own = causes.iter().filter(|(kernel, _)| kernel == name && stack > 0).flat_map(|(_, causes)| causes);
        let mut lines: Vec<_> = own.map(|StackCause { place, cause }| format!("  {place}: {cause}\n")).collect();
        lines.dedup();
        text.extend(lines);
    }
    text
}

fn is_figures(line: &str) -> bool {
    line.starts_with("ptxas info") || line.contains(" bytes stack frame")
}

fn kernels(log: &str) -> Vec<Kernel<'_>> {
    let mut kernels: Vec<Kernel> = Vec::new();
    // Other functions' frames are listed among the kernels'.
    let mut subject = "";
    for line in log.lines() {
        let before = |unit: &str| line.split_once(unit)?.0.rsplit(' ').next()?.parse::<u64>().ok();
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            kernels.push(Kernel { name: rest.split('\'').next().unwrap_or(rest), ..Kernel::default() });
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            subject = name.trim();
        } else if let Some(kernel) = kernels.last_mut() {
            if let Some(registers) = before(" registers") {
                kernel.registers = registers;
                kernel.shared = before(" bytes smem").unwrap_or(0);
                kernel.stack = kernel.stack.max(before(" bytes cumulative stack size").unwrap_or(0));
            } else if subject == kernel.name
                && let Some(frame) = before(" bytes stack frame")
            {
                kernel.stack = frame;
                kernel.spilled = before(" bytes spill stores").unwrap_or(0);
            }
        }
    }
    kernels
}
