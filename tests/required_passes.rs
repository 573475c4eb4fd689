//! What the passes must do at every level, since the code would otherwise be wrong or be refused.

mod common;

use common::{options, ptx_with};

fn at_each_level(ir: &str, check: impl Fn(&str)) {
    for level in [0, 2] {
        check(&ptx_with(ir, &options("sm_80", level)));
    }
}

#[test]
fn code_behind_a_question_goes_at_any_depth() {
    let link = |n: usize| {
        format!(
            "br i1 %on{n}, label %yes{n}, label %join{n}\nyes{n}: br label %join{n}
            join{n}: %on{} = phi i1 [true, %yes{n}], [false, %{}]\n",
            n + 1,
            if n == 0 { "entry".into() } else { format!("join{}", n - 1) }
        )
    };
    let chain: String = (0..40).map(link).collect();
    let ir = format!(
        "@name = constant [12 x i8] c\"__CUDA_ARCH\\00\"
        declare i32 @__nvvm_reflect(ptr)
        define internal void @on_hopper() {{
          call void @llvm.nvvm.barrier.cluster.arrive()
          ret void
        }}
        define void @f() {{
        entry: %slot = alloca i32
          %answer = call i32 @__nvvm_reflect(ptr @name)
          store i32 %answer, ptr %slot
          %arch = load i32, ptr %slot
          %on0 = icmp sgt i32 %arch, 890
          {chain}
          br i1 %on40, label %hopper, label %done
        hopper: call void @llvm.nvvm.barrier.cluster.wait()
          call void @on_hopper()
          br label %done
        done: ret void
        }}"
    );
    at_each_level(&ir, |ptx| assert!(!ptx.contains("cluster"), "{ptx}"));
}

#[test]
fn a_condition_that_stays_false_round_a_loop_is_folded() {
    let ir = "define void @f(ptr %p) {
        entry: br label %poll
        poll: %failed = phi i1 [false, %entry], [%again, %poll]
          %busy = load volatile i1, ptr %p
          %again = and i1 %busy, %failed
          br i1 %busy, label %poll, label %check
        check: br i1 %again, label %report, label %done
        report: store volatile i32 4711, ptr %p
          br label %done
        done: ret void
        }";
    at_each_level(ir, |ptx| assert!(!ptx.contains("4711"), "{ptx}"));
}

#[test]
fn constants_and_the_sizes_of_objects_are_known() {
    let ir = "@row = global [100 x i8] zeroinitializer
        define void @f(ptr %p, i32 %x) {
          %tail = getelementptr i8, ptr @row, i64 23
          %left = call i32 @llvm.objectsize.i32.p0(ptr %tail, i1 false, i1 false, i1 false)
          %nothing = call i32 @llvm.objectsize.i32.p0(ptr null, i1 false, i1 false, i1 false)
          %unknown = call i32 @llvm.objectsize.i32.p0(ptr null, i1 false, i1 true, i1 false)
          store volatile i32 %left, ptr %p
          store volatile i32 %nothing, ptr %p
          store volatile i32 %unknown, ptr %p
          %pair = call i1 @llvm.is.constant.sl_i8i8s({i8, i8} {i8 1, i8 2})
          %variable = call i1 @llvm.is.constant.i32(i32 %x)
          %first = select i1 %pair, i32 501, i32 500
          store volatile i32 %first, ptr %p
          br i1 %variable, label %immediate, label %done
        immediate: call void asm sideeffect \"nanosleep.u32 $0;\", \"n\"(i32 %x)
          br label %done
        done: ret void
        }";
    at_each_level(ir, |ptx| common::assert_in_order(ptx, &[", 77;", ", 0;", ", -1;", ", 501;"]));
}

#[test]
fn an_alloca_in_a_loop_is_one_slot_unless_a_later_trip_can_reach_it() {
    let grows = |carried: &str, uses: &str, metadata: &str| {
        let ir = format!(
            "declare void @keep(ptr)
            define void @f(ptr %p, i64 %n) {{
            entry: br label %trip
            trip: %earlier = phi ptr [%p, %entry], [{carried}, %trip]
              %buffer = alloca [8 x i8]
              %at = getelementptr i8, ptr %buffer, i64 %n
              store volatile i8 1, ptr %at
              {uses}
              %more = load volatile i1, ptr %earlier
              br i1 %more, label %trip, label %done
            done: ret void
            }}\n{metadata}"
        );
        let found = [0, 2].map(|level| ptx_with(&ir, &options("sm_80", level)).contains("alloca"));
        assert_eq!(found[0], found[1]);
        found[0]
    };
    assert!(!grows("%p", "", ""));
    assert!(grows("%at", "", ""));
    assert!(grows("%p", "call void @keep(ptr %at)", ""));
    assert!(grows("%p", "store ptr %at, ptr %p", ""));
    assert!(!grows("%p", "call void @keep(ptr %at)", "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}"));
}

#[test]
fn the_locals_of_a_switch_in_a_loop_get_no_phis_that_nothing_reads() {
    const ARMS: usize = 1500;
    let slots: String = (0..ARMS).map(|n| format!("%own{n} = alloca i32\n")).collect();
    let cases: String = (0..ARMS).map(|n| format!("i32 {n}, label %arm{n} ")).collect();
    let arm = |n: usize| {
        format!(
            "arm{n}: store i32 %code, ptr %own{n}\nbr i1 %c, label %set{n}, label %use{n}
            set{n}: store i32 0, ptr %own{n}\nbr label %use{n}
            use{n}: %v{n} = load i32, ptr %own{n}\nstore volatile i32 %v{n}, ptr %p\nbr label %fetch\n"
        )
    };
    let arms: String = (0..ARMS).map(arm).collect();
    let ir = format!(
        "define void @f(ptr %p, i1 %c) {{\n{slots}br label %fetch
        fetch: %code = load volatile i32, ptr %p\nswitch i32 %code, label %done [{cases}]\n{arms}done: ret void\n}}"
    );
    assert!(!common::try_compile(&ir, &options("sm_80", 2)).unwrap().contains("local"));
}
