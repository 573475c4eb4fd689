//! What the fields of the nodes that describe types, scopes and variables mean. Both readers name kinds and fields as
//! the text form does.

use gimli::constants::*;
use lowerdeck_ir::debug::operation;
use lowerdeck_ir::{DebugEntry, DebugFlags};

use crate::metadata::Handle;

const FULL_DEBUG: i128 = 1;
const LOCAL_TO_UNIT: i128 = 1 << 2;
const DEFINITION: i128 = 1 << 3;

pub(crate) enum Field {
    Number(i128),
    Text(Vec<u8>),
    Node(Handle),
    Null,
}

/// A node before its fields are read.
pub(crate) fn begin(kind: &[u8]) -> DebugEntry {
    let tag = match kind {
        b"DIBasicType" => DW_TAG_base_type,
        b"DICompileUnit" => DW_TAG_compile_unit,
        b"DIEnumerator" => DW_TAG_enumerator,
        b"DIGlobalVariable" | b"DILocalVariable" => DW_TAG_variable,
        b"DILexicalBlock" => DW_TAG_lexical_block,
        b"DINamespace" => DW_TAG_namespace,
        b"DISubprogram" => DW_TAG_subprogram,
        b"DISubrange" => DW_TAG_subrange_type,
        b"DISubroutineType" => DW_TAG_subroutine_type,
        b"DITemplateTypeParameter" => DW_TAG_template_type_parameter,
        b"DITemplateValueParameter" => DW_TAG_template_value_parameter,
        _ => DW_TAG_null,
    };
    DebugEntry { tag: tag.0, is_definition: true, ..DebugEntry::default() }
}

pub(crate) fn set(entry: &mut DebugEntry, name: &[u8], field: Field) {
    match field {
        Field::Number(number) => set_number(entry, name, number),
        Field::Node(node) => set_node(entry, name, node),
        Field::Text(text) => match name {
            b"name" => entry.name = text,
            b"linkageName" => entry.linkage_name = text,
            b"producer" => entry.producer = text,
            _ => {}
        },
        Field::Null => {}
    }
}

fn set_number(entry: &mut DebugEntry, name: &[u8], number: i128) {
    match name {
        b"tag" => entry.tag = number as u16,
        b"line" => entry.line = number as u64,
        b"size" => entry.size = number as u64,
        b"offset" => entry.offset = number as u64,
        b"flags" => entry.flags = DebugFlags::from_bits_truncate(number as u64),
        b"encoding" => entry.encoding = number as u64,
        b"arg" => entry.argument = number as u64,
        b"value" | b"extraData" => entry.value = Some(number),
        // An array of unknown length has the count -1.
        b"count" => entry.value = (number as i64 >= 0).then_some(number),
        b"lowerBound" => entry.lower_bound = Some((number as i64).into()),
        b"dwarfAddressSpace" => entry.address_class = Some(number as u64),
        b"isLocal" => entry.is_local = number != 0,
        b"isDefinition" => entry.is_definition = number != 0,
        b"spFlags" => {
            entry.is_local = number & LOCAL_TO_UNIT != 0;
            entry.is_definition = number & DEFINITION != 0;
        }
        b"language" => entry.language = number as u64,
        b"emissionKind" => entry.is_full = number == FULL_DEBUG,
        _ => {}
    }
}

fn set_node(entry: &mut DebugEntry, name: &[u8], node: Handle) {
    match name {
        b"scope" => entry.scope = node,
        b"file" => entry.file = node,
        b"type" | b"baseType" => entry.ty = node,
        b"elements" | b"types" | b"retainedNodes" | b"variables" => entry.elements = node,
        b"templateParams" => entry.template_parameters = node,
        b"declaration" | b"entity" | b"var" | b"extraData" => entry.subject = node,
        b"expr" => entry.expression = node,
        b"discriminator" => entry.discriminator = node,
        b"globals" => entry.globals = node,
        b"enums" | b"retainedTypes" | b"imports" => entry.retained.push(node),
        _ => {}
    }
}

/// The number that the text form spells with a word. It is 0 for a flag that means nothing here.
pub(crate) fn number_of(word: &[u8]) -> i128 {
    let flag = |flag: DebugFlags| flag.bits().into();
    match word {
        b"true" => 1,
        b"FullDebug" => FULL_DEBUG,
        b"DISPFlagLocalToUnit" => LOCAL_TO_UNIT,
        b"DISPFlagDefinition" => DEFINITION,
        b"DIFlagPrivate" => flag(DebugFlags::PRIVATE),
        b"DIFlagProtected" => flag(DebugFlags::PROTECTED),
        b"DIFlagPublic" => flag(DebugFlags::PUBLIC),
        b"DIFlagFwdDecl" => flag(DebugFlags::DECLARATION),
        b"DIFlagVirtual" => flag(DebugFlags::VIRTUAL),
        b"DIFlagArtificial" => flag(DebugFlags::ARTIFICIAL),
        b"DIFlagStaticMember" => flag(DebugFlags::STATIC_MEMBER),
        b"DIFlagBitField" => flag(DebugFlags::BIT_FIELD),
        b"DIFlagEnumClass" => flag(DebugFlags::ENUM_CLASS),
        b"DW_TAG_GNU_template_template_param" => DW_TAG_GNU_template_template_param.0.into(),
        b"DW_TAG_GNU_template_parameter_pack" => DW_TAG_GNU_template_parameter_pack.0.into(),
        b"DW_OP_LLVM_fragment" => operation::FRAGMENT.into(),
        b"DW_OP_LLVM_convert" => operation::CONVERT.into(),
        b"DW_OP_LLVM_arg" => operation::ARGUMENT.into(),
        _ if word.starts_with(b"DW_OP_") => {
            find(word, |n| DwOp(n).static_string()).unwrap_or(operation::UNKNOWN.into())
        }
        _ if word.starts_with(b"DW_TAG_") => find(word, |n| DwTag(n.into()).static_string()).unwrap_or(0),
        _ if word.starts_with(b"DW_ATE_") => find(word, |n| DwAte(n).static_string()).unwrap_or(0),
        _ if word.starts_with(b"DW_LANG_") => find(word, |n| DwLang(n.into()).static_string()).unwrap_or(0),
        _ => 0,
    }
}

/// The standard's own numbers all fit in a byte.
fn find(word: &[u8], name_of: impl Fn(u8) -> Option<&'static str>) -> Option<i128> {
    (0..=u8::MAX).find(|&number| name_of(number).is_some_and(|name| name.as_bytes() == word)).map(i128::from)
}
