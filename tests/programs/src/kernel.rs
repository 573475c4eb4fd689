//! Builds a kernel's IR together with the layout of its rows.

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;

use crate::case::{Case, Column, Layout, Leeway, OUTPUT_FILL};
use crate::types::{Bits, Type, join, signed, wrap};

/// The most threads in a block. `%thread` is below this.
pub const THREADS: usize = 64;

/// Prints as an IR operand, type first.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Value {
    pub fn new(ty: &Type, name: impl ToString) -> Self {
        Self { ty: ty.clone(), name: name.to_string() }
    }

    pub fn int(width: u32, number: impl ToString) -> Self {
        Self::new(&Type::Int(width), number)
    }

    pub fn string(text: &str) -> Self {
        Self::new(&Type::Metadata, format!("!\"{text}\""))
    }

    pub fn constant(ty: &Type, scalars: &[Bits]) -> Self {
        Self::new(ty, ty.constant(&mut scalars.iter().cycle()))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.name)
    }
}

/// The scalars of all inputs and of all results of one thread, in the order of their declaration.
#[derive(Clone, Default)]
pub struct Row {
    pub inputs: Vec<Bits>,
    pub results: Vec<Bits>,
    /// Other results that the IR allows, lane by lane.
    pub alternative: Option<Vec<Bits>>,
}

impl Row {
    pub fn new(inputs: Vec<Bits>, results: Vec<Bits>) -> Self {
        Self { inputs, results, alternative: None }
    }

    /// Rows of scalars, gathered into rows of vectors.
    pub fn in_lanes(rows: &[Row], lanes: u32) -> Vec<Row> {
        let has_alternative = rows.iter().any(|row| row.alternative.is_some());
        let gathered = |first: usize| {
            let gather = |part: fn(&Row) -> &[Bits]| {
                let lanes = || (first..first + lanes as usize).map(|index| part(&rows[index % rows.len()]));
                (0..part(&rows[0]).len()).flat_map(|index| lanes().map(move |lane| lane[index].clone())).collect()
            };
            let alternative = has_alternative.then(|| gather(|row| row.alternative.as_ref().unwrap_or(&row.results)));
            Row { inputs: gather(|row| &row.inputs), results: gather(|row| &row.results), alternative }
        };
        (0..rows.len()).step_by(lanes as usize).map(gathered).collect()
    }
}

/// The body can use `%thread` and `%row`, both `i32`, and starts in the block `%entry`.
#[derive(Default)]
pub struct Kernel {
    pub name: String,
    /// Variables and functions, whose names must start with the kernel's.
    pub globals: String,
    /// Further parameters, with the bytes to pass.
    pub parameters: Vec<(String, Vec<u8>)>,
    body: String,
    declarations: BTreeSet<String>,
    inputs: Layout,
    outputs: Layout,
    /// For each output column, the first scalar of its result, and whether it is sign-extended.
    sources: Vec<(usize, bool)>,
    result_scalars: usize,
    names: u32,
}

fn alignment(ty: &Type) -> usize {
    ty.bytes().next_power_of_two().min(16) as usize
}

/// A type whose integers have room above those of `ty`, unless those fill their registers anyway.
fn roomier(ty: &Type) -> Option<Type> {
    match *ty.element() {
        Type::Int(width) if width % 64 != 0 => Some(ty.with_element(&Type::Int((width + 1).next_multiple_of(32)))),
        _ => None,
    }
}

impl Layout {
    fn add(&mut self, label: String, ty: &Type, stored: &Type, leeway: Leeway) -> usize {
        let offset = self.stride.next_multiple_of(alignment(stored));
        self.stride = offset + stored.bytes() as usize;
        self.columns.push(Column { label, ty: ty.clone(), stored: stored.clone(), offset, leeway });
        offset
    }

    fn close(&mut self) {
        let align = self.columns.iter().map(|column| alignment(&column.stored)).max().unwrap_or(1);
        self.stride = self.stride.max(1).next_multiple_of(align);
    }
}

impl Column {
    /// Writes the low `width` bits of a lane.
    fn put(&self, row: &mut [u8], lane: u32, width: u32, value: &Bits) {
        let start = 8 * self.offset + (lane * self.stored.element().bits()) as usize;
        let mut digits = value.iter_u64_digits();
        for from in (0..width as usize).step_by(64) {
            let (at, count) = (start + from, (width as usize - from).min(64));
            let field = u128::from(u64::MAX >> (64 - count)) << (at % 8);
            let bits = u128::from(digits.next().unwrap_or(0)) << (at % 8) & field;
            for (index, byte) in row[at / 8..(at + count).div_ceil(8)].iter_mut().enumerate() {
                *byte = *byte & !(field >> (8 * index)) as u8 | (bits >> (8 * index)) as u8;
            }
        }
    }
}

impl Kernel {
    pub fn new(name: impl AsRef<str>) -> Self {
        Self { name: name.as_ref().replace(['.', ' '], "_"), ..Self::default() }
    }

    pub fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend(["  ", text.as_ref(), "\n"]);
    }

    pub fn label(&mut self, name: impl AsRef<str>) {
        self.body.extend([name.as_ref(), ":\n"]);
    }

    pub fn insert_after_label(&mut self, name: &str, lines: impl Iterator<Item = String>) {
        let label = format!("\n{name}:\n");
        let lines: String = lines.map(|line| format!("  {line}\n")).collect();
        self.body = self.body.replacen(&label, &(label.clone() + &lines), 1);
    }

    pub fn emit(&mut self, ty: &Type, text: impl AsRef<str>) -> Value {
        let name = self.fresh("%v");
        self.line(if *ty == Type::Void { text.as_ref().into() } else { format!("{name} = {}", text.as_ref()) });
        Value::new(ty, name)
    }

    /// Whether a value is mentioned after its definition.
    pub fn uses(&self, value: &Value) -> bool {
        self.body.split([' ', ',', ')', '\n']).filter(|&word| word == value.name).count() > 1
    }

    /// An `alloca` in the entry block.
    pub fn slot(&mut self, ty: &Type, align: u32) -> Value {
        let name = self.fresh("%slot");
        self.body.insert_str(0, &format!("  {name} = alloca {ty}, align {align}\n"));
        Value::new(&Type::Pointer(0), name)
    }

    pub fn cast(&mut self, opcode: &str, value: &Value, to: &Type) -> Value {
        if value.ty == *to { value.clone() } else { self.emit(to, format!("{opcode} {value} to {to}")) }
    }

    pub fn load(&mut self, ty: &Type, pointer: &Value, align: impl fmt::Display) -> Value {
        self.emit(ty, format!("load {ty}, {pointer}, align {align}"))
    }

    pub fn offset(&mut self, pointer: &Value, bytes: &Value) -> Value {
        self.emit(&pointer.ty, format!("getelementptr inbounds i8, {pointer}, {bytes}"))
    }

    /// Declares and calls a function. An argument's name may start with attributes.
    pub fn call(&mut self, result: &Type, name: &str, arguments: &[Value]) -> Value {
        self.call_with("", result, name, arguments)
    }

    /// Each of the fast-math `flags` starts with a blank.
    pub fn call_with(&mut self, flags: &str, result: &Type, name: &str, arguments: &[Value]) -> Value {
        self.declarations.insert(format!("declare {result} @{name}({})\n", join(arguments.iter().map(|one| &one.ty))));
        self.emit(result, format!("call{flags} {result} @{name}({})", join(arguments)))
    }

    /// Defines a device function; `build` writes its body, the `ret` included.
    pub fn function(&mut self, header: &str, build: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.body);
        build(self);
        let body = std::mem::replace(&mut self.body, outer);
        self.globals += &format!("define {header} noinline {{\nentry:\n{body}}}\n\n");
    }

    fn place(&mut self, buffer: &str, offset: usize) -> Value {
        self.offset(&Value::new(&Type::Pointer(0), buffer), &Value::int(64, offset))
    }

    fn input_stored_as(&mut self, ty: &Type, stored: &Type) -> Value {
        let label = format!("{ty} input {}", self.inputs.columns.len());
        let offset = self.inputs.add(label, ty, stored, Leeway::Exact);
        self.place("%in", offset)
    }

    /// The address of a new input.
    pub fn input_place(&mut self, ty: &Type) -> Value {
        self.input_stored_as(ty, ty)
    }

    pub fn input(&mut self, ty: &Type) -> Value {
        let place = self.input_place(ty);
        self.load(ty, &place, alignment(ty))
    }

    /// An input that is truncated from garbage, if it is narrower than its registers.
    pub fn dirty_input(&mut self, ty: &Type) -> Value {
        let stored = roomier(ty).unwrap_or_else(|| ty.clone());
        let place = self.input_stored_as(ty, &stored);
        let wide = self.load(&stored, &place, alignment(&stored));
        self.cast("trunc", &wide, ty)
    }

    /// The address at which a new result must be left.
    pub fn result_place(&mut self, label: &str, ty: &Type, leeway: Leeway) -> Value {
        self.sources.push((self.result_scalars, false));
        self.result_scalars += ty.lanes() as usize;
        let offset = self.outputs.add(format!("{label} ({ty})"), ty, ty, leeway);
        self.place("%out", offset)
    }

    /// Stores a result. A narrow integer is stored extended, so that wrong bits above it show.
    pub fn result(&mut self, label: &str, value: &Value, leeway: Leeway) {
        let ty = &value.ty;
        let forms = match roomier(ty) {
            None => vec![("", ty.clone())],
            Some(wide) if ty.lanes() > 1 => vec![("", ty.clone()), ("sext", wide)],
            Some(wide) => vec![("zext", wide.clone()), ("sext", wide)],
        };
        for (opcode, stored) in forms {
            self.sources.push((self.result_scalars, opcode == "sext"));
            let how = if opcode.is_empty() { String::new() } else { format!(", after {opcode}") };
            let offset = self.outputs.add(format!("{label} ({ty}{how})"), ty, &stored, leeway);
            let (extended, place) = (self.cast(opcode, value, &stored), self.place("%out", offset));
            self.line(format!("store {extended}, {place}, align {}", alignment(&stored)));
        }
        self.result_scalars += ty.lanes() as usize;
    }

    pub fn exact(&mut self, label: &str, value: &Value) {
        self.result(label, value, Leeway::Exact);
    }

    fn encode_inputs(&self, scalars: &[Bits], row: &mut [u8]) {
        let mut scalars = scalars.iter();
        for column in &self.inputs.columns {
            if column.ty == column.stored {
                row[column.offset + column.ty.bytes() as usize - 1] = 0;
            }
            for lane in 0..column.ty.lanes() {
                column.put(row, lane, column.ty.element().bits(), scalars.next().expect("a scalar for every input"));
            }
        }
    }

    fn encode_results(&self, scalars: &[Bits], row: &mut [u8]) {
        assert_eq!(scalars.len(), self.result_scalars, "{} has a scalar for every result", self.name);
        for (column, &(first, sign_extended)) in self.outputs.columns.iter().zip(&self.sources) {
            let (narrow, width) = (column.ty.element().bits(), column.stored.element().bits());
            for (lane, scalar) in (0..column.ty.lanes()).zip(&scalars[first..]) {
                match sign_extended && scalar.bit(u64::from(narrow) - 1) {
                    true => column.put(row, lane, width, &wrap(signed(scalar, narrow), width)),
                    false => column.put(row, lane, width, scalar),
                }
            }
        }
    }

    /// Rows are repeated to fill the last block.
    pub fn finish(mut self, rows: &[Row]) -> Case {
        assert!(!rows.is_empty(), "{} has rows", self.name);
        self.inputs.close();
        self.outputs.close();
        let threads = rows.len().min(THREADS);
        let count = rows.len().next_multiple_of(threads);
        let mut input = vec![0; count * self.inputs.stride];
        Rng::with_seed(count as u64).fill(&mut input);
        for (bytes, row) in input.chunks_mut(self.inputs.stride).zip(rows.iter().cycle()) {
            self.encode_inputs(&row.inputs, bytes);
        }
        let encode = |results: fn(&Row) -> &[Bits]| {
            let mut output = vec![OUTPUT_FILL; count * self.outputs.stride];
            for (bytes, row) in output.chunks_mut(self.outputs.stride).zip(rows.iter().cycle()) {
                self.encode_results(results(row), bytes);
            }
            output
        };
        let expected = encode(|row| &row.results);
        let has_alternative = rows.iter().any(|row| row.alternative.is_some());
        let alternative = has_alternative.then(|| encode(|row| row.alternative.as_ref().unwrap_or(&row.results)));
        let Self { name, globals, parameters, body, mut declarations, inputs, outputs, .. } = self;
        declarations
            .extend(["tid", "ctaid"].map(|register| format!("declare i32 @llvm.nvvm.read.ptx.sreg.{register}.x()\n")));
        let (parameters, arguments): (String, _) =
            parameters.into_iter().map(|(text, bytes)| (format!(", {text}"), bytes)).unzip();
        let definitions = format!(
            "{globals}define ptx_kernel void @{name}(ptr noalias readonly %input, ptr noalias %output{parameters}) {{
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul nuw nsw i32 %block, {threads}
  %row = add nuw nsw i32 %first, %thread
  %in = getelementptr inbounds [{} x i8], ptr %input, i32 %row
  %out = getelementptr inbounds [{} x i8], ptr %output, i32 %row
{body}  ret void\n}}\n\n",
            inputs.stride, outputs.stride
        );
        let (blocks, threads) = ((count / threads) as u32, threads as u32);
        Case {
            name,
            blocks,
            threads,
            input,
            arguments,
            expected,
            alternative,
            definitions,
            declarations,
            inputs,
            outputs,
        }
    }
}
