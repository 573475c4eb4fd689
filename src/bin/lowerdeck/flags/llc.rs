//! The flags for compiling, which are llc's where it has them.

use std::path::PathBuf;

use lowerdeck::internal::{Inspection, PASSES, Pass, pass_named};
use lowerdeck::{DivisionPrecision, Options, Triple};

use super::{Command, Flag, Outcome, one_of, target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Ptx,
    Cubin,
    Nothing,
}

#[derive(Default)]
pub struct Job {
    pub inputs: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub rules: Option<PathBuf>,
    pub annotates: bool,
    pub file_type: Option<FileType>,
    pub ptxas: Option<PathBuf>,
    pub ptxas_flags: Vec<String>,
    pub asks_version: bool,
    pub options: Options,
    pub inspection: Inspection,
    /// Once these flags are given, their more general fellows count for nothing, wherever they stand.
    has_fma_level: bool,
    has_float_denormal_mode: bool,
}

pub const COMPILE: Command<Job> = Command {
    name: "lowerdeck",
    introduction: "\
Compiles LLVM IR, as text or bitcode, to NVIDIA PTX.

Usage: lowerdeck [FLAGS] [INPUT...]
       lowerdeck abi --help      how C arguments are passed
       lowerdeck rules --help    check, prove and explain the rules

Flags take one dash or two, and `=` or a space before a value. `-` or no INPUT is standard input.
An INPUT may be an archive of modules, and `@FILE` stands for the arguments in FILE.
",
    groups: &[
        ("General", GENERAL),
        ("The target", TARGET),
        ("Optimisation", OPTIMISATION),
        ("Floats", FLOATS),
        ("Cubins", CUBINS),
        ("Looking inside", INSPECTION),
        ("", LINKER),
        ("", IGNORED),
    ],
    operand: |job, input| {
        job.inputs.push(input.into());
        Ok(())
    },
};

const GENERAL: &[Flag<Job>] = &[
    Flag::path(
        "-o FILE",
        "where the output goes; `-` is standard output (default: INPUT with `.s`).\nA name that ends in `.cubin` asks for a cubin",
        |job, path| {
            job.output = Some(path);
        },
    ),
    Flag::path("--link LIBRARY", "take what is used from LIBRARY, such as libdevice, and inline it", |job, path| {
        job.libraries.push(path);
    }),
    Flag::text(
        "--export-symbol NAME",
        "export only the symbols so named, and drop what they don't use",
        |job, name| {
            job.options.exports.get_or_insert_default().push(name.to_owned());
            Ok(())
        },
    ),
    Flag::text("-filetype=TYPE", "asm for PTX, obj for a cubin, or null for nothing", |job, name| {
        let choices = [("asm", FileType::Ptx), ("obj", FileType::Cubin), ("null", FileType::Nothing)];
        one_of(name, &choices).map(|file_type| job.file_type = Some(file_type))
    }),
    Flag::bare("-g", "with full debug metadata, take -O0, which describes variables in DWARF", |job| {
        job.options.debug = true;
    }),
    Flag::switch("--line-info=false", "leave out .file, .loc and DWARF", |job, is_on| job.options.line_info = is_on),
    Flag::text("--threads N", "use at most N threads (default: one for each core)", |job, count| {
        job.options.threads = Some(count.parse().map_err(|_| "expected a number, 1 or more")?);
        Ok(())
    }),
    Flag::bare("--version", "print the version", |job| job.asks_version = true),
];

const TARGET: &[Flag<Job>] = &[
    Flag::text("-mcpu=sm_N", "one of the GPUs that are listed below", |job, gpu| {
        target::set_gpu(&mut job.options, gpu)
    }),
    Flag::text("-mattr=+ptxN", "the PTX version (default: the lowest that the GPU and the code allow)", |job, list| {
        target::set_features(&mut job.options, list)
    }),
    Flag::path(
        "--rules DIR",
        "compile with the rules in this folder or file, which may `include nvptx`",
        |job, path| {
            job.rules = Some(path);
        },
    ),
    Flag::text("-march=nvptx64", "compile a module for another target all the same", |job, name| {
        target::set_triple(&mut job.options, name, Triple::Ignored)
    }),
    Flag::text("-mtriple=TRIPLE", "take every module to name this triple, which is one of nvptx64", |job, name| {
        target::set_triple(&mut job.options, name, Triple::Assumed)
    }),
    Flag::switch("-nvptx-short-ptr", "32-bit pointers to shared, constant and local memory", |job, is_on| {
        job.options.short_pointers = is_on;
    }),
    Flag::text("-nvvm-reflect-add=NAME=N", "what __nvvm_reflect(\"NAME\") gives", add_answers),
];

const OPTIMISATION: &[Flag<Job>] = &[
    Flag::bare("-O0", "do only what is required", |job| job.options.opt_level = 0),
    Flag::bare("-O1", "do llc's job, for IR that is already optimised", |job| job.options.opt_level = 1),
    Flag::bare("-O2", "do opt's job too (the default)", |job| job.options.opt_level = 2),
    Flag::bare("-O3", "also remove copies between registers", |job| job.options.opt_level = 3),
    Flag::text("-O", "", |job, level| {
        one_of(level, &[("0", 0), ("1", 1), ("2", 2), ("3", 3)]).map(|level| job.options.opt_level = level)
    }),
    Flag::switch("--relaxed-atomicrmw", "take every atomicrmw to be monotonic, as llc 22 does", |job, is_on| {
        job.options.relaxed_atomicrmw = is_on;
    }),
];

const FLOATS: &[Flag<Job>] = &[
    Flag::text("-fp-contract=fast", "fuse products and sums, even without `contract`", set_contraction),
    Flag::text("-nvptx-fma-level=1", "the same, and it overrides -fp-contract", set_fma_level),
    Flag::text(
        "-nvptx-prec-divf32=N",
        "float division: 0 approximate, 1 within 2 ULP, 2 exact (the default),\n\
         3 exact even where denormals are flushed or the IR says `afn`",
        set_division,
    ),
    Flag::switch("-nvptx-prec-sqrtf32=0", "approximate float square roots", |job, is_exact| {
        job.options.approximate_sqrt = !is_exact;
    }),
    Flag::text(
        "-denormal-fp-math=preserve-sign",
        "flush float denormals, unless a function states its own mode",
        set_denormal_mode,
    ),
    Flag::text(
        "-denormal-fp-math-f32=preserve-sign",
        "the same, and it overrides -denormal-fp-math",
        set_float_denormal_mode,
    ),
];

const CUBINS: &[Flag<Job>] = &[
    Flag::path(
        "--ptxas PROGRAM",
        "the assembler (default: on PATH, in CUDA_HOME, or in NVIDIA's wheel)",
        |job, path| {
            job.ptxas = Some(path);
        },
    ),
    Flag::text("-Xptxas FLAG", "pass FLAG to it, such as -c or --maxrregcount=64", |job, flag| {
        job.ptxas_flags.push(flag.to_owned());
        Ok(())
    }),
    Flag::switch(
        "--resource-usage",
        "print each kernel's registers, stack and spills to standard error,\nwith the allocas and calls that force a stack",
        |job, is_on| job.inspection.explains_stacks = is_on,
    ),
];

/// The rest of what rustc gives llvm-bitcode-linker.
const LINKER: &[Flag<Job>] = &[
    Flag::text("--target", "", |job, name| target::set_triple(&mut job.options, name, Triple::Assumed)),
    Flag::text("--target-cpu", "", |job, gpu| target::set_gpu(&mut job.options, gpu)),
    Flag::text("--target-feature", "", |job, list| target::set_features(&mut job.options, list)),
    Flag::bare("-Os", "", |job| job.options.opt_level = 2),
    Flag::bare("-Oz", "", |job| job.options.opt_level = 2),
    // rustc names each input by its path, and says `--debug` whether or not its modules have debug information.
    ignored_value("-L"),
    ignored("--lto"),
    ignored("--debug"),
];

const INSPECTION: &[Flag<Job>] = &[
    Flag::switch("--annotate", "put the rules that made each instruction in a comment", |job, is_on| {
        job.annotates = is_on;
    }),
    Flag::text("--passes PASS,...", "run just these optional passes, in this order", set_passes),
    Flag::text(
        "--print-after PASS,...",
        "print each function's IR to standard error after these passes, read or finish",
        add_printed_stages,
    ),
    Flag::switch("--verify-each", "check the IR after each pass", |job, is_on| job.inspection.verifies = is_on),
    Flag::switch("--time-passes", "print the time that each pass took to standard error", |job, is_on| {
        job.inspection.times_passes = is_on;
    }),
];

/// These ask for what lowerdeck does anyway, or allow what it need not do, or steer a pass that it doesn't have.
const IGNORED: &[Flag<Job>] = &[
    ignored_value("-relocation-model"),
    ignored_value("-code-model"),
    ignored_value("-frame-pointer"),
    ignored_value("-float-abi"),
    ignored_value("-exception-model"),
    ignored_value("-x86-asm-syntax"),
    ignored("-verify-machineinstrs"),
    ignored("-asm-verbose"),
    ignored("-disable-branch-fold"),
    ignored("-disable-block-placement"),
    ignored("-disable-tail-duplicate"),
    ignored("-disable-early-taildup"),
    ignored("-enable-tail-merge"),
    ignored("-disable-lsr"),
    ignored("-disable-machine-sink"),
    ignored("-disable-machine-licm"),
    ignored("-disable-post-ra"),
    ignored("-disable-verify"),
    ignored("-disable-nvptx-load-store-vectorizer"),
    ignored("-disable-nvptx-ir-peephole"),
    ignored("-disable-nvptx-require-structured-cfg"),
    ignored("-nvptx-early-byval-copy"),
    ignored("-nvptx-no-f32x2"),
    ignored("-nvptx-mad-wide-opt"),
    ignored("-nvptx-sched4reg"),
    ignored("-nvptx-rsqrt-approx-opt"),
    ignored("-nvptx-approx-log2f32"),
    ignored("-nvptx-no-f16-math"),
    ignored("-enable-unsafe-fp-math"),
    ignored("-enable-no-infs-fp-math"),
    ignored("-enable-no-nans-fp-math"),
    ignored("-enable-no-signed-zeros-fp-math"),
    ignored("-enable-no-trapping-fp-math"),
    ignored("-enable-approx-func-fp-math"),
    ignored("-function-sections"),
    ignored("-data-sections"),
];

const fn ignored(name: &'static str) -> Flag<Job> {
    Flag::switch(name, "", |_, _| {})
}

const fn ignored_value(name: &'static str) -> Flag<Job> {
    Flag::text(name, "", |_, _| Ok(()))
}

fn add_answers(job: &mut Job, list: &str) -> Outcome {
    for entry in list.split(',') {
        let answer = entry.split_once('=').and_then(|(name, number)| Some((name.to_owned(), number.parse().ok()?)));
        job.options.reflect.push(answer.ok_or("expected NAME=NUMBER")?);
    }
    Ok(())
}

fn set_contraction(job: &mut Job, mode: &str) -> Outcome {
    let fuses = one_of(mode, &[("fast", true), ("on", false), ("off", false)])?;
    if !job.has_fma_level {
        job.options.fuse_multiply_add = fuses;
    }
    Ok(())
}

fn set_fma_level(job: &mut Job, level: &str) -> Outcome {
    job.options.fuse_multiply_add = one_of(level, &[("0", false), ("1", true), ("2", true)])?;
    job.has_fma_level = true;
    Ok(())
}

fn set_division(job: &mut Job, level: &str) -> Outcome {
    use DivisionPrecision::{AlwaysExact, Approximate, Exact, FullRange};
    job.options.division = one_of(level, &[("0", Approximate), ("1", FullRange), ("2", Exact), ("3", AlwaysExact)])?;
    Ok(())
}

fn set_denormal_mode(job: &mut Job, modes: &str) -> Outcome {
    let flushes = flushes(modes)?;
    if !job.has_float_denormal_mode {
        job.options.flush_denormals = flushes;
    }
    Ok(())
}

fn set_float_denormal_mode(job: &mut Job, modes: &str) -> Outcome {
    job.options.flush_denormals = flushes(modes)?;
    job.has_float_denormal_mode = true;
    Ok(())
}

/// The mode for results decides. One for operands may follow it.
fn flushes(modes: &str) -> Result<bool, String> {
    let choices = [("preserve-sign", true), ("ieee", false), ("positive-zero", false), ("dynamic", false)];
    one_of(modes.split(',').next().unwrap_or_default(), &choices)
}

fn set_passes(job: &mut Job, list: &str) -> Outcome {
    job.inspection.passes = Some(list.split_terminator(',').map(pass).collect::<Result<_, _>>()?);
    Ok(())
}

fn add_printed_stages(job: &mut Job, list: &str) -> Outcome {
    for name in list.split(',') {
        let name = if matches!(name, "read" | "finish") { name } else { pass(name)?.name };
        job.inspection.print_after.push(name.into());
    }
    Ok(())
}

fn pass(name: &str) -> Result<&'static Pass, String> {
    let known = || PASSES.iter().map(|pass| pass.name).collect::<Vec<_>>().join(", ");
    pass_named(name).ok_or_else(|| format!("there is no pass `{name}`; the passes are {}", known()))
}
