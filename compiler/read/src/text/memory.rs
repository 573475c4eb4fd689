//! Instructions that touch memory.

use lowerdeck_ir::Order;

use super::{Parser, Reader, keywords};
use crate::Result;
use crate::build::{Memory, Operand, scope_named};

impl Parser<'_, '_> {
    fn order(&mut self) -> Result<Order> {
        self.keyword(keywords::order, "an ordering, such as `monotonic`")
    }

    /// `syncscope("...") ORDER`.
    fn synchronization(&mut self, is_volatile: bool) -> Result<Memory> {
        let mut memory = Memory { is_volatile, ..Memory::PLAIN };
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            let at = self.at();
            memory.scope = scope_named(&self.string()?, at)?;
            self.expect(b')')?;
        }
        memory.order = self.order()?;
        Ok(memory)
    }

    /// Whether `volatile` and `elementwise` are here.
    #[inline]
    fn qualifiers(&mut self, is_atomic: bool) -> (bool, bool) {
        (self.eat_word("volatile"), is_atomic && self.eat_word("elementwise"))
    }

    /// `, align N`, if it is here.
    #[inline]
    fn trailing_alignment(&mut self) -> Result<Option<u64>> {
        if !self.eat_comma_before_operand() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    /// What follows the operands of a load or a store.
    #[inline]
    fn access(&mut self, is_atomic: bool, is_volatile: bool) -> Result<Memory> {
        let memory =
            if is_atomic { self.synchronization(is_volatile)? } else { Memory { is_volatile, ..Memory::PLAIN } };
        Ok(Memory { align: self.trailing_alignment()?, ..memory })
    }
}

impl Reader<'_, '_> {
    pub fn load(&mut self) -> Result<Operand> {
        let is_atomic = self.text.eat_word("atomic");
        let (is_volatile, is_elementwise) = self.text.qualifiers(is_atomic);
        let (ty, address) = (self.text.ty()?, self.next_operand()?);
        let memory = self.text.access(is_atomic, is_volatile)?;
        if is_elementwise {
            return self.build.load_each_element(ty, address, memory);
        }
        self.build.load(ty, address, memory)
    }

    pub fn store(&mut self) -> Result<Operand> {
        let is_atomic = self.text.eat_word("atomic");
        let (is_volatile, is_elementwise) = self.text.qualifiers(is_atomic);
        let (value, address) = (self.typed_operand()?, self.next_operand()?);
        let memory = self.text.access(is_atomic, is_volatile)?;
        if is_elementwise {
            return self.build.store_each_element(value, address, memory);
        }
        self.build.store(value, address, memory)
    }

    pub fn alloca(&mut self) -> Result<Operand> {
        self.text.eat_word("inalloca");
        self.text.eat_word("swifterror");
        let ty = self.text.ty()?;
        let (mut count, mut align, mut space) = (None, None, None);
        while space.is_none() && self.text.eat_comma_before_operand() {
            if align.is_none() && self.text.eat_word("align") {
                align = Some(self.text.alignment()?);
            } else if count.is_none() && align.is_none() && !self.text.is_at_word("addrspace") {
                count = Some(self.typed_operand()?);
            } else {
                space = Some(self.text.address_space()?.ok_or_else(|| self.text.expected("`addrspace`"))?);
            }
        }
        self.build.alloca(ty, count, align, space.unwrap_or(0))
    }

    pub fn atomic_update(&mut self) -> Result<Operand> {
        let (is_volatile, is_elementwise) = self.text.qualifiers(true);
        let op = self.text.keyword(keywords::atomic_operation, "an atomic operation")?;
        let (address, value) = (self.typed_operand()?, self.next_operand()?);
        let memory = self.text.access(true, is_volatile)?;
        if is_elementwise {
            return self.build.update_each_element(op, address, value, memory);
        }
        self.build.atomic_update(op, address, value, memory)
    }

    pub fn compare_exchange(&mut self) -> Result<Operand> {
        self.text.eat_word("weak");
        let is_volatile = self.text.eat_word("volatile");
        let operands = [self.typed_operand()?, self.next_operand()?, self.next_operand()?];
        let (memory, failure) = (self.text.synchronization(is_volatile)?, self.text.order()?);
        self.build.compare_exchange(operands, Memory { align: self.text.trailing_alignment()?, ..memory }, failure)
    }

    pub fn fence(&mut self) -> Result<Operand> {
        self.build.fence(self.text.synchronization(false)?)
    }
}
