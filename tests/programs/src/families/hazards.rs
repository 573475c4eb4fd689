//! The shapes that the assembler gets wrong unless the compiler avoids them. `docs/hazards.md` lists them.
//!
//! The simulator follows the manual, so it only shows that each way round is right. A GPU shows that it works.

use fastrand::Rng;

use crate::case::Leeway;
use crate::kernel::{Kernel, Row, Value};
use crate::operation::{Operation, find};
use crate::reference::float::Format::{self, BFloat, Double, Half, Single};
use crate::reference::{conversions, float_operations, integer_operations};
use crate::types::Type::{Float, Int};
use crate::types::{Bits, Type, ones, power};
use crate::{Case, sample};

const WIDTHS: [u32; 3] = [16, 32, 64];
const FORMATS: [Format; 4] = [Half, BFloat, Single, Double];
const ROWS: usize = 32;

/// Negations of the least integer, parts of floats, reinterpreted flags, unsigned zeros, sums of arms, and a growing stack.
pub fn hazards(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for width in [8, 16, 32, 64] {
        cases.extend(["abs", "sub", "mul", "ssub.sat"].map(|name| least_integer(rng, name, width)));
    }
    for format in FORMATS {
        cases.push(low_bytes(rng, format));
        cases.extend(FLAGS.map(|flag| reinterpreted_flag(rng, flag, format)));
    }
    cases.extend(WIDTHS.map(|width| ordered_against_zero(rng, width)));
    cases.extend([Half, BFloat].map(|format| sums_around_a_choice(rng, format)));
    cases.push(bytes_of_assembly(rng));
    cases.push(growing_stack(rng));
    cases
}

/// A scalar of the kernel, and what it is in each row.
#[derive(Clone)]
struct Known {
    value: Value,
    rows: Vec<Bits>,
}

/// A straight-line kernel that is evaluated as it is written.
struct Program {
    kernel: Kernel,
    rows: Vec<Row>,
}

impl Program {
    fn new(name: String) -> Self {
        Self { kernel: Kernel::new(format!("hazard {name}")), rows: vec![Row::default(); ROWS] }
    }

    /// An input that takes each edge value, and then random ones.
    fn input(&mut self, rng: &mut Rng, ty: &Type) -> Known {
        let mut rows = sample::edges(ty);
        rows.resize_with(ROWS, || sample::scalar(rng, ty));
        for (row, bits) in self.rows.iter_mut().zip(&rows) {
            row.inputs.push(bits.clone());
        }
        Known { value: self.kernel.input(ty), rows }
    }

    fn apply(&mut self, operation: &Operation, operands: &[&Known]) -> Known {
        let values: Vec<_> = operands.iter().map(|operand| operand.value.clone()).collect();
        let evaluate = |row: usize| {
            let inputs: Vec<_> = operands.iter().map(|operand| operand.rows[row].clone()).collect();
            (operation.meaning)(&inputs).expect("the operation is defined here").remove(0)
        };
        let rows = (0..ROWS).map(evaluate).collect();
        Known { value: operation.emit(&mut self.kernel, &values).remove(0), rows }
    }

    fn integer(&mut self, name: &str, operands: &[&Known]) -> Known {
        self.apply(find(&integer_operations::all(operands[0].value.ty.bits()), name), operands)
    }

    fn convert(&mut self, name: &str, operand: &Known, to: &Type) -> Known {
        if operand.value.ty == *to {
            return operand.clone();
        }
        self.apply(find(&conversions::between(&operand.value.ty, to), name), &[operand])
    }

    fn select(&mut self, condition: &Known, a: &Known, b: &Known) -> Known {
        self.apply(&integer_operations::select(&a.value.ty), &[condition, a, b])
    }

    /// The next result must be this.
    fn expect(&mut self, rows: &[Bits]) {
        for (row, bits) in self.rows.iter_mut().zip(rows) {
            row.results.push(bits.clone());
        }
    }

    fn result(&mut self, label: &str, known: &Known) {
        self.kernel.exact(label, &known.value);
        self.expect(&known.rows);
    }

    /// Stores a value into a result of its own size, with no alignment.
    fn unaligned_result(&mut self, label: &str, known: &Known) {
        let place = self.kernel.result_place(label, &known.value.ty, Leeway::Exact);
        self.kernel.line(format!("store {}, {place}, align 1", known.value));
        self.expect(&known.rows);
    }

    fn finish(self) -> Case {
        self.kernel.finish(&self.rows)
    }
}

fn constant(ty: &Type, bits: impl Into<Bits>) -> Known {
    let bits = bits.into();
    Known { value: Value::constant(ty, std::slice::from_ref(&bits)), rows: vec![bits; ROWS] }
}

/// Orders a flag, and then a clamped value, against zero as unsigned.
fn ordered_against_zero(rng: &mut Rng, width: u32) -> Case {
    let ty = &Int(width);
    let mut program = Program::new(format!("unsigned zero {ty}"));
    let x = program.input(rng, ty);
    let plain = constant(ty, 0_u32);
    let is_set = program.integer("icmp ugt", &[&x, &plain]);
    let flag = program.convert("sext", &is_set, ty);

    // Only the assembler can tell that this is zero.
    let class = match width {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    };
    let text = format!("call {ty} asm \"mov.b{width} $0, 0;\", \"={class}\"()");
    let hidden = Known { value: program.kernel.emit(ty, text), rows: plain.rows.clone() };
    for zero in [&plain, &hidden] {
        for name in ["icmp uge", "icmp ult"] {
            let outcome = program.integer(name, &[&flag, zero]);
            program.result(name, &outcome);
        }
        for [first, second] in [["umax", "smin"], ["smin", "umax"], ["umin", "smax"], ["smax", "umin"]] {
            let inner = program.integer(first, &[&x, zero]);
            let outer = program.integer(second, &[&inner, zero]);
            program.result(second, &outer);
        }
    }
    program.finish()
}

/// One sum reads an arm of a choice, and a later one reads what was chosen.
fn sums_around_a_choice(rng: &mut Rng, format: Format) -> Case {
    let float = &Float(format);
    let mut program = Program::new(format!("sums around a choice {}", format.name()));
    let x = program.input(rng, &Int(8));
    let condition = program.convert("trunc", &x, &Int(1));
    let [arm, factor] = ["sitofp", "uitofp"].map(|name| program.convert(name, &x, float));
    let [add, multiply] = ["fadd", "fmul"].map(|name| float_operations::named(format, name));
    let first = program.apply(&add, &[&factor, &arm]);
    let other = program.apply(&multiply, &[&factor, &constant(float, format.of_f64(0.75))]);
    let chosen = program.select(&condition, &other, &arm);
    let second = program.apply(&add, &[&factor, &chosen]);
    program.result("the first sum", &first);
    program.result("the second sum", &second);
    program.finish()
}

/// Negates by the operation `name`, and then uses the result in each way that depends on its sign.
fn least_integer(rng: &mut Rng, name: &str, width: u32) -> Case {
    let ty = &Int(width);
    let mut program = Program::new(format!("least {name} {ty}"));
    let x = program.input(rng, ty);
    let zero = constant(ty, 0_u32);
    let negated = match name {
        "abs" => program.integer(name, &[&x]),
        "mul" => program.integer(name, &[&x, &constant(ty, ones(width))]),
        _ => program.integer(name, &[&zero, &x]),
    };
    program.result(name, &negated);
    let uses = [("icmp slt", 0_u32.into()), ("icmp eq", power(width - 1)), ("ashr", 3_u32.into())];
    for (name, bits) in uses.into_iter().chain(["smax", "sdiv"].map(|name| (name, 7_u32.into()))) {
        let used = program.integer(name, &[&negated, &constant(ty, bits)]);
        program.result(name, &used);
    }
    for name in ["sitofp", "uitofp"] {
        let converted = program.convert(name, &negated, &Float(Single));
        program.result(name, &converted);
    }
    program.finish()
}

/// Stores less than all of a register that a conversion has written.
fn low_bytes(rng: &mut Rng, format: Format) -> Case {
    let mut program = Program::new(format!("low bytes {}", format.name()));
    let x = program.input(rng, &Int(16));
    let single = program.convert("sitofp", &x, &Float(Single));
    let resized = program.convert(if format == Double { "fpext" } else { "fptrunc" }, &single, &Float(format));
    let direct = program.convert("uitofp", &x, &Float(format));
    for number in [resized, direct] {
        program.unaligned_result("the number", &number);
        let bits = program.convert("bitcast", &number, &Int(format.bits()));
        for width in [8, 16, 24, 32].into_iter().filter(|&width| width < format.bits()) {
            let part = program.convert("trunc", &bits, &Int(width));
            program.unaligned_result("its low bits", &part);
        }
    }
    program.finish()
}

/// The same where assembly text writes a half to an integer's register, as CUDA's headers do.
fn bytes_of_assembly(rng: &mut Rng) -> Case {
    let mut program = Program::new("bytes of assembly".into());
    let x = program.input(rng, &Int(16));
    let rows = program.convert("sitofp", &x, &Float(Half)).rows;
    let text = format!("call i16 asm \"cvt.rn.f16.s16 $0, $1;\", \"=h,h\"({})", x.value);
    let bits = Known { value: program.kernel.emit(&Int(16), text), rows };
    let byte = program.convert("trunc", &bits, &Int(8));
    program.unaligned_result("the low byte", &byte);

    let pair = Int(8).vector(2);
    let first = program.kernel.emit(&pair, format!("insertelement {pair} poison, {}, i32 0", byte.value));
    let both = program.kernel.emit(&pair, format!("insertelement {first}, {}, i32 1", byte.value));
    program.kernel.exact("it twice", &both);
    program.expect(&byte.rows);
    program.expect(&byte.rows);
    program.finish()
}

/// Ways to make 0 or 1 of a condition.
const FLAGS: [&str; 6] = ["zext", "select", "sub", "abs", "mul", "and"];

fn flag(program: &mut Program, how: &str, condition: &Known, width: u32) -> Known {
    let ty = &Int(width);
    let mask = program.convert("sext", condition, ty);
    match how {
        "zext" => program.convert(how, condition, ty),
        "select" => program.select(condition, &constant(ty, 0_u32), &constant(ty, 1_u32)),
        "sub" => program.integer(how, &[&constant(ty, 0_u32), &mask]),
        "abs" => program.integer(how, &[&mask]),
        "mul" => program.integer(how, &[&mask, &constant(ty, ones(width))]),
        _ => program.integer(how, &[&mask, &constant(ty, 1_u32)]),
    }
}

/// Converts a flag before and after its bits are read as another type.
fn reinterpreted_flag(rng: &mut Rng, how: &str, format: Format) -> Case {
    let float = &Float(format);
    let mut program = Program::new(format!("flag {how} {}", format.name()));
    let x = program.input(rng, &Int(32));

    // The assembler looks for flags only in a function that computes with a mask.
    let is_large = program.integer("icmp ugt", &[&x, &constant(&Int(32), 100_u32)]);
    let mask = program.convert("sext", &is_large, &Int(32));
    let merged = program.integer("or", &[&mask, &x]);
    program.result("the mask", &merged);

    let condition = program.integer("icmp slt", &[&x, &constant(&Int(32), 2_u32)]);
    for width in WIDTHS {
        let flag = flag(&mut program, how, &condition, width);
        let number = program.convert(if width == 32 { "uitofp" } else { "sitofp" }, &flag, float);
        let bits = program.convert("bitcast", &number, &Int(format.bits()));
        for (name, to) in [("zext", Int(64)), ("sitofp", Float(Double))] {
            let converted = program.convert(name, &bits, &to);
            program.result(&format!("{name} of the number's bits"), &converted);
        }
    }

    let flag = flag(&mut program, how, &condition, format.bits());
    let cast = program.convert("bitcast", &flag, float);
    let chosen = program.select(&condition, &constant(float, 1_u32), &constant(float, 0_u32));
    for denormal in [cast, chosen] {
        for (name, to) in [("fpext", Float(Double)), ("fptoui", Int(64))] {
            let converted = program.convert(name, &denormal, &to);
            program.result(&format!("{name} of the least denormal"), &converted);
        }
    }

    let negative = program.select(&condition, &constant(float, format.of_f64(-1.0)), &constant(float, format.sign()));
    program.result("-1.0 or -0.0", &negative);

    // The bits of a mask are zero or a NaN.
    let mask = program.convert("sext", &condition, &Int(format.bits()));
    let zero_or_nan = program.convert("bitcast", &mask, float);
    let signless = program.apply(&float_operations::named(format, "fabs"), &[&zero_or_nan]);
    let converted = program.convert("fptoui.sat", &signless, &Int(16));
    program.result("the mask as a number", &converted);
    let signed = program.convert("sitofp", &mask, float);
    let clamped = program.convert("fptoui.sat", &signed, &Int(32));
    program.result("the converted mask, clamped", &clamped);
    let negated = program.integer("sub", &[&constant(&flag.value.ty, 0_u32), &flag]);
    program.result("the negated flag", &negated);
    program.finish()
}

/// An alloca of 24 or 32 bytes, aligned to 8, in a frame that is aligned to 16. Each gets two neighbouring words.
fn growing_stack(rng: &mut Rng) -> Case {
    let pointer = &Type::Pointer(0);
    let mut program = Program::new("growing stack".into());
    let first = program.input(rng, &Int(64));
    let second = program.integer("xor", &[&first, &constant(&Int(64), 0x5555_u32)]);
    let is_odd = program.convert("trunc", &first, &Int(1));
    let index = program.convert("zext", &is_odd, &Int(32));
    let count = program.integer("add", &[&index, &constant(&Int(32), 3_u32)]);
    let wanted = program.select(&is_odd, &second, &first);

    let fixed = program.kernel.slot(&Int(64).array(2), 16);
    let grown = program.kernel.emit(pointer, format!("alloca i64, {}, align 8", count.value));
    for array in [fixed, grown] {
        let kernel = &mut program.kernel;
        let next = kernel.offset(&array, &Value::int(32, 8));
        kernel.line(format!("store {}, {array}, align 8", first.value));
        kernel.line(format!("store {}, {next}, align 8", second.value));
        let place = kernel.emit(pointer, format!("getelementptr inbounds i64, {array}, {}", index.value));
        let value = kernel.load(&Int(64), &place, 8);
        program.result("the word", &Known { value, rows: wanted.rows.clone() });
    }
    program.finish()
}
