//! Values that cross into and out of functions.

use fastrand::Rng;

use super::memory::first_class_types;
use crate::kernel::{Kernel, Row, Value};
use crate::reference::float::Format::{BFloat, Double, Half, Quad, Single};
use crate::types::Type::{Float, Int, Packed, Struct};
use crate::types::{Bits, Type, join, regroup, signed, small, wrap};
use crate::{Case, sample};

pub fn aggregate_types() -> Vec<Type> {
    let empty = Struct(Vec::new());
    vec![
        empty.clone(),
        Int(32).array(0),
        Struct(vec![empty.clone(), Int(16), Int(64).array(0), empty.array(2), Int(8)]),
        Struct(vec![Float(Double)]),
        Struct(vec![Int(1), Int(1), Int(8)]),
        Struct(vec![Int(8), Int(64), Float(Half), Float(Single)]),
        Struct(vec![Int(8), Int(8).array(3), Int(11).array(2)]),
        Struct(vec![Int(32).vector(3), Int(32)]),
        Struct(vec![Int(128), Int(1).vector(5), Float(Quad), Int(65)]),
        Struct(vec![Struct(vec![Float(BFloat), Int(24)]).array(2), Struct(vec![Struct(vec![Float(Half).vector(2)])])]),
        Packed(vec![Int(8), Int(32), Int(16), Float(Double)]),
        Struct(vec![Int(8), Packed(vec![Int(8), Int(16).vector(2), Int(64)]), Int(32)]),
        Int(7).array(3),
        Int(16).array(3),
        Int(8).array(17),
        Int(4).vector(3).array(2),
        Float(Single).array(3).array(2),
    ]
}

/// Parameters and results of device functions and kernels.
pub fn borders(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in first_class_types().into_iter().chain(aggregate_types()) {
        for indirect in [false, true] {
            cases.extend([by_value(rng, &ty, indirect), byval(rng, &ty, indirect)]);
        }
    }
    for width in [1, 2, 7, 8, 9, 16, 17, 24, 32, 33, 48, 65] {
        cases.extend([false, true].map(|is_signed| extended(rng, width, is_signed)));
    }
    let scalars =
        [Int(8), Int(16), Int(32), Int(64), Int(128), Float(Half), Float(BFloat), Float(Single), Float(Double)];
    let vectors = [Int(8).vector(4), Float(Half).vector(2), Int(16).vector(4), Float(Single).vector(4)];
    let plain = [&scalars[..], &vectors].concat();
    for ty in &plain {
        cases.push(variadic(rng, ty));
        let record = Struct(vec![Int(8), ty.clone(), Int(16), ty.array(2)]);
        cases.extend(
            [(ty, false), (&record, false), (&record, true)].map(|(ty, byval)| kernel_parameter(rng, ty, byval)),
        );
    }
    cases.extend([Int(1), Int(4), Int(24), Int(48)].map(|ty| kernel_parameter(rng, &ty, false)));
    cases.push(recursion());
    cases
}

fn aggregate_input(kernel: &mut Kernel, ty: &Type) -> Value {
    ty.leaves().into_iter().fold(Value::new(ty, "poison"), |whole, (path, leaf)| {
        let value = kernel.dirty_input(&leaf);
        if path.is_empty() { value } else { kernel.emit(ty, format!("insertvalue {whole}, {value}, {}", join(path))) }
    })
}

fn aggregate_result(kernel: &mut Kernel, label: &str, value: &Value) {
    for (path, leaf) in value.ty.leaves() {
        let part = if path.is_empty() {
            value.clone()
        } else {
            kernel.emit(&leaf, format!("extractvalue {value}, {}", join(&path)))
        };
        kernel.exact(&format!("{label} at {path:?}"), &part);
    }
}

/// Makes a result of each scalar and vector in the value that `pointer` points at.
pub fn read_leaves(kernel: &mut Kernel, ty: &Type, pointer: &Value) {
    for (path, leaf) in ty.leaves() {
        let indices: String = path.iter().map(|index| format!(", i32 {index}")).collect();
        let place = kernel.emit(&pointer.ty, format!("getelementptr {ty}, {pointer}, i32 0{indices}"));
        let loaded = kernel.load(&leaf, &place, 1);
        kernel.exact(&format!("memory at {path:?}"), &loaded);
    }
}

/// Two functions, of which odd threads call the second. Directly, all call the first.
fn callee(kernel: &mut Kernel, indirect: bool) -> String {
    let name = format!("@{}", kernel.name);
    if !indirect {
        return format!("{name}_0");
    }
    let is_odd = kernel.emit(&Int(1), "trunc i32 %thread to i1");
    kernel.emit(&Type::Pointer(0), format!("select {is_odd}, ptr {name}_1, ptr {name}_0")).name
}

fn call_name(how: &str, ty: &Type, indirect: bool) -> String {
    format!("{how} {} {}", ty.mangled(), if indirect { "indirect" } else { "direct" })
}

fn by_value(rng: &mut Rng, ty: &Type, indirect: bool) -> Case {
    let mut kernel = Kernel::new(call_name("call", ty, indirect));
    let (name, linkage) = (kernel.name.clone(), if rng.bool() { "internal " } else { "" });
    for index in 0..=usize::from(indirect) {
        kernel.function(
            &format!("{linkage}{ty} @{name}_{index}(i8 %byte, {ty} %p0, ptr %place, {ty} %p1)"),
            |kernel| {
                kernel.line("store i8 %byte, ptr %place");
                kernel.line(format!("ret {ty} %p{index}"));
            },
        );
    }
    let (byte, a, b) =
        (kernel.dirty_input(&Int(8)), aggregate_input(&mut kernel, ty), aggregate_input(&mut kernel, ty));
    let (place, callee) =
        (kernel.result_place("the byte", &Int(8), crate::case::Leeway::Exact), callee(&mut kernel, indirect));
    let returned = kernel.emit(ty, format!("call {ty} {callee}({byte}, {a}, {place}, {b})"));
    aggregate_result(&mut kernel, "the result", &returned);
    let row = |thread: usize| {
        let [byte, a, b] = [&Int(8), ty, ty].map(|ty| sample::scalars(rng, std::slice::from_ref(ty)));
        Row::new([&byte[..], &a, &b].concat(), [byte, if indirect && thread % 2 == 1 { b } else { a }].concat())
    };
    kernel.finish(&(0..8).map(row).collect::<Vec<_>>())
}

/// The callee returns what it was given and overwrites its copy, which the caller must not see.
fn byval(rng: &mut Rng, ty: &Type, indirect: bool) -> Case {
    let mut kernel = Kernel::new(call_name("byval", ty, indirect));
    let (name, align) = (kernel.name.clone(), 1 << rng.u32(..5));
    let attributes = format!("ptr byval({ty}) align {align}");
    for index in 0..=usize::from(indirect) {
        kernel.function(&format!("{ty} @{name}_{index}(i8 %byte, {attributes} %copy)"), |kernel| {
            let loaded = kernel.emit(ty, format!("load {ty}, ptr %copy, align {align}"));
            if index == 0 {
                kernel.line(format!("store volatile {ty} zeroinitializer, ptr %copy, align {align}"));
            }
            kernel.line(format!("ret {loaded}"));
        });
    }
    let (value, slot) =
        (aggregate_input(&mut kernel, ty), kernel.emit(&Type::Pointer(0), format!("alloca {ty}, align {align}")));
    kernel.line(format!("store {value}, {slot}, align {align}"));
    let callee = callee(&mut kernel, indirect);
    let returned = kernel.emit(ty, format!("call {ty} {callee}(i8 1, {attributes} {})", slot.name));
    aggregate_result(&mut kernel, "the result", &returned);
    read_leaves(&mut kernel, ty, &slot);
    let inputs = (0..8).map(|_| sample::scalars(rng, std::slice::from_ref(ty)));
    kernel.finish(&inputs.map(|inputs| Row::new(inputs.clone(), [&inputs[..], &inputs].concat())).collect::<Vec<_>>())
}

/// Each side extends what the other side truncated.
fn extended(rng: &mut Rng, width: u32, is_signed: bool) -> Case {
    let (ty, wide) = (Int(width), Int(96));
    let (attribute, opcode) = if is_signed { ("signext", "sext") } else { ("zeroext", "zext") };
    let mut kernel = Kernel::new(format!("{attribute} {ty}"));
    let name = format!("@{}", kernel.name);
    kernel.function(&format!("{wide} {name}_widen({ty} {attribute} %narrow)"), |kernel| {
        let widened = kernel.cast(opcode, &Value::new(&ty, "%narrow"), &wide);
        kernel.line(format!("ret {widened}"));
    });
    kernel.function(&format!("{attribute} {ty} {name}_narrow({wide} %wide)"), |kernel| {
        let narrowed = kernel.cast("trunc", &Value::new(&wide, "%wide"), &ty);
        kernel.line(format!("ret {narrowed}"));
    });
    let (narrow, whole) = (kernel.dirty_input(&ty), kernel.input(&wide));
    let widened = kernel.emit(&wide, format!("call {wide} {name}_widen({ty} {attribute} {})", narrow.name));
    kernel.exact("the parameter", &widened);
    let narrowed = kernel.emit(&ty, format!("call {attribute} {ty} {name}_narrow({whole})"));
    kernel.exact("the result", &narrowed);
    let row = |_| {
        let (narrow, whole) = (sample::scalar(rng, &ty), sample::uniform(rng, 96));
        let widened = if is_signed { wrap(signed(&narrow, width), 96) } else { narrow.clone() };
        Row::new(vec![narrow, whole.clone()], vec![widened, wrap(whole.into(), width)])
    };
    kernel.finish(&(0..32).map(row).collect::<Vec<_>>())
}

fn variadic(rng: &mut Rng, ty: &Type) -> Case {
    let types = [Int(32), ty.clone(), Float(Double), ty.clone(), Int(32), Int(64)];
    let mut kernel = Kernel::new(format!("variadic {}", ty.mangled()));
    let name = format!("@{}_callee", kernel.name);
    kernel.function(&format!("void {name}(ptr %out, ...)"), |kernel| {
        let [list, copy] = [(); 2].map(|()| kernel.emit(&Type::Pointer(0), "alloca ptr"));
        kernel.call(&Type::Void, "llvm.va_start.p0", std::slice::from_ref(&list));
        for (index, ty) in types.iter().enumerate() {
            if index == 3 {
                kernel.call(&Type::Void, "llvm.va_copy.p0", &[copy.clone(), list.clone()]);
            }
            let argument = kernel.emit(ty, format!("va_arg {}, {ty}", if index < 3 { &list } else { &copy }));
            kernel.exact(&format!("argument {index}"), &argument);
        }
        [list, copy].into_iter().for_each(|list| _ = kernel.call(&Type::Void, "llvm.va_end.p0", &[list]));
        kernel.line("ret void");
    });
    let arguments = join(types.iter().map(|ty| kernel.dirty_input(ty)));
    kernel.line(format!("call void (ptr, ...) {name}(ptr %out, {arguments})"));
    kernel.finish(
        &(0..8)
            .map(|_| sample::scalars(rng, &types))
            .map(|inputs| Row::new(inputs.clone(), inputs))
            .collect::<Vec<_>>(),
    )
}

fn natural_alignment(ty: &Type) -> usize {
    ty.leaves().iter().map(|(_, leaf)| leaf.bytes().next_power_of_two() as usize).max().unwrap_or(1)
}

fn kernel_parameter(rng: &mut Rng, ty: &Type, byval: bool) -> Case {
    let mut kernel = Kernel::new(format!("kernel {} {}", if byval { "byval" } else { "parameter" }, ty.mangled()));
    let (mut bytes, mut results) = (Vec::new(), Vec::new());
    for (_, leaf) in ty.leaves() {
        let scalars = sample::scalars(rng, std::slice::from_ref(&leaf));
        let mut value = regroup(&scalars, leaf.element().bits(), leaf.bits())[0].to_bytes_le();
        value.resize(natural_alignment(&leaf), 0);
        bytes.resize(bytes.len().next_multiple_of(value.len()), 0xee);
        bytes.extend(value);
        results.extend(scalars);
    }
    bytes.resize(bytes.len().next_multiple_of(natural_alignment(ty)), 0xee);
    let parameter = if byval { format!("ptr byval({ty}) align {}", natural_alignment(ty)) } else { ty.to_string() };
    kernel.parameters = vec![("i8 %before".into(), vec![0x81]), (format!("{parameter} %value"), bytes)];
    match byval {
        true => read_leaves(&mut kernel, ty, &Value::new(&Type::Pointer(0), "%value")),
        false => aggregate_result(&mut kernel, "the parameter", &Value::new(ty, "%value")),
    }
    kernel.exact("the parameter before", &Value::int(8, "%before"));
    results.push(0x81_u32.into());
    kernel.finish(&[Row::new(Vec::new(), results)])
}

/// Each level keeps its depth on its own stack across the call, and the sum of the depths comes back.
fn recursion() -> Case {
    let mut kernel = Kernel::new("recursion");
    kernel.function("i32 @recursion_sum(i32 %depth)", |kernel| {
        kernel.line("%slot = alloca i32");
        kernel.line("store volatile i32 %depth, ptr %slot");
        kernel.line("switch i32 %depth, label %deeper [ i32 0, label %bottom ]");
        kernel.label("deeper");
        kernel.line("%less = sub i32 %depth, 1");
        kernel.line("%rest = call i32 @recursion_sum(i32 %less)");
        kernel.line("%own = load volatile i32, ptr %slot");
        kernel.line("%sum = add i32 %own, %rest");
        kernel.line("ret i32 %sum");
        kernel.label("bottom");
        kernel.line("ret i32 0");
    });
    let depth = kernel.input(&Int(32));
    let sum = kernel.emit(&Int(32), format!("call i32 @recursion_sum({depth})"));
    kernel.exact("the sum", &sum);
    let row = |depth: Bits| Row::new(vec![depth.clone()], vec![(0..=small(&depth)).sum::<usize>().into()]);
    kernel.finish(&sample::every_value(3).into_iter().map(row).collect::<Vec<_>>())
}
