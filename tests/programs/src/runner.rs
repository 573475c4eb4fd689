//! Compiles cases in batches and runs them.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lowerdeck_simulator::{Device, Error, ErrorKind, Grid};

use crate::case::{Case, OUTPUT_FILL, module};

const BATCH: usize = 48;

#[derive(Debug)]
pub struct Failure {
    /// The case's name.
    pub name: String,
    pub explanation: String,
    /// A module that holds only this case.
    pub ir: String,
}

#[derive(Debug, Default)]
#[must_use]
pub struct Report {
    pub passed: usize,
    pub failures: Vec<Failure>,
}

impl Report {
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.failures.is_empty() && self.passed > 0, "{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const EXPLAINED: usize = 10;
        for failure in self.failures.iter().take(EXPLAINED) {
            writeln!(out, "{}: {}", failure.name, failure.explanation)?;
        }
        if self.failures.len() > EXPLAINED {
            let names = self.failures.iter().skip(EXPLAINED).take(200).map(|failure| &failure.name);
            writeln!(out, "also failed: {}", crate::types::join(names))?;
        }
        write!(out, "{} of {} cases are right", self.passed, self.passed + self.failures.len())
    }
}

/// Runs cases on any executor.
///
/// `load` takes the IR of a batch; `launch` runs one of its cases and returns the output buffer. When a batch fails to
/// load or `load` panics, the batch is split until the cases at fault are found.
pub fn execute<Loaded>(
    cases: &[Case],
    mut load: impl FnMut(&str) -> Result<Loaded, String>,
    mut launch: impl FnMut(&mut Loaded, &Case) -> Result<Vec<u8>, String>,
) -> Report {
    let mut report = Report::default();
    let mut record = |case: &Case, outcome| match outcome {
        Ok(()) => report.passed += 1,
        Err(explanation) => report.failures.push(Failure { name: case.name.clone(), explanation, ir: case.ir() }),
    };
    let mut batches: Vec<_> = cases.chunks(BATCH).rev().collect();
    while let Some(batch) = batches.pop() {
        let loaded = catch_unwind(AssertUnwindSafe(|| load(&module(batch)))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(format!("panic: {}", message.unwrap_or("no message")))
        });
        match (loaded, batch) {
            (Ok(mut loaded), _) => {
                for case in batch {
                    record(case, launch(&mut loaded, case).and_then(|output| case.check(&output)));
                }
            }
            (Err(explanation), [case]) => record(case, Err(explanation)),
            (Err(_), _) => batches.extend(batch.chunks(batch.len().div_ceil(7)).rev()),
        }
    }
    report
}

/// Runs cases on the simulator, with `compile` turning IR into PTX.
pub fn simulate(cases: &[Case], mut compile: impl FnMut(&str) -> Result<String, String>) -> Report {
    let load = |ir: &str| {
        let ptx = compile(ir).map_err(|error| format!("does not compile: {error}"))?;
        Ok((Device::load(&ptx).map_err(|error| explain(&error, &ptx))?, ptx))
    };
    execute(cases, load, |(device, ptx), case| {
        launch(device, case).map_err(|error| {
            explain(&error, ptx) + &error.thread().map(|row| case.operands(row as usize)).unwrap_or_default()
        })
    })
}

pub enum Verdict {
    Right,
    Wrong(String),
    /// The simulator doesn't know something in the PTX.
    Unsupported(String),
}

/// Runs one case in the simulator, from the PTX that it was compiled to.
pub fn judge(case: &Case, ptx: &str) -> Verdict {
    match Device::load(ptx).and_then(|mut device| launch(&mut device, case)) {
        Ok(output) => case.check(&output).map_or_else(Verdict::Wrong, |()| Verdict::Right),
        Err(error) if error.kind() == ErrorKind::Fault => Verdict::Wrong(
            explain(&error, ptx) + &error.thread().map(|row| case.operands(row as usize)).unwrap_or_default(),
        ),
        Err(error) => Verdict::Unsupported(explain(&error, ptx)),
    }
}

pub(crate) fn launch(device: &mut Device, case: &Case) -> Result<Vec<u8>, Error> {
    let output = device.allocate(&vec![OUTPUT_FILL; case.expected.len()]);
    let pointers = [device.allocate(&case.input), output].map(u64::to_le_bytes);
    let arguments: Vec<&[u8]> =
        pointers.iter().map(|bytes| &bytes[..]).chain(case.arguments.iter().map(Vec::as_slice)).collect();
    device.step_limit = 100_000_000;
    device.launch(&case.name, Grid::linear(case.blocks, case.threads), &arguments)?;
    let bytes = device.read(output, case.expected.len())?.to_vec();
    device.free_from(output);
    Ok(bytes)
}

fn explain(error: &Error, ptx: &str) -> String {
    match error.line().and_then(|line| ptx.lines().nth(line as usize - 1)) {
        Some(line) => format!("{error}\n    at     {}", line.trim()),
        None => error.to_string(),
    }
}
