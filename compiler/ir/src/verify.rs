//! Checks that a function keeps the IR's contract. A failure here is a fault of lowerdeck's, never of the input.

use crate::{Block, Body, Cfg, Dominators, Function, Listing, Module, Op, Operations, Traits, Ty, Value};

/// The forms that a function passes through, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Form {
    /// As a reader leaves it. Intrinsics are still calls.
    Read,
    /// Intrinsics are operations. The optimiser works on this form.
    Resolved,
    /// Pointers are integers, markers are gone, and a `SWITCH` is a jump table. The legalizer takes this form.
    Lowered,
}

type Outcome = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}

struct Verifier<'v, 's> {
    module: &'v Module<'s>,
    operations: &'v dyn Operations,
    body: &'v Body,
    function: &'v Function,
    form: Form,
    cfg: Cfg,
    dominators: Dominators,
    /// The block of each instruction, and its place there.
    places: Vec<Option<(Block, usize)>>,
}

/// Describes the first breach that it finds.
pub fn verify(module: &Module, operations: &dyn Operations, body: &Body, form: Form) -> Result<(), String> {
    let function = &body.function;
    let blame =
        |value: Value, breach: &str| format!("{breach}: {}", Listing::new(module, operations, body).instruction(value));
    let mut places = vec![None; function.value_count()];
    for block in function.blocks() {
        check_shape(function, block).map_err(|breach| format!("{breach}: b{}", block.0))?;
        for (place, &value) in function[block].iter().enumerate() {
            if places[value.index()].replace((block, place)).is_some() {
                return Err(blame(value, "an instruction stands in two places"));
            }
        }
    }
    let mut cfg = Cfg::default();
    cfg.compute(function);
    if let Some(block) = function.blocks().find(|&block| !cfg.is_reachable(block)) {
        return Err(format!("a block can't be reached: b{}", block.0));
    }
    let mut dominators = Dominators::default();
    dominators.compute(&cfg);
    let verifier = Verifier { module, operations, body, function, form, cfg, dominators, places };
    for block in function.blocks() {
        for (place, &value) in function[block].iter().enumerate() {
            let checked = verifier.check_operands(value, block, place);
            let checked = checked.and_then(|()| verifier.check_form(value)).and_then(|()| verifier.check_types(value));
            checked.map_err(|breach| blame(value, breach))?;
        }
    }
    Ok(())
}

fn check_shape(function: &Function, block: Block) -> Outcome {
    let (&last, others) = function[block].split_last().ok_or("a block is empty")?;
    require(function[last].op.is_terminator(), "a block does not end in a terminator")?;
    for &value in &others[function.phis(block).len()..] {
        require(!function[value].op.has_blocks(), "a phi or a terminator stands in the middle of a block")?;
        require(
            !function[value].op.is(Traits::UNPLACED | Traits::MACHINE),
            "a value that has no place stands in a block",
        )?;
    }
    let is_target = |target: &Block| (1..function.block_count()).contains(&target.index());
    require(function.blocks_of(last).iter().all(is_target), "an edge leads to the entry, or to no block")
}

impl Verifier<'_, '_> {
    fn check_operands(&self, value: Value, block: Block, place: usize) -> Outcome {
        let function = self.function;
        let args = function.args(value);
        if function[value].op != Op::PHI {
            return args.iter().try_for_each(|&arg| self.check_available(arg, block, place));
        }
        let sources = function.blocks_of(value);
        let [mut named, mut real] = [sources, self.cfg.predecessors(block)].map(<[Block]>::to_vec);
        named.sort_unstable();
        real.sort_unstable();
        require(named == real && args.len() == real.len(), "a phi does not match its block's predecessors")?;
        args.iter().zip(sources).try_for_each(|(&arg, &from)| self.check_available(arg, from, usize::MAX))
    }

    fn check_available(&self, arg: Value, block: Block, place: usize) -> Outcome {
        require(arg.index() < self.function.value_count(), "an operand is no value")?;
        let inst = &self.function[arg];
        match inst.op {
            Op::ALIAS => return Err("an operand has been replaced"),
            Op::PARAM => {
                return require(self.function.params.get(inst.leaf()) == Some(&arg), "a parameter is not listed");
            }
            op if op.is_unplaced() && op != Op::RESULT => return Ok(()),
            _ => {}
        }
        let (home, defined) = self.places[self.function.producer(arg).index()].ok_or("an operand is in no block")?;
        let dominates = if home == block { defined < place } else { self.dominators.dominates(home, block) };
        require(dominates, "an operand's definition does not dominate its use")
    }

    fn check_form(&self, value: Value) -> Outcome {
        let function = self.function;
        let inst = &function[value];
        require(inst.origin.location as usize <= self.body.locations.len(), "a location is not in the table")?;
        if matches!(inst.op, Op::CALL | Op::ASM) {
            require(inst.call_site() < self.body.calls.len(), "a call site is not in the table")?;
        }
        if inst.op.is(Traits::ACCESS) {
            require(inst.alias_tag().0 as usize <= self.body.alias_facts.len(), "an alias tag is not in the table")?;
        }
        if self.form >= Form::Resolved
            && let Some(callee) = function.callee(value)
            && self.module.header(callee).is_some()
        {
            require(!self.module.globals[callee as usize].name.starts_with(b"llvm."), "an intrinsic is still a call")?;
        }
        if self.form == Form::Lowered {
            let has_pointer = function.args(value).iter().chain([&value]).any(|&it| function[it].ty.space().is_some());
            require(!has_pointer, "a pointer is left in the lowered form")?;
            require(!inst.op.is_marker() || inst.op == Op::DEBUG_VALUE, "a marker is left in the lowered form")?;
        }
        Ok(())
    }

    fn check_types(&self, value: Value) -> Outcome {
        let (function, types) = (self.function, &self.module.types);
        let inst = &function[value];
        let operands: Vec<Ty> = function.args(value).iter().map(|&arg| function[arg].ty).collect();
        let target_count = || function.blocks_of(value).len();
        let is_typed = match (inst.op, &operands[..]) {
            (Op::PHI | Op::FREEZE, _) => operands.iter().all(|&ty| ty == inst.ty),
            (Op::JUMP, []) => target_count() == 1,
            (Op::BRANCH, [Ty::I1]) => target_count() == 2,
            (Op::SWITCH, [Ty::I32]) if self.form == Form::Lowered => true,
            (Op::SWITCH, [key, cases @ ..]) if self.form != Form::Lowered => {
                key.is_int() && cases.iter().all(|case| case == key) && target_count() == operands.len()
            }
            (Op::RETURN, _) | (Op::UNREACHABLE, []) => target_count() == 0,
            (Op::ASSUME, [a, b]) => a == b && inst.predicate().is_integer_compare(),
            (Op::LIFETIME_START | Op::LIFETIME_END | Op::VA_ARG | Op::VA_START, [_]) | (Op::DEBUG_VALUE, _) => true,
            (Op::CALL, [_, ..]) | (Op::ASM, _) | (Op::ALLOCA, [Ty::I64]) => true,
            (Op::PTRADD, &[base, step]) => {
                base == inst.ty && base.space().is_some() && step == types.erase_pointers(base)
            }
            (Op::PTRTOINT, [from]) => from.space().is_some() && inst.ty.element().is_int(),
            (Op::INTTOPTR, [from]) => from.element().is_int() && inst.ty.space().is_some(),
            (Op::SHUFFLE, [a, b, mask]) => a == b && inst.ty == mask.with_element(a.element()),
            (Op::BUILD, lanes) => {
                lanes.len() == inst.ty.lanes() as usize && lanes.iter().all(|&ty| ty == inst.ty.element())
            }
            (Op::SELECT | Op::VSELECT, &[_, a, b]) if a != inst.ty || b != inst.ty => false,
            (op, [a, b]) if op.is_integer_compare() && a != b => false,
            // Once pointers are integers, the signatures that name them no longer apply.
            (op, _)
                if op.has_rules()
                    && self.form == Form::Lowered
                    && (op.is(Traits::ACCESS) || op == Op::ADDRSPACECAST) =>
            {
                true
            }
            // An update of a vector of integers waits for its pass to give it a row.
            (op, &[pointer, ty]) if op.is_atomic_update() && ty.is_vector() && ty.element().is_int() => {
                pointer.is_pointer() && ty == inst.ty
            }
            (op, _) if op.has_rules() => {
                let results: Vec<Ty> =
                    (0..function.result_count(value)).map(|n| function[value.result(n)].ty).collect();
                self.operations.accepts(op, &operands, &results, types)
            }
            _ => false,
        };
        require(is_typed, "an instruction has the wrong operands or types")
    }
}
