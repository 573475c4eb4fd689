//! The generated matchers rewrite random expressions. An interpreter that owes nothing to the rules' meanings then
//! compares each expression with what it became.

use lowerdeck_ir::{Flags, Function, Inst, KnownBits, Op, Range, Ty, Value};
use lowerdeck_rewrites::{Rewriter, rewrite};

/// Each expression is run on so many sets of parameters. Its facts are what those have in common.
const RUNS: usize = 6;
const TYPES: [Ty; 5] = [Ty::I1, Ty::int(5), Ty::I8, Ty::I32, Ty::I64];
#[rustfmt::skip]
const BINARY: [Op; 24] = [
    Op::ADD, Op::ADD, Op::ADD, Op::SUB, Op::SUB, Op::MUL, Op::AND, Op::AND, Op::OR, Op::OR, Op::XOR, Op::XOR,
    Op::SHL, Op::SHL, Op::LSHR, Op::ASHR, Op::UDIV, Op::SDIV, Op::UREM, Op::SREM, Op::UMIN, Op::UMAX, Op::SMIN, Op::SMAX,
];

#[derive(Clone, Copy, PartialEq, Debug)]
enum Outcome {
    Bits(u64),
    Poison,
    Undefined,
}

fn execute(op: Op, flags: Flags, ty: Ty, from: Ty, args: &[Outcome]) -> Outcome {
    let divides = matches!(op, Op::UDIV | Op::SDIV | Op::UREM | Op::SREM);
    let bits = |arg: &Outcome| if let Outcome::Bits(bits) = *arg { Some(bits) } else { None };
    match (op, args) {
        _ if args.contains(&Outcome::Undefined) => Outcome::Undefined,
        (Op::SELECT, &[Outcome::Bits(condition), a, b]) => [b, a][condition as usize],
        (_, [_, Outcome::Poison | Outcome::Bits(0)]) if divides => Outcome::Undefined,
        (Op::SDIV | Op::SREM, &[a, Outcome::Bits(b)])
            if b == ty.mask() && bits(&a).is_none_or(|a| a == ty.mask() / 2 + 1) =>
        {
            Outcome::Undefined
        }
        _ => match args.iter().map(bits).collect::<Option<Vec<_>>>() {
            Some(args) => compute(op, flags, ty, from, &args).map_or(Outcome::Poison, Outcome::Bits),
            None => Outcome::Poison,
        },
    }
}

/// `None` is poison.
fn compute(op: Op, flags: Flags, ty: Ty, from: Ty, args: &[u64]) -> Option<u64> {
    let operands = [args[0], args[args.len().min(2) - 1]];
    let [a, b] = operands.map(i128::from);
    let [x, y] = operands.map(|bits| i128::from(from.signed(bits)));
    let width = i128::from(ty.bits());
    if matches!(op, Op::SHL | Op::LSHR | Op::ASHR) && b >= width {
        return None;
    }
    // The exact result on the operands as unsigned, and as signed.
    let [unsigned, signed] = match op {
        Op::ADD => [a + b, x + y],
        Op::SUB => [a - b, x - y],
        Op::MUL => [a.wrapping_mul(b), x * y],
        Op::SHL => [a << b, x << b],
        Op::TRUNC => [a, x],
        Op::ABS => [x.abs(); 2],
        Op::CTTZ => [width.min(a.trailing_zeros().into()); 2],
        Op::UDIV | Op::SDIV | Op::LSHR | Op::ASHR => {
            let (result, lost) = match op {
                Op::UDIV => (a / b, a % b),
                Op::SDIV => (x / y, x % y),
                Op::LSHR => (a >> b, a % (1 << b)),
                _ => (x >> b, a % (1 << b)),
            };
            [(lost == 0 || !flags.contains(Flags::EXACT)).then_some(result)?; 2]
        }
        Op::OR => [(a & b == 0 || !flags.contains(Flags::DISJOINT)).then_some(a | b)?; 2],
        Op::ZEXT => [(x >= 0 || !flags.contains(Flags::NNEG)).then_some(a)?; 2],
        Op::SEXT => [x; 2],
        Op::UCMP => [a.cmp(&b) as i128; 2],
        Op::SCMP => [x.cmp(&y) as i128; 2],
        Op::FSHL => [((a << width | b) as u128 >> (width - i128::from(args[2]) % width)) as i128; 2],
        Op::FSHR => [((a << width | b) as u128 >> (i128::from(args[2]) % width)) as i128; 2],
        _ => [op.evaluate(from, operands[0], operands[1]).expect("the interpreter knows each operation").into(); 2],
    };
    let bits = unsigned as u64 & ty.mask();
    let wraps = flags.contains(Flags::NUW) && unsigned != bits.into()
        || flags.contains(Flags::NSW) && signed != ty.signed(bits).into();
    (!wraps).then_some(bits)
}

struct Machine {
    function: Function,
    /// By value.
    outcomes: Vec<[Outcome; RUNS]>,
    random: fastrand::Rng,
    rewrites: usize,
}

impl Machine {
    fn record(&mut self, value: Value, outcomes: [Outcome; RUNS]) -> Value {
        self.outcomes.resize(self.function.value_count(), outcomes);
        value
    }

    fn values(&self, value: Value) -> impl Iterator<Item = u64> {
        let each = self.outcomes[value.index()].into_iter();
        each.filter_map(|outcome| if let Outcome::Bits(bits) = outcome { Some(bits) } else { None })
    }

    fn number(&mut self, ty: Ty) -> u64 {
        let power = 1_u64 << self.random.u32(..ty.bits());
        let small = self.random.u64(..=u64::from(ty.bits()));
        let choices = [0, 1, u64::MAX, small, small, power, power - 1, power.wrapping_neg(), self.random.u64(..)];
        choices[self.random.usize(..choices.len())] & ty.mask()
    }

    fn parameter(&mut self, ty: Ty) -> Value {
        let mask = if self.random.bool() { u64::MAX } else { self.number(ty) };
        let outcomes = std::array::from_fn(|_| match self.random.u8(..12) {
            0 => Outcome::Poison,
            _ => Outcome::Bits(self.number(ty) & mask),
        });
        let value = self.function.make(Inst::new(Op::PARAM, ty), &[]);
        self.record(value, outcomes)
    }

    /// Mostly a recent value, so that operands repeat.
    fn operand(&mut self, pool: &[Value], ty: Ty) -> Value {
        let mut fitting = pool.iter().rev().filter(|&&value| self.function[value].ty == ty);
        match fitting.nth(self.random.usize(..3)) {
            Some(&value) if self.random.u8(..4) != 0 => value,
            _ => {
                let bits = self.number(ty);
                self.constant(ty, bits)
            }
        }
    }

    fn grow(&mut self, pool: &[Value], types: [Ty; 2]) -> Value {
        let [ty, other] = if self.random.bool() { types } else { [types[1], types[0]] };
        let [a, b, condition] = [ty, ty, Ty::I1].map(|ty| self.operand(pool, ty));
        let (op, result, args) = match self.random.u8(..12) {
            0 | 1 if ty != other => {
                let extend = [Op::ZEXT, Op::SEXT][self.random.usize(..2)];
                (if ty.bits() > other.bits() { Op::TRUNC } else { extend }, other, vec![a])
            }
            2 | 3 => {
                let predicates = Op::all().filter(|op| op.is_integer_compare()).collect::<Vec<_>>();
                (predicates[self.random.usize(..predicates.len())], Ty::I1, vec![a, b])
            }
            4 | 5 => (Op::SELECT, ty, vec![condition, a, b]),
            6 if other != Ty::I1 && self.random.bool() => {
                ([Op::UCMP, Op::SCMP][self.random.usize(..2)], other, vec![a, b])
            }
            _ => (BINARY[self.random.usize(..BINARY.len())], ty, vec![a, b]),
        };
        let allowed = match op {
            Op::ADD | Op::SUB | Op::MUL | Op::SHL | Op::TRUNC => Flags::NUW | Flags::NSW,
            Op::UDIV | Op::SDIV | Op::LSHR | Op::ASHR => Flags::EXACT,
            Op::OR => Flags::DISJOINT,
            Op::ZEXT => Flags::NNEG,
            _ => Flags::empty(),
        };
        let flags = allowed & Flags::from_bits_retain(self.random.u16(..) & self.random.u16(..));
        self.emit(op, flags, result, &args)
    }
}

impl Rewriter for Machine {
    fn function(&self) -> &Function {
        &self.function
    }

    fn pointer_bits(&self, _: Ty) -> u32 {
        64
    }

    fn known_bits(&self, value: Value) -> KnownBits {
        let common = self.values(value).map(KnownBits::exactly).reduce(KnownBits::either);
        common.unwrap_or(KnownBits::unknown(self.function[value].ty))
    }

    fn range(&self, value: Value) -> Range {
        let ty = self.function[value].ty;
        self.values(value).map(|bits| Range::exactly(ty, bits)).reduce(Range::either).unwrap_or(Range::full(ty))
    }

    fn is_single_bit(&self, value: Value) -> bool {
        self.values(value).all(|bits| bits.count_ones() <= 1)
    }

    fn has_one_use(&self, value: Value) -> bool {
        !value.0.is_multiple_of(4)
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        assert_eq!(bits & !ty.mask(), 0);
        let value = self.function.constant(ty, bits);
        self.record(value, [Outcome::Bits(bits); RUNS])
    }

    /// No expression starts with an `undef`, so a rule may give one only for poison.
    fn undef(&mut self, ty: Ty) -> Value {
        let value = self.function.make(Inst::new(Op::PARAM, ty), &[]);
        self.record(value, [Outcome::Poison; RUNS])
    }

    fn emit(&mut self, mut op: Op, flags: Flags, ty: Ty, args: &[Value]) -> Value {
        let mut args = args.to_vec();
        let is_constant = |value: &Value| self.function.bits(*value).is_some();
        let is_foldable = args.iter().all(is_constant);
        if is_constant(&args[0]) && (op.is(lowerdeck_ir::Traits::COMMUTATIVE) || op.is_integer_compare()) {
            args.swap(0, 1);
            op = op.swapped().unwrap_or(op);
        }
        let outcomes: [_; RUNS] = std::array::from_fn(|run| {
            let operands: Vec<_> = args.iter().map(|arg| self.outcomes[arg.index()][run]).collect();
            execute(op, flags, ty, self.function[args[0]].ty, &operands)
        });
        if is_foldable && let Outcome::Bits(bits) = outcomes[0] {
            return self.constant(ty, bits);
        }
        let value = self.function.make(Inst::new(op, ty).with_flags(flags), &args);
        self.record(value, outcomes);
        let Some(new) = (!is_foldable).then(|| rewrite(self, value)).flatten() else { return value };
        self.rewrites += 1;
        assert_eq!(self.function[new].ty, ty);
        for (before, after) in outcomes.into_iter().zip(self.outcomes[new.index()]) {
            let refines = match before {
                Outcome::Bits(_) => after == before,
                Outcome::Poison => after != Outcome::Undefined,
                Outcome::Undefined => true,
            };
            assert!(refines, "{} {flags:?} on {ty} gave {before:?}, and gives {after:?}", Op::NAMES[op.index()]);
        }
        new
    }
}

#[test]
fn each_rewriting_ends_and_refines_its_expression() {
    let mut rewrites = 0;
    for seed in 0..10_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let types = [(); 2].map(|()| TYPES[random.usize(..TYPES.len())]);
        let mut machine = Machine { function: Function::default(), outcomes: Vec::new(), random, rewrites: 0 };
        let mut pool = [Ty::I1, types[0], types[0], types[1], types[1]].map(|ty| machine.parameter(ty)).to_vec();
        for _ in 0..16 {
            let value = machine.grow(&pool, types);
            let is_useful = machine.function.bits(value).is_none() && machine.values(value).count() > 1;
            if is_useful && !machine.outcomes[value.index()].contains(&Outcome::Undefined) {
                pool.push(value);
            }
        }
        rewrites += machine.rewrites;
    }
    assert!(rewrites > 40_000, "only {rewrites} rewrites");
}
