//! libNVVM's options, with its defaults.

use std::borrow::Cow;

use lowerdeck::{DivisionPrecision, Options};

const DEFAULTS: [&str; 6] = ["-arch=compute_52", "-opt=3", "-ftz=0", "-fma=1", "-prec-div=1", "-prec-sqrt=1"];

pub fn parse(given: &[Cow<str>]) -> Result<Options, String> {
    let mut options = Options::default();
    for option in DEFAULTS.into_iter().chain(given.iter().map(|option| &**option)) {
        apply(&mut options, option).map_err(|cause| format!("`{option}`: {cause}"))?;
    }
    Ok(options)
}

fn apply(options: &mut Options, option: &str) -> Result<(), String> {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    let number = |most: u8| value.parse().ok().filter(|&n: &u8| n <= most).ok_or(format!("expected 0 to {most}"));
    let switch = || number(1).map(|n| n == 1);
    match name {
        "-arch" => options.gpu = Some(gpu(value)?),
        "-opt" => options.opt_level = number(3)?,
        "-ftz" => options.flush_denormals = switch()?,
        "-fma" => options.fuse_multiply_add = switch()?,
        "-prec-div" if switch()? => options.division = DivisionPrecision::Exact,
        "-prec-div" => options.division = DivisionPrecision::FullRange,
        // As in libNVVM, this steers libdevice, and leaves `llvm.sqrt` exact.
        "-prec-sqrt" => options.reflect = vec![("__CUDA_PREC_SQRT".into(), switch()?.into())],
        // Line information follows the module's metadata, and jump tables are only a matter of speed.
        "-g" | "-generate-line-info" => {}
        "-jump-table-density" => _ = number(101)?,
        "-gen-lto" => return Err("lowerdeck writes only PTX, as LTO IR is NVIDIA's own format".into()),
        _ => return Err("lowerdeck does not support this option".into()),
    }
    Ok(())
}

/// `sm_80` for `compute_80`.
pub fn gpu(arch: &str) -> Result<String, String> {
    let gpu = format!("sm_{}", arch.strip_prefix("compute_").ok_or("expected a name such as compute_80")?);
    Options::new(&gpu).map(|_| gpu).map_err(|diagnostic| diagnostic.message)
}
