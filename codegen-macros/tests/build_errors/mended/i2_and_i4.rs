use lowerdeck_runtime::ir::Op;
use lowerdeck_runtime::tables::Dispatch;

lowerdeck_macros::rules!("i2_and_i4.rules");

fn main() {
    assert!(matches!(RULES.tables.op(Op::SIGN_EXTEND_INREG).rules, Dispatch::Function(_)));
}
