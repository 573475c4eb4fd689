//! Translates rewrites to Rust: a function for each way to match each rule, and tables that pick the few to try.

mod matchers;
mod numbers;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lowerdeck_ir::Ty;

use super::{Form, Number, Rewrite};
use crate::Sources;
use crate::generate::listing::{Listing, comma_list};

/// One rule, with the operands of some commutative operations exchanged.
struct Variant<'r> {
    rewrite: &'r Rewrite,
    swapped: Vec<usize>,
}

impl Variant<'_> {
    /// In the order that the instruction has them.
    fn operands(&self, value: usize) -> Vec<usize> {
        let mut operands = self.rewrite.operands(value).to_vec();
        if self.swapped.contains(&value) {
            operands.swap(0, 1);
        }
        operands
    }

    /// The operation that the instruction's operand `n` must have, if any.
    fn operand_op(&self, n: usize) -> Option<String> {
        let form = |value: usize| &self.rewrite.pattern[value].form;
        let operand = self.operands(0)[n];
        match if let Form::Same(first) = *form(operand) { form(first) } else { form(operand) } {
            Form::Operation { signature, .. } => Some(op_constant(&signature.name)),
            Form::Undef => Some(op_constant("undef")),
            form if form.is_constant() => Some(op_constant("constant")),
            _ => None,
        }
    }

    /// Whether the instruction's last operand must be an `i1`.
    fn needs_truth(&self) -> bool {
        let pattern = &self.rewrite.pattern;
        self.operands(0).last().is_some_and(|&last| pattern[pattern[last].typed_as].types.only() == Some(Ty::I1))
    }

    /// Whether two of the instruction's operands must be one value.
    fn needs_same(&self, a: usize, b: usize) -> bool {
        let operands = self.rewrite.operands(0);
        matches!(self.rewrite.pattern[operands[b]].form, Form::Same(first) if first == operands[a])
    }
}

fn op_constant(name: &str) -> String {
    format!("Op::{}", name.to_uppercase())
}

/// Whether the pattern can match more if it also takes an operation's operands in the other order.
fn is_worth_swapping(rewrite: &Rewrite, value: usize) -> bool {
    let Form::Operation { signature, operands, .. } = &rewrite.pattern[value].form else { return false };
    if !signature.is_commutative {
        return false;
    }
    let first_of = |value: usize| if let Form::Same(first) = rewrite.pattern[value].form { first } else { value };
    let [a, b] = [operands[0], operands[1]].map(first_of);
    let is_unconstrained = |operand: usize| {
        matches!(rewrite.pattern[operand].form, Form::Operand { is_immediate: false, .. })
            && (0..rewrite.pattern.len()).filter(|&other| first_of(other) == operand).count() == 1
            && !rewrite.guard.has(&|part| matches!(part, Number::Fact(of, _) if *of == operand))
    };
    // The optimiser keeps a constant on the right.
    a != b && !rewrite.pattern[b].form.is_constant() && !(is_unconstrained(a) && is_unconstrained(b))
}

fn variants(rewrite: &Rewrite) -> Vec<Variant<'_>> {
    let mut all = vec![Vec::new()];
    for value in (0..rewrite.pattern.len()).filter(|&value| is_worth_swapping(rewrite, value)) {
        all = all.into_iter().flat_map(|swapped| [swapped.clone(), [swapped, vec![value]].concat()]).collect();
    }
    all.into_iter().map(|swapped| Variant { rewrite, swapped }).collect()
}

/// The source of the items that the `rewrites!` macro expands to.
pub fn generate(rewrites: &[Rewrite], sources: &Sources) -> String {
    let mut by_root: BTreeMap<&str, Vec<Variant>> = BTreeMap::new();
    for rewrite in rewrites {
        if let Form::Operation { signature, .. } = &rewrite.pattern[0].form {
            by_root.entry(&signature.name).or_default().extend(variants(rewrite));
        }
    }
    let mut out = Listing::default();
    out.line("pub use generated::SOURCES;");
    out.line("use generated::rewrite_instruction;");
    out.line("");
    out.line("#[allow(warnings, clippy::all)]");
    out.open("mod generated {");
    out.line("use crate::matching::*;");
    out.line("");
    out.line("#[inline]");
    out.open("pub fn rewrite_instruction(r: &mut impl Rewriter, d: Value) -> Option<Value> {");
    out.line("let f = r.function();");
    out.open("match f[d].op {");
    for name in by_root.keys() {
        let choice = format!("{name}::candidates(f, d)");
        out.line(format!(
            "{} => {{ let set = {choice}; first_match(r, d, set, &{name}::MATCHERS) }}",
            op_constant(name)
        ));
    }
    out.line("_ => None,");
    out.close("}");
    out.close("}");
    for (name, variants) in &mut by_root {
        // The rule that gains most goes first, and then the one that looks at most.
        variants.sort_by_key(|it| (Reverse(it.rewrite.gain), Reverse(it.rewrite.pattern.len())));
        out.line("");
        out.open(format!("mod {name} {{"));
        out.line("use crate::matching::*;");
        dispatch(variants, &mut out);
        for (n, variant) in variants.iter().enumerate() {
            matchers::matcher(variant, n, sources, &mut out);
        }
        out.close("}");
    }
    // `include_str!` also makes cargo rebuild when a file changes.
    out.line("/// The name and the text of each file.");
    out.open("pub static SOURCES: &[(&str, &str)] = &[");
    for file in &sources.files {
        let path = std::path::absolute(&file.path).unwrap_or_default();
        out.line(format!("({:?}, include_str!({:?})),", file.name, path.display().to_string()));
    }
    out.close("];");
    out.close("}");
    out.finish()
}

/// Each operand's operation leaves a set of matchers, as a mask. Only those in all the sets are tried.
fn dispatch(variants: &[Variant], out: &mut Listing) {
    let words = variants.len().div_ceil(u64::BITS as usize);
    let mask = |is_member: &dyn Fn(&Variant) -> bool| {
        let word = |chunk: &[Variant]| chunk.iter().rev().fold(0, |word, it| word << 1 | u64::from(is_member(it)));
        format!("[{}]", comma_list(variants.chunks(u64::BITS as usize).map(|chunk| format!("{:#x}", word(chunk)))))
    };
    let count = variants[0].operands(0).len();
    let names = comma_list((0..variants.len()).map(|n| format!("rule_{n}")));
    out.line(format!("pub static MATCHERS: [Matcher; {}] = [{names}];", variants.len()));
    out.line("");
    out.open(format!("pub fn candidates(f: &Function, d: Value) -> [u64; {words}] {{"));
    out.line(format!("let Some(args) = operands::<{count}>(f, d) else {{ return [0; {words}] }};"));
    out.line(format!("let mut set = [u64::MAX; {words}];"));
    for n in 0..count {
        let mut ops: Vec<_> = variants.iter().filter_map(|variant| variant.operand_op(n)).collect();
        ops.sort_unstable();
        ops.dedup();
        out.open(format!("keep(&mut set, match f[args[{n}]].op {{"));
        for op in ops {
            out.line(format!("{op} => {},", mask(&|it| it.operand_op(n).is_none_or(|wanted| wanted == op))));
        }
        out.line(format!("_ => {},", mask(&|it| it.operand_op(n).is_none())));
        out.close("});");
        for earlier in (0..n).filter(|&earlier| variants.iter().any(|it| it.needs_same(earlier, n))) {
            let others = mask(&|it| !it.needs_same(earlier, n));
            out.line(format!("if args[{earlier}] != args[{n}] {{ keep(&mut set, {others}); }}"));
        }
    }
    if variants.iter().any(Variant::needs_truth) {
        let others = mask(&|it| !it.needs_truth());
        out.line(format!("if f[args[{}]].ty != Ty::I1 {{ keep(&mut set, {others}); }}", count - 1));
    }
    out.line("set");
    out.close("}");
}
