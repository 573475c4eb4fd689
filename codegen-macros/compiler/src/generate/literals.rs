//! The tables, as Rust literals.

use lowerdeck_runtime::tables::*;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

/// A value as the Rust expression that makes it.
pub trait Rust {
    fn rust(&self) -> TokenStream;
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Rust for $ty {
            fn rust(&self) -> TokenStream {
                let magnitude = Literal::u128_unsuffixed(i128::from(*self).unsigned_abs());
                if i128::from(*self) < 0 { quote!(-#magnitude) } else { quote!(#magnitude) }
            }
        }
    )*};
}

macro_rules! structs {
    ($($ty:ident $(<$life:lifetime>)? { $($field:ident),* })*) => {$(
        impl Rust for $ty $(<$life>)? {
            fn rust(&self) -> TokenStream {
                let fields = [$((format_ident!(stringify!($field)), self.$field.rust())),*].map(|(name, value)| quote!(#name: #value));
                let name = format_ident!(stringify!($ty));
                quote!(#name { #(#fields),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($ty:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        impl Rust for $ty {
            fn rust(&self) -> TokenStream {
                match self {$(
                    $ty::$variant $(($($item),*))? $({ $($field),* })? => {
                        let (ty, variant) = (format_ident!(stringify!($ty)), format_ident!(stringify!($variant)));
                        let payload = quote!();
                        $(let items = [$($item.rust()),*]; let payload = quote!(#payload (#(#items),*));)?
                        $(
                            let fields = [$((format_ident!(stringify!($field)), $field.rust())),*].map(|(name, value)| quote!(#name: #value));
                            let payload = quote!(#payload { #(#fields),* });
                        )?
                        quote!(#ty::#variant #payload)
                    }
                )*}
            }
        }
    )*};
}

macro_rules! by {
    ($($ty:ty: |$value:ident| $tokens:expr;)*) => {$(
        impl Rust for $ty {
            fn rust(&self) -> TokenStream {
                let $value = self;
                $tokens
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i64);

structs! {
    Tables<'_> {
        text, exprs, ops, slots, rules, places, dispatch, candidates, gates, matches, programs, steps, locals, pieces, outputs,
        catalogue, classes, type_rules, reprs, spaces
    }
    OpInfo { name, params, results, variables, valid, dispatch, by_cell, effect, lanewise, commutative }
    Slot { ty, kind }
    Choices { folds, gates, rules }
    Gate { mask, wanted }
    Candidate { rule, test }
    Rule { guard, when, pattern, body }
    Template { pieces, addresses, absorbed, registers_only }
    Place { file, line, label, demands }
    Program { steps, results }
    Class { prefix, declared_as }
    Piece { text, hole }
    Field { shift, width }
}

enums! {
    Expr { Int(a), Type(a), Access, Field(a), Flag(a), Setting(a), Value(a), IsConstant(a), Zeros(a), SignBits(a), Unary(a, b), Binary(a, b, c), If(a, b, c) }
    Variable { Unused, Param(a), Result(a), Attribute }
    Effect { Pure, Reads, Writes }
    SlotKind { Value, Immediate, Pointer(a), Address, Source }
    Body {
        Select(a), Expand { program, frame }, Split, Defer(a), Call(a), Reject(a), Row(a), Register { class, immediate },
        Promoted(a), Halved, Parts(a)
    }
    Match { Op { local, op }, Constant { local }, Same { local, other }, Bind { local, variable }, Swap { local } }
    Step {
        Constant { to, ty, value }, Float { to, ty, bits }, Emit { to, op, types, access, keeps_flags, args },
        When { to, condition, then, otherwise }, If { to, condition, then, otherwise }, Loop { to, initial, body }
    }
    Output { Value(a), Text(a) }
    Repr { Register { class, immediate }, Promoted(a), Halved, Parts(a), Refused(a) }
    Immediate { No, Decimal, Hex(a) }
    Hole {
        None, Number(a), TypeName(a), Unless { condition, skip }, Operands { first, count }, Part { operand, part },
        Address { operand }, Results { first, count }
    }
}

by! {
    bool: |value| quote!(#value);
    &str: |text| quote!(#text);
    Span: |span| call("span", &[span.start.rust(), span.len.rust()]);
    ExprId: |id| call("ExprId", &[id.0.rust()]);
    Op: |op| call("Op", &[op.0.rust()]);
    Ty: |ty| call("Ty", &[ty.0.rust()]);
    (Span, Op): |entry| { let (name, op) = (entry.0.rust(), entry.1.rust()); quote!((#name, #op)) };
    Unary: |op| { let name = format_ident!("{}", format!("{op:?}")); quote!(Unary::#name) };
    Binary: |op| { let name = format_ident!("{}", format!("{op:?}")); quote!(Binary::#name) };
}

fn call(name: &str, args: &[TokenStream]) -> TokenStream {
    let name = format_ident!("{name}");
    quote!(#name(#(#args),*))
}

impl<T: Rust> Rust for Option<T> {
    fn rust(&self) -> TokenStream {
        self.as_ref().map_or_else(|| quote!(None), |value| call("Some", &[value.rust()]))
    }
}

impl<T: Rust> Rust for &[T] {
    fn rust(&self) -> TokenStream {
        let items = self.iter().map(T::rust);
        quote!(&[#(#items),*])
    }
}

impl<T: Rust, const N: usize> Rust for [T; N] {
    fn rust(&self) -> TokenStream {
        let items = self.iter().map(T::rust);
        quote!([#(#items),*])
    }
}
