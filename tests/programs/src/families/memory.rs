//! Loads, stores, allocas, and the operations on blocks of bytes.

use fastrand::Rng;

use super::scratch::{SPACES, Space};
use super::vectors::vector_types;
use crate::kernel::{Kernel, Row, Value};
use crate::reference::float::FORMATS;
use crate::types::Type::Int;
use crate::types::{Bits, Type, regroup, small, wrap};
use crate::{Case, sample};

pub fn first_class_types() -> Vec<Type> {
    let integers = [1, 4, 7, 8, 9, 16, 17, 24, 32, 33, 48, 64, 65, 96, 128, 129, 256].map(Int);
    integers.into_iter().chain(FORMATS.map(Type::Float)).chain(vector_types()).collect()
}

fn alignments(ty: &Type) -> Vec<u32> {
    [1, 2, 4, 8, 16].into_iter().filter(|&align| align <= 2 * ty.bytes()).collect()
}

/// Loads and stores of every type at every alignment in every address space, and allocas.
pub fn loads_and_stores(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in &first_class_types() {
        for space in SPACES {
            cases.extend([loads(rng, ty, space), stores(rng, ty, space)]);
        }
        cases.extend([constant_loads(rng, ty), alloca(rng, ty, false)]);
    }
    cases.extend([Int(8), Int(64), Int(32).vector(4)].map(|ty| alloca(rng, &ty, true)));
    cases
}

fn loads(rng: &mut Rng, ty: &Type, space: Space) -> Case {
    let mut kernel = Kernel::new(format!("load {} {}", ty.mangled(), space.name()));
    let scratch = kernel.scratch(space, 16 + ty.bytes());
    for align in alignments(ty) {
        let (place, input) = (kernel.offset(&scratch, &Value::int(32, align)), kernel.input_place(ty));
        kernel.copy_bytes(&place, &input, ty.bytes());
        let volatile = if rng.u8(..4) == 0 { "volatile " } else { "" };
        let loaded = kernel.emit(ty, format!("load {volatile}{ty}, {place}, align {align}"));
        kernel.exact(&format!("{volatile}load at align {align}"), &loaded);
    }
    let inputs = (0..8).map(|_| sample::scalars(rng, &vec![ty.clone(); alignments(ty).len()]));
    kernel.finish(&inputs.map(|inputs| Row::new(inputs.clone(), inputs)).collect::<Vec<_>>())
}

fn stores(rng: &mut Rng, ty: &Type, space: Space) -> Case {
    const GUARD: u8 = 0x5a;
    let mut kernel = Kernel::new(format!("store {} {}", ty.mangled(), space.name()));
    let scratch = kernel.scratch(space, 17 + ty.bytes());
    for align in alignments(ty) {
        let [before, place, after] =
            [align - 1, align, align + ty.bytes()].map(|at| kernel.offset(&scratch, &Value::int(32, at)));
        let value = if rng.bool() { kernel.dirty_input(ty) } else { kernel.input(ty) };
        kernel.line(format!("store i8 {GUARD}, {before}"));
        kernel.line(format!("store i8 {GUARD}, {after}"));
        kernel.line(format!("store {value}, {place}, align {align}"));
        kernel.memory_result(&format!("store at align {align}"), ty, &place);
        for (label, guard) in [("the byte before", before), ("the byte after", after)] {
            let byte = kernel.emit(&Int(8), format!("load volatile i8, {guard}"));
            kernel.exact(label, &byte);
        }
        let again = kernel.emit(ty, format!("load volatile {ty}, {place}, align {align}"));
        kernel.exact(&format!("the load of what was stored at align {align}"), &again);
    }
    let row = |_| {
        let inputs = sample::scalars(rng, &vec![ty.clone(); alignments(ty).len()]);
        let results =
            inputs.chunks(ty.lanes() as usize).flat_map(|value| [value, &[GUARD.into(), GUARD.into()], value].concat());
        Row::new(inputs.clone(), results.collect())
    };
    kernel.finish(&(0..8).map(row).collect::<Vec<_>>())
}

fn constant_loads(rng: &mut Rng, ty: &Type) -> Case {
    let mut kernel = Kernel::new(format!("load {} constant", ty.mangled()));
    let values = [(); 3].map(|()| sample::scalars(rng, std::slice::from_ref(ty)));
    for align in alignments(ty) {
        let stride = ty.bytes().next_multiple_of(align);
        let bytes = |value: &Vec<Bits>| {
            let mut bytes = regroup(value, ty.element().bits(), ty.bits())[0].to_bytes_le();
            bytes.resize(stride as usize, 0);
            bytes
        };
        let text: String = values.iter().flat_map(bytes).map(|byte| format!("\\{byte:02X}")).collect();
        let (name, size) = (format!("@{}_{align}", kernel.name), 3 * stride);
        kernel.globals += &format!("{name} = addrspace(4) constant [{size} x i8] c\"{text}\", align {align}\n");
        let place =
            kernel.emit(&Type::Pointer(4), format!("getelementptr [{stride} x i8], ptr addrspace(4) {name}, i32 %row"));
        let loaded = kernel.load(ty, &place, align);
        kernel.exact(&format!("load at align {align}"), &loaded);
    }
    kernel.finish(&values.map(|value| Row::new(Vec::new(), vec![value; alignments(ty).len()].concat())))
}

/// Fills an array on the stack and reads one element, at a variable index. A dynamic array needs sm_52.
fn alloca(rng: &mut Rng, ty: &Type, dynamic: bool) -> Case {
    let (pointer, lanes) = (Type::Pointer(0), ty.lanes() as usize);
    let mut kernel = Kernel::new(format!("alloca {}{}", ty.mangled(), if dynamic { " dynamic" } else { "" }));
    let index = kernel.dirty_input(&Int(8));
    let count = if dynamic { kernel.emit(&Int(32), "add i32 %thread, 3") } else { Value::int(32, 3) };
    let saved = dynamic.then(|| kernel.call(&pointer, "llvm.stacksave.p0", &[]));
    let array = kernel.emit(&pointer, format!("alloca {ty}, {count}"));
    for slot in 0..3 {
        let (value, place) =
            (kernel.dirty_input(ty), kernel.emit(&pointer, format!("getelementptr {ty}, {array}, i32 {slot}")));
        kernel.line(format!("store {value}, {place}"));
    }
    let place = kernel.emit(&pointer, format!("getelementptr {ty}, {array}, {index}"));
    let loaded = kernel.emit(ty, format!("load {ty}, {place}"));
    if let Some(saved) = saved {
        kernel.call(&Type::Void, "llvm.stackrestore.p0", &[saved]);
    }
    kernel.exact("the element", &loaded);
    let row = |number: usize| {
        let values = sample::scalars(rng, &vec![ty.clone(); 3]);
        Row::new([&[(number % 3).into()], &values[..]].concat(), values[number % 3 * lanes..][..lanes].to_vec())
    };
    kernel.finish(&(0..9).map(row).collect::<Vec<_>>())
}

const AREA: usize = 192;

/// `memcpy`, `memmove` and `memset` as intrinsics, and those and `memcmp` and `bcmp` as undefined functions.
pub fn block_memory(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for name in ["llvm.memcpy", "llvm.memmove", "llvm.memset"] {
        let lengths = [0, 1, 3, 7, 8, 16, 23, 32, 64, 100, 150].map(Some).into_iter().chain([None]);
        for (length, space) in lengths.flat_map(|length| SPACES.map(|space| (length, space))) {
            cases.extend(
                [1, 1 << rng.u32(1..=2), 1 << rng.u32(3..=4)].map(|align| block(rng, name, space, length, align)),
            );
        }
    }
    for length in [None, Some(0), Some(5), Some(16)] {
        cases.extend(["memcpy", "memmove", "memset"].map(|name| block(rng, name, Space::Generic, length, 1)));
        cases.extend(["memcmp", "bcmp"].map(|name| comparison(rng, name, length)));
    }
    cases
}

fn length_name(length: Option<usize>) -> String {
    length.map_or("variable".into(), |length| format!("{length} bytes"))
}

fn block(rng: &mut Rng, name: &str, space: Space, length: Option<usize>, align: usize) -> Case {
    let (area, is_intrinsic) = (Int(8).vector(AREA as u32), name.starts_with("llvm."));
    let (sets, moves) = (name.ends_with("set"), name.ends_with("move"));
    let mut kernel = Kernel::new(format!("{name} {} {} align {align}", space.name(), length_name(length)));
    let size_type = Int(if is_intrinsic && rng.bool() { 32 } else { 64 });
    let [to, from, count, byte] = [Int(32), Int(32), size_type.clone(), Int(8)].map(|ty| kernel.dirty_input(&ty));
    let target = kernel.scratch_input(space, &area);
    let source_space = if is_intrinsic { *sample::pick(rng, &SPACES) } else { space };
    let source = match (moves, rng.bool()) {
        (true, true) => kernel.cast("addrspacecast", &target, &Type::Pointer(0)),
        (true, false) => target.clone(),
        (false, _) => kernel.scratch_input(source_space, &area),
    };
    let [to, from] = [(&target, to), (&source, from)].map(|(base, offset)| {
        let place = kernel.offset(base, &offset);
        Value::new(&place.ty, format!("align {align} {}", place.name))
    });
    let count = length.map_or(count, |length| Value::new(&size_type, length));
    if is_intrinsic {
        let source_type = if sets { String::new() } else { format!(".{}", from.ty.mangled()) };
        let intrinsic = format!("{name}.{}{source_type}.{size_type}", to.ty.mangled());
        kernel.call(&Type::Void, &intrinsic, &[to, if sets { byte } else { from }, count, Value::int(1, false)]);
    } else {
        let second = if sets { kernel.cast("sext", &byte, &Int(32)) } else { from };
        let returned = kernel.call(&Type::Pointer(0), name, &[to.clone(), second, count]);
        let same =
            kernel.emit(&Int(1), format!("icmp eq {returned}, {}", to.name.rsplit(' ').next().unwrap_or_default()));
        kernel.exact("whether the target is returned", &same);
    }
    kernel.memory_result("the target", &area, &target);
    let row = |number: usize| {
        let (count, byte) = (length.unwrap_or(if number < 4 { number } else { rng.usize(..=150) }), rng.u8(..));
        let [to, from] = [(); 2].map(|()| rng.usize(..=32 / align) * align);
        let [target, other] = [(); 2].map(|()| (0..AREA).map(|_| Bits::from(rng.u8(..))).collect::<Vec<_>>());
        let source = if moves { &target } else { &other };
        let mut after = target.clone();
        (0..count).for_each(|index| after[to + index] = if sets { byte.into() } else { source[from + index].clone() });
        let inputs = [to, from, count, byte.into()].map(Bits::from).into_iter().chain(target);
        let returned = (!is_intrinsic).then_some(Bits::from(true));
        Row::new(
            inputs.chain(other.into_iter().filter(|_| !moves)).collect(),
            returned.into_iter().chain(after).collect(),
        )
    };
    kernel.finish(&(0..if length.is_some() { 6 } else { 24 }).map(row).collect::<Vec<_>>())
}

fn comparison(rng: &mut Rng, name: &str, length: Option<usize>) -> Case {
    let mut kernel = Kernel::new(format!("{name} {}", length_name(length)));
    let count = kernel.input(&Int(64));
    let [a, b] = [(); 2].map(|()| {
        let place = kernel.input_place(&Int(8).vector(25));
        kernel.offset(&place, &Value::int(32, 1))
    });
    let order = kernel.call(&Int(32), name, &[a, b, length.map_or(count, |length| Value::int(64, length))]);
    let sign = match name {
        "memcmp" => kernel.call(&Int(2), "llvm.scmp.i2.i32", &[order, Value::int(32, 0)]),
        _ => kernel.emit(&Int(1), format!("icmp ne {order}, 0")),
    };
    kernel.exact("the sign", &sign);
    let row = |_| {
        let count = vec![Bits::from(length.unwrap_or(rng.usize(..=24)))];
        let a: Vec<Bits> = (0..25).map(|_| rng.u8(..).into()).collect();
        let b: Vec<Bits> =
            a.iter().map(|same| if rng.u8(..12) == 0 { rng.u8(..).into() } else { same.clone() }).collect();
        let order = a[1..][..small(&count[0])].cmp(&b[1..][..small(&count[0])]);
        Row::new([count, a, b].concat(), vec![wrap((order as i8).into(), sign.ty.bits())])
    };
    kernel.finish(&(0..64).map(row).collect::<Vec<_>>())
}
