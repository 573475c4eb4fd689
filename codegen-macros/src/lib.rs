//! The macro that checks `.rules` files and generates a legalizer and selector from them.

use std::path::{Path, PathBuf};

use lowerdeck_rule_compiler::{Problem, Sources, compile, generate};
use proc_macro::{Span, TokenStream};
use quote::quote_spanned;
use syn::{LitStr, parse_macro_input};

/// Compiles a `.rules` file, named relative to the calling source file, with all that it includes.
///
/// The calling crate must depend on `lowerdeck_runtime`. Each fault in the rules is a build error. The macro defines:
///
/// - `RULES`, the legalizer and selector, and `SOURCES`, the text that they come from;
/// - `Settings`, with a field for each `setting`, a Rust enum for each `enum`, and a module `space` of constants;
/// - `Target`, with a method for each `table`, `text` and `const`, whose structs are in `input` and `output`;
/// - `INTERFACE`, which describes all that to rules that are loaded later.
#[proc_macro]
pub fn rules(input: TokenStream) -> TokenStream {
    rules_over(RUNTIME, &parse_macro_input!(input as LitStr))
}

/// As [`rules!`], for a crate that depends on `lowerdeck_target` alone. That crate gives it the name `rules!`.
#[proc_macro]
pub fn target_rules(input: TokenStream) -> TokenStream {
    rules_over("::lowerdeck_target::internal::runtime", &parse_macro_input!(input as LitStr))
}

/// The path by which generated code names the runtime.
const RUNTIME: &str = "::lowerdeck_runtime";

fn rules_over(runtime: &str, name: &LitStr) -> TokenStream {
    let mut sources = Sources::on_disk();
    let outcome = compile(&beside_caller(name), &mut sources);
    // A macro can warn only by using something that is deprecated.
    let warnings = outcome.iter().flat_map(|rules| &rules.warnings).map(|warning| {
        let message = warning.render(&sources);
        quote_spanned!(name.span()=> const _: () = { #[deprecated = #message] const RULE: () = (); RULE };)
    });
    let mut tokens: TokenStream = quote_spanned!(name.span()=> #(#warnings)*).into();
    let code = outcome.map(|rules| generate(&rules, &sources).replace(RUNTIME, runtime));
    tokens.extend(expansion(code, &sources, Some(name)));
    tokens
}

/// Compiles a file of `rewrite`s, named as for [`rules!`], or with no argument the library's.
///
/// Each fault is a build error, and so is a rule that might not let rewriting end. The macro defines
/// `rewrite_instruction` and `SOURCES`. Its code calls `crate::matching`, a module of `lowerdeck_rewrites`.
#[proc_macro]
pub fn rewrites(input: TokenStream) -> TokenStream {
    use lowerdeck_rule_compiler::rewrites::{compile, generate};
    let name = parse_macro_input!(input as Option<LitStr>);
    let mut sources = Sources::on_disk();
    let rewrites = compile(name.as_ref().map(beside_caller).as_deref(), &mut sources);
    expansion(rewrites.map(|rewrites| generate(&rewrites, &sources)), &sources, name.as_ref())
}

fn beside_caller(name: &LitStr) -> PathBuf {
    let caller = name.span().unwrap().local_file().unwrap_or_default();
    caller.parent().unwrap_or(Path::new("")).join(name.value())
}

fn expansion(code: Result<String, Vec<Problem>>, sources: &Sources, name: Option<&LitStr>) -> TokenStream {
    let span = name.map_or_else(|| Span::call_site().into(), LitStr::span);
    match code {
        Ok(code) => code.parse().expect("the generator writes Rust"),
        Err(problems) => {
            let errors = problems.iter().map(|problem| {
                let message = problem.render(sources);
                quote_spanned!(span=> compile_error!(#message);)
            });
            quote_spanned!(span=> #(#errors)*).into()
        }
    }
}
