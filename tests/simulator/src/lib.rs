//! A PTX simulator that is stricter than a GPU.
//!
//! Registers, parameters, local and shared memory start as seeded garbage. Objects get only the alignment that they
//! declare. Whatever the PTX ISA leaves open goes the inconvenient way: `mul` and `add` with no rounding modifier fuse,
//! `.approx` results are never the nearest value unless they are exact, and threads interleave at every atomic.
//!
//! ```
//! use lowerdeck_simulator::{Device, Grid};
//!
//! let ptx = ".entry k(.param .u64 out) { .reg .b64 %a; ld.param.u64 %a, [out]; st.global.u16 [%a], 258; ret; }";
//! let mut device = Device::load(ptx)?;
//! let out = device.allocate(&[0; 2]);
//! device.launch("k", Grid::linear(1, 1), &[&out.to_le_bytes()])?;
//! assert_eq!(device.read(out, 2)?, [2, 1]);
//! # Ok::<(), lowerdeck_simulator::Error>(())
//! ```

mod decode;
mod error;
mod instruction;
mod math;
mod memory;
mod program;
mod read;
mod run;
mod types;

pub use error::{Error, ErrorKind};

use error::{Result, fault};
use fastrand::Rng;
use memory::{Memory, Space};
use program::Program;

/// The shape of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    /// The size of the `.extern .shared` array.
    pub dynamic_shared_bytes: u32,
}

impl Grid {
    /// `blocks` blocks of `threads` threads, all along x.
    pub fn linear(blocks: u32, threads: u32) -> Self {
        Self { blocks: [blocks, 1, 1], threads: [threads, 1, 1], dynamic_shared_bytes: 0 }
    }
}

/// One loaded module and the memory that its kernels run on.
pub struct Device {
    program: Program,
    memory: Memory,
    /// Seeds the garbage of each launch.
    pub seed: u64,
    /// The most instructions that one launch may execute, over all its threads.
    pub step_limit: u64,
}

impl Device {
    /// Reads, checks and decodes a module. An unsupported instruction is an error only once it is executed.
    pub fn load(ptx: &str) -> Result<Self> {
        let (program, memory) = read::module(ptx)?;
        Ok(Self { program, memory, seed: 0, step_limit: 500_000_000 })
    }

    /// Makes a buffer in global memory, aligned to 256 bytes, and returns its address.
    pub fn allocate(&mut self, contents: &[u8]) -> u64 {
        let address = self.memory.global.allocate(contents.len() as u64, 256);
        self.memory.global.unchecked(address, contents.len()).copy_from_slice(contents);
        address
    }

    /// Frees a buffer, and every buffer that was allocated after it.
    pub fn free_from(&mut self, buffer: u64) {
        self.memory.global.resize(buffer - 1);
    }

    /// The address of a `.global` variable.
    pub fn variable(&self, name: &str) -> Option<u64> {
        self.program.globals.get(name).copied()
    }

    /// The size of each of a kernel's parameters.
    pub fn parameter_sizes(&self, kernel: &str) -> Option<Vec<usize>> {
        let kernel = &self.program.functions[*self.program.kernels.get(kernel)?];
        kernel.parameters.iter().map(|parameter| Some(parameter.shape.size? as usize)).collect()
    }

    /// Bytes of one buffer or `.global` variable.
    pub fn read(&mut self, address: u64, length: usize) -> Result<&[u8]> {
        match self.memory.global.object_bytes(address, length) {
            Some(bytes) => Ok(bytes),
            None => fault!("{length} bytes at {address:#x} are not in one {} object", Space::Global),
        }
    }

    /// Runs a kernel, given the bytes of each parameter, and returns how many instructions were executed.
    pub fn launch(&mut self, kernel: &str, grid: Grid, arguments: &[&[u8]]) -> Result<u64> {
        let launch = run::Launch {
            program: &self.program,
            memory: &mut self.memory,
            grid,
            block: [0; 3],
            garbage: Rng::with_seed(self.seed),
            steps_left: self.step_limit,
        };
        Ok(self.step_limit - launch.run(kernel, arguments)?)
    }
}
