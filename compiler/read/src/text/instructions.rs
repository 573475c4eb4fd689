//! Instructions that compute or branch. Constant expressions share their syntax.

use lowerdeck_ir::{Flags, Ty};
use smallvec::SmallVec;

use super::Reader;
use super::keywords::{self, Opcode, Operator};
use crate::Result;
use crate::build::{self, FAST_MATH, Operand, Predicate};

impl Reader<'_, '_> {
    #[inline]
    pub fn instruction(&mut self) -> Result<Operand> {
        let (word, at) = (self.text.word(), self.text.at());
        let Some(opcode) = keywords::opcode(word).filter(|_| self.text.ahead(word.len()) != b':') else {
            return self.no_instruction();
        };
        self.text.advance(word.len());
        match opcode {
            Opcode::Operator(operator) => self.operator::<false>(operator),
            Opcode::Load => self.load(),
            Opcode::Store => self.store(),
            Opcode::Alloca => self.alloca(),
            Opcode::AtomicUpdate => self.atomic_update(),
            Opcode::CompareExchange => self.compare_exchange(),
            Opcode::Fence => self.fence(),
            Opcode::Phi => self.phi(),
            Opcode::Freeze => self.typed_operand().and_then(|operand| self.build.freeze(operand)),
            Opcode::Call => self.call(false),
            Opcode::Tail => self.text.expect_word("call").and_then(|()| self.call(true)),
            Opcode::CallPrefix => self.text.expect_word("call").and_then(|()| self.call(false)),
            Opcode::VaArg => {
                let list = self.typed_operand()?;
                self.text.expect(b',')?;
                self.build.va_arg(list, self.text.ty()?)
            }
            Opcode::Return => {
                let ty = self.text.ty()?;
                let value = if ty == Ty::VOID { Operand::VOID } else { self.operand(ty)? };
                self.build.ret(value)
            }
            Opcode::Branch => self.branch(),
            Opcode::Switch => self.switch(),
            Opcode::Unreachable => self.build.unreachable(),
            Opcode::Invoke => self.invoke(),
            Opcode::Unwinding => self.unwinding(word),
            Opcode::ComputedBranch => self.computed_branch(),
            Opcode::AssemblyBranch => Err(build::no_assembly_branch(at)),
        }
    }

    /// Two letters tell most types and predicates from flags.
    #[inline(always)]
    fn may_be_at_flag(&self) -> bool {
        matches!(self.text.rest(), [b'n' | b'a' | b'c' | b'e' | b'r', ..] | [b'f', b'a', ..] | [b'd', b'i', ..])
    }

    #[inline(always)]
    pub fn flags(&mut self, allowed: Flags) -> Result<Flags> {
        if self.may_be_at_flag() { self.some_flags(allowed) } else { Ok(Flags::empty()) }
    }

    fn some_flags(&mut self, allowed: Flags) -> Result<Flags> {
        let mut flags = Flags::empty();
        while self.may_be_at_flag()
            && let word = self.text.word()
            && let Some(flag) = keywords::flag(word)
        {
            if !allowed.contains(flag) {
                refuse!(self.text.at(), "this instruction can't have the flag {}", self.text.describe());
            }
            flags |= flag;
            self.text.advance(word.len());
        }
        Ok(flags)
    }

    /// A constant expression has its operands in parentheses, each with its type.
    #[inline]
    pub fn operator<const IS_CONSTANT: bool>(&mut self, operator: Operator) -> Result<Operand> {
        let operand = match operator {
            Operator::Binary(op, allowed) => {
                let flags = self.flags(allowed)?;
                let (left, right) = self.pair::<IS_CONSTANT>()?;
                self.build.binary(op, flags, left, right)?
            }
            Operator::Cast(op, allowed) => {
                let (flags, operand) = (self.flags(allowed)?, self.first::<IS_CONSTANT>()?);
                self.text.expect_word("to")?;
                self.build.cast(op, flags, operand, self.text.ty()?)?
            }
            Operator::Negate => {
                let (flags, operand) = (self.flags(FAST_MATH)?, self.first::<IS_CONSTANT>()?);
                self.build.negate(flags, operand)?
            }
            Operator::CompareIntegers => {
                self.text.eat_word("samesign");
                let predicate = self.text.keyword(keywords::integer_predicate, "a comparison of integers")?;
                self.compare::<IS_CONSTANT>(predicate, Flags::empty())?
            }
            Operator::CompareFloats => {
                let flags = self.flags(FAST_MATH)?;
                let predicate = self.text.keyword(keywords::float_predicate, "a comparison of floats")?;
                self.compare::<IS_CONSTANT>(predicate, flags)?
            }
            Operator::Select => {
                let (flags, [condition, yes, no]) = (self.flags(FAST_MATH)?, self.triple::<IS_CONSTANT>()?);
                self.build.select(flags, condition, yes, no)?
            }
            Operator::ElementAddress => self.element_address::<IS_CONSTANT>()?,
            Operator::ExtractElement => {
                let (vector, index) = (self.first::<IS_CONSTANT>()?, self.next_operand()?);
                self.build.extract_element(vector, index)?
            }
            Operator::InsertElement => {
                let [vector, element, index] = self.triple::<IS_CONSTANT>()?;
                self.build.insert_element(vector, element, index)?
            }
            Operator::Shuffle => {
                let [first, second, mask] = self.triple::<IS_CONSTANT>()?;
                self.build.shuffle(first, second, mask)?
            }
            Operator::ExtractValue => {
                let (aggregate, indices) = (self.first::<IS_CONSTANT>()?, self.indices()?);
                self.build.extract_value(aggregate, &indices)?
            }
            Operator::InsertValue => {
                let (aggregate, part, indices) = (self.first::<IS_CONSTANT>()?, self.next_operand()?, self.indices()?);
                self.build.insert_value(aggregate, part, &indices)?
            }
        };
        if IS_CONSTANT {
            self.text.expect(b')')?;
        }
        Ok(operand)
    }

    #[inline]
    fn first<const IS_CONSTANT: bool>(&mut self) -> Result<Operand> {
        if IS_CONSTANT {
            self.text.expect(b'(')?;
        }
        self.typed_operand()
    }

    #[inline]
    fn pair<const IS_CONSTANT: bool>(&mut self) -> Result<(Operand, Operand)> {
        let left = self.first::<IS_CONSTANT>()?;
        self.text.expect(b',')?;
        Ok((left, if IS_CONSTANT { self.typed_operand()? } else { self.operand(left.ty)? }))
    }

    fn triple<const IS_CONSTANT: bool>(&mut self) -> Result<[Operand; 3]> {
        Ok([self.first::<IS_CONSTANT>()?, self.next_operand()?, self.next_operand()?])
    }

    #[inline]
    fn compare<const IS_CONSTANT: bool>(&mut self, predicate: Predicate, flags: Flags) -> Result<Operand> {
        let (left, right) = self.pair::<IS_CONSTANT>()?;
        self.build.compare(predicate, flags, left, right)
    }

    fn indices(&mut self) -> Result<SmallVec<[u64; 4]>> {
        let mut indices = SmallVec::new();
        while self.text.eat_comma_before_operand() {
            indices.push(self.text.number()?);
        }
        Ok(indices)
    }

    fn element_address<const IS_CONSTANT: bool>(&mut self) -> Result<Operand> {
        let mut flags = Flags::empty();
        loop {
            if self.text.eat_word("inbounds") {
                flags |= Flags::IN_BOUNDS;
            } else if self.text.eat_word("nusw") {
                flags |= Flags::NSW;
            } else if self.text.eat_word("nuw") {
                flags |= Flags::NUW;
            } else if IS_CONSTANT && self.text.eat_word("inrange") {
                self.text.skip()?;
            } else {
                break;
            }
        }
        if IS_CONSTANT {
            self.text.expect(b'(')?;
        }
        let (source, base, mark) = (self.text.ty()?, self.next_operand()?, self.scratch.operands.len());
        while self.text.eat_comma_before_operand() {
            if IS_CONSTANT {
                self.text.eat_word("inrange");
            }
            let index = self.typed_operand()?;
            self.scratch.operands.push(index);
        }
        let address = self.build.element_address(flags, source, base, &self.scratch.operands[mark..]);
        self.scratch.operands.truncate(mark);
        address
    }

    fn phi(&mut self) -> Result<Operand> {
        let mut mark = self.build.begin_phi()?;
        let (flags, ty) = (self.flags(FAST_MATH)?, self.text.ty()?);
        self.scratch.labels.clear();
        let mut continues = self.text.peek() == b'[';
        while continues {
            self.text.expect(b'[')?;
            let value = self.operand(ty)?;
            self.text.expect(b',')?;
            let label = self.bare_label()?;
            self.text.expect(b']')?;
            self.build.incoming(&mut mark, label);
            self.scratch.operands.push(value);
            self.scratch.labels.push(label);
            continues = self.text.eat_comma_before_operand();
        }
        let phi = self.build.phi(flags, ty, &self.scratch.operands, &self.scratch.labels);
        self.scratch.operands.clear();
        phi
    }

    fn branch(&mut self) -> Result<Operand> {
        if self.text.eat_word("label") {
            let target = self.bare_label()?;
            return self.build.jump(target);
        }
        let (condition, taken, not_taken) = (self.typed_operand()?, self.next_label()?, self.next_label()?);
        self.build.branch(condition, taken, not_taken)
    }

    fn computed_branch(&mut self) -> Result<Operand> {
        let (address, mut targets) = (self.typed_operand()?, Vec::new());
        self.text.expect(b',')?;
        self.text.expect(b'[')?;
        while self.text.list_continues(targets.is_empty(), b']')? {
            self.text.expect_word("label")?;
            targets.push((self.text.fork().block_number()?, self.bare_label()?));
        }
        self.build.computed_branch(address, &targets)
    }

    fn switch(&mut self) -> Result<Operand> {
        self.scratch.labels.clear();
        loop {
            let (value, label) = (self.typed_operand()?, self.next_label()?);
            if self.scratch.labels.is_empty() {
                self.text.expect(b'[')?;
            }
            self.scratch.operands.push(value);
            self.scratch.labels.push(label);
            if self.text.eat(b']') {
                break;
            }
        }
        let switch = self.build.switch(&self.scratch.operands, &self.scratch.labels);
        self.scratch.operands.clear();
        switch
    }
}
