//! What ptxas makes of a compiler's PTX.

use std::process::Command;
use std::time::Instant;

use object::{Object, ObjectSection, SectionKind};

use crate::Result;
use crate::inputs::Module;
use crate::process::{Compiler, Compilers};

/// From sm_70 on an instruction has 16 bytes, and these low 12 bits if it is only padding.
const PADDING: u128 = 0x918;

/// Sums over a module's functions.
#[derive(Clone, Copy)]
pub struct MachineCode {
    pub instructions: u64,
    pub registers: u64,
    pub stack_bytes: u64,
    /// From IR to cubin.
    pub seconds: f64,
}

pub fn is_installed() -> bool {
    Command::new("ptxas").arg("--version").output().is_ok()
}

pub fn measure(compilers: &Compilers, compiler: Compiler, module: &Module, unrolls: bool) -> Result<MachineCode> {
    let (compiling, file) = (compilers.run(compiler, module, "-O3")?.seconds, &compilers.output);
    // llc asks for unoptimised machine code if the IR has debug information. Its clients strike that out too.
    let mut ptx = std::fs::read_to_string(file)?.replacen(", debug\n", "\n", 1);
    if !unrolls {
        ptx = ptx.replacen(".address_size 64", ".address_size 64\n.pragma \"nounroll\";", 1);
    }
    std::fs::write(file, &ptx)?;
    let gpu = ptx.lines().find_map(|line| line.strip_prefix(".target ")).ok_or("the PTX names no target")?;
    if gpu[3..].parse().is_ok_and(|number: u32| number < 70) {
        return Err("machine code is counted only from sm_70 on".into());
    }
    let needs_linking = |line: &str| line.starts_with(".extern") && !line.contains(".shared");
    let is_partial = !ptx.contains(".entry") || ptx.lines().any(needs_linking);
    let (cubin, start) = (file.with_extension("cubin"), Instant::now());
    let mut ptxas = Command::new("ptxas");
    let done =
        ptxas.args(["-v", "-arch", gpu]).args(is_partial.then_some("-c")).arg(file).arg("-o").arg(&cubin).output()?;
    let (seconds, log) = (compiling + start.elapsed().as_secs_f64(), String::from_utf8_lossy(&done.stderr));
    if !done.status.success() {
        return Err(log.lines().next().unwrap_or("ptxas failed").into());
    }
    let sum_before = |unit: &str| {
        log.match_indices(unit).filter_map(|(at, _)| log[..at].rsplit(' ').next()?.parse::<u64>().ok()).sum()
    };
    let (registers, stack_bytes) = (sum_before(" registers"), sum_before(" bytes stack frame"));
    Ok(MachineCode { instructions: count_instructions(&std::fs::read(cubin)?)?, registers, stack_bytes, seconds })
}

fn count_instructions(cubin: &[u8]) -> Result<u64> {
    let mut count = 0;
    for section in object::File::parse(cubin)?.sections().filter(|section| section.kind() == SectionKind::Text) {
        count += section
            .data()?
            .as_chunks()
            .0
            .iter()
            .filter(|&&bytes| u128::from_le_bytes(bytes) & 0xfff != PADDING)
            .count();
    }
    Ok(count as u64)
}
