//! Constructors and destructors. PTX has no sections to list them in, so they follow the convention that offloading
//! runtimes know: each gets a variable whose name gives its priority, the loader sorts those into an array, and a
//! kernel calls all that the array holds.
//!
//! The variables and the kernels are added to the module as IR, and are then compiled like its own.

use std::hash::{Hash, Hasher};

use lowerdeck_ir::{
    Access, Address, Block, Body, CallSite, Definition, Error, FunctionHeader, Global, GlobalId, Initializer, Inst,
    Linkage, Module, Op, Origin, Param, Relocation, Result, Signature, Span, Ty, Value, Variable,
};
use lowerdeck_rules::space;

const POINTER_BYTES: u64 = 8;
/// An entry is a priority, a function, and perhaps a pointer to data.
const FUNCTION_OFFSET: u64 = 8;

/// A kernel that has been added to a module. It calls each function of the array between two of its variables.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub id: GlobalId,
    start: GlobalId,
    end: GlobalId,
    /// Destructors run last first.
    runs_backwards: bool,
    source: u32,
}

/// Adds the variables and the kernel for `llvm.global_ctors`, and those for `llvm.global_dtors`.
pub fn add_to(module: &mut Module) -> Result<Vec<Kernel>> {
    let own_globals = module.globals.len();
    let mut kernels = Vec::new();
    for (list, phase) in [("llvm.global_ctors", "init"), ("llvm.global_dtors", "fini")] {
        let Some(list) = module.globals.iter().find(|global| *global.name == *list.as_bytes()) else { continue };
        let source = list.source;
        let entries = entries(module, list);
        if entries.is_empty() {
            continue;
        }
        // Two modules may each have an internal constructor of one name, and their variables must not clash.
        let mut hasher = rustc_hash::FxHasher::default();
        let defined = module.globals[..own_globals].iter().filter(|global| global.is_defined());
        defined.for_each(|global| global.name.hash(&mut hasher));
        for ((function, priority), n) in entries.into_iter().zip(0..) {
            let name = String::from_utf8_lossy(&module.globals[function as usize].name);
            let name = format!("__{phase}_array_object_{name}_{:x}_{priority}", hasher.finish().wrapping_add(n));
            let address = Address { global: function, addend: 0, space: space::GENERIC };
            let relocations = vec![Relocation { offset: 0, size: POINTER_BYTES as u8, address }];
            let entry = Global::new(name.into_bytes().into(), source, pointer(relocations));
            module.globals.push(Global { space: space::CONSTANT, ..entry });
        }

        let mut add_weak = |name: String, space: u32, definition: Definition| {
            if module.globals[..own_globals].iter().any(|global| *global.name == *name.as_bytes()) {
                return Err(Error::new(source, format!("the name `@{name}` is needed to run these functions")));
            }
            let global = Global::new(name.into_bytes().into(), source, definition);
            module.globals.push(Global { linkage: Linkage::Weak, space, ..global });
            Ok(module.globals.len() as GlobalId - 1)
        };
        let start = add_weak(format!("__{phase}_array_start"), space::GLOBAL, pointer(Vec::new()))?;
        let end = add_weak(format!("__{phase}_array_end"), space::GLOBAL, pointer(Vec::new()))?;
        let header =
            FunctionHeader { is_kernel: true, has_body: true, ..FunctionHeader::declaration(Signature::default()) };
        let id = add_weak(format!("nvptx$device${phase}"), space::GENERIC, Definition::Function(header))?;
        module.globals[id as usize].annotations.push(("maxntidx".into(), 1));
        kernels.push(Kernel { id, start, end, runs_backwards: phase == "fini", source });
    }
    Ok(kernels)
}

/// The functions of a list, each with its priority.
fn entries(module: &Module, list: &Global) -> Vec<(GlobalId, u32)> {
    let Definition::Variable(Variable { initializer: Some(image), .. }) = &list.definition else { return Vec::new() };
    let entry = |relocation: &Relocation| {
        let function = match &module.globals[relocation.address.global as usize].definition {
            Definition::Alias(alias) => alias.target.global,
            _ => relocation.address.global,
        };
        let start = relocation.offset.checked_sub(FUNCTION_OFFSET)?;
        let is_data = image.relocations.binary_search_by_key(&start, |other| other.offset).is_ok();
        let priority = std::array::from_fn(|n| image.bytes.get(start as usize + n).copied().unwrap_or(0));
        (module.header(function).is_some() && !is_data).then_some((function, u32::from_le_bytes(priority)))
    };
    image.relocations.iter().filter_map(entry).collect()
}

/// A variable that holds one pointer, and that the loader reads or writes.
fn pointer(relocations: Vec<Relocation>) -> Definition {
    Definition::Variable(Variable {
        ty: Ty::PTR,
        align: Some(POINTER_BYTES),
        is_constant: false,
        is_externally_initialized: true,
        is_thread_local: false,
        debug: 0,
        section: None,
        initializer: Some(Initializer { relocations, ..Initializer::default() }),
    })
}

impl Kernel {
    /// Makes the kernel's body, as a reader would give it.
    pub fn build(&self, body: &mut Body) {
        body.clear();
        let site = CallSite {
            history: 0,
            result: Param::default(),
            args: Span::EMPTY,
            fixed: None,
            is_tail: false,
            no_inline: false,
            asm: 0,
        };
        body.calls.push(site);
        let function = &mut body.function;
        let [entry, each, exit] = [(); 3].map(|()| function.add_block());
        let global_pointer = Ty::pointer(space::GLOBAL);
        let bounds = [self.start, self.end].map(|id| function.global(global_pointer, id));
        let step = if self.runs_backwards { POINTER_BYTES.wrapping_neg() } else { POINTER_BYTES };
        let step = function.constant(Ty::I64, step);

        let origin = Origin { source: self.source, location: 0 };
        let mut push = |block: Block, inst: Inst, args: &[Value]| function.push(block, inst.with_origin(origin), args);
        let load = |ty: Ty| Inst::new(Op::LOAD, ty).with_access(Access::aligned(POINTER_BYTES));
        let [start, end] = bounds.map(|bound| push(entry, load(Ty::I64), &[bound]));
        let (first, last) = if self.runs_backwards { (end, start) } else { (start, end) };
        let has_any = push(entry, Inst::new(Op::ULT, Ty::I1), &[start, end]);
        let enter = push(entry, Inst::new(Op::BRANCH, Ty::VOID), &[has_any]);

        let cursor = push(each, Inst::new(Op::PHI, Ty::I64), &[]);
        let next = push(each, Inst::new(Op::ADD, Ty::I64), &[cursor, step]);
        let address = if self.runs_backwards { next } else { cursor };
        let address = push(each, Inst::new(Op::INTTOPTR, global_pointer), &[address]);
        let callee = push(each, load(Ty::PTR), &[address]);
        push(each, Inst::new(Op::CALL, Ty::VOID).with_call_site(0), &[callee]);
        let is_short = if self.runs_backwards { Op::UGT } else { Op::ULT };
        let has_more = push(each, Inst::new(is_short, Ty::I1), &[next, last]);
        let repeat = push(each, Inst::new(Op::BRANCH, Ty::VOID), &[has_more]);
        push(exit, Inst::new(Op::RETURN, Ty::VOID), &[]);

        function.set_args(cursor, &[first, next]);
        function.set_blocks(cursor, &[entry, each]);
        function.set_blocks(enter, &[each, exit]);
        function.set_blocks(repeat, &[each, exit]);
    }
}
