//! Initialised variables.

use fastrand::Rng;

use super::borders::{aggregate_types, read_leaves};
use super::memory::first_class_types;
use crate::kernel::{Kernel, Row, Value};
use crate::types::Type;
use crate::types::Type::Int;
use crate::{Case, sample};

/// Initialisers of every type, and initialisers that hold addresses.
pub fn globals(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in first_class_types().into_iter().chain(aggregate_types()) {
        let followed = Type::Struct(vec![ty.array(2), Int(8)]);
        cases.extend([initialised(rng, &ty, 1), initialised(rng, &followed, 4), initialised(rng, &followed, 0)]);
    }
    cases.extend([1, 4].into_iter().flat_map(|space| [addresses(rng, space, false), addresses(rng, space, true)]));
    cases
}

fn initialised(rng: &mut Rng, ty: &Type, space: u32) -> Case {
    let pointer = Type::Pointer(space);
    let mut kernel = Kernel::new(format!("global {} {}", ty.mangled(), pointer.mangled()));
    let (name, scalars) = (format!("@{}_data", kernel.name), sample::scalars(rng, std::slice::from_ref(ty)));
    kernel.globals += &format!("{name} = addrspace({space}) global {}\n", Value::constant(ty, &scalars));
    read_leaves(&mut kernel, ty, &Value::new(&pointer, name));
    kernel.finish(&[Row::new(Vec::new(), scalars)])
}

/// Two nodes that point into a table, one also at the other, and both at functions.
fn addresses(rng: &mut Rng, space: u32, packed: bool) -> Case {
    let (generic, specific) = (Type::Pointer(0), Type::Pointer(space));
    let mut kernel =
        Kernel::new(format!("global addresses {}{}", specific.mangled(), if packed { " packed" } else { "" }));
    let name = format!("@{}", kernel.name);
    let table = sample::scalars(rng, &[Int(32).array(4)]);
    let members = vec![Int(8), generic.clone(), specific.clone(), Int(64), generic.clone(), generic.clone()];
    let (node, open, close) =
        if packed { (Type::Packed(members), "<{", "}>") } else { (Type::Struct(members), "{", "}") };
    let cast = |pointer: &str| format!("ptr addrspacecast ({specific} {pointer} to ptr)");
    let entry = |index: usize| format!("getelementptr (i32, {specific} {name}_table, i64 {})", index % 4);
    for (index, next) in [(0, cast(&format!("{name}_node1"))), (1, "ptr null".into())] {
        kernel.function(&format!("i32 {name}_function{index}()"), |kernel| {
            kernel.line(format!("ret i32 {}", 70 + index))
        });
        kernel.globals += &format!(
            "{name}_node{index} = addrspace({space}) global {node} {open} i8 1, {}, {specific} {}, \
             i64 ptrtoint ({} to i64), ptr {name}_function{index}, {next} {close}\n",
            cast(&entry(index)),
            entry(index + 1),
            cast(&entry(index + 2)),
        );
    }
    kernel.globals +=
        &format!("{name}_table = addrspace({space}) global {}\n", Value::constant(&Int(32).array(4), &table));
    let mut place = Value::new(&specific, format!("{name}_node0"));
    let mut results = Vec::new();
    for index in 0..2 {
        let [first, second, number, function, next] = [1, 2, 3, 4, 5].map(|member| {
            let at = kernel.emit(&place.ty, format!("getelementptr {node}, {place}, i32 0, i32 {member}"));
            kernel.load(&node.leaves()[member].1, &at, 1)
        });
        for pointer in [first, second, kernel.cast("inttoptr", &number, &generic)] {
            let loaded = kernel.load(&Int(32), &pointer, 4);
            kernel.exact(&format!("a table entry of node {index}"), &loaded);
        }
        let called = kernel.emit(&Int(32), format!("call i32 {}()", function.name));
        kernel.exact(&format!("the function of node {index}"), &called);
        results.extend(table[index..index + 3].iter().cloned().chain([(70 + index).into()]));
        place = next;
    }
    kernel.finish(&[Row::new(Vec::new(), results)])
}
