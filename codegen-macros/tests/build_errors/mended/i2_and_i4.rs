use lowerdeck_runtime::ir::{Op, Ty};
use lowerdeck_runtime::tables::{Key, Target};

lowerdeck_macros::rules!("i2_and_i4.rules");

fn main() {
    for from in [Ty::int(2), Ty::int(4)] {
        let key = Key::new(Op::SIGN_EXTEND_INREG, &[from, Ty::I32]);
        assert!(Target::new(&TABLES).rule_for(&key, &()).is_some());
    }
}
