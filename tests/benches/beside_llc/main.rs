//! Measures lowerdeck beside LLVM or libNVVM: time, memory and machine code. docs/performance.md has the method.

mod assembler;
mod inputs;
mod libnvvm;
mod plot;
mod process;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use assembler::MachineCode;
use inputs::Module;
use libnvvm::Library;
use process::{Compilers, Job, least};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo bench --bench beside_llc -- [FOLDER...] [OPTION...] [FLAG...]

  FOLDER            Its .ll files are measured, in place of the project's kernels
  --level=N         Time the command at this level; the default is 2, and 1 is llc's job alone
  --raw             The IR is not optimised, so the peer is opt -O3 and then llc -O3
  --c-library=FILE  Call this build of bindings/c, in place of the command
  --libnvvm=FILE    With --c-library: NVIDIA's library, which is then the peer
  --link=FILE       With --raw or --c-library: libdevice
  --plot=FILE       Write a plot there, as SVG
  --no-assembler    Leave out machine code and the time to a cubin, which take longest
  --no-unroll       Forbid the assembler to unroll either compiler's loops
  FLAG              Given to both commands; the default is -mcpu=sm_80

A folder's cases.tsv may give each file its flags, after its name and a tab. LLC names the peer.";
/// Modules of this many bytes or more count as large.
const LARGE: u64 = 100_000;

/// Each pair is lowerdeck's figure, and the peer's.
struct Row {
    bytes: u64,
    seconds: [f64; 2],
    code: Option<[MachineCode; 2]>,
}

#[derive(Default)]
struct Arguments {
    folders: Vec<PathBuf>,
    flags: Vec<String>,
    plot: Option<PathBuf>,
    skips_assembler: bool,
    forbids_unrolling: bool,
}

fn parse_arguments() -> Result<(Arguments, Job)> {
    let mut arguments = Arguments::default();
    let mut job = Job { level: 2, is_raw: false, libdevice: None, libraries: None };
    let mut libraries = [None, None];
    for word in std::env::args().skip(1) {
        match word.as_str() {
            "--bench" => {}
            "--no-assembler" => arguments.skips_assembler = true,
            "--no-unroll" => arguments.forbids_unrolling = true,
            "--raw" => job.is_raw = true,
            _ if let Some(file) = word.strip_prefix("--plot=") => arguments.plot = Some(file.into()),
            _ if let Some(number) = word.strip_prefix("--level=") => job.level = number.parse()?,
            _ if let Some(file) = word.strip_prefix("--link=") => job.libdevice = Some(file.into()),
            _ if let Some(file) = word.strip_prefix("--c-library=") => libraries[0] = Some(Library::load(file)?),
            _ if let Some(file) = word.strip_prefix("--libnvvm=") => libraries[1] = Some(Library::load(file)?),
            _ if word.starts_with("--") => {
                eprintln!("{USAGE}");
                std::process::exit(2)
            }
            _ if word.starts_with('-') => arguments.flags.push(word),
            _ => arguments.folders.push(word.into()),
        }
    }
    job.libraries = match libraries {
        [Some(ours), Some(theirs)] => Some([ours, theirs]),
        [None, None] => None,
        _ => return Err("--c-library and --libnvvm go together".into()),
    };
    Ok((arguments, job))
}

fn main() -> Result<()> {
    let (arguments, job) = parse_arguments()?;
    let runs_commands = job.libraries.is_none();
    let memory_peer = if job.is_raw { "opt" } else { "llc" };
    let scratch = tempfile::tempdir()?;
    let compilers = Compilers::new(scratch.path(), job)?;
    let modules = inputs::gather(&arguments.folders, &arguments.flags, scratch.path())?;
    let largest = modules.iter().max_by_key(|module| module.bytes).ok_or("there are no .ll files")?;

    // A child is charged with the memory that its parent had, so this comes while that is small.
    if runs_commands {
        print_memory(&compilers, largest, memory_peer);
    }
    let rows = measure_all(&compilers, &modules, &arguments);
    print_means(&rows, compilers.peer());
    if runs_commands {
        print_scaling(&compilers, largest)?;
        print_latency(&compilers, &inputs::small_kernel()?)?;
    }
    arguments.plot.map_or(Ok(()), |file| write_plot(&file, &rows, compilers.peer()))
}

fn print_memory(compilers: &Compilers, module: &Module, peer: &str) {
    let megabytes = |compiler| {
        let bytes = compilers.run_timed(compiler, module)?.peak_bytes.ok_or("it is not measured")?;
        Ok(bytes as f64 / 1e6)
    };
    print!("peak memory on {}: ", module.name());
    match compilers.both(megabytes) {
        Ok([ours, theirs]) => println!("{ours:.1} MB, {:.3} of {peer}'s {theirs:.1}\n", ours / theirs),
        Err(error) => println!("{error}\n"),
    }
}

/// Prints each row as it comes.
fn measure_all(compilers: &Compilers, modules: &[Module], arguments: &Arguments) -> Vec<Row> {
    let assembles = !arguments.skips_assembler && assembler::is_installed();
    if !assembles && !arguments.skips_assembler {
        println!("no machine code is measured, as ptxas is not on PATH");
    }
    let measure = |module: &Module| -> Result<Row> {
        // This comes first, so that a library is warm for its one run on the way to a cubin.
        let seconds = compilers.time(module)?;
        let assemble = |compiler| assembler::measure(compilers, compiler, module, !arguments.forbids_unrolling);
        let code = assembles.then(|| compilers.both(assemble)).transpose()?;
        Ok(Row { bytes: module.bytes, seconds, code })
    };
    println!(
        "{:<36}{:>9}{:>10}{:>10}{:>8}{:>7}{:>16}{:>12}",
        "", "KB", "ms", "peer's ms", "times", "MB/s", "instructions", "registers"
    );
    let mut rows = Vec::new();
    for module in modules {
        match measure(module) {
            Ok(row) => rows.push(print_row(module, row)),
            Err(error) => println!("{:<36}left out: {error}", module.name()),
        }
    }
    rows
}

fn print_row(module: &Module, row: Row) -> Row {
    let (kilobytes, [ours, theirs]) = (row.bytes as f64 / 1e3, row.seconds.map(|seconds| seconds * 1e3));
    print!(
        "{:<36}{kilobytes:>9.1}{ours:>10.2}{theirs:>10.1}{:>8.1}{:>7.0}",
        module.name(),
        theirs / ours,
        kilobytes / ours
    );
    if let Some([ours, theirs]) = &row.code {
        let pair = |of: fn(&MachineCode) -> u64| format!("{}/{}", of(ours), of(theirs));
        print!("{:>16}{:>12}", pair(|code| code.instructions), pair(|code| code.registers));
    }
    println!();
    row
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value.ln(), count + 1.0));
    (sum / count).exp()
}

fn print_means(rows: &[Row], peer: &str) {
    println!("\nGeometric means");
    for (least, name) in [(0, "all"), (LARGE, "large")] {
        let rows = || rows.iter().filter(|row| row.bytes >= least);
        let times = geometric_mean(rows().map(|row| row.seconds[1] / row.seconds[0]));
        let [ours, theirs] = [0, 1].map(|n| geometric_mean(rows().map(|row| row.bytes as f64 / 1e6 / row.seconds[n])));
        if let count @ 1.. = rows().count() {
            println!("{name} ({count}): {times:.1} times as fast as {peer}; {ours:.1} MB/s, {peer} {theirs:.2}");
        }
    }
    let codes = || rows.iter().filter_map(|row| row.code.as_ref());
    let ratios = |of: fn(&MachineCode) -> f64| codes().map(move |[ours, theirs]| of(ours) / of(theirs));
    if let Some(worst) = ratios(|code| code.instructions.max(1) as f64).reduce(f64::max) {
        let instructions = geometric_mean(ratios(|code| code.instructions.max(1) as f64));
        let registers = geometric_mean(ratios(|code| code.registers.max(1) as f64));
        let new_stack = codes().filter(|[ours, theirs]| ours.stack_bytes > 0 && theirs.stack_bytes == 0).count();
        println!(
            "machine code: instructions {instructions:.3} of {peer}'s (worst {worst:.2}), registers {registers:.3}; a stack where {peer} needs none in {new_stack}"
        );
        println!("from IR to cubin: {:.2} times as fast", 1.0 / geometric_mean(ratios(|code| code.seconds)));
    }
    println!();
}

fn print_scaling(compilers: &Compilers, module: &Module) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let counts: Vec<_> = (0..=cores.ilog2()).map(|power| 1 << power).collect();
    let seconds = least(15, &counts, |&threads| Ok(compilers.run_on_threads(module, threads)?.seconds))?;
    for (threads, time) in counts.iter().zip(&seconds) {
        println!(
            "{} on {threads} of {cores} cores: {:.1} ms, {:.2} times as fast as on one",
            module.name(),
            time * 1e3,
            seconds[0] / time
        );
    }
    Ok(())
}

fn print_latency(compilers: &Compilers, kernel: &Module) -> Result<()> {
    let (ir, mut options) = (std::fs::read(&kernel.path)?, lowerdeck::Options::new("sm_80")?);
    options.threads = NonZeroUsize::new(1);
    let once = |_| {
        let start = Instant::now();
        lowerdeck::compile(&ir, &options).map(|_| start.elapsed().as_secs_f64())
    };
    let mut times = (0..1001).map(once).collect::<std::result::Result<Vec<_>, _>>()?;
    let first = times[0];
    times.sort_by(f64::total_cmp);
    let (median, theirs) = (times[times.len() / 2], compilers.time(kernel)?[1]);
    println!(
        "the library on {}: {:.0} µs, 1/{:.0} of {}'s {:.1} ms; the first call {:.0} µs",
        kernel.name(),
        median * 1e6,
        theirs / median,
        compilers.peer(),
        theirs * 1e3,
        first * 1e6
    );
    Ok(())
}

fn write_plot(file: &Path, rows: &[Row], peer: &str) -> Result<()> {
    let times = |n: usize| rows.iter().map(|row| [row.bytes as f64 / 1e3, row.seconds[n] * 1e3]).collect();
    let sizes = rows
        .iter()
        .filter_map(|row| row.code)
        .map(|[ours, theirs]| [theirs, ours].map(|code| code.instructions.max(1) as f64));
    let panels = [
        plot::Panel {
            title: "Compile time",
            axes: ["KB of IR", "milliseconds"],
            series: vec![("lowerdeck", times(0)), (peer, times(1))],
            has_diagonal: false,
        },
        plot::Panel {
            title: "Machine instructions; below the line is fewer",
            axes: [&format!("from {peer} at -O3"), "from lowerdeck"],
            series: vec![("", sizes.collect())],
            has_diagonal: true,
        },
    ];
    Ok(std::fs::write(file, plot::svg(&panels))?)
}
