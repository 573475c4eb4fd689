//! Masked memory access, and vectors of pointers.

use fastrand::Rng;

use super::vectors::vector_types;
use crate::case::{Case, Leeway, OUTPUT_FILL};
use crate::kernel::{Kernel, Row, Value};
use crate::sample;
use crate::types::Type::Int;
use crate::types::{Bits, Type, small};

/// Masked loads and stores, gathers and scatters, expanding loads and compressing stores.
pub fn masked_memory(seed: u64) -> Vec<Case> {
    let rng = &mut Rng::with_seed(seed);
    let mut cases = Vec::new();
    for ty in vector_types().iter().filter(|ty| matches!(ty.element().bits(), 8 | 16 | 32 | 64)) {
        cases.extend(
            ["load", "gather", "expandload", "store", "scatter", "compressstore"].map(|name| masked(rng, name, ty)),
        );
        cases.push(pointer_lanes(rng, ty));
    }
    cases
}

fn masked(rng: &mut Rng, name: &str, ty: &Type) -> Case {
    let (element, lanes) = (ty.element(), ty.lanes());
    let (loads, indexed) = (name.ends_with("load") || name == "gather", matches!(name, "gather" | "scatter"));
    let packs = matches!(name, "expandload" | "compressstore");
    let mut kernel = Kernel::new(format!("masked {name} {}", ty.mangled()));
    let [mask, indices, values] =
        [&Int(1), &Int(32), element].map(|element| kernel.dirty_input(&element.vector(lanes)));
    let mut place = if loads { kernel.input_place(ty) } else { kernel.result_place("memory", ty, Leeway::Exact) };
    if indexed {
        place = kernel.emit(&place.ty.vector(lanes), format!("getelementptr {element}, {place}, {indices}"));
    }
    let suffix = if packs { String::new() } else { format!(".{}", place.ty.mangled()) };
    // LLVM 22 made the alignment an attribute. Both spellings are in use.
    let mut address = vec![Value::new(&place.ty, format!("align {} {}", element.bytes(), place.name))];
    if !packs && lanes % 2 == 0 {
        address = vec![place, Value::int(32, element.bytes())];
    }
    let intrinsic = format!("llvm.masked.{name}.{}{suffix}", ty.mangled());
    if loads {
        let loaded = kernel.call(ty, &intrinsic, &[address, vec![mask, values]].concat());
        kernel.exact(name, &loaded);
    } else {
        kernel.call(&Type::Void, &intrinsic, &[vec![values], address, vec![mask]].concat());
    }
    let row = |_| {
        let mask: Vec<bool> = (0..lanes).map(|_| rng.bool()).collect();
        // A lane that is off points far outside the buffer.
        let indices: Vec<u32> = mask.iter().map(|&on| if on { rng.u32(..lanes) } else { 1 << 28 }).collect();
        let [values, memory] = [(); 2].map(|()| sample::scalars(rng, std::slice::from_ref(ty)));
        let untouched = Bits::from_bytes_le(&vec![OUTPUT_FILL; element.bytes() as usize]);
        let mut results = if loads { values.clone() } else { vec![untouched; lanes as usize] };
        for (rank, lane) in (0..lanes as usize).filter(|&lane| mask[lane]).enumerate() {
            let at = if indexed {
                indices[lane] as usize
            } else if packs {
                rank
            } else {
                lane
            };
            match loads {
                true => results[lane] = memory[at].clone(),
                false => results[at] = values[lane].clone(),
            }
        }
        let inputs = mask.into_iter().map(Bits::from).chain(indices.into_iter().map(Bits::from));
        Row::new(inputs.chain(values).chain(memory.into_iter().filter(|_| loads)).collect(), results)
    };
    kernel.finish(&(0..32).map(row).collect::<Vec<_>>())
}

/// Compares, selects, casts and finally follows the lanes of a vector of pointers.
fn pointer_lanes(rng: &mut Rng, ty: &Type) -> Case {
    let (element, lanes) = (ty.element(), ty.lanes());
    let (pointers, global) = (Type::Pointer(0).vector(lanes), Type::Pointer(1).vector(lanes));
    let mut kernel = Kernel::new(format!("pointers to {}", ty.mangled()));
    let base = kernel.input_place(ty);
    let [a, b] = [8, 64].map(|width| {
        let indices = kernel.dirty_input(&Int(width).vector(lanes));
        kernel.emit(&pointers, format!("getelementptr inbounds {element}, {base}, {indices}"))
    });
    let below = kernel.emit(&Int(1).vector(lanes), format!("icmp ult {a}, {}", b.name));
    let lower = kernel.emit(&pointers, format!("select {below}, {a}, {b}"));
    let numbers = kernel.cast("ptrtoint", &lower, &Int(64).vector(lanes));
    let again = kernel.cast("inttoptr", &numbers, &pointers);
    let cast = kernel.cast("addrspacecast", &again, &global);
    for lane in 0..lanes {
        let pointer = kernel.emit(global.element(), format!("extractelement {cast}, i32 {lane}"));
        let loaded = kernel.load(element, &pointer, element.bytes());
        kernel.exact(&format!("the load through lane {lane}"), &loaded);
    }
    let row = |_| {
        let memory = sample::scalars(rng, std::slice::from_ref(ty));
        let [a, b] = [(); 2].map(|()| (0..lanes).map(|_| Bits::from(rng.u32(..lanes))).collect::<Vec<_>>());
        let results = a.iter().zip(&b).map(|(a, b)| memory[small(a.min(b))].clone()).collect();
        Row::new([memory, a, b].concat(), results)
    };
    kernel.finish(&(0..16).map(row).collect::<Vec<_>>())
}
