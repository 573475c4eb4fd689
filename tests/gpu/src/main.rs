//! Runs the execution tests and litmus tests on a GPU, and times kernels from lowerdeck's PTX and from llc's.

mod driver;
mod kernels;
mod litmus;

use std::env::var_os;
use std::process::{Command, ExitCode};

use driver::{Gpu, Launch, Result};
use kernels::{Kernel, Problem};
use litmus::Effort;
use lowerdeck::Options;
use lowerdeck_programs::families::{self, Family};
use lowerdeck_programs::{Case, OUTPUT_FILL, execute};

const USAGE: &str = "usage: cargo run --release -p lowerdeck-gpu -- [--small] [NAME...]

  NAME      Run only this family of tests, this kernel, or `litmus`
  --small   Give the kernels tiny inputs, and run few races

CUDA_DRIVER names the driver's library, and LLC the peer.";
const LITMUS: &str = "litmus";
const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

fn main() -> ExitCode {
    let (small, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word == "--small");
    let known: Vec<_> = all_families()
        .map(|family| family.0)
        .chain(kernels::ALL.iter().map(|kernel| kernel.name))
        .chain([LITMUS])
        .collect();
    if names.iter().any(|name| !known.contains(&name.as_str())) {
        eprintln!("{USAGE}\n\nThe names: {}", known.join(" "));
        return ExitCode::from(2);
    }
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|wanted| wanted == name);
    match Gpu::open(&var_os("CUDA_DRIVER").unwrap_or(DRIVER.into())) {
        Err(why) => println!("skipped, as there is no GPU: {why}"),
        Ok(gpu) => {
            if let Err(error) = gpu.and_then(|gpu| run(&gpu, is_wanted, !small.is_empty())) {
                eprintln!("error: {error}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}

fn all_families() -> impl Iterator<Item = (&'static str, Family)> {
    let rare: [(_, Family); 2] =
        [("wide_atomics", families::wide_atomics), ("widest_conversions", families::widest_conversions)];
    families::ALL.iter().copied().chain(rare)
}

fn run(gpu: &Gpu, is_wanted: impl Fn(&str) -> bool, small: bool) -> Result<()> {
    println!("{} ({})", gpu.name, gpu.architecture);
    let (mut options, mut wrong) = (Options::new(&gpu.architecture).map_err(|error| error.to_string())?, 0);
    // A device that has faulted would fail all that follows.
    let is_alive = || gpu.finish().map_err(|error| format!("stopped, as a kernel has faulted: {error}"));
    for (name, family) in all_families().filter(|family| is_wanted(family.0)) {
        if name == "wide_atomics" && gpu.architecture[3..].parse().is_ok_and(|sm: u32| sm < 90) {
            println!("{name}: skipped, as they need sm_90");
            continue;
        }
        let cases = family(1);
        for level in [0, 3] {
            options.opt_level = level;
            let report = execute(
                &cases,
                |ir| gpu.load(&compile(ir, &options)?),
                |module, case| Ok(module.run(launch(case), 1)?.0),
            );
            println!("{name} at -O{level}: {report}");
            wrong += report.failures.len();
            is_alive()?;
        }
    }
    let effort = if small { Effort::SMALL } else { Effort::FULL };
    for test in litmus::ALL.iter().filter(|_| is_wanted(LITMUS)) {
        for level in [0, 3] {
            options.opt_level = level;
            let outcome = compile(&test.ir(effort), &options).and_then(|ptx| test.run(gpu, &ptx, effort));
            wrong += usize::from(outcome.is_err());
            println!("{} at -O{level}: {}", test.name, outcome.unwrap_or_else(|error| format!("FAILED: {error}")));
            is_alive()?;
        }
    }
    options.opt_level = 3;
    for kernel in kernels::ALL.iter().filter(|kernel| is_wanted(kernel.name)) {
        let problem = (kernel.problem)(&mut fastrand::Rng::with_seed(1), small);
        let [ours, theirs] = [compile(kernel.ir, &options), compile_by_llc(kernel.ir, &gpu.architecture)]
            .map(|ptx| time(gpu, kernel, &problem, &ptx?, if small { 2 } else { 30 }));
        let show = |time: &Result<f64>| {
            time.clone().map_or_else(|error| format!("({error})"), |time| format!("{:.1} µs", time * 1e6))
        };
        let ratio = if let (Ok(ours), Ok(theirs)) = (&ours, &theirs) {
            format!(": {:.3} of its time", ours / theirs)
        } else {
            String::new()
        };
        println!("{}: {}, llc {}{ratio}", kernel.name, show(&ours), show(&theirs));
        wrong += usize::from(ours.is_err());
        is_alive()?;
    }
    if wrong > 0 { Err(format!("{wrong} of lowerdeck's kernels failed")) } else { Ok(()) }
}

fn launch(case: &Case) -> Launch<'_> {
    let Case { name, blocks, threads, input, arguments, expected, .. } = case;
    let (inputs, output) = (std::slice::from_ref(input), vec![OUTPUT_FILL; expected.len()]);
    Launch { kernel: name, blocks: *blocks, threads: *threads, inputs, output, scalars: arguments }
}

/// The seconds that the fastest run took, if the result is right.
fn time(gpu: &Gpu, kernel: &Kernel, problem: &Problem, ptx: &str, runs: usize) -> Result<f64> {
    let launch = Launch {
        kernel: kernel.name,
        blocks: problem.blocks as u32,
        threads: kernels::THREADS as u32,
        inputs: &problem.inputs,
        output: vec![OUTPUT_FILL; problem.expected.len()],
        scalars: &Vec::from_iter(problem.scalar.map(|scalar| (scalar as u32).to_le_bytes().into())),
    };
    let (output, seconds) = gpu.load(ptx)?.run(launch, runs)?;
    problem.check(&output).map(|()| seconds)
}

fn compile(ir: &str, options: &Options) -> Result<String> {
    lowerdeck::compile(ir, options).map_err(|error| format!("does not compile: {error}"))
}

fn compile_by_llc(ir: &str, architecture: &str) -> Result<String> {
    let llc = var_os("LLC").unwrap_or("llc".into());
    let run = || {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, ir)?;
        Command::new(&llc).args(["-O3", &format!("-mcpu={architecture}"), "-o", "-"]).arg(file.path()).output()
    };
    let done = run().map_err(|error| format!("{} can't be run: {error}", llc.display()))?;
    let [ptx, complaint] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if done.status.success() { Ok(ptx) } else { Err(complaint.lines().next().unwrap_or("failed").into()) }
}
