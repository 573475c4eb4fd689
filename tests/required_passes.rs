//! What the passes must do at every level, since the code would otherwise be wrong or be refused.

mod common;

use common::{options, ptx_with};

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
    for level in [0, 2] {
        let ptx = ptx_with(&ir, &options("sm_80", level));
        assert!(!ptx.contains("cluster"), "{ptx}");
    }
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
