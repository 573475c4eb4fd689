//! What the NVVM intrinsics become as their constants vary. `files/intrinsics` has other cases, and `templates` has
//! ptxas check all of them.

mod common;

use common::{options, ptx_with, try_compile};

fn module(body: &str) -> String {
    let params = "ptr %p, ptr addrspace(3) %s, ptr addrspace(6) %t, ptr addrspace(7) %c, i16 %h, i32 %w, i64 %l, i1 %b";
    format!("define void @f({params}) {{\n{body}\nret void\n}}")
}

/// The instructions that start so, with `%` for each register.
fn instructions(gpu: &str, start: &str, body: &str) -> Vec<String> {
    let ptx = ptx_with(&module(body), &options(gpu, 2));
    let without_name = |rest: &str| rest.trim_start_matches(char::is_alphanumeric).to_owned();
    let anonymous = |line: &str| {
        let (first, rest) = line.split_once('%').unwrap_or((line, ""));
        let rest = rest.split('%').filter(|part| !part.is_empty()).map(without_name);
        std::iter::once(first.to_owned()).chain(rest).collect::<Vec<_>>().join("%")
    };
    ptx.lines().map(str::trim).filter(|line| line.starts_with(start)).map(anonymous).collect()
}

fn refusal(gpu: &str, body: &str) -> String {
    try_compile(&module(body), &options(gpu, 2)).expect_err("this call should be refused")
}

fn tensor_copy(multicast: bool, hinted: bool, group: u32) -> String {
    let operands = "ptr addrspace(7) %c, ptr addrspace(3) %s, ptr %p, i32 %w, i16 %h, i64 %l";
    format!(
        "call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d({operands}, i1 {multicast}, i1 {hinted}, i32 {group})"
    )
}

fn tensor_product(kind: u32, group: u32, reuse: u32) -> String {
    let operands = "ptr addrspace(6) %t, i64 %l, i64 %l, i32 %w, i1 %b";
    format!("call void @llvm.nvvm.tcgen05.mma.shared({operands}, i32 {kind}, i32 {group}, i32 {reuse})")
}

#[test]
fn flags_add_modifiers_and_their_operands() {
    let copy = "cp.async.bulk.tensor.1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes";
    for (call, modifiers, operands) in [
        (tensor_copy(false, false, 0), "", ""),
        (tensor_copy(true, false, 0), ".multicast::cluster", ", %"),
        (tensor_copy(false, true, 1), ".L2::cache_hint.cta_group::1", ", %"),
        (tensor_copy(true, true, 2), ".multicast::cluster.L2::cache_hint.cta_group::2", ", %, %"),
    ] {
        let expected = format!("{copy}{modifiers} [%], [%, {{%}}], [%]{operands};");
        assert_eq!(instructions("sm_100a", "cp.", &call), [expected]);
    }
}

#[test]
fn numbers_choose_modifiers() {
    for (call, modifiers) in [
        (tensor_product(0, 1, 0), "cta_group::1.kind::f16.collector::a::discard"),
        (tensor_product(1, 2, 1), "cta_group::2.kind::tf32.collector::a::lastuse"),
        (tensor_product(2, 1, 2), "cta_group::1.kind::f8f6f4.collector::a::fill"),
        (tensor_product(3, 2, 3), "cta_group::2.kind::i8.collector::a::use"),
    ] {
        assert_eq!(instructions("sm_100a", "tcgen05", &call), [format!("tcgen05.mma.{modifiers} [%], %, %, %, %;")]);
    }
    for (mode, name) in ["idx", "up", "down", "bfly"].into_iter().enumerate() {
        let call = format!("%r = call {{i32, i1}} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 {mode}, i32 %w, i32 1, i32 31)");
        assert_eq!(instructions("sm_70", "shfl", &call), [format!("shfl.sync.{name}.b32 %|%, %, 1, 31, -1;")]);
    }
}

#[test]
fn what_is_needed_may_depend_on_a_constant() {
    assert_eq!(instructions("sm_90", "cp.", &tensor_copy(false, false, 0)).len(), 1);
    let error = refusal("sm_90", &tensor_copy(false, false, 2));
    assert!(error.contains("needs a target with sm >= 100 and ptx >= 86 and variant != portable"), "{error}");

    assert_eq!(instructions("sm_100f", "tcgen05", &tensor_product(0, 1, 0)).len(), 1);
    assert!(refusal("sm_100f", &tensor_product(3, 1, 0)).contains("variant == specific"));
}

#[test]
fn a_constant_out_of_range_is_refused() {
    for call in
        [tensor_product(5, 1, 0), tensor_product(0, 0, 0), tensor_product(0, 1, 4), tensor_copy(false, false, 3)]
    {
        assert!(refusal("sm_100a", &call).contains("does not take these arguments"), "{call}");
    }
}

#[test]
fn an_operand_that_may_be_a_register_is_checked_only_as_a_constant() {
    let barrier = |id: &str, threads: &str| {
        format!("call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 {id}, i32 {threads})")
    };
    assert_eq!(instructions("sm_80", "bar.", &barrier("15", "%w")), ["bar.sync 15, %;"]);
    assert_eq!(instructions("sm_80", "bar.", &barrier("%w", "64")), ["bar.sync %, 64;"]);
    for call in [barrier("16", "%w"), barrier("%w", "33")] {
        let wanted = "it needs argument 1 >= 0 and argument 1 <= 15 and argument 2 % 32 == 0";
        assert!(refusal("sm_80", &call).contains(wanted), "{}", refusal("sm_80", &call));
    }
    let arrive = |count: &str| format!("call i64 @llvm.nvvm.mbarrier.arrive.noComplete(ptr %p, i32 {count})");
    assert_eq!(instructions("sm_80", "mbarrier.", &arrive("%w")).len(), 1);
    assert!(refusal("sm_80", &arrive("0")).contains("it needs argument 2 > 0"));
}
