//! Calls, inline assembly and `va_arg`.

use lowerdeck_ir::{Flags, Inst, Op, Span, Ty, Value, string_number};

use super::{Builder, Emitted, Operand};
use crate::facts::Promise;
use crate::metadata::Handle;
use crate::{CallSite, Definition, Global, InlineAsm, Param, Result};

pub(crate) enum Callee {
    Address(Operand),
    Asm(InlineAsm),
}

pub(crate) struct Call<'a> {
    pub callee: Callee,
    pub flags: Flags,
    pub result: Param,
    pub params: &'a [Param],
    /// One for each of `params`. A `metadata` argument is [`Operand::VOID`], unless it is a string.
    pub args: &'a [Operand],
    pub fixed: Option<u32>,
    pub is_tail: bool,
    pub no_inline: bool,
    pub no_memory: bool,
    /// Of the result.
    pub promise: Promise,
    /// The last `metadata` argument, or 0. Only facts need it.
    pub node: Handle,
    /// The pointers of its "nonnull" bundles. Only facts need them.
    pub non_null: &'a [Operand],
    /// What is wrong with its bundles, unless it is an assumption, which may have any.
    pub bundles: Result<()>,
}

impl Builder<'_> {
    pub fn call(&mut self, mut call: Call, globals: &[Global]) -> Result<Operand> {
        self.scratch.values.clear();
        let asm = self.body.asms.len() as u32;
        let mut name: &[u8] = &[];
        let op = match call.callee {
            Callee::Address(address) => {
                self.require(address, Ty::is_pointer, "a pointer to a function")?;
                let callee = self.strip_casts(address.value());
                if let target @ Inst { op: Op::GLOBAL, .. } = self.body.function[callee] {
                    let global = &globals[target.global() as usize];
                    self.check_intrinsic(&call, global, address.at)?;
                    name = &global.name;
                }
                self.scratch.values.push(callee);
                Op::CALL
            }
            Callee::Asm(text) => {
                let has_effects = text.has_side_effects || text.constraints.contains(['*', '~']);
                call.flags.set(Flags::PURE, call.no_memory && !has_effects && call.result.ty != Ty::VOID);
                self.body.asms.push(text);
                Op::ASM
            }
        };
        if name != b"llvm.assume" {
            call.bundles?;
        }
        for &arg in call.args {
            match arg.ty {
                Ty::METADATA if name.starts_with(b"llvm.") && self.is_string(arg) => {
                    self.scratch.values.push(arg.value())
                }
                _ => self.gather_more(arg)?,
            }
        }
        let inst = self.inst(op, Ty::VOID).with_flags(call.flags).with_call_site(self.body.calls.len());
        self.body.calls.push(CallSite {
            history: 0,
            result: call.result,
            args: Span::append(&mut self.body.call_args, call.params),
            fixed: call.fixed,
            is_tail: call.is_tail,
            no_inline: call.no_inline,
            asm: if op == Op::ASM { asm } else { 0 },
        });
        let result = self.emit_with_results(inst, call.result.ty)?;
        if self.wanted.facts {
            match name {
                b"llvm.assume" => call.non_null.iter().for_each(|&pointer| self.assume_non_null(pointer)),
                b"llvm.experimental.noalias.scope.decl" if call.node != 0 => self.declare_scopes(call.node),
                _ => self.promise_result(call.promise),
            }
        }
        Ok(result)
    }

    /// A `metadata` argument that is a string.
    pub fn metadata_string(&mut self, text: &[u8]) -> Operand {
        Operand::leaf(Ty::METADATA, self.body.function.constant(Ty::METADATA, string_number(text)), self.at)
    }

    /// A name or `undef` may have the type too.
    fn is_string(&self, arg: Operand) -> bool {
        let function = &self.body.function;
        arg.value().index() < function.value_count() && function[arg.value()].ty == Ty::METADATA
    }

    /// The global behind casts between address spaces, if there is one.
    fn strip_casts(&self, callee: Value) -> Value {
        let function = &self.body.function;
        let casts = std::iter::successors(Some(callee), |&value| {
            (function[value].op == Op::ADDRSPACECAST).then(|| function.arg(value, 0))
        });
        casts.take(3).find(|&value| function[value].op == Op::GLOBAL).unwrap_or(callee)
    }

    /// Unlike other functions, an intrinsic must be called as it is declared.
    fn check_intrinsic(&self, call: &Call, callee: &Global, at: u32) -> Result<()> {
        let Definition::Function(header) = &callee.definition else { return Ok(()) };
        let declared = &header.signature;
        if !callee.name.starts_with(b"llvm.") || declared.is_variadic {
            return Ok(());
        }
        let name = callee.name.escape_ascii();
        if declared.result.ty != call.result.ty {
            let (own, found) = (self.types.display(declared.result.ty), self.types.display(call.result.ty));
            refuse!(at, "`@{name}` is declared to return `{own}`, not `{found}`");
        }
        if declared.params.len() != call.params.len() {
            let (own, found) = (declared.params.len(), call.params.len());
            refuse!(at, "`@{name}` is declared with {own} parameters, not {found}");
        }
        let mut pairs = declared.params.iter().zip(call.params).zip(call.args);
        pairs.try_for_each(|((declared, given), arg)| self.require_type(given.ty, declared.ty, arg.at.max(at)))
    }

    /// Emits an instruction with the gathered arguments, and a result for each leaf of `ty`.
    pub(super) fn emit_with_results(&mut self, inst: Inst, ty: Ty) -> Result<Operand> {
        let first = self.emit_gathered(inst.with_type(Ty::VOID));
        if ty == Ty::VOID {
            return Ok(Operand::VOID);
        }
        self.leafwise(ty, |this, index, _, leaf| {
            if index > 0 {
                return this.body.function.add_result(first, leaf);
            }
            this.body.function[first].ty = leaf;
            first
        })
    }

    pub fn va_arg(&mut self, list: Operand, ty: Ty) -> Result<Operand> {
        self.require(list, Ty::is_pointer, "a pointer")?;
        self.types.require_sized(ty, self.at)?;
        self.gather(&[list])?;
        self.emit_with_results(self.inst(Op::VA_ARG, Ty::VOID).with_variadic_type(ty), ty)
    }

    /// For `!callalign`.
    pub(super) fn set_call_alignments(&mut self, emitted: Emitted, entries: &[u64]) {
        let body = &mut *self.body;
        for inst in emitted.map(|value| &body.function[Value(value)]).filter(|inst| inst.op == Op::CALL) {
            let site = &mut body.calls[inst.call_site()];
            for &entry in entries {
                Param::set_stack_align(&mut site.result, &mut body.call_args[site.args.range()], entry);
            }
        }
    }
}

/// Allows the operand bundles that are only hints.
pub(crate) fn check_bundle(tag: &[u8], at: u32) -> Result<()> {
    match tag {
        b"align" | b"nonnull" | b"noundef" | b"dereferenceable" | b"dereferenceable_or_null" => Ok(()),
        b"separate_storage" | b"ignore" | b"cold" | b"convergencectrl" => Ok(()),
        // Nothing unwinds, and nothing goes back to an interpreter.
        b"funclet" | b"deopt" => Ok(()),
        _ => refuse!(at, "the operand bundle \"{}\" asks for a calling sequence that PTX lacks", tag.escape_ascii()),
    }
}
