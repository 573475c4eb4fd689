//! Showing what the total rules do on one target. Folds depend on the operands, and are left out.

mod explain;
mod table;

use lowerdeck_ir::{Access, Flags, Op, Ty};
use lowerdeck_rule_compiler::bytecode::{Bytecode, Evaluator, Key, MAX_SETTINGS, MAX_TYPES, Repr, Target};
use lowerdeck_rule_compiler::{ATTRIBUTES, At, Kind, RuleSet, Sources};

/// Where a question leaves a type open, it is the first of these that fits.
const USUAL_TYPES: [Ty; 10] =
    [Ty::I64, Ty::I32, Ty::F32, Ty::F64, Ty::F16, Ty::I16, Ty::I1, Ty::I128, Ty::F128, Ty::int(512)];

/// A rule set on one target, with the attributes of the instructions that are asked about.
pub struct View<'v> {
    set: &'v RuleSet,
    sources: &'v Sources,
    tables: Bytecode<'v>,
    settings: [i64; MAX_SETTINGS],
    access: Access,
    flags: Flags,
}

impl<'v> View<'v> {
    /// Each setting starts at its least value. Accesses are plain, and aligned to any size.
    pub fn new(set: &'v RuleSet, sources: &'v Sources) -> Self {
        let settings = std::array::from_fn(|n| set.settings.get(n).map_or(0, |setting| *setting.range.start()));
        View { set, sources, tables: set.bytecode(), settings, access: Access::aligned(64), flags: Flags::empty() }
    }

    /// Gives a setting, an attribute or a flag a value, spelled as in the rules.
    pub fn assign(&mut self, name: &str, text: &str) -> Result<(), String> {
        let value = |kind: Kind| {
            let members = match kind {
                Kind::Enum(n) => self.set.enumerations[n].members.clone(),
                Kind::Bool => vec!["false".into(), "true".into()],
                _ => return text.parse().map_err(|_| format!("`{name}` is a number, not `{text}`")),
            };
            let position = members.iter().position(|member| member == text);
            position.map(|n| n as i64).ok_or_else(|| format!("`{name}` is one of {}, not `{text}`", members.join(", ")))
        };
        if let Some((n, setting)) = self.set.settings.iter().enumerate().find(|(_, setting)| setting.name == name) {
            let value = Some(value(setting.kind)?).filter(|value| setting.range.contains(value));
            self.settings[n] = value
                .ok_or_else(|| format!("`{name}` is from {} to {}", setting.range.start(), setting.range.end()))?;
        } else if let Some(&(_, field, kind)) = ATTRIBUTES.iter().find(|attribute| attribute.0 == name) {
            let raw = match value(kind)? {
                bytes if kind == Kind::Int && bytes > 0 && bytes.count_ones() == 1 => bytes.ilog2(),
                _ if kind == Kind::Int => return Err(format!("`{name}` is a power of two")),
                value => value as u32,
            };
            self.access = self.access.with(field, raw);
        } else if let Some(flag) = Flags::from_name(&name.to_uppercase()) {
            self.flags.set(flag, value(Kind::Bool)? != 0);
        } else {
            let known = self.set.settings.iter().map(|setting| &*setting.name).chain(ATTRIBUTES.map(|it| it.0));
            return Err(At::default().unknown("setting or attribute", name, known).message);
        }
        Ok(())
    }

    fn target(&self) -> Target<'_> {
        Target { tables: &self.tables, settings: self.settings }
    }

    fn settings_text(&self) -> String {
        let each = self.set.settings.iter().zip(self.settings);
        each.map(|(setting, value)| format!("{}={}", setting.name, self.set.spell(value, setting.kind)))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn heading(&self) -> String {
        if self.set.settings.is_empty() { String::new() } else { format!("With {}:\n\n", self.settings_text()) }
    }

    /// A well-typed case whose first type variables are these. A second integer is rather 32 bits wide than 64.
    fn complete(&self, op: Op, given: &[Ty]) -> Option<Key> {
        let variables = &self.set.operations[op.index()].variables;
        let is_held = |ty: &Ty| !matches!(self.tables.repr(ty.element()), Repr::Refused(_));
        let mut keys = vec![Key { access: self.access, flags: self.flags, ..Key::new(op, given) }];
        for (n, &condition) in variables.iter().enumerate().skip(given.len()) {
            let fits = |ty: &Ty| is_held(ty) && Evaluator::of_types(&self.tables, &[*ty; MAX_TYPES]).holds(condition);
            let mut usual = USUAL_TYPES;
            usual.swap(0, usize::from(fits(&Ty::I16)));
            let with = |mut key: Key| {
                let shaped = usual.map(|ty| key.types[0].with_element(ty));
                let same_size = Ty::int(key.types[0].bits().max(1));
                usual.into_iter().chain(shaped).chain([same_size]).filter(fits).map(move |ty| {
                    key.types[n] = ty;
                    key
                })
            };
            keys = keys.into_iter().flat_map(with).collect();
        }
        let is_valid = |key: &Key| Evaluator::of_types(&self.tables, &key.types).holds(self.tables.op(op).valid);
        keys.into_iter().find(is_valid).filter(|_| given.len() <= variables.len() && given.iter().all(is_held))
    }

    /// The rule's first line, and those that are indented under it or close it.
    pub fn source(&self, rule: u32) -> Vec<&str> {
        let at = self.set.infos[rule as usize].at;
        let file = &self.sources.files[at.file as usize];
        let (_, first, offset) = file.line_at(at.start);
        let indent = |line: &str| line.len() - line.trim_start().len();
        let (margin, mut is_open) = (indent(first), first.trim_end().ends_with('{'));
        let goes_on = |line: &&str| {
            let closes = indent(line) == margin && line.trim() == "}" && std::mem::take(&mut is_open);
            indent(line) > margin && !line.trim().is_empty() || closes
        };
        let rest = file.text[at.start as usize - offset..].lines().skip(1).take_while(goes_on);
        [first].into_iter().chain(rest).map(|line| line.get(margin..).unwrap_or(line)).collect()
    }

    fn place(&self, rule: u32) -> String {
        crate::place(self.sources, self.set.infos[rule as usize].at)
    }
}
