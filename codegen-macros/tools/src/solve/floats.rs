//! Faults with rounded functions in them: first as unknowns, and then in the solver's theory of floats.

use lowerdeck_ir::Ty;

use crate::terms::{
    FloatFunction, FloatKind, Function, INTEGER_BITS, Node, Rounding, Term, Terms, float_bits, fraction_bits,
};

/// A format with so many bits of exponent holds any float times any power of two that `Scale` is given.
const WIDE_EXPONENT_BITS: u32 = 20;

pub fn functions(terms: &Terms, fault: Term) -> Vec<FloatFunction> {
    let function = |term| if let Node::Float(function, _) = terms.node(term) { Some(function) } else { None };
    terms.below(fault).into_iter().filter_map(function).collect()
}

/// A rounded function's operands, and the variable that stands for its result.
#[derive(Clone, Copy)]
struct Use {
    function: FloatFunction,
    args: [Term; 3],
    result: Term,
}

/// A weaker fault, which knows only a few laws of the rounded functions. If it is impossible, so is the real one.
pub fn abstracted(terms: &mut Terms, fault: Term) -> Term {
    let (order, mut uses) = (terms.below(fault), Vec::new());
    let weaker = terms.rebuild(&order, |terms, _, new| match terms.node(new) {
        Node::Float(function, args) => {
            let result = terms.variable(terms.width(new));
            uses.push(Use { function, args, result });
            result
        }
        _ => new,
    });
    laws(terms, &uses).into_iter().fold(weaker, |all, law| terms.and(all, law))
}

fn laws(terms: &mut Terms, uses: &[Use]) -> Vec<Term> {
    let mut implications = Vec::new();
    for (n, &Use { function, args, result }) in uses.iter().enumerate() {
        for &Use { args: [a, b, c], result: other, .. } in uses[..n].iter().filter(|it| it.function == function) {
            let mut agree = are_same(terms, function, args, [a, b, c]);
            if function.commutes() {
                let crosswise = are_same(terms, function, args, [b, a, c]);
                agree = terms.or(agree, crosswise);
            }
            implications.push((agree, terms.equal(result, other)));
        }
        if function.is_widening() {
            implications.extend(laws_of_widening(terms, uses[n], uses));
        }
    }
    implications.into_iter().map(|(given, then)| terms.ite(given, then, Term::TRUE)).collect()
}

/// Widening keeps a float's sign and its place among others, and narrowing gives it back.
fn laws_of_widening(terms: &mut Terms, widening: Use, uses: &[Use]) -> Vec<(Term, Term)> {
    let Use { function: FloatFunction { from, to, .. }, args: [x, ..], result } = widening;
    let [was_nan, is_nan] = [(x, from), (result, to)].map(|(float, ty)| terms.is_nan(float, ty));
    let is_number = terms.not(was_nan);
    let [old_sign, new_sign] = [x, result].map(|float| terms.slice(float, terms.width(float) - 1, 1));
    let mut laws = vec![(Term::TRUE, terms.equal(was_nan, is_nan)), (is_number, terms.equal(old_sign, new_sign))];

    let least_normal = |ty: Ty| 2_f64.powi(2 - (1 << (ty.bits() - precision(ty) - 1)));
    let landmarks =
        [0.0, least_normal(from), f64::INFINITY].map(|value| [from, to].map(|ty| terms.float_constant(ty, value)));
    let others = uses.iter().filter(|other| other.function == widening.function && other.result != result);
    for [y, widened] in others.map(|other| [other.args[0], other.result]).chain(landmarks) {
        let is_other_nan = terms.is_nan(y, from);
        let are_numbers = terms.without(is_number, is_other_nan);
        let [a, b, c, d] = [x, y, result, widened].map(|float| terms.slice(float, 0, terms.width(float) - 1));
        for function in [Function::Ult, Function::Equal] {
            let [before, after] = [terms.apply(function, a, b), terms.apply(function, c, d)];
            laws.push((are_numbers, terms.equal(before, after)));
        }
    }
    if least_normal(to) < least_normal(from) {
        let exponent = terms.slice(result, precision(to) - 1, to.bits() - precision(to));
        let magnitude = terms.slice(x, 0, from.bits() - 1);
        let [is_tiny, was_zero] = [exponent, magnitude].map(|bits| terms.with(Function::Equal, bits, 0));
        laws.push((is_tiny, was_zero));
    }
    let is_inverse = |it: &&Use| (it.function.kind, it.function.from, it.function.to) == (FloatKind::Convert, to, from);
    for narrowing in uses.iter().filter(is_inverse) {
        laws.push((terms.same_float(narrowing.args[0], result, to), terms.same_float(narrowing.result, x, from)));
    }
    laws
}

fn are_same(terms: &mut Terms, function: FloatFunction, first: [Term; 3], second: [Term; 3]) -> Term {
    let mut all = Term::TRUE;
    for n in 0..function.operand_count() {
        let ty = function.operand_type(n);
        let same =
            if ty.is_float() { terms.same_float(first[n], second[n], ty) } else { terms.equal(first[n], second[n]) };
        all = terms.and(all, same);
    }
    all
}

fn precision(ty: Ty) -> u32 {
    fraction_bits(ty).expect("only known formats get into terms") + 1
}

fn to_format(ty: Ty) -> String {
    format!("(_ to_fp {} {})", ty.bits() - precision(ty), precision(ty))
}

/// The function on bit vectors with these names, in SMT-LIB.
pub fn spell(function: FloatFunction, names: [String; 3]) -> String {
    let FloatFunction { kind, rounding, from, to } = function;
    let mode = match rounding {
        Rounding::NearestEven => "RNE",
        Rounding::TowardZero => "RTZ",
        Rounding::Down => "RTN",
        Rounding::Up => "RTP",
        Rounding::NearestAway => "RNA",
    };
    let float = |n: usize| format!("({} {})", to_format(from), names[n]);
    let result = match kind {
        FloatKind::Add => format!("(fp.add {mode} {} {})", float(0), float(1)),
        FloatKind::Mul => format!("(fp.mul {mode} {} {})", float(0), float(1)),
        FloatKind::Div => format!("(fp.div {mode} {} {})", float(0), float(1)),
        FloatKind::Fma => format!("(fp.fma {mode} {} {} {})", float(0), float(1), float(2)),
        FloatKind::Sqrt => format!("(fp.sqrt {mode} {})", float(0)),
        FloatKind::Round => format!("(fp.roundToIntegral {mode} {})", float(0)),
        FloatKind::Convert => format!("({} {mode} {})", to_format(to), float(0)),
        FloatKind::FromSigned => {
            // The solver takes a lone bit for unsigned.
            format!("({} {mode} ((_ sign_extend 1) {}))", to_format(to), names[0])
        }
        FloatKind::FromUnsigned => format!("({} {mode} ((_ zero_extend 1) {}))", to_format(to), names[0]),
        FloatKind::Scale => {
            let (digits, bias) = (precision(from), (1 << (WIDE_EXPONENT_BITS - 1)) - 1);
            let exponent = format!("((_ extract {} 0) (bvadd {} (_ bv{bias} 32)))", WIDE_EXPONENT_BITS - 1, names[1]);
            let power = format!("(fp #b0 {exponent} (_ bv0 {}))", digits - 1);
            let wide = format!("((_ to_fp {WIDE_EXPONENT_BITS} {digits}) RNE {})", float(0));
            format!("({} {mode} (fp.mul RNE {wide} {power}))", to_format(to))
        }
        FloatKind::Magnitude => {
            let limit = float_bits(from, 2_f64.powi(INTEGER_BITS as i32));
            let limit = format!("({} (_ bv{limit} {}))", to_format(from), from.bits());
            let zero = format!("(_ bv0 {INTEGER_BITS})");
            return format!(
                "(let ((x (fp.abs {}))) (ite (fp.isNaN x) {zero} \
                 (ite (fp.lt x {limit}) ((_ fp.to_ubv {INTEGER_BITS}) RTZ x) (bvnot {zero}))))",
                float(0)
            );
        }
        FloatKind::Opaque(_) => unreachable!("the solver is not asked about opaque functions"),
    };
    format!(
        "(let ((x {result})) (ite (fp.isNaN x) (_ bv{} {}) (fp.to_ieee_bv x)))",
        float_bits(to, f64::NAN),
        to.bits()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::sample_float;

    #[test]
    fn the_real_functions_obey_the_laws() {
        let mut random = fastrand::Rng::with_seed(1);
        for (narrow, wide) in [(Ty::F16, Ty::F32), (Ty::BF16, Ty::F32), (Ty::F32, Ty::F64), (Ty::F64, Ty::F128)] {
            for _ in 0..500 {
                let (mut terms, mut uses) = (Terms::new(None), Vec::new());
                let [a, b] = [(); 2].map(|()| terms.constant(sample_float(&mut random, narrow).into(), narrow.bits()));
                let mut apply = |kind, from, to, [x, y]: [Term; 2]| {
                    let function = FloatFunction { kind, rounding: Rounding::NearestEven, from, to };
                    let result = terms.float(function, &[x, y][..function.operand_count()]);
                    uses.push(Use { function, args: [x, y, Term::FALSE], result });
                    result
                };
                for [x, y] in [[a, b], [b, a]] {
                    let widened = apply(FloatKind::Convert, narrow, wide, [x, x]);
                    apply(FloatKind::Convert, wide, narrow, [widened, widened]);
                    apply(FloatKind::Add, narrow, narrow, [x, y]);
                    apply(FloatKind::Div, narrow, narrow, [x, y]);
                }
                assert!(laws(&mut terms, &uses).iter().all(|&law| law == Term::TRUE), "{narrow} to {wide}");
            }
        }
    }
}
