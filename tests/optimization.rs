//! What makes the machine code lean: each test shows a saving, and the case in which it must not be made.

mod common;

use common::{assert_in_order, options, ptx_with};
use lowerdeck_simulator::{Device, Grid};

fn ptx(ir: &str) -> String {
    ptx_with(ir, &options("sm_80", 3))
}

/// What one thread of `k(ptr out, i64 x)` leaves in four words.
fn run(ptx: &str, x: u64) -> [u64; 4] {
    let mut device = Device::load(ptx).unwrap();
    let out = device.allocate(&[0; 32]);
    device.launch("k", Grid::linear(1, 1), &[&out.to_le_bytes(), &x.to_le_bytes()]).unwrap();
    let words = device.read(out, 32).unwrap().as_chunks().0;
    std::array::from_fn(|n| u64::from_le_bytes(words[n]))
}

fn copies(ptx: &str) -> usize {
    let is_copy = |line: &&str| line.starts_with("\tmov.") && line.matches(" %r").count() == 2 && !line.contains('{');
    ptx.lines().filter(is_copy).count()
}

#[test]
fn the_space_of_a_pointer_is_asked_only_if_it_is_not_known() {
    let text = ptx("@tile = addrspace(3) global i32 undef
        define ptx_kernel void @k(ptr %out, i64 %x) {
          %tile = addrspacecast ptr addrspace(3) @tile to ptr
          %is_zero = icmp eq i64 %x, 0
          %either = select i1 %is_zero, ptr %out, ptr %tile
          %a = call i1 @llvm.nvvm.isspacep.global(ptr %out)
          %b = call i1 @llvm.nvvm.isspacep.global(ptr %tile)
          %c = call i1 @llvm.nvvm.isspacep.shared(ptr %tile)
          %d = call i1 @llvm.nvvm.isspacep.shared(ptr %either)
          %at1 = getelementptr i64, ptr %out, i64 1
          %at2 = getelementptr i64, ptr %out, i64 2
          %at3 = getelementptr i64, ptr %out, i64 3
          store i1 %a, ptr %out\nstore i1 %b, ptr %at1\nstore i1 %c, ptr %at2\nstore i1 %d, ptr %at3
          ret void
        }");
    assert_eq!(text.matches("isspacep").count(), 1, "{text}");
    assert_eq!([run(&text, 0), run(&text, 1)], [[1, 0, 1, 0], [1, 0, 1, 1]]);
}

fn ptx_at_level_1(ir: &str) -> String {
    common::ptx_with(ir, &common::options("sm_80", 1))
}

#[test]
fn a_pointer_that_is_global_or_null_is_global() {
    let kernel = |other: &str| {
        ptx_at_level_1(&format!(
            "@word = addrspace(3) global i64 undef
            define ptx_kernel void @k(ptr %out, i64 %x) {{
              %is_zero = icmp eq i64 %x, 0
              %found = select i1 %is_zero, ptr null, ptr {other}
              %is_null = icmp eq ptr %found, null
              br i1 %is_null, label %done, label %use
            use: store i64 %x, ptr %found
              store i64 %x, ptr %out
              br label %done
            done: ret void
            }}"
        ))
    };
    let (global, shared) = (kernel("%out"), kernel("addrspacecast (ptr addrspace(3) @word to ptr)"));
    assert!(!global.contains("st.b64") && shared.contains("st.b64"), "{global}{shared}");
    for text in [global, shared] {
        assert_eq!([run(&text, 0)[0], run(&text, 9)[0]], [0, 9]);
    }
}

#[test]
fn a_loop_updates_its_variables_in_place_and_keeps_one_of_two_equal_counters() {
    let text = ptx("define ptx_kernel void @k(ptr %out, i64 %n) {
        entry: br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next_i, %loop]
          %same = phi i64 [0, %entry], [%next_same, %loop]
          %later = phi i64 [1, %entry], [%next_later, %loop]
          %sum = phi i64 [0, %entry], [%next_sum, %loop]
          %term = mul i64 %same, %later
          %next_sum = xor i64 %sum, %term
          %next_i = add i64 %i, 1
          %next_same = add i64 %same, 1
          %next_later = add i64 %later, 1
          %is_done = icmp eq i64 %next_i, %n
          br i1 %is_done, label %done, label %loop
        done: store i64 %next_sum, ptr %out
          ret void
        }");
    assert_eq!((copies(&text), text.matches("add.s64").count()), (0, 2), "{text}");
    assert_eq!(run(&text, 9)[0], (0..9).fold(0, |sum, i| sum ^ (i * (i + 1))));
}

#[test]
fn variables_that_swap_or_outlive_their_update_keep_their_own_registers() {
    let ir = "define ptx_kernel void @k(ptr %out, i64 %n) {
        entry: br label %loop
        loop:
          %a = phi i64 [10, %entry], [%b, %loop]
          %b = phi i64 [20, %entry], [%a, %loop]
          %i = phi i64 [0, %entry], [%next, %loop]
          %twice = phi i64 [1, %entry], [%doubled, %loop]
          %next = add i64 %i, 1
          %doubled = call i64 asm \"mov.b64 $0, 0; add.s64 $0, $1, $1;\", \"=l,l\"(i64 %twice)
          %is_done = icmp eq i64 %next, %n
          br i1 %is_done, label %done, label %loop
        done:
          %v0 = insertelement <4 x i64> poison, i64 %a, i32 0
          %v1 = insertelement <4 x i64> %v0, i64 %b, i32 1
          %v2 = insertelement <4 x i64> %v1, i64 %i, i32 2
          %v3 = insertelement <4 x i64> %v2, i64 %doubled, i32 3
          store <4 x i64> %v3, ptr %out
          ret void
        }";
    for opt_level in [0, 2, 3] {
        let text = ptx_with(ir, &options("sm_80", opt_level));
        assert_eq!([run(&text, 3), run(&text, 4)], [[10, 20, 2, 8], [20, 10, 3, 16]]);
    }
}

#[test]
fn a_loop_goes_round_on_a_true_test() {
    let opposites = [("eq", "ne.s", 5), ("uge", "lt.u", 5), ("ugt", "le.u", 6), ("sge", "lt.s", 5), ("sgt", "le.s", 6)];
    for (exit_test, loop_test, rounds) in opposites {
        let text = ptx(&format!(
            "define ptx_kernel void @k(ptr %out, i64 %n) {{\nentry: br label %loop
            loop: %i = phi i64 [0, %entry], [%next, %loop]\n%next = add i64 %i, 1
              %is_done = icmp {exit_test} i64 %next, %n\nbr i1 %is_done, label %done, label %loop
            done: store i64 %next, ptr %out\nret void\n}}"
        ));
        assert_in_order(&text, &[&format!("setp.{loop_test}64 %p1"), "@%p1 bra $L__BB1;\n$L__BB2:"]);
        assert_eq!(run(&text, 5)[0], rounds);
    }
}

#[test]
fn long_operations_on_values_that_fit_a_word_are_done_in_one() {
    let text = ptx("define ptx_kernel void @k(ptr %out, i64 %x) {
        %low = and i64 %x, 4294967295
        %high = lshr i64 %x, 32
        %quotient = udiv i64 %low, %high
        %remainder = urem i64 %low, 7
        %product = mul i64 %low, %high
        %scaled = shl i64 %low, 3
        %v0 = insertelement <4 x i64> poison, i64 %quotient, i32 0
        %v1 = insertelement <4 x i64> %v0, i64 %remainder, i32 1
        %v2 = insertelement <4 x i64> %v1, i64 %product, i32 2
        %v3 = insertelement <4 x i64> %v2, i64 %scaled, i32 3
        store <4 x i64> %v3, ptr %out
        ret void
    }");
    assert_in_order(&text, &["div.u32", "mul.hi.u32", "mul.wide.u32", "mul.wide.u32"]);
    let (low, high) = (0xfedc_ba98, 0x1234);
    assert_eq!(run(&text, high << 32 | low), [low / high, low % 7, low * high, low << 3]);
}

#[test]
fn a_shuffle_of_bytes_is_one_permutation() {
    const BYTES: [u8; 8] = [0x10, 0x81, 0x32, 0xa3, 0x54, 0xc5, 0x76, 0xe7];
    for lanes in [[3, 2, 1, 0], [1, 1, 3, 2], [1, 5, 3, 7], [2, 1, 7, 4]] {
        let mask = lanes.map(|lane| format!("i32 {lane}")).join(", ");
        let text = ptx(&format!(
            "define ptx_kernel void @k(ptr %out, i64 %x) {{\n%last = getelementptr i64, ptr %out, i64 3
            store i64 %x, ptr %last\n%bytes = load volatile <8 x i8>, ptr %last
            %picked = shufflevector <8 x i8> %bytes, <8 x i8> poison, <4 x i32> <{mask}>
            store <4 x i8> %picked, ptr %out, align 4\nret void\n}}"
        ));
        assert!(text.matches("prmt").count() == 1 && !text.contains("shr.u32"), "{text}");
        let expected = u32::from_le_bytes(lanes.map(|lane| BYTES[lane]));
        assert_eq!(run(&text, u64::from_le_bytes(BYTES))[0], expected.into());
    }
}

#[test]
fn an_update_of_part_of_a_word_has_one_loop_or_none() {
    for (update, loops) in [("or", 0), ("and", 0), ("xor", 0), ("add", 1), ("xchg", 1)] {
        for ty in ["i8", "i16"] {
            let text = ptx(&format!(
                "define {ty} @f(ptr addrspace(1) %p, {ty} %x) {{
                %old = atomicrmw {update} ptr addrspace(1) %p, {ty} %x monotonic\nret {ty} %old\n}}"
            ));
            assert_eq!([text.matches("atom.").count(), text.matches(" bra ").count()], [1, loops], "{text}");
        }
    }
}

#[test]
fn a_variable_stays_in_memory_where_its_phis_would_take_quadratic_work() {
    let nest = |depth: usize| {
        let head = |n| format!("h{n}:\nstore volatile i32 {n}, ptr %p\nbr label %h{}\n", n + 1);
        let latch = |n| format!("l{}:\nbr i1 %c, label %h{n}, label %l{n}\n", n + 1);
        let (heads, latches): (String, String) = (0..depth).map(|n| (head(n), latch(n))).unzip();
        let ir = format!(
            "define void @f(i1 %c, ptr %p) {{\n%s = alloca i32\nstore i32 0, ptr %s\nbr label %h0\n{heads}h{depth}:
            %x = load i32, ptr %s\n%y = add i32 %x, 1\nstore i32 %y, ptr %s\nstore volatile i32 %x, ptr %p
            br label %l{depth}\n{latches}l0:\nret void\n}}"
        );
        common::try_compile(&ir, &common::options("sm_80", 1)).unwrap()
    };
    assert!(!nest(50).contains("st.local") && nest(3000).contains("st.local"));
}

/// Threading its jumps makes two chains with rungs between them, whose dominance frontiers are quadratic.
#[test]
fn short_lived_values_stay_in_registers_in_a_long_ladder_of_tests() {
    const RUNGS: u64 = 1500;
    let rung = |n: u64| {
        let (last, next) = (n - 1, n + 1);
        format!(
            "test{n}:
            %is_left{n} = phi i1 [true, %left{last}], [false, %right{last}]
            %x{n} = load volatile i64, ptr %out
            br i1 %is_left{n}, label %left{n}, label %right{n}
            left{n}:
            %more{n} = add i64 %x{n}, 3
            store volatile i64 %more{n}, ptr %out
            %crosses{n} = icmp eq i64 %x{n}, %x
            br i1 %crosses{n}, label %right{n}, label %test{next}
            right{n}:
            %next{n} = add i64 %x{n}, 1
            store volatile i64 %next{n}, ptr %out
            br label %test{next}\n"
        )
    };
    let rungs: String = (1..=RUNGS).map(rung).collect();
    let text = ptx(&format!(
        "define ptx_kernel void @k(ptr %out, i64 %x) {{
        %is_odd = trunc i64 %x to i1
        br i1 %is_odd, label %right0, label %left0
        left0:\nbr label %test1
        right0:\nbr label %test1
        {rungs}test{}:\nret void\n}}",
        RUNGS + 1
    ));
    assert!(!text.contains(".local"));
    assert_eq!([1, 2, 3000].map(|x| run(&text, x)[0]), [RUNGS, 3 * RUNGS, 3000 + RUNGS - 1000]);
}

#[test]
fn a_shuffle_touches_no_memory_but_is_never_merged_or_dropped() {
    let around = |call: &str| {
        ptx(&format!(
            "define ptx_kernel void @k(ptr addrspace(3) %p, i32 %x) {{
              store i32 %x, ptr addrspace(3) %p
              {call}
              {call}
              %again = load i32, ptr addrspace(3) %p
              %next = add i32 %again, 1
              store i32 %next, ptr addrspace(3) %p
              ret void
            }}"
        ))
    };
    let text = around("call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)");
    assert_eq!([text.matches("shfl.sync").count(), text.matches("ld.shared").count()], [2, 0], "{text}");
    let text = around("call void @llvm.nvvm.bar.warp.sync(i32 -1)");
    assert_eq!([text.matches("bar.warp").count(), text.matches("ld.shared").count()], [2, 1], "{text}");
}

#[test]
fn a_thread_index_is_known_to_be_within_the_limits_of_a_launch() {
    let reads_index = |axis: &str, shift: u32| {
        let ir = format!(
            "define i32 @f() {{
              %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.{axis}()
              %high = lshr i32 %index, {shift}
              ret i32 %high
            }}"
        );
        ptx(&ir).contains("%tid")
    };
    assert!(reads_index("x", 9) && !reads_index("x", 10));
    assert!(reads_index("z", 5) && !reads_index("z", 6));
}
