//! What the generated Rust calls the things that the rules name.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use lowerdeck_ir::Ty;
use rustc_hash::FxHashSet;

use crate::bytecode::Op;
use crate::{Role, RuleSet};

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield";

/// What Rust calls a setting's number or a space.
pub(crate) fn constant_name(name: &str) -> String {
    name.to_shouty_snake_case()
}

/// What Rust calls an enumeration or one of its members.
pub(crate) fn type_name(name: &str) -> String {
    name.to_upper_camel_case()
}

/// Hands out identifiers, each once.
#[derive(Default)]
pub struct Namespace(FxHashSet<String>);

impl Namespace {
    /// `taken` has spaces between its names.
    pub fn without(taken: &str) -> Self {
        Namespace(taken.split_whitespace().map(String::from).collect())
    }

    pub fn snake_case(&mut self, name: &str) -> String {
        self.unique(name.to_snake_case())
    }

    pub fn camel_case(&mut self, name: &str) -> String {
        self.unique(type_name(name))
    }

    fn unique(&mut self, mut name: String) -> String {
        name.retain(|c| c.is_ascii_alphanumeric() || c == '_');
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'x');
        }
        if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            name.push('_');
        }
        let mut candidate = name.clone();
        for number in 2.. {
            if self.0.insert(candidate.clone()) {
                break;
            }
            candidate = format!("{name}_{number}");
        }
        candidate
    }
}

pub struct Names {
    /// Each operation's module. Its constant is the same in capitals.
    pub ops: Vec<String>,
    /// Each setting's field. Its number's constant is the same in capitals.
    pub settings: Vec<String>,
    /// The members of each enumeration.
    pub members: Vec<Vec<String>>,
    /// The constants for their numbers, as in `SPACE_GLOBAL`.
    pub member_numbers: Vec<Vec<String>>,
}

impl Names {
    pub fn new(set: &RuleSet) -> Self {
        let mut modules = Namespace::default();
        let module = |operation: &crate::Operation| match operation.role {
            Role::Behind(_) => modules.snake_case(&format!("{}_recipes", operation.name)),
            Role::Table { .. } => modules.snake_case(&format!("{}_table", operation.name)),
            _ => modules.snake_case(&operation.name),
        };
        let members = |enumeration: &crate::Enumeration| {
            let mut members = Namespace::default();
            enumeration.members.iter().map(|member| members.camel_case(member)).collect()
        };
        let mut constants = Namespace::default();
        let member_numbers = |enumeration: &crate::Enumeration| {
            let number = |member| constants.snake_case(&format!("{}_{member}", enumeration.name)).to_uppercase();
            enumeration.members.iter().map(number).collect()
        };
        let mut fields = Namespace::default();
        Names {
            ops: set.operations.iter().map(module).collect(),
            settings: set.settings.iter().map(|setting| fields.snake_case(&setting.name)).collect(),
            members: set.enumerations.iter().map(members).collect(),
            member_numbers: set.enumerations.iter().map(member_numbers).collect(),
        }
    }

    pub fn op_constant(&self, op: Op) -> String {
        self.ops[op.index()].to_uppercase()
    }
}

/// As in `I32` or `V2F16`.
pub fn type_constant(ty: Ty) -> String {
    if ty.is_vector() {
        format!("V{}{}", ty.lanes(), type_constant(ty.element()))
    } else if ty.is_float() || ty.is_int() || ty == Ty::VOID {
        format!("{ty:#}").to_uppercase()
    } else {
        format!("OTHER_{}", ty.0)
    }
}
