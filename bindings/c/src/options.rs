//! libNVVM's options, with its defaults.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use lowerdeck::{DivisionPrecision, Options};

const DEFAULTS: [&str; 6] = ["-arch=compute_52", "-opt=3", "-ftz=0", "-fma=1", "-prec-div=1", "-prec-sqrt=1"];

/// These ask for what lowerdeck does anyway, or allow what it need not do, or steer a pass that it doesn't have.
const IGNORED: &[&str] = &[
    "-generate-line-info",
    "-no-lineinfo-inlined-at",
    "-numba-debug",
    "-w",
    "-Werror",
    "-show-src",
    "-enable-verbose-asm",
    "-inline-info",
    "-nvvm-latest",
    "-jobserver",
    "--device-c",
    "--partial-link",
    "-aggressive-inline",
    "-restrict",
    "-allow-restrict-in-struct",
    "-no-signed-zeros",
    "-no-strong-global-assumptions",
    "-no-aggressive-positive-stride-analysis",
    "-disable-fp-call-folding",
    "-enable-opt-byval",
    "-new-nvvm-remat",
    "-disable-new-nvvm-remat",
    "-disable-nvvm-remat",
    "-vasp-fix",
];

/// The same, with a value. `-maxreg` leaves no trace in libNVVM's PTX either: the limit is the assembler's to keep.
const IGNORED_WITH_VALUE: &[&str] =
    &["-maxreg", "-jump-table-density", "-opt-fdiv", "-nvvm-version", "-discard-value-names"];

/// The argument after one of these is for one of libNVVM's own stages.
const FORWARDING: &[&str] = &["-Xopt", "-Xllc", "-Xlnk", "-Xlto"];

const UNKNOWN: &str = "lowerdeck does not support this option";
const NO_LTO: &str = "lowerdeck writes only PTX, as LTO IR and OptiX IR are NVIDIA's own formats";

pub fn parse(given: &[Cow<str>]) -> Result<Options, String> {
    let mut options = Options::default();
    let mut most_level = u8::MAX;
    let mut arguments = DEFAULTS.into_iter().chain(given.iter().map(|option| &**option));
    while let Some(option) = arguments.next() {
        let outcome = match option.split_once('=') {
            Some(("-Ofast-compile", level)) => fast_level(level).map(|level| most_level = level),
            Some((name, value)) => apply_value(&mut options, name, value),
            None if FORWARDING.contains(&option) => arguments.next().map(drop).ok_or("it needs an argument".into()),
            None => apply(&mut options, option),
        };
        outcome.map_err(|cause| format!("`{option}`: {cause}"))?;
    }
    options.opt_level = options.opt_level.min(most_level);
    Ok(options)
}

/// The highest level that it leaves. Less than level 2 would only make more work for the assembler.
fn fast_level(level: &str) -> Result<u8, String> {
    match level {
        "0" => Ok(u8::MAX),
        "min" | "mid" | "max" => Ok(2),
        _ => Err("expected 0, min, mid or max".into()),
    }
}

fn apply(options: &mut Options, option: &str) -> Result<(), String> {
    match option {
        "-g" => options.debug = true,
        "-enable-mad" => options.fuse_multiply_add = true,
        "-fast-math" | "-unsafe-math" => options.flush_denormals = true,
        "-disable-inlining" | "-disable-allopts" => options.opt_level = 0,
        "-gen-lto" | "-gen-opt-lto" | "-gen-lto-and-llc" | "-link-lto" | "-lto" | "--emit-optix-ir" => {
            return Err(NO_LTO.into());
        }
        _ if IGNORED.contains(&option) => {}
        _ => return Err(UNKNOWN.into()),
    }
    Ok(())
}

fn apply_value(options: &mut Options, name: &str, value: &str) -> Result<(), String> {
    let number = |most: u8| value.parse().ok().filter(|&n: &u8| n <= most).ok_or(format!("expected 0 to {most}"));
    let switch = || number(1).map(|n| n == 1);
    match name {
        "-arch" => options.gpu = Some(gpu(value)?),
        "-ptx-version-target" => options.ptx_version = Some(number(99).map(|version| (version / 10, version % 10))?),
        "-opt" => options.opt_level = number(3)?,
        "-ftz" => options.flush_denormals = switch()?,
        "-fma" => options.fuse_multiply_add = switch()?,
        "-prec-div" if switch()? => options.division = DivisionPrecision::Exact,
        "-prec-div" => options.division = DivisionPrecision::FullRange,
        // As in libNVVM, this steers libdevice, and leaves `llvm.sqrt` exact.
        "-prec-sqrt" => options.reflect = vec![("__CUDA_PREC_SQRT".into(), switch()?.into())],
        // 0 stands for every core.
        "-split-compile" | "-split-compile-extended" => {
            options.threads = NonZeroUsize::new(value.parse().map_err(|_| "expected a number of threads")?);
        }
        _ if IGNORED_WITH_VALUE.contains(&name) => {}
        _ => return Err(UNKNOWN.into()),
    }
    Ok(())
}

/// `sm_80` for `compute_80`.
pub fn gpu(arch: &str) -> Result<String, String> {
    let gpu = format!("sm_{}", arch.strip_prefix("compute_").ok_or("expected a name such as compute_80")?);
    Options::new(&gpu).map(|_| gpu).map_err(|diagnostic| diagnostic.message)
}
