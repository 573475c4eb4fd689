//! The PTX version that the instructions need, where the options ask for none.
//!
//! Functions are compiled once, for a starting version. An operation that it refuses takes the rule of the newest
//! version, and the header then names the lowest version at which all rules that fired apply.

use fixedbitset::FixedBitSet;
use lowerdeck_ir::{Error, Module, Result};
use lowerdeck_runtime::tables::Row;

use crate::function::Compiled;
use crate::target::{Gpu, version_name};

/// Some intrinsics are spelled anew by a later version. A module that declares one starts from that version, since
/// anything else in it may raise the version that far.
pub fn starting(gpu: &Gpu, module: &Module) -> i64 {
    let mut version = gpu.version();
    if version == gpu.ceiling {
        return version;
    }
    let tables = gpu.tables();
    // How a type is held can't change within a function, so it must not change between the start and the ceiling.
    let layout = |version: i64| tables.for_target(&gpu.at_version(version).target.settings.values()).layout;
    if layout(version) != layout(gpu.ceiling) {
        let alike = (version..=gpu.ceiling).rev().take_while(|&earlier| layout(earlier) == layout(gpu.ceiling));
        version = alike.filter(|&it| gpu.at_version(it).target.is_ptx_version()).last().unwrap_or(gpu.ceiling);
    }
    for global in module.globals.iter().filter(|global| global.name.starts_with(b"llvm.")) {
        // A call's name may go on with type suffixes.
        let stems = std::iter::successors(Some(&*global.name), |name| {
            name.iter().rposition(|&byte| byte == b'.').map(|dot| &name[..dot])
        });
        let ops = stems.map(|stem| tables.named(stem)).find(|ops| !ops.is_empty()).unwrap_or_default();
        for rows in ops.iter().map(|&(_, op)| tables.rows_of(op)).filter(|rows| rows.len() > 1) {
            version = rows.iter().filter_map(|row| replaced_at(gpu, row, rows)).fold(version, i64::max);
        }
    }
    version
}

/// The version at which another row takes the place of one that the GPU starts with.
fn replaced_at(gpu: &Gpu, row: &Row, rows: &[Row]) -> Option<i64> {
    if !gpu.allows(row.rule) || gpu.at_version(gpu.ceiling).allows(row.rule) {
        return None;
    }
    let later =
        (gpu.version()..=gpu.ceiling).map(|version| gpu.at_version(version)).find(|gpu| !gpu.allows(row.rule))?;
    rows.iter().any(|other| later.allows(other.rule)).then(|| later.version())
}

/// Each rule that has fired, with the source of the first instruction that it served.
pub fn fired_rules(gpu: &Gpu, functions: &[Compiled]) -> Vec<(u32, u32)> {
    let mut seen = FixedBitSet::with_capacity(gpu.tables().lines.len());
    functions
        .iter()
        .flat_map(|function| &function.fired)
        .copied()
        .filter(|&(rule, _)| !seen.put(rule as usize))
        .collect()
}

pub fn needed_by(gpu: &Gpu, fired: &[(u32, u32)]) -> i64 {
    let least =
        |&(rule, _): &(u32, u32)| (gpu.version()..=gpu.ceiling).find(|&version| gpu.at_version(version).allows(rule));
    fired.iter().filter_map(least).fold(gpu.version(), i64::max)
}

/// Refuses an instruction that the module's final version no longer has.
pub fn check(gpu: &Gpu, fired: &[(u32, u32)], version: i64) -> Result<()> {
    let raised = gpu.at_version(version);
    let is_dropped = |&&(rule, _): &&(u32, u32)| !raised.allows(rule) && gpu.allows(rule);
    let Some(&(_, source)) = fired.iter().find(is_dropped) else { return Ok(()) };
    let version = version_name(version);
    Err(Error::new(source, format!("the rest of the module needs PTX {version}, which no longer has this instruction")))
}
