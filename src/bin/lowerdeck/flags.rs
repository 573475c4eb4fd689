//! llc's flags, with one dash or two, and with `=` or a space before a value.

use std::ffi::OsString;
use std::path::PathBuf;

use lowerdeck::internal::{Inspection, PASSES, Pass, pass_named};
use lowerdeck::{DivisionPrecision, Options, Triple};

pub enum Request {
    Print(String),
    Compile(Box<Job>),
}

#[derive(Default)]
pub struct Job {
    pub inputs: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub discards_output: bool,
    pub options: Options,
    pub inspection: Inspection,
    /// Once these flags are given, their more general fellows count for nothing, wherever they stand.
    has_fma_level: bool,
    has_float_denormal_mode: bool,
}

const WITH_VALUE: [&str; 16] = [
    "o",
    "march",
    "mtriple",
    "mcpu",
    "mattr",
    "link",
    "threads",
    "filetype",
    "fp-contract",
    "nvptx-fma-level",
    "nvptx-prec-divf32",
    "denormal-fp-math",
    "denormal-fp-math-f32",
    "nvvm-reflect-add",
    "print-after",
    "passes",
];
const SWITCHES: [&str; 10] = [
    "help",
    "h",
    "version",
    "nvptx-short-ptr",
    "nvptx-prec-sqrtf32",
    "line-info",
    "annotate",
    "verify-each",
    "time-passes",
    "relaxed-atomicrmw",
];

/// These ask for what lowerdeck does anyway, or allow what it need not do, or steer a pass that it doesn't have.
const IGNORED_WITH_VALUE: [&str; 6] =
    ["relocation-model", "code-model", "frame-pointer", "float-abi", "exception-model", "x86-asm-syntax"];
const IGNORED_SWITCHES: [&str; 30] = [
    "verify-machineinstrs",
    "asm-verbose",
    "disable-branch-fold",
    "disable-block-placement",
    "disable-tail-duplicate",
    "disable-early-taildup",
    "enable-tail-merge",
    "disable-lsr",
    "disable-machine-sink",
    "disable-machine-licm",
    "disable-post-ra",
    "disable-verify",
    "disable-nvptx-load-store-vectorizer",
    "disable-nvptx-ir-peephole",
    "disable-nvptx-require-structured-cfg",
    "nvptx-early-byval-copy",
    "nvptx-no-f32x2",
    "nvptx-mad-wide-opt",
    "nvptx-sched4reg",
    "nvptx-rsqrt-approx-opt",
    "nvptx-approx-log2f32",
    "nvptx-no-f16-math",
    "enable-unsafe-fp-math",
    "enable-no-infs-fp-math",
    "enable-no-nans-fp-math",
    "enable-no-signed-zeros-fp-math",
    "enable-no-trapping-fp-math",
    "enable-approx-func-fp-math",
    "function-sections",
    "data-sections",
];

pub fn parse(arguments: &[OsString]) -> Result<Request, String> {
    let (mut job, mut arguments) = (Job::default(), arguments.iter());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        if text == "--" {
            job.inputs.extend(arguments.by_ref().map(PathBuf::from));
        } else if let Some(flag) = text.strip_prefix("--").or(text.strip_prefix('-')).filter(|flag| !flag.is_empty()) {
            let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let takes_value = WITH_VALUE.contains(&name) || IGNORED_WITH_VALUE.contains(&name) || name == "O";
            let value = match attached {
                None if takes_value => Some(arguments.next().ok_or_else(|| format!("`{text}` needs a value"))?.clone()),
                _ => attached.map(OsString::from),
            };
            if let Some(text) = job.apply(name, value).map_err(|fault| format!("`{text}`: {fault}"))? {
                return Ok(Request::Print(text));
            }
        } else {
            job.inputs.push(argument.into());
        }
    }
    if job.inputs.is_empty() {
        job.inputs.push("-".into());
    }
    Ok(Request::Compile(Box::new(job)))
}

impl Job {
    /// Gives the text to print instead of compiling, if the flag asks for one.
    fn apply(&mut self, name: &str, raw: Option<OsString>) -> Result<Option<String>, String> {
        let value = raw.as_deref().unwrap_or_default().to_string_lossy();
        let switch = || {
            if raw.is_none() {
                Ok(true)
            } else {
                one_of(&value.to_lowercase(), &["0", "false", "1", "true"]).map(|n| n >= 2)
            }
        };
        let options = &mut self.options;
        match name {
            "help" | "h" => return Ok(Some(include_str!("help.txt").into())),
            "version" => {
                return Ok(Some(format!(
                    "lowerdeck {}\nreads IR up to LLVM version 22.1\n",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            "o" => self.output = raw.clone().map(PathBuf::from),
            "link" => self.libraries.extend(raw.clone().map(PathBuf::from)),
            "O0" | "O1" | "O2" | "O3" => options.opt_level = name.as_bytes()[1] - b'0',
            "O" => options.opt_level = one_of(&value, &["0", "1", "2", "3"])? as u8,
            "march" | "mtriple" => match value.split('-').next() {
                Some("nvptx64") if name == "mtriple" => options.triple = Triple::Assumed,
                Some("nvptx64") if options.triple == Triple::Checked => options.triple = Triple::Ignored,
                Some("nvptx64") => {}
                Some("nvptx") => {
                    return Err("32-bit `nvptx` is not supported, as CUDA has dropped it; use `nvptx64`".into());
                }
                _ => return Err("lowerdeck compiles only for `nvptx64`".into()),
            },
            "mcpu" => options.gpu = Some(value.into_owned()).filter(|gpu| !gpu.is_empty()),
            "mattr" => value.split(',').try_for_each(|feature| apply_feature(options, feature.trim()))?,
            "threads" => options.threads = Some(value.parse().map_err(|_| "expected a number, 1 or more")?),
            "filetype" => self.discards_output = one_of(&value, &["asm", "null"])? == 1,
            "nvptx-short-ptr" => options.short_pointers = switch()?,
            "fp-contract" => {
                let is_fast = one_of(&value, &["fast", "on", "off"])? == 0;
                if !self.has_fma_level {
                    options.fuse_multiply_add = is_fast;
                }
            }
            "nvptx-fma-level" => {
                (options.fuse_multiply_add, self.has_fma_level) = (one_of(&value, &["0", "1", "2"])? > 0, true)
            }
            "nvptx-prec-divf32" => {
                use DivisionPrecision::{AlwaysExact, Approximate, Exact, FullRange};
                options.division = [Approximate, FullRange, Exact, AlwaysExact][one_of(&value, &["0", "1", "2", "3"])?];
            }
            "nvptx-prec-sqrtf32" => options.approximate_sqrt = !switch()?,
            "denormal-fp-math" | "denormal-fp-math-f32" => {
                let output_mode = value.split(',').next().unwrap_or_default();
                let flushes = one_of(output_mode, &["preserve-sign", "ieee", "positive-zero", "dynamic"])? == 0;
                if name.ends_with("f32") || !self.has_float_denormal_mode {
                    (options.flush_denormals, self.has_float_denormal_mode) = (flushes, name.ends_with("f32"));
                }
            }
            "nvvm-reflect-add" => {
                for entry in value.split(',') {
                    let answer =
                        entry.split_once('=').and_then(|(name, number)| Some((name.to_owned(), number.parse().ok()?)));
                    options.reflect.push(answer.ok_or("expected NAME=NUMBER")?);
                }
            }
            "line-info" => options.line_info = switch()?,
            "annotate" if switch()? => {
                self.inspection.rule_files = lowerdeck_rules::SOURCES.iter().map(|file| file.0.into()).collect()
            }
            "print-after" => {
                for name in value.split(',') {
                    let name = if matches!(name, "read" | "finish") { name } else { pass(name)?.name };
                    self.inspection.print_after.push(name.into());
                }
            }
            "passes" => self.inspection.passes = Some(value.split_terminator(',').map(pass).collect::<Result<_, _>>()?),
            "verify-each" => self.inspection.verifies = switch()?,
            "time-passes" => self.inspection.times_passes = switch()?,
            "relaxed-atomicrmw" => options.relaxed_atomicrmw = switch()?,
            _ if name == "annotate" || IGNORED_SWITCHES.contains(&name) => _ = switch()?,
            _ if IGNORED_WITH_VALUE.contains(&name) => {}
            _ => return Err(unknown(name)),
        }
        Ok(None)
    }
}

/// Front ends list every feature that LLVM knows, most of them with a minus.
fn apply_feature(options: &mut Options, feature: &str) -> Result<(), String> {
    let name = feature.strip_prefix('+').unwrap_or(feature);
    match name.strip_prefix("ptx").map(str::parse::<u8>) {
        _ if feature.is_empty() || feature.starts_with('-') => {}
        Some(Ok(version)) => options.ptx_version = options.ptx_version.max(Some((version / 10, version % 10))),
        None if name.starts_with("sm_") => _ = options.gpu.get_or_insert_with(|| name.to_owned()),
        _ => return Err(format!("`{feature}` is not a feature; expected one such as +ptx83")),
    }
    Ok(())
}

fn pass(name: &str) -> Result<&'static Pass, String> {
    let known = || PASSES.iter().map(|pass| pass.name).collect::<Vec<_>>().join(", ");
    pass_named(name).ok_or_else(|| format!("there is no pass `{name}`; the passes are {}", known()))
}

fn one_of(value: &str, choices: &[&str]) -> Result<usize, String> {
    choices.iter().position(|&choice| choice == value).ok_or_else(|| format!("expected one of {}", choices.join(", ")))
}

fn unknown(name: &str) -> String {
    if name.starts_with('O') && name.len() <= "Ofast".len() {
        return "the levels are -O0, -O1, -O2 and -O3".into();
    }
    let known = [&WITH_VALUE[..], &SWITCHES, &IGNORED_WITH_VALUE, &IGNORED_SWITCHES].concat();
    let nearest = known.into_iter().map(|known| (strsim::damerau_levenshtein(name, known), known)).min();
    match nearest.filter(|&(distance, _)| distance <= name.len().div_ceil(3)) {
        Some((_, nearest)) => format!("unknown flag; did you mean `-{nearest}`?"),
        None => "unknown flag; see `lowerdeck --help`".into(),
    }
}
