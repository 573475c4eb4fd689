//! The functions that the prover knows by name. The library declares them, and says what each is for.

use lowerdeck_ir::{Access, Field, Ty};
use lowerdeck_rule_compiler::Role;
use lowerdeck_rule_compiler::bytecode::Key;

use super::run::{Ran, Run, Stop};
use crate::terms::{FloatFunction, FloatKind, Function, INTEGER_BITS, Rounding, Term, fraction_bits};

/// The primitive by whose meaning a target says what lies behind an address space.
pub const SPACE_HOOK: &str = "describe_space";

const FLOAT_KINDS: [(&str, FloatKind); 12] = [
    ("fp_add", FloatKind::Add),
    ("fp_mul", FloatKind::Mul),
    ("fp_div", FloatKind::Div),
    ("fp_fma", FloatKind::Fma),
    ("fp_sqrt", FloatKind::Sqrt),
    ("fp_round", FloatKind::Round),
    ("fp_scale", FloatKind::Scale),
    ("fp_convert", FloatKind::Convert),
    ("fp_from_u", FloatKind::FromUnsigned),
    ("fp_from_s", FloatKind::FromSigned),
    ("fp_magnitude", FloatKind::Magnitude),
    ("fp_opaque", FloatKind::Opaque(0)),
];

impl Run<'_> {
    pub(super) fn primitive(&mut self, key: &Key, args: &[Term], results: &[u32]) -> Ran<Vec<Term>> {
        let name = self.tables.name(key.op);
        if let Some(&(_, kind)) = FLOAT_KINDS.iter().find(|entry| entry.0 == name) {
            return Ok(vec![self.rounded(kind, key, args)?]);
        }
        if results.is_empty() {
            return self.effect(name, key, args).map(|()| Vec::new());
        }
        let terms = &mut self.terms;
        let function = Function::NAMES.iter().find(|entry| entry.1 == name);
        let value = match (name, args, results, function) {
            (_, &[a, b], _, Some(&(function, _))) if terms.width(a) == terms.width(b) => terms.apply(function, a, b),
            ("ite", &[c, a, b], ..) if (terms.width(c), terms.width(a)) == (1, terms.width(b)) => terms.ite(c, a, b),
            ("bvconcat", &[low, high], ..) => terms.concat(high, low),
            ("slice", &[x, from], &[width], _) => {
                let from = terms.value(from).and_then(|from| u32::try_from(from).ok());
                let from = from.filter(|from| from.saturating_add(width) <= terms.width(x));
                terms.slice(x, from.ok_or_else(|| Stop::Malformed("a slice lies outside its value".into()))?, width)
            }
            ("garbage", [], &[width], _) => {
                self.made_garbage = true;
                terms.variable(width)
            }
            ("carry_flag", [], ..) => self.carry,
            ("fp_any_nan", &[x], ..) => self.any_nan(x, known_format(key.types[0])?),
            ("fp_usual_nan", &[x], ..) => self.with_plain_nan(x),
            ("fp_is_flushing", [], ..) => {
                self.may_flush = true;
                Term(self.is_flushing.into())
            }
            // A target that says nothing else does neither.
            ("fp_target_flushes" | "fp_target_saturates", ..) => Term::FALSE,
            ("read_memory", &[pointer], &[width], _) if width % u8::BITS == 0 => {
                let access = self.described(key.access)?;
                self.memory.read(&mut self.terms, self.path, access, pointer, width / u8::BITS)
            }
            ("space_window", [], ..) => {
                let space = self.described(key.access)?.get(Field::SPACE);
                self.memory.window(&mut self.terms, space)
            }
            _ => return Err(Stop::NoMeaning(name.into())),
        };
        Ok(vec![value])
    }

    fn effect(&mut self, name: &str, key: &Key, args: &[Term]) -> Ran<()> {
        let terms = &mut self.terms;
        let (state, value) = match (name, args) {
            ("poison_if" | "undefined_if" | "require" | "approximate_if", &[c]) if terms.width(c) == 1 => {
                let (state, value) = match name {
                    "poison_if" => (&mut self.poison, c),
                    "undefined_if" => (&mut self.undefined, c),
                    "approximate_if" => (&mut self.approximates, c),
                    _ => (&mut self.unmet, terms.not(c)),
                };
                let value = terms.or(*state, value);
                (state, value)
            }
            ("set_carry_flag", &[c]) if terms.width(c) == 1 => (&mut self.carry, c),
            ("transfer_control", &[to]) if terms.width(to) < u64::BITS => {
                let (to, goes_on) = (terms.resize(to, u64::BITS), terms.with(Function::Equal, self.exit, Run::NO_EXIT));
                let value = terms.ite(goes_on, to, self.exit);
                (&mut self.exit, value)
            }
            ("write_memory", &[pointer, value]) if terms.width(value).is_multiple_of(u8::BITS) => {
                let access = self.described(key.access)?;
                self.memory.write(&mut self.terms, self.path, access, pointer, value);
                return Ok(());
            }
            ("qualify_access" | SPACE_HOOK, []) => {
                self.qualified = key.access;
                return Ok(());
            }
            _ => return Err(Stop::NoMeaning(name.into())),
        };
        *state = terms.ite(self.path, value, *state);
        Ok(())
    }

    /// An access with the space that it really reaches, and a scope no wider than the threads that see that space.
    fn described(&mut self, access: Access) -> Ran<Access> {
        let Some(hook) = self.named(Role::Primitive, SPACE_HOOK) else { return Ok(access) };
        self.meaning(Key::new(hook, &[]).with_access(access), &[])?;
        let scope = self.qualified.get(Field::SCOPE).max(access.get(Field::SCOPE));
        Ok(access.with(Field::SPACE, self.qualified.get(Field::SPACE)).with(Field::SCOPE, scope))
    }

    /// The last operand is a constant: the rounding, or the number of an opaque function.
    fn rounded(&mut self, kind: FloatKind, key: &Key, args: &[Term]) -> Ran<Term> {
        let malformed = || Stop::Malformed(format!("`{}` is given wrong operands", self.tables.name(key.op)));
        let (&last, operands) = args.split_last().ok_or_else(malformed)?;
        let number = self.terms.value(last).and_then(|it| u8::try_from(it).ok()).ok_or_else(malformed)?;
        let (kind, rounding) = match kind {
            FloatKind::Opaque(_) => (FloatKind::Opaque(number), Rounding::NearestEven),
            _ => (kind, *Rounding::ALL.get(usize::from(number)).ok_or_else(malformed)?),
        };
        let to = self.tables.results(key.op).first().map(|slot| self.env(key).ty(slot.ty)).ok_or_else(malformed)?;
        let function = FloatFunction { kind, rounding, from: key.types[0], to };
        if operands.len() != function.operand_count() {
            return Err(malformed());
        }
        for ty in [function.from, function.to] {
            if !ty.is_int() {
                known_format(ty)?;
            } else if ty.bits() > INTEGER_BITS {
                return Err(Stop::Beyond("it converts an integer of more than 128 bits"));
            }
        }
        let operands: Vec<_> = operands.iter().map(|&operand| self.with_plain_nan(operand)).collect();
        Ok(self.terms.float(function, &operands))
    }

    /// The float, with any NaN in place of a NaN. The same computation gives the same one.
    fn any_nan(&mut self, x: Term, ty: Ty) -> Term {
        self.made_nan = true;
        let x = self.with_plain_nan(x);
        if let Some(&(_, known)) = self.nans.iter().find(|pair| pair.0 == x) {
            return known;
        }
        let (any, usual) = (self.terms.variable(ty.bits()), self.terms.float_constant(ty, f64::NAN));
        let [is_nan, will_do] = [x, any].map(|it| self.terms.is_nan(it, ty));
        let nan = self.terms.ite(will_do, any, usual);
        let loose = self.terms.ite(is_nan, nan, x);
        self.nans.push((x, loose));
        loose
    }

    /// For a use to which all NaNs are alike.
    pub fn with_plain_nan(&self, x: Term) -> Term {
        self.nans.iter().find(|pair| pair.1 == x).map_or(x, |pair| pair.0)
    }
}

pub fn known_format(ty: Ty) -> Ran<Ty> {
    fraction_bits(ty).map(|_| ty).ok_or(Stop::Beyond("it computes in a format that the prover doesn't know"))
}
