//! A GPU and its PTX versions, and the small questions that the rest of the product asks the rules.

use std::fmt::Display;

use lowerdeck_ir::{Error, Result};
use lowerdeck_opt::Memory;
use lowerdeck_rules::{Construct, Settings, Target, Variant, output, space};
use lowerdeck_runtime::Rules;
use lowerdeck_runtime::tables::Tables;

const LARGEST_SM: u16 = 999;

#[derive(Clone, Copy)]
pub struct Gpu<'t> {
    /// With the PTX version that was asked for, or else the lowest that the GPU and the options allow.
    pub target: Target<'t>,
    /// The highest PTX version that may be used.
    pub ceiling: i64,
}

impl<'t> Gpu<'t> {
    /// Takes the GPU's name, the PTX version that is asked for, and the least that will do if none is.
    pub fn new(
        rules: &'t Rules<'t>,
        name: Option<&str>,
        asked: Option<(u8, u8)>,
        least: Option<(u8, u8)>,
    ) -> std::result::Result<Self, String> {
        let mut gpu = Gpu { target: Target { rules, settings: Settings::default() }, ceiling: 0 };
        let name = name.map_or_else(|| format!("sm_{}", gpu.target.default_sm()), String::from);
        let Some(lowest) = gpu.select(&name) else {
            let known = Gpu::names(rules).join(", ");
            return Err(format!("`{name}` is not a GPU that lowerdeck knows; it knows {known}"));
        };
        let asked = asked.map(|version| gpu.known_version(version)).transpose()?;
        let least = least.map(|version| gpu.known_version(version)).transpose()?;
        if let Some(asked) = asked.filter(|&asked| asked < lowest) {
            let [lowest, asked] = [lowest, asked].map(version_name);
            return Err(format!("{name} needs PTX {lowest} or later, not {asked}"));
        }
        gpu.ceiling = asked.unwrap_or(gpu.target.newest_ptx());
        gpu.target.settings.ptx = asked.unwrap_or(lowest.max(least.unwrap_or(0)));
        Ok(gpu)
    }

    /// The GPUs that the rules know, oldest first.
    pub fn names(rules: &'t Rules<'t>) -> Vec<String> {
        let mut gpu = Gpu { target: Target { rules, settings: Settings::default() }, ceiling: 0 };
        let names = (0..=LARGEST_SM).flat_map(|sm| ["", "f", "a"].map(|variant| format!("sm_{sm}{variant}")));
        names.filter(|name| gpu.select(name).is_some()).collect()
    }

    /// A PTX version, as the rules number it.
    fn known_version(&self, (major, minor): (u8, u8)) -> std::result::Result<i64, String> {
        let version = i64::from(major) * 10 + i64::from(minor);
        if minor <= 9 && self.at_version(version).target.is_ptx_version() {
            return Ok(version);
        }
        let newest = version_name(self.target.newest_ptx());
        Err(format!("{major}.{minor} is not a PTX version that lowerdeck knows; the newest is {newest}"))
    }

    /// Sets the GPU, and gives its lowest PTX version, if there is such a GPU.
    fn select(&mut self, name: &str) -> Option<i64> {
        let rest = name.strip_prefix("sm_")?;
        let (number, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(number), _) => (number, Variant::Specific),
            (_, Some(number)) => (number, Variant::Family),
            _ => (rest, Variant::Portable),
        };
        self.target.settings.sm = number.parse().ok().filter(|&sm: &u16| sm <= LARGEST_SM)?.into();
        self.target.settings.variant = variant;
        Some(self.target.lowest_ptx()).filter(|&version| version != 0)
    }

    pub fn version(&self) -> i64 {
        self.target.settings.ptx
    }

    #[must_use]
    pub fn at_version(mut self, version: i64) -> Self {
        self.target.settings.ptx = version;
        self
    }

    pub fn tables(&self) -> &'t Tables<'t> {
        &self.target.rules.tables
    }

    /// Whether a rule's condition on the target holds.
    pub fn allows(&self, rule: u32) -> bool {
        self.tables().allows(rule, &self.target.settings.values())
    }

    /// An address space of the IR, by its index among those that the rules declare.
    pub fn space(&self, number: u32) -> Option<u32> {
        self.tables().spaces.iter().position(|&known| known == number).map(|index| index as u32)
    }

    /// Whether the construct is there without raising the PTX version.
    pub fn has(&self, construct: Construct) -> bool {
        (1..=self.version()).contains(&self.target.least_ptx(construct))
    }

    /// The PTX version that the construct needs. `what` names it in the error, if the target can't have it.
    pub fn require(&self, construct: Construct, what: &str, source: u32) -> Result<i64> {
        self.require_version(self.target.least_ptx(construct), what, source)
    }

    /// The same, for a version that the rules have given. 0 stands for none on this GPU.
    pub fn require_version(&self, version: i64, what: impl Display, source: u32) -> Result<i64> {
        match version {
            0 => Err(Error::new(source, format!("{what} needs a newer GPU than sm_{}", self.target.settings.sm))),
            version if version > self.ceiling => {
                Err(Error::new(source, format!("{what} needs PTX {} or later", version_name(version))))
            }
            version => Ok(version),
        }
    }

    fn spaces_where(&self, holds: fn(output::SpaceTraits) -> bool) -> Vec<u32> {
        self.tables().spaces.iter().copied().filter(|&space| holds(self.target.space_traits(space))).collect()
    }

    pub fn narrowable_spaces(&self) -> Vec<u32> {
        self.spaces_where(|space| space.may_be_narrow)
    }

    pub fn memory(&self) -> Memory {
        Memory {
            global: space::GLOBAL,
            stack: space::LOCAL,
            parameters: space::PARAM,
            parameters_have_addresses: self.require(Construct::GenericParameter, "", 0).is_ok(),
            read_only: self.spaces_where(|space| space.is_read_only),
            small: self.narrowable_spaces(),
            inferred: self.spaces_where(|space| space.is_inferred),
            widest_access: self.target.widest_access_bytes() as u64,
            widest_global_access: self.target.widest_global_access_bytes() as u64,
            space_tests: self
                .tables()
                .spaces
                .iter()
                .map(|&space| (self.target.space_test(space).to_string(), space))
                .collect(),
            longest_unrolled_copy: self.target.longest_unrolled_copy() as u64,
        }
    }
}

pub fn version_name(version: i64) -> String {
    format!("{}.{}", version / 10, version % 10)
}
