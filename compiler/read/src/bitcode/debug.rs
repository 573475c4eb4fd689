//! Full debug information: the nodes that describe types, scopes and variables, and the records that give variables
//! their values.

use lowerdeck_ir::{DebugEntry, Ty};
use smallvec::{SmallVec, smallvec};

use super::codes::{constant, inst, node as code};
use super::nodes::View;
use super::stream::{Fields, Record};
use super::{Index, Reader};
use crate::Result;
use crate::build::{DebugOperand, DebugRecord};
use crate::entries::{self, Field};
use crate::metadata::{Handle, Item};

/// A record's kind, and the names of its fields after the first, which tells the record's version.
///
/// A name is a number's, unless it starts with `!` for a node, a string or a constant; with `~` for a number whose sign
/// is its lowest bit; or with `+` for one more than a number that may be absent.
fn layout(code: u32, fields: &[u64]) -> (&'static str, &'static str) {
    let has = |bit: u64| fields.first().is_some_and(|version| version & bit != 0);
    match code {
        code::SUBRANGE if has(4) => ("DISubrange", "!count !lowerBound"),
        code::SUBRANGE if has(2) => ("DISubrange", "!count ~lowerBound"),
        code::SUBRANGE => ("DISubrange", "count ~lowerBound"),
        code::ENUMERATOR if has(4) => ("DIEnumerator", "_ !name ~value"),
        code::ENUMERATOR => ("DIEnumerator", "~value !name"),
        code::BASIC_TYPE if has(2) => ("DIBasicType", "tag !name !size _ encoding"),
        code::BASIC_TYPE => ("DIBasicType", "tag !name size _ encoding"),
        code::DERIVED_TYPE if has(2) => (
            "DIDerivedType",
            "tag !name !file line !scope !baseType !size _ !offset flags !extraData +dwarfAddressSpace",
        ),
        code::DERIVED_TYPE => {
            ("DIDerivedType", "tag !name !file line !scope !baseType size _ offset flags !extraData +dwarfAddressSpace")
        }
        code::COMPOSITE_TYPE if has(4) => (
            "DICompositeType",
            "tag !name !file line !scope !baseType !size _ !offset flags !elements _ _ !templateParams _ !discriminator",
        ),
        code::COMPOSITE_TYPE => (
            "DICompositeType",
            "tag !name !file line !scope !baseType size _ offset flags !elements _ _ !templateParams _ !discriminator",
        ),
        code::SUBROUTINE_TYPE => ("DISubroutineType", "flags !types"),
        code::COMPILE_UNIT => {
            ("DICompileUnit", "language !file !producer _ _ _ _ emissionKind !enums !retainedTypes _ !globals !imports")
        }
        code::SUBPROGRAM if has(4) => (
            "DISubprogram",
            "!scope !name !linkageName !file line !type _ _ spFlags _ flags _ !templateParams !declaration !retainedNodes",
        ),
        code::SUBPROGRAM => (
            "DISubprogram",
            "!scope !name !linkageName !file line !type isLocal isDefinition _ _ _ _ flags _ _ !templateParams \
             !declaration !retainedNodes",
        ),
        code::LEXICAL_BLOCK => ("DILexicalBlock", "!scope !file line"),
        code::LEXICAL_BLOCK_FILE => ("DILexicalBlockFile", "!scope !file"),
        code::NAMESPACE if fields.len() > 3 => ("DINamespace", "!scope _ !name"),
        code::NAMESPACE => ("DINamespace", "!scope !name"),
        code::TEMPLATE_TYPE => ("DITemplateTypeParameter", "!name !type"),
        code::TEMPLATE_VALUE if fields.len() > 5 => ("DITemplateValueParameter", "tag !name !type _ !value"),
        code::TEMPLATE_VALUE => ("DITemplateValueParameter", "tag !name !type !value"),
        code::GLOBAL_VARIABLE => {
            ("DIGlobalVariable", "!scope !name !linkageName !file line !type isLocal isDefinition !declaration")
        }
        code::LOCAL_VARIABLE => ("DILocalVariable", "!scope !name !file line !type arg flags"),
        code::IMPORTED_ENTITY => ("DIImportedEntity", "tag !scope !entity line !name !file"),
        code::GLOBAL_VARIABLE_EXPRESSION => ("DIGlobalVariableExpression", "!var !expr"),
        _ => ("", ""),
    }
}

impl Index<'_> {
    pub(super) fn read_entry(&self, node: Handle) -> Result<DebugEntry> {
        let (view, code, fields) = self.find(node)?;
        let (kind, names) = layout(code, fields);
        let mut entry = entries::begin(kind.as_bytes());
        for (name, &number) in names.split(' ').zip(fields.iter().skip(1)) {
            let (name, field) = match name.as_bytes() {
                [b'!', name @ ..] => match self.item(view, number) {
                    Item::Node(node) => (name, Field::Node(node)),
                    Item::String(text) => (name, Field::Text(text.into_owned())),
                    Item::Integer(number) => (name, Field::Number(number.into())),
                    _ => {
                        (name, view.value(number).and_then(|it| self.float_bits(it)).map_or(Field::Null, Field::Number))
                    }
                },
                [b'~', name @ ..] if number & 1 == 0 => (name, Field::Number((number >> 1).into())),
                [b'~', name @ ..] if number == 1 => (name, Field::Number(i64::MIN.into())),
                [b'~', name @ ..] => (name, Field::Number(-i128::from(number >> 1))),
                [b'+', name @ ..] => (name, number.checked_sub(1).map_or(Field::Null, |it| Field::Number(it.into()))),
                name => (name, Field::Number(number.into())),
            };
            entries::set(&mut entry, name, field);
        }
        if let (code::ENUMERATOR, &[version, width, ..], Some(value)) = (code, fields, &mut entry.value) {
            let (is_unsigned, has_width) = (version & 2 != 0, version & 4 != 0);
            let ty = Ty::int(if has_width { width.clamp(1, 64) as u32 } else { 64 });
            *value = if is_unsigned { (*value as u64).into() } else { ty.signed(*value as u64).into() };
        }
        Ok(entry)
    }

    fn float_bits(&self, value: u64) -> Option<i128> {
        let constant = self.module_constant(value).filter(|it| matches!(it.ty, Ty::F32 | Ty::F64))?;
        Some(constant.words().map_or(0, |words| words[0]).into())
    }

    pub(super) fn read_expression(&self, node: Handle) -> Result<Vec<u64>> {
        Ok(match self.find(node)? {
            (_, code::EXPRESSION, [_version, elements @ ..]) => elements.to_vec(),
            _ => Vec::new(),
        })
    }
}

impl Reader<'_, '_> {
    /// It is written after the instruction that it stands before.
    pub(super) fn debug_record(&mut self, record: &Record) -> Result<()> {
        let &[location, variable, expression, operand, ..] = &record.fields[..] else { return Ok(()) };
        let view = self.index.view(record.at)?;
        let operands = match record.code {
            inst::SIMPLE_DEBUG_VALUE => {
                smallvec![self.debug_operand(Some(self.next_number().wrapping_sub(operand as u32).into()), record.at)?]
            }
            _ => self.debug_operands(view, operand.wrapping_add(1), record.at)?,
        };
        let [location, variable, expression] =
            [location, variable, expression].map(|number| view.handle(number.wrapping_add(1)));
        let is_address = record.code == inst::DEBUG_DECLARE;
        self.build.debug_value(&DebugRecord { operands, variable, expression, location, is_address });
        Ok(())
    }

    /// For a call of `llvm.dbg.` and this kind. Its arguments start with the value, the variable and an expression.
    pub(super) fn debug_call(&mut self, kind: &[u8], fields: &mut Fields) -> Result<()> {
        if matches!((kind, fields.rest.len()), (b"value" | b"declare", 3) | (b"assign", 6)) {
            let view = self.index.view(fields.at)?;
            let operands = self.debug_operands(view, self.metadata_argument(fields)?, fields.at)?;
            let variable = view.handle(self.metadata_argument(fields)?);
            let expression = view.handle(self.metadata_argument(fields)?);
            let is_address = kind == b"declare";
            self.build.debug_value(&DebugRecord { operands, variable, expression, location: 0, is_address });
        }
        Ok(())
    }

    fn debug_operands(&mut self, view: View, field: u64, at: u32) -> Result<SmallVec<[DebugOperand; 2]>> {
        match view.argument_list(field) {
            Some(list) => {
                list.iter().map(|number| self.debug_operand(view.value(number.wrapping_add(1)), at)).collect()
            }
            None => Ok(smallvec![self.debug_operand(view.value(field), at)?]),
        }
    }

    fn debug_operand(&mut self, number: Option<u64>, at: u32) -> Result<DebugOperand> {
        let Some(number) = number else { return Ok(DebugOperand::Unknown) };
        if let Some(local) = self.local(number as u32) {
            return Ok(DebugOperand::Local(local));
        }
        let is_plain = self.record_of(number).is_some_and(|record| {
            matches!(record.code, constant::ZERO | constant::INTEGER | constant::WIDE_INTEGER | constant::FLOAT)
                && (record.ty.is_int() || record.ty.is_float() || record.ty.is_pointer())
        });
        Ok(if is_plain { DebugOperand::Constant(self.constant(number, at)?) } else { DebugOperand::Unknown })
    }
}
