//! Runs a grid: blocks one after another, and a block's threads in turns.

mod calls;
mod step;
mod sync;
mod thread;
mod transfer;

use crate::Grid;
use crate::error::{Result, fault};
use crate::instruction::Operand;
use crate::memory::Memory;
use crate::program::{Function, Program};
use fastrand::Rng;
use sync::Barriers;
use thread::{State, Thread};

pub struct Launch<'a> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub grid: Grid,
    pub block: [u32; 3],
    pub garbage: Rng,
    pub steps_left: u64,
}

fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().map(u64::from).product()
}

fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

impl<'a> Launch<'a> {
    /// Returns the steps that are left.
    pub fn run(mut self, name: &str, arguments: &[&[u8]]) -> Result<u64> {
        let Some(&kernel) = self.program.kernels.get(name) else { fault!("there is no kernel `{name}`") };
        let kernel = &self.program.functions[kernel];
        self.pass_arguments(kernel, arguments)?;
        self.memory.begin_launch(self.grid.dynamic_shared_bytes);
        let count = volume(self.grid.threads);
        if !(1..=1024).contains(&count) {
            fault!("a block can't have {count} threads");
        }
        let mut threads: Vec<_> =
            (0..count).map(|index| Thread::new(index as u32, coordinates(index, self.grid.threads), kernel)).collect();
        for block in 0..volume(self.grid.blocks) {
            self.block = coordinates(block, self.grid.blocks);
            self.garbage.fill(&mut self.memory.shared.bytes);
            self.garbage.fill(&mut self.memory.dynamic_shared.bytes);
            self.run_block(&mut threads, kernel, block * count)?;
        }
        Ok(self.steps_left)
    }

    fn pass_arguments(&mut self, kernel: &Function, arguments: &[&[u8]]) -> Result<()> {
        if arguments.len() != kernel.parameters.len() {
            fault!("`{}` takes {} parameters, not {}", kernel.name, kernel.parameters.len(), arguments.len());
        }
        for (index, (parameter, argument)) in kernel.parameters.iter().zip(arguments).enumerate() {
            match (parameter.at, parameter.shape.size) {
                (Operand::Constant(address), Some(size)) if size == argument.len() as u64 => {
                    self.memory.parameters.unchecked(address, argument.len()).copy_from_slice(argument);
                }
                _ => fault!("parameter {index} is {}, but {} bytes are given", parameter.shape, argument.len()),
            }
        }
        Ok(())
    }

    fn run_block(&mut self, threads: &mut [Thread<'a>], kernel: &'a Function, first: u64) -> Result<()> {
        threads.iter_mut().for_each(|thread| thread.state = State::Unstarted);
        let mut barriers = Barriers::default();
        // Threads that never wait all use one register file, which keeps a large kernel in the cache.
        let mut spare = Vec::new();
        while let Some(alive) = threads.iter().position(|thread| thread.state != State::Exited) {
            let mut progressed = false;
            for thread in threads.iter_mut().filter(|thread| matches!(thread.state, State::Unstarted | State::Ready)) {
                progressed = true;
                if thread.state == State::Unstarted {
                    thread.start(kernel, std::mem::take(&mut spare), &mut self.garbage);
                }
                let outcome = self.resume(thread);
                let (line, index) = (thread.current().line, first + u64::from(thread.index));
                thread.state = outcome.map_err(|error| error.at(line).in_thread(index))?;
                if thread.state == State::Exited {
                    spare = std::mem::take(&mut thread.registers);
                }
            }
            if !(barriers.release(threads) | sync::release_warps(threads) | progressed) {
                fault!("deadlock: thread {alive} waits at line {}", threads[alive].current().line);
            }
        }
        Ok(())
    }
}
