//! Spells a rule set as Rust: static tables, and constants that name their rows.

mod literals;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use lowerdeck_runtime::ir::Op;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::{Role, RuleSet, Sources};
use literals::Rust;

/// What Rust calls a table, a setting or a space.
pub(crate) fn constant_name(name: &str) -> String {
    name.to_shouty_snake_case()
}

/// What Rust calls an enumeration or one of its members.
pub(crate) fn type_name(name: &str) -> String {
    name.to_upper_camel_case()
}

/// The items that the `rules!` macro expands to.
pub fn generate(set: &RuleSet, sources: &Sources) -> TokenStream {
    let tables = set.tables().rust();
    // `include_str!` also makes cargo rebuild when a file changes.
    let files = sources.files.iter().map(|file| {
        let (name, path) = (&file.name, std::path::absolute(&file.path).unwrap_or_default().display().to_string());
        quote!((#name, include_str!(#path)))
    });
    let is_table = |op: &Op| matches!(set.operations[op.index()].role, Role::Table { .. });
    let table_names = set.all_ops().filter(is_table).map(|op| {
        let (name, number) = (format_ident!("{}", constant_name(&set.operations[op.index()].name)), op.0);
        quote!(pub const #name: ::lowerdeck_runtime::ir::Op = ::lowerdeck_runtime::ir::Op(#number);)
    });
    let settings = set.settings.iter().enumerate().map(|(n, setting)| {
        let name = format_ident!("{}", constant_name(&setting.name));
        quote!(pub const #name: usize = #n;)
    });
    let spaces = set.enumerations[0].members.iter().zip(&set.spaces).map(|(name, number)| {
        let name = format_ident!("{}", constant_name(name));
        quote!(pub const #name: u32 = #number;)
    });
    let enumerations = set.enumerations[crate::build::PROVIDED_ENUMERATIONS..].iter().map(|enumeration| {
        let name = format_ident!("{}", type_name(&enumeration.name));
        let members: Vec<_> = enumeration.members.iter().map(|member| format_ident!("{}", type_name(member))).collect();
        quote! {
            /// An `enum` of the rules. As a number, it is an input or an output of their tables.
            #[allow(missing_docs, dead_code)]
            #[derive(Clone, Copy, PartialEq, Eq, Debug)]
            pub enum #name { #(#members),* }

            impl #name {
                /// The members, by number.
                #[allow(dead_code)]
                pub const ALL: &[#name] = &[#(#name::#members),*];
            }
        }
    });
    quote! {
        /// The legalizer, the selector and the decision tables.
        pub static TABLES: ::lowerdeck_runtime::tables::Tables<'static> = {
            use ::lowerdeck_runtime::tables::*;
            #[allow(dead_code)]
            const fn span(start: u32, len: u32) -> Span { Span { start, len } }
            #tables
        };

        /// The name and the text of each file, the root first.
        #[allow(dead_code)]
        pub static SOURCES: &[(&str, &str)] = &[#(#files),*];

        /// Each `table`, `text` and `const`.
        #[allow(missing_docs, dead_code)]
        pub mod table { #(#table_names)* }

        /// Each `setting`, by its place in `Target::settings`.
        #[allow(missing_docs, dead_code)]
        pub mod setting { #(#settings)* }

        /// Each address space, by its number in the IR.
        #[allow(missing_docs, dead_code)]
        pub mod space { #(#spaces)* }

        #(#enumerations)*
    }
}
