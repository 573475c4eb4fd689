//! The flags that name a target.

use lowerdeck::{Options, Triple};

use super::Outcome;

/// For `-mcpu`. The library knows which GPUs there are.
pub fn set_gpu(options: &mut Options, name: &str) -> Outcome {
    options.gpu = (!name.is_empty()).then(|| name.to_owned());
    Ok(())
}

/// For `-mattr`. Front ends list every feature that LLVM knows, most of them with a minus.
pub fn set_features(options: &mut Options, features: &str) -> Outcome {
    for feature in features.split(',').map(str::trim) {
        let name = feature.strip_prefix('+').unwrap_or(feature);
        match name.strip_prefix("ptx").map(str::parse::<u8>) {
            _ if feature.is_empty() || feature.starts_with('-') => {}
            Some(Ok(version)) => options.ptx_version = options.ptx_version.max(Some((version / 10, version % 10))),
            None if name.starts_with("sm_") => _ = options.gpu.get_or_insert_with(|| name.to_owned()),
            _ => return Err(format!("`{feature}` is not a feature; expected one such as +ptx83")),
        }
    }
    Ok(())
}

/// For `-march` and `-mtriple`. The second says more, wherever it stands.
pub fn set_triple(options: &mut Options, triple: &str, meaning: Triple) -> Outcome {
    match triple.split('-').next() {
        Some("nvptx64") if options.triple == Triple::Assumed => {}
        Some("nvptx64") => options.triple = meaning,
        Some("nvptx") => return Err("32-bit `nvptx` is not supported, as CUDA has dropped it; use `nvptx64`".into()),
        _ => return Err("lowerdeck compiles only for `nvptx64`".into()),
    }
    Ok(())
}
