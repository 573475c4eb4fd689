//! From the options to the rules' settings, and the small questions that the rest of the product asks the rules.

use std::fmt::Display;

use lowerdeck_ir::{Error, Op, Result};
use lowerdeck_opt::Memory;
use lowerdeck_rules::{Construct, Variant, setting, space, table};
use lowerdeck_runtime::tables::{Tables, Target};

use crate::{Diagnostic, DivisionPrecision, Options};

#[derive(Clone, Copy)]
pub struct Gpu<'t> {
    /// With the PTX version that was asked for, or else the lowest that the GPU and the options allow.
    pub target: Target<'t>,
    /// The highest PTX version that may be used.
    pub ceiling: i64,
}

/// The outputs of the table `space_traits`, in order.
#[derive(Clone, Copy)]
enum SpaceTrait {
    IsReadOnly,
    MayBeNarrow,
    IsInferred,
}

impl<'t> Gpu<'t> {
    pub fn new(tables: &'t Tables<'t>, options: &Options) -> std::result::Result<Self, Diagnostic> {
        let mut gpu = Gpu { target: Target::new(tables), ceiling: 0 };
        let name = options.gpu.clone().unwrap_or_else(|| format!("sm_{}", gpu.number(table::DEFAULT_SM)));
        let Some(lowest) = gpu.select(&name) else {
            let names = (0..1000).flat_map(|sm| ["", "f", "a"].map(|variant| format!("sm_{sm}{variant}")));
            let known: Vec<_> = names.filter(|name| gpu.select(name).is_some()).collect();
            return Err(Diagnostic::new(format!(
                "`{name}` is not a GPU that lowerdeck knows; it knows {}",
                known.join(", ")
            )));
        };
        let asked = options.ptx_version.map(|version| gpu.known_version(version)).transpose()?;
        let least = options.least_ptx_version.map(|version| gpu.known_version(version)).transpose()?;
        if let Some(asked) = asked.filter(|&asked| asked < lowest) {
            let [lowest, asked] = [lowest, asked].map(version_name);
            return Err(Diagnostic::new(format!("{name} needs PTX {lowest} or later, not {asked}")));
        }
        gpu.ceiling = asked.unwrap_or(gpu.number(table::NEWEST_PTX));
        gpu.target.settings[setting::PTX] = asked.unwrap_or(lowest.max(least.unwrap_or(0)));
        let settings = &mut gpu.target.settings;
        settings[setting::FTZ] = options.flush_denormals.into();
        settings[setting::FUSE] = options.fuse_multiply_add.into();
        settings[setting::APPROXIMATE_SQRT] = options.approximate_sqrt.into();
        settings[setting::DIV_PRECISION] = match options.division {
            DivisionPrecision::Approximate => 0,
            DivisionPrecision::FullRange => 1,
            DivisionPrecision::Exact => 2,
            DivisionPrecision::AlwaysExact => 3,
        };
        Ok(gpu)
    }

    /// A PTX version, as the rules number it.
    fn known_version(&self, (major, minor): (u8, u8)) -> std::result::Result<i64, Diagnostic> {
        let version = i64::from(major) * 10 + i64::from(minor);
        if minor <= 9 && self.with(setting::PTX, version).number(table::IS_PTX_VERSION) != 0 {
            return Ok(version);
        }
        let newest = version_name(self.number(table::NEWEST_PTX));
        Err(Diagnostic::new(format!(
            "{major}.{minor} is not a PTX version that lowerdeck knows; the newest is {newest}"
        )))
    }

    /// Sets the GPU, and gives its lowest PTX version, if there is such a GPU.
    fn select(&mut self, name: &str) -> Option<i64> {
        let rest = name.strip_prefix("sm_")?;
        let (number, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(number), _) => (number, Variant::Specific),
            (_, Some(number)) => (number, Variant::Family),
            _ => (rest, Variant::Portable),
        };
        self.target.settings[setting::SM] = number.parse::<u16>().ok()?.into();
        self.target.settings[setting::VARIANT] = variant as i64;
        Some(self.number(table::LOWEST_PTX)).filter(|&version| version != 0)
    }

    pub fn version(&self) -> i64 {
        self.target.settings[setting::PTX]
    }

    #[must_use]
    pub fn with(mut self, setting: usize, value: i64) -> Self {
        self.target.settings[setting] = value;
        self
    }

    /// With none of the options that loosen arithmetic.
    #[must_use]
    pub fn exact(self) -> Self {
        self.with(setting::FTZ, 0)
            .with(setting::FUSE, 0)
            .with(setting::APPROXIMATE_SQRT, 0)
            .with(setting::DIV_PRECISION, 2)
    }

    /// A `const`, or a table with no inputs.
    pub fn number(&self, table: Op) -> i64 {
        self.target.decide(table, &[]).value(0)
    }

    pub fn text(&self, table: Op, inputs: &[i64], texts: &[&[u8]]) -> Vec<u8> {
        let mut text = Vec::with_capacity(64);
        self.target.write(&mut text, table, inputs, texts);
        text
    }

    pub fn string(&self, table: Op) -> String {
        String::from_utf8_lossy(&self.text(table, &[], &[])).into_owned()
    }

    /// An address space of the IR, as the rules number it.
    pub fn space(&self, number: u32) -> Option<i64> {
        self.target.tables.spaces.iter().position(|&known| known == number).map(|place| place as i64)
    }

    fn least_version(&self, construct: Construct) -> i64 {
        self.target.decide(table::LEAST_PTX, &[construct as i64]).value(0)
    }

    /// Whether the construct is there without raising the PTX version.
    pub fn has(&self, construct: Construct) -> bool {
        (1..=self.version()).contains(&self.least_version(construct))
    }

    /// The PTX version that the construct needs. `what` names it in the error, if the target can't have it.
    pub fn require(&self, construct: Construct, what: &str, source: u32) -> Result<i64> {
        self.require_version(self.least_version(construct), what, source)
    }

    /// The same, for a version that the rules have given. 0 stands for none on this GPU.
    pub fn require_version(&self, version: i64, what: impl Display, source: u32) -> Result<i64> {
        match version {
            0 => Err(Error::new(
                source,
                format!("{what} needs a newer GPU than sm_{}", self.target.settings[setting::SM]),
            )),
            version if version > self.ceiling => {
                Err(Error::new(source, format!("{what} needs PTX {} or later", version_name(version))))
            }
            version => Ok(version),
        }
    }

    /// The lowest PTX version at which a rule that has fired applies.
    pub fn version_for(&self, rule: u32) -> i64 {
        let allows = |&version: &i64| self.with(setting::PTX, version).target.allows(rule);
        (self.version()..=self.ceiling).find(allows).unwrap_or(self.version())
    }

    fn spaces_where(&self, wanted: SpaceTrait) -> Vec<u32> {
        let holds = |place: i64| self.target.decide(table::SPACE_TRAITS, &[place]).value(wanted as usize) != 0;
        self.target
            .tables
            .spaces
            .iter()
            .zip(0..)
            .filter(|&(_, place)| holds(place))
            .map(|(&number, _)| number)
            .collect()
    }

    pub fn narrowable_spaces(&self) -> Vec<u32> {
        self.spaces_where(SpaceTrait::MayBeNarrow)
    }

    pub fn memory(&self) -> Memory {
        Memory {
            global: space::GLOBAL,
            stack: space::LOCAL,
            parameters: space::PARAM,
            parameters_have_addresses: self.require(Construct::GenericParameter, "", 0).is_ok(),
            read_only: self.spaces_where(SpaceTrait::IsReadOnly),
            small: self.narrowable_spaces(),
            inferred: self.spaces_where(SpaceTrait::IsInferred),
            widest_access: self.number(table::WIDEST_ACCESS_BYTES) as u64,
            longest_unrolled_copy: self.number(table::LONGEST_UNROLLED_COPY) as u64,
        }
    }
}

fn version_name(version: i64) -> String {
    format!("{}.{}", version / 10, version % 10)
}
