use lowerdeck_abi::{Class, Field, Record, Signature, Target, Types};

#[test]
fn a_record_built_in_code_has_offsets_and_a_signature() {
    let mut types = Types::new(Target::Amdgpu);
    let (byte, int) = (types.integer(8, false).unwrap(), types.integer(32, true).unwrap());
    let pair = types.array(int, 2).unwrap();
    let fields =
        [Field::new("tag", byte), Field::bits("low", int, 5), Field::bits("high", int, 9), Field::new("at", pair)];
    let record = types.record(Record::structure("cell", fields)).unwrap();

    let layout = types.layout(record).unwrap();
    let places: Vec<_> = layout.fields.iter().map(|field| (field.offset, field.bit, field.width)).collect();
    assert_eq!((layout.size, layout.align), (12, 4));
    assert_eq!(places, [(0, 0, None), (1, 0, Some(5)), (1, 5, Some(9)), (4, 0, None)]);

    let function = types.classify(&Signature::new("put", Some(byte), [record])).unwrap();
    let argument = &function.arguments[0];
    assert_eq!((argument.class, argument.rule.name), (Class::Expand, "fits the registers"));
    assert_eq!(function.declaration(), "declare zeroext i8 @put(i8, i16, i8, [2 x i32])");
}

#[test]
fn names_stay_in_their_place_and_apart() {
    let mut types = Types::new(Target::Nvptx);
    let records = ["s", "s", "s.1"].map(|name| types.record(Record::structure(name, [])).unwrap());
    assert_eq!(records.map(|ty| types.llvm_type(ty).unwrap()), ["%struct.s", "%struct.s.1", "%struct.s_1"]);
    let function = types.classify(&Signature::kernel("a\"\n", [])).unwrap();
    assert_eq!(function.declaration(), r#"declare ptx_kernel void @"a\22\0A"()"#);
}

#[test]
fn misuse_is_an_error() {
    let mut types = Types::new(Target::Amdgpu);
    let int = types.integer(32, true).unwrap();
    let array = types.array(int, 4).unwrap();
    assert!(types.integer(24, true).is_err());
    assert!(types.vector(array, 2).is_err());
    assert!(types.array(array, u64::MAX).is_err());
    assert!(types.aligned(int, 0).is_err());
    assert!(types.record(Record::structure("s", [Field::bits("wide", int, 33)])).is_err());
    assert!(types.classify(&Signature::new("f", None, [array])).is_err());
    assert!(types.classify(&Signature::new("", None, [])).is_err());
    assert!(Types::new(Target::Amdgpu).layout(array).is_err());
}
