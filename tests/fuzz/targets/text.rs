#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

const VOCABULARY: &str = "\
i1|i2|i4|i7|i8|i16|i24|i32|i48|i64|i65|i128|i200|i256|<1 x i32>|<2 x i16>|<3 x i8>|<4 x i8>|<8 x i4>|<5 x i1>|<2 x i64>
half|bfloat|float|double|fp128|x86_fp80|<2 x half>|<3 x float>|<4 x bfloat>|<1 x double>
i8|i32|i64|float|ptr|{}|{ i1, ptr }|<{ i8, i64 }>|[0 x i8]|[3 x half]|[2 x { i24, <2 x i8> }]|<2 x ptr>|void|token|label
ptr|ptr addrspace(1)|ptr addrspace(3)|ptr addrspace(4)|ptr addrspace(5)|ptr addrspace(7)|ptr addrspace(101)|i8*
0|1|2|3|4|5|7|8|16|31|32|63|64|101|255|-1|-128|2147483648|4294967296|9223372036854775807|-9223372036854775808
0|1|undef|poison|zeroinitializer|null|true|false
add|sub|mul|udiv|sdiv|urem|srem|shl|lshr|ashr|and|or|xor
fadd|fsub|fmul|fdiv|frem
trunc|zext|sext|bitcast|fptrunc|fpext|fptoui|fptosi|uitofp|sitofp|ptrtoint|inttoptr|addrspacecast
eq|ne|ult|ule|sgt|sge|oeq|one|ord|uno|ueq
xchg|add|nand|max|umin|uinc_wrap|usub_sat|fadd|fmax|fminimum
unordered|monotonic|acquire|release|acq_rel|seq_cst
smax|umin|ushl_sat|clmul|ctlz|cttz|abs|fshl|fshr|uadd|ssub|smul|umul
ctpop|bswap|bitreverse|sqrt|fabs|floor|round|exp|log2|sin|canonicalize
memcpy|memmove
internal|private|weak|linkonce_odr|common|available_externally|extern_weak|appending|external
global|constant|thread_local global
ptx_kernel|ptx_device|internal|weak
noinline|alwaysinline|noreturn|optnone
zeroext|signext|noundef|inreg|noalias readonly|alignstack(16)
volatile|atomic|nsw|nuw|exact|disjoint|fast|inbounds";

fuzz_target!(|input: &[u8]| lowerdeck_fuzz::compile(input, input.len()));
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    lowerdeck_fuzz::mutate_words(data, size, most, seed, VOCABULARY)
});
