//! Spells a program as IR, with every variable in an alloca.

use super::{
    ARRAY_MASK, ARRAY_START, Exit, Expr, LOCALS, Passing, Place, Procedure, Program, Record, Statement, THREADS, WORDS,
};
use crate::case::Leeway;
use crate::kernel::{Kernel, Value};
use crate::types::Type;

const RECORD: &str = "{ i32, i32, i32, i32, [4 x i32] }";
/// A loop's hint is written in place, so that the cases of one module need not share numbers.
const UNROLL: &str = ", !llvm.loop !{!{!\"llvm.loop.unroll.full\"}}";

struct Emitter<'e> {
    program: &'e Program,
    name: &'e str,
    allocas: String,
    text: String,
    names: u32,
    /// The counter, the step and the end of each open loop.
    loops: Vec<[String; 3]>,
}

pub(super) fn kernel(program: &Program, name: String) -> Kernel {
    let mut kernel = Kernel::new(name);
    let name = kernel.name.clone();
    kernel.globals += &format!("@{name}_own = internal addrspace(3) global [{THREADS} x {RECORD}] undef, align 4\n");
    kernel.globals += &format!("@{name}_ring = internal addrspace(3) global [{THREADS} x i32] undef\n");
    for (number, procedure) in program.procedures.iter().enumerate() {
        let mut emitter =
            Emitter { program, name: &name, allocas: String::new(), text: String::new(), names: 0, loops: Vec::new() };
        kernel.globals += &emitter.function(number, procedure);
    }
    let word = Type::Int(32);
    let argument = kernel.input(&word);
    let places: Vec<_> =
        (0..2 * WORDS).map(|n| kernel.result_place(&format!("word {n}"), &word, Leeway::Exact)).collect();
    let (global, copy) = (&places[0], &places[WORDS as usize]);
    let pointer = Type::Pointer(0);
    let own = format!(
        "getelementptr inbounds {RECORD}, ptr addrspacecast (ptr addrspace(3) @{name}_own to ptr), i32 %thread"
    );
    let shared = kernel.emit(&pointer, own);
    for record in [global, &shared] {
        kernel.line(format!("call void @llvm.memset.p0.i64(ptr align 4 {}, i8 0, i64 32, i1 false)", record.name));
    }
    let result: Value = kernel
        .emit(&word, format!("call i32 @{name}_{}({global}, {shared}, {argument})", program.procedures.len() - 1));
    kernel.line(format!(
        "call void @llvm.memcpy.p0.p0.i64(ptr align 4 {}, ptr align 4 {}, i64 32, i1 false)",
        copy.name, shared.name
    ));
    kernel.exact("result", &result);
    kernel
}

impl Emitter<'_> {
    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.text += &format!("  {text}\n");
    }

    fn emit(&mut self, text: String) -> String {
        let name = format!("%{}", self.fresh());
        self.line(format!("{name} = {text}"));
        name
    }

    fn variable(&mut self) -> String {
        let name = format!("%{}", self.fresh());
        self.allocas += &format!("  {name} = alloca i32\n");
        name
    }

    fn jump_and_begin(&mut self, target: &str, next: &str) {
        self.text += &format!("  br label %{target}\n{next}:\n");
    }

    /// Goes on in `then`.
    fn branch(&mut self, test: &Expr, then: &str, otherwise: &str) {
        let value = self.value(test);
        let holds = self.emit(format!("icmp ne i32 {value}, 0"));
        self.text += &format!("  br i1 {holds}, label %{then}, label %{otherwise}\n{then}:\n");
    }

    /// The attributes of a procedure's two pointers.
    fn attributes(&self, number: usize) -> [String; 2] {
        match self.program.procedures[number].passing {
            Passing::SecondByValue if number + 1 < self.program.procedures.len() => {
                [String::new(), format!("byval({RECORD}) align 4")]
            }
            Passing::NoAlias => ["noalias noundef nonnull".into(), "noalias align 4".into()],
            _ => Default::default(),
        }
    }

    fn function(&mut self, number: usize, procedure: &Procedure) -> String {
        self.allocas += "  %cursor = alloca ptr\n";
        for (n, byte) in procedure.fills.iter().enumerate() {
            self.allocas += &format!("  %local{n} = alloca {RECORD}, align 4\n");
            self.line(format!("call void @llvm.lifetime.start.p0(ptr %local{n})"));
            self.line(format!(
                "call void @llvm.memset.p0.i64(ptr align 4 %local{n}, i8 {}, i64 32, i1 false)",
                *byte as i8
            ));
        }
        self.line("store ptr %local0, ptr %cursor".into());
        if number + 1 == self.program.procedures.len() {
            // The kernel's own loop has no counter that its statements can name.
            self.repeat(&Expr::Constant(self.program.rounds), true, false, |this| {
                let open = this.loops.pop();
                this.block(&procedure.body);
                this.loops.extend(open);
            });
        } else {
            self.block(&procedure.body);
        }
        self.jump_and_begin("return", "return");
        let ends = [(0, 0), (LOCALS - 1, 4 * (WORDS - 1))]
            .map(|(n, offset)| Expr::Load(Place::Field { record: Record::Local(n), offset, bytes: 4 }));
        let result = self.value(&Expr::Binary("add", Box::new(ends)));
        (0..LOCALS).for_each(|n| self.line(format!("call void @llvm.lifetime.end.p0(ptr %local{n})")));
        let [first, second] = self.attributes(number);
        let Emitter { name, allocas, text, .. } = self;
        format!(
            "define internal i32 @{name}_{number}(ptr {first} %param0, ptr {second} %param1, i32 %argument) {} {{\n{allocas}{text}  ret i32 {result}\n}}\n",
            procedure.attribute
        )
    }

    fn address(&mut self, record: &Record) -> String {
        match record {
            Record::Local(n) => format!("%local{n}"),
            Record::Param(n) => format!("%param{n}"),
            Record::Cursor => self.emit("load ptr, ptr %cursor".into()),
            Record::Chosen(parts) => {
                let test = self.value(&parts.0);
                let holds = self.emit(format!("icmp ne i32 {test}, 0"));
                let [a, b] = [&parts.1, &parts.2].map(|record| self.address(record));
                self.emit(format!("select i1 {holds}, ptr {a}, ptr {b}"))
            }
        }
    }

    fn at(&mut self, record: &Record, offset: u32) -> String {
        let base = self.address(record);
        self.emit(format!("getelementptr inbounds nuw i8, ptr {base}, i64 {offset}"))
    }

    /// Its address and its width.
    fn locate(&mut self, place: &Place) -> (String, u32) {
        match place {
            Place::Field { record, offset, bytes } => (self.at(record, *offset), 8 * bytes),
            Place::Element(record, index) => {
                let array = self.at(record, 4 * ARRAY_START);
                let index = self.value(index);
                let masked = self.emit(format!("and i32 {index}, {ARRAY_MASK}"));
                (self.emit(format!("getelementptr inbounds i32, ptr {array}, i32 {masked}")), 32)
            }
        }
    }

    fn store(&mut self, place: &Place, value: String) {
        let (address, width) = self.locate(place);
        let narrow = if width == 32 { value } else { self.emit(format!("trunc i32 {value} to i{width}")) };
        self.line(format!("store i{width} {narrow}, ptr {address}"));
    }

    fn value(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(constant) => (*constant as i32).to_string(),
            Expr::Argument => "%argument".into(),
            Expr::Counter(depth) => self.emit(format!("load i32, ptr {}", self.loops[*depth][0])),
            Expr::Load(place) => {
                let (address, width) = self.locate(place);
                let narrow = self.emit(format!("load i{width}, ptr {address}"));
                if width == 32 { narrow } else { self.emit(format!("zext i{width} {narrow} to i32")) }
            }
            Expr::Binary(opcode, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                let b = match *opcode {
                    "shl" | "lshr" => self.emit(format!("and i32 {b}, 31")),
                    "urem" => self.emit(format!("or i32 {b}, 1")),
                    _ => b,
                };
                self.emit(format!("{opcode} i32 {a}, {b}"))
            }
            Expr::Compare(predicate, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                let holds = self.emit(format!("icmp {predicate} i32 {a}, {b}"));
                self.emit(format!("zext i1 {holds} to i32"))
            }
            Expr::Either(parts) => {
                let [then, otherwise, end] = [(); _].map(|()| self.fresh());
                let chosen = self.variable();
                self.branch(&parts[0], &then, &otherwise);
                for (arm, next) in [(&parts[1], &otherwise), (&parts[2], &end)] {
                    let value = self.value(arm);
                    self.line(format!("store i32 {value}, ptr {chosen}"));
                    self.jump_and_begin(&end, next);
                }
                self.emit(format!("load i32, ptr {chosen}"))
            }
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn repeat(&mut self, count: &Expr, is_rising: bool, asks_to_unroll: bool, body: impl FnOnce(&mut Self)) {
        let [head, inside, step, end] = [(); _].map(|()| self.fresh());
        let counter = self.variable();
        let count = self.value(count);
        let (start, predicate, limit, stride) =
            if is_rising { ("0", "slt", &*count, 1) } else { (&*count, "ne", "0", -1) };
        self.line(format!("store i32 {start}, ptr {counter}"));
        self.jump_and_begin(&head, &head);
        let current = self.emit(format!("load i32, ptr {counter}"));
        let goes_on = self.emit(format!("icmp {predicate} i32 {current}, {limit}"));
        self.text += &format!("  br i1 {goes_on}, label %{inside}, label %{end}\n{inside}:\n");
        self.loops.push([counter.clone(), step.clone(), end.clone()]);
        body(self);
        self.loops.pop();
        self.jump_and_begin(&step, &step);
        let next = self.emit(format!("add nsw i32 {current}, {stride}"));
        self.text += &format!(
            "  store i32 {next}, ptr {counter}\n  br label %{head}{}\n{end}:\n",
            if asks_to_unroll { UNROLL } else { "" }
        );
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Store(place, value) => {
                let value = self.value(value);
                self.store(place, value);
            }
            Statement::Copy { to, from, words } => {
                let are_apart = matches!((&to.0, &from.0), (Record::Local(a), Record::Local(b)) if a != b);
                let [to, from] = [to, from].map(|(record, word)| self.at(record, 4 * word));
                let name = if are_apart { "memcpy" } else { "memmove" };
                self.line(format!(
                    "call void @llvm.{name}.p0.p0.i64(ptr align 4 {to}, ptr align 4 {from}, i64 {}, i1 false)",
                    4 * words
                ));
            }
            Statement::Fill { to, words, byte } => {
                let to = self.at(&to.0, 4 * to.1);
                self.line(format!(
                    "call void @llvm.memset.p0.i64(ptr align 4 {to}, i8 {byte}, i64 {}, i1 false)",
                    4 * words
                ));
            }
            Statement::Point(record) => {
                let address = self.address(record);
                self.line(format!("store ptr {address}, ptr %cursor"));
            }
            Statement::If(test, first, second) => {
                let [then, otherwise, end] = [(); _].map(|()| self.fresh());
                self.branch(test, &then, &otherwise);
                self.block(first);
                self.jump_and_begin(&end, &otherwise);
                self.block(second);
                self.jump_and_begin(&end, &end);
            }
            Statement::Loop { count, is_rising, asks_to_unroll, body } => {
                self.repeat(count, *is_rising, *asks_to_unroll, |this| this.block(body))
            }
            Statement::Leave(exit, test) => {
                let [leave, stay] = [(); _].map(|()| self.fresh());
                self.branch(test, &leave, &stay);
                let target = match (exit, self.loops.last()) {
                    (Exit::Continue, Some([_, step, _])) => step.clone(),
                    (Exit::Break, Some([_, _, end])) => end.clone(),
                    _ => "return".into(),
                };
                self.jump_and_begin(&target, &stay);
            }
            Statement::Call { result, callee, records, argument } => {
                let [a, b] = records.each_ref().map(|record| self.address(record));
                let [first, second] = self.attributes(*callee);
                let argument = self.value(argument);
                let returned = self.emit(format!(
                    "call i32 @{}_{callee}(ptr {first} {a}, ptr {second} {b}, i32 {argument})",
                    self.name
                ));
                self.store(result, returned);
            }
            Statement::Exchange(place, value) => {
                let value = self.value(value);
                let thread = self.emit("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()".into());
                let after = self.emit(format!("add i32 {thread}, 1"));
                let next = self.emit(format!("urem i32 {after}, {THREADS}"));
                let [own, other] = [thread, next].map(|index| {
                    self.emit(format!("getelementptr i32, ptr addrspace(3) @{}_ring, i32 {index}", self.name))
                });
                self.line(format!("store i32 {value}, ptr addrspace(3) {own}"));
                self.line("call void @llvm.nvvm.barrier0()".into());
                let taken = self.emit(format!("load i32, ptr addrspace(3) {other}"));
                self.line("call void @llvm.nvvm.barrier0()".into());
                self.store(place, taken);
            }
        }
    }
}
