//! Alias analysis: whether two accesses may touch the same memory.
//!
//! Each pointer is traced to the object that it is based on. Two accesses are apart if their objects are distinct, if
//! their address spaces are, if their addresses differ by a constant that is large enough, or if their tags say so.

use std::sync::Arc;

use lowerdeck_ir::{
    AliasTag, Body, Cfg, Definition, Field, Flags, Function, FunctionHeader, Op, Traits, Ty, Types, Value,
};
use rustc_hash::FxHashMap;

use super::effects::{Effects, Oracle};
use super::linear::{Shape, Widening, shape, strip_offsets_and_cast};
use super::objects::{Objects, Use};
use crate::Context;
use crate::work::leaf_params;

/// An address is opened this far in search of its constant part.
const DEPTH: u32 = 10;
/// The size of an access whose length is not known.
const UNBOUNDED: u64 = 1 << 62;

/// A value, how it is widened, and what it is then multiplied by.
pub type Term = (Value, Widening, i64);

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub struct Place {
    /// [`Value::NONE`] if it may be one of several.
    pub object: Value,
    /// Two addresses with the same base differ by their offsets.
    pub base: u32,
    pub offset: i64,
    pub size: u64,
    /// The access lies no lower than this in its object.
    floor: Option<i64>,
    /// Whether it lies just there.
    is_at_floor: bool,
    /// 0 if it is not known.
    space: u32,
    tag: AliasTag,
    /// Nothing writes it while the function runs.
    pub is_constant: bool,
}

/// What an instruction reads, or what it writes.
#[derive(Clone, Copy)]
pub enum Footprint {
    Nothing,
    Only(Place),
    /// All that other code can reach, and whatever this instruction is given.
    Outside(Value),
}

pub struct Aliases<'a, 's> {
    oracle: Oracle<'a, 's>,
    is_kernel: bool,
    objects: Arc<Objects>,
    /// Numbers each sum of terms: a shorter sum, and one more term.
    bases: FxHashMap<(u32, Term), u32>,
    /// The keys of `bases`, by number from 1.
    sums: Vec<(u32, Term)>,
}

/// Keeps the part of the analysis that walks the whole function. Most passes change nothing, and leave it true.
#[derive(Default)]
pub struct Cache(Option<Arc<Objects>>);

impl Cache {
    /// Whoever changes an instruction, or turns to another function, must call this.
    pub fn invalidate(&mut self) {
        self.0 = None;
    }

    pub fn aliases<'a, 's>(
        &mut self,
        oracle: Oracle<'a, 's>,
        header: &FunctionHeader,
        function: &Function,
        cfg: &Cfg,
    ) -> Aliases<'a, 's> {
        // A pass that changes nothing may still leave new values that nothing uses.
        self.0.take_if(|objects| objects.value_count() != function.value_count());
        let trace = || Objects::trace(oracle, header, function, cfg);
        let objects = self.0.get_or_insert_with(|| Arc::new(trace())).clone();
        debug_assert!(*objects == trace(), "a pass has changed the function, and not said so");
        Aliases { oracle, is_kernel: header.is_kernel, objects, bases: FxHashMap::default(), sums: Vec::new() }
    }
}

impl Place {
    /// For two places with one base.
    #[inline]
    pub fn overlaps(&self, other: &Place) -> bool {
        // In a space with short pointers, offsets that differ by a multiple of 2^32 are the same.
        let distance = other.offset.wrapping_sub(self.offset) as u32;
        u64::from(distance) < self.size || u64::from(distance.wrapping_neg()) < other.size
    }

    /// Whether every byte of `other` is sure to be one of these.
    #[inline]
    pub fn covers(&self, other: &Place) -> bool {
        let start = other.offset.wrapping_sub(self.offset) as u64;
        self.base == other.base && self.size != UNBOUNDED && start.saturating_add(other.size) <= self.size
    }

    /// Its offset in its object, if that is a constant.
    #[inline]
    pub fn position(&self) -> Option<i64> {
        self.floor.filter(|_| self.is_at_floor)
    }

    #[must_use]
    pub fn without_tag(self) -> Place {
        Place { tag: AliasTag::NONE, ..self }
    }

    fn lies_below(&self, other: &Place) -> bool {
        self.position().zip(other.floor).is_some_and(|(start, floor)| start.saturating_add(self.size as i64) <= floor)
    }
}

impl<'a, 's> Aliases<'a, 's> {
    /// For a pass that has changed the function. Any other asks the [`Cache`].
    pub fn new(oracle: Oracle<'a, 's>, header: &FunctionHeader, function: &Function, cfg: &Cfg) -> Self {
        Cache::default().aliases(oracle, header, function, cfg)
    }

    /// What an instruction does with its operand `n`, which is a pointer.
    #[inline]
    pub fn use_by(&self, function: &Function, user: Value, n: usize) -> Use {
        self.objects.use_by(self.oracle, function, user, n)
    }

    /// The object that a pointer is based on; [`Value::NONE`] if it may be one of several, or the value is no pointer.
    #[inline]
    pub fn object(&self, pointer: Value) -> Value {
        self.objects.of(pointer)
    }

    #[inline]
    pub fn use_of(&self, object: Value) -> Use {
        self.objects.use_of(object)
    }

    pub fn is_alloca(&self, function: &Function, pointer: Value) -> bool {
        let object = self.object(pointer);
        object != Value::NONE && function[object].op == Op::ALLOCA
    }

    /// Whether the object is this thread's own, and only pointers that are traced to it reach it.
    #[inline]
    pub fn is_private(&self, function: &Function, object: Value) -> bool {
        !self.use_of(object).contains(Use::ESCAPE)
            && match function[object].op {
                Op::ALLOCA => true,
                Op::PARAM => self.objects.is_byval[function[object].leaf()],
                _ => false,
            }
    }

    /// Whether the object did not exist, or could not be reached, before the function began.
    fn is_fresh(&self, function: &Function, object: Value) -> bool {
        let inst = &function[object];
        inst.op == Op::ALLOCA || (inst.op == Op::PARAM && self.objects.is_exclusive[inst.leaf()])
    }

    pub fn are_distinct(&self, function: &Function, a: Value, b: Value) -> bool {
        let is_named =
            |object: Value| object != Value::NONE && matches!(function[object].op, Op::ALLOCA | Op::PARAM | Op::GLOBAL);
        let excludes = |own: Value, other: Value| {
            own != Value::NONE
                && self.is_fresh(function, own)
                && (is_named(other) || !self.use_of(own).contains(Use::ESCAPE))
        };
        let variable = |object: Value| {
            let inst = (object != Value::NONE).then(|| &function[object]).filter(|inst| inst.op == Op::GLOBAL)?;
            let global = &self.oracle.context.module.globals[inst.global() as usize];
            matches!(global.definition, Definition::Variable(_)).then_some((inst.global(), global.is_defined()))
        };
        // Variables that are only declared may be one: all arrays of dynamic shared memory are.
        let are_two_variables = || variable(a).zip(variable(b)).is_some_and(|(a, b)| a.0 != b.0 && (a.1 || b.1));
        a != b && (excludes(a, b) || excludes(b, a) || are_two_variables())
    }

    pub fn may_overlap(&self, body: &Body, a: &Place, b: &Place) -> bool {
        if a.base == b.base {
            return a.overlaps(b);
        }
        let inferred = &self.oracle.context.memory.inferred;
        let are_apart = if a.object == b.object {
            a.lies_below(b) || b.lies_below(a)
        } else {
            (a.space != b.space && inferred.contains(&a.space) && inferred.contains(&b.space))
                || self.are_distinct(&body.function, a.object, b.object)
        };
        // `coalesce` makes one alloca of two, which may have held different types.
        let is_one_alloca = a.object == b.object && self.is_alloca(&body.function, a.object);
        let is_tagged = a.tag != AliasTag::NONE && b.tag != AliasTag::NONE && !is_one_alloca;
        !(are_apart || (is_tagged && body.facts_of(a.tag).is_apart_from(&body.facts_of(b.tag), &body.scope_domains)))
    }

    /// Whether the footprint may include a byte of the place.
    #[inline]
    pub fn touches(&self, body: &Body, footprint: &Footprint, place: &Place) -> bool {
        match footprint {
            Footprint::Nothing => false,
            Footprint::Only(other) => self.may_overlap(body, other, place),
            Footprint::Outside(inst) => {
                !self.is_private(&body.function, place.object)
                    || body.function.args(*inst).iter().any(|&arg| self.object(arg) == place.object)
            }
        }
    }

    pub fn written_by(&mut self, function: &Function, value: Value) -> Footprint {
        let effects = self.oracle.effects(function, value);
        if !effects.contains(Effects::WRITES) {
            return Footprint::Nothing;
        }
        let op = function[value].op;
        let is_simple = !effects.contains(Effects::PINNED) && (op == Op::STORE || op.is(Traits::BULK));
        if is_simple { Footprint::Only(self.place(function, value, 0)) } else { Footprint::Outside(value) }
    }

    pub fn read_by(&mut self, function: &Function, value: Value) -> Footprint {
        let effects = self.oracle.effects(function, value);
        match function[value].op {
            _ if !effects.contains(Effects::READS) => Footprint::Nothing,
            _ if effects.contains(Effects::PINNED) => Footprint::Outside(value),
            Op::LOAD => Footprint::Only(self.place(function, value, 0)),
            Op::MEMCPY | Op::MEMMOVE => Footprint::Only(self.place(function, value, 1)),
            _ => Footprint::Outside(value),
        }
    }

    /// What a load, a store or a block operation touches through its operand `n`.
    pub fn place(&mut self, function: &Function, access: Value, n: usize) -> Place {
        let context = self.oracle.context;
        let inst = &function[access];
        let pointer = function.arg(access, n);
        let size = if inst.op.is(Traits::BULK) {
            function.bits(function.arg(access, 2)).map_or(UNBOUNDED, |size| size.min(UNBOUNDED))
        } else {
            context.types().store_size(function.accessed_type(access))
        };
        let object = self.object(pointer);
        let space = self.space_of(function, pointer, object);
        let (floor, is_at_floor) = floor_of(function, pointer, object);
        let is_constant = (inst.op == Op::LOAD && inst.access().get(Field::INVARIANT) == 1)
            || context.memory.read_only.contains(&space)
            || self.is_unwritten(function, object);
        let mut place =
            Place { object, base: 0, offset: 0, size, floor, is_at_floor, space, tag: inst.alias_tag(), is_constant };
        self.add_terms(function, context.types(), &mut place, (pointer, Widening::None, 1), DEPTH);
        place
    }

    /// What a place's address is the sum of, besides its offset.
    pub fn terms(&self, place: &Place) -> impl Iterator<Item = Term> {
        let sum = |base: u32| self.sums.get(base.wrapping_sub(1) as usize);
        std::iter::successors(sum(place.base), move |&&(shorter, _)| sum(shorter)).map(|&(_, term)| term)
    }

    /// All of an alloca.
    pub fn whole(&self, alloca: Value) -> Place {
        let space = self.oracle.context.memory.stack;
        let tag = AliasTag::NONE;
        Place {
            object: self.object(alloca),
            base: 0,
            offset: 0,
            size: UNBOUNDED,
            floor: None,
            is_at_floor: false,
            space,
            tag,
            is_constant: false,
        }
    }

    /// Whether the object is sure to keep its contents for as long as the function runs.
    pub fn is_unwritten(&self, function: &Function, object: Value) -> bool {
        if object == Value::NONE {
            return false;
        }
        let inst = &function[object];
        match inst.op {
            Op::GLOBAL => {
                let definition = &self.oracle.context.module.globals[inst.global() as usize].definition;
                matches!(definition, Definition::Variable(variable) if variable.is_constant)
            }
            Op::PARAM => {
                self.objects.is_exclusive[inst.leaf()] && !self.use_of(object).intersects(Use::WRITE | Use::ESCAPE)
            }
            _ => false,
        }
    }

    fn space_of(&self, function: &Function, pointer: Value, object: Value) -> u32 {
        let memory = &self.oracle.context.memory;
        let own = function[pointer].ty.space().unwrap_or(0);
        if own != 0 || object == Value::NONE {
            return own;
        }
        let inst = &function[object];
        match (inst.op, inst.ty.space().unwrap_or(0)) {
            (Op::ALLOCA, _) => memory.stack,
            (Op::PARAM, 0) if self.is_kernel && !self.objects.is_byval[inst.leaf()] => memory.global,
            (_, space) => space,
        }
    }

    fn add_terms(&mut self, function: &Function, types: &Types, place: &mut Place, term: Term, depth: u32) {
        let (value, widening, factor) = term;
        let mut add = |place: &mut Place, term| self.add_terms(function, types, place, term, depth - 1);
        match shape(function, types, value, widening) {
            Shape::Constant(constant) => place.offset = place.offset.wrapping_add(constant.wrapping_mul(factor)),
            Shape::Sum(a, b) if depth > 0 => {
                add(place, (a, widening, factor));
                // Only a constant is looked for on both sides, or the work would double at each level.
                self.add_terms(
                    function,
                    types,
                    place,
                    (b, widening, factor),
                    if function[a].ty.is_int() { depth / 3 } else { depth / 2 },
                );
            }
            Shape::Difference(a, b) if depth > 0 => {
                add(place, (a, widening, factor));
                self.add_terms(function, types, place, (b, widening, factor.wrapping_neg()), 0);
            }
            Shape::Scaled(a, by) if depth > 0 => add(place, (a, widening, factor.wrapping_mul(by))),
            Shape::Widened(a, inner) if depth > 0 => add(place, (a, inner, factor)),
            _ => {
                place.base = *self.bases.entry((place.base, term)).or_insert_with_key(|&sum| {
                    self.sums.push(sum);
                    self.sums.len() as u32
                });
            }
        }
    }
}

/// The least offset of a pointer in its object, and whether that is its only one.
fn floor_of(function: &Function, mut pointer: Value, object: Value) -> (Option<i64>, bool) {
    let mut floor = 0_i64;
    let mut is_exact = true;
    // What a load or a call gives may be another pointer on the next trip of a loop.
    if object == Value::NONE || !matches!(function[object].op, Op::ALLOCA | Op::PARAM | Op::GLOBAL) {
        return (None, false);
    }
    for _ in 0..DEPTH {
        match (function[pointer].op, function.args(pointer)) {
            _ if pointer == object => return (Some(floor), is_exact),
            (Op::PTRADD, &[_, step]) if let Some(step) = function.signed(step) => floor = floor.wrapping_add(step),
            (Op::PTRADD, _) if function[pointer].flags.contains(Flags::NUW) => is_exact = false,
            (Op::ADDRSPACECAST, _) => {}
            _ => break,
        }
        pointer = function.arg(pointer, 0);
    }
    (None, false)
}

/// Whether `size` bytes at `pointer` lie in an alloca, a `byval` parameter or a variable, at a multiple of `align`. They
/// can then be read at any time.
pub fn is_dereferenceable(
    context: &Context,
    header: &FunctionHeader,
    function: &Function,
    pointer: Value,
    size: u64,
    align: u64,
) -> bool {
    let (object, offset) = strip_offsets_and_cast(function, pointer);
    // The program may cast to a space that the object is not in, so long as it never reads through that.
    let ty = function[pointer].ty;
    let is_on_stack = function[object].op == Op::ALLOCA && ty == Ty::pointer(context.memory.stack);
    if ty != function[object].ty && ty != Ty::PTR && !is_on_stack {
        return false;
    }
    let extent = match function[object].op {
        Op::ALLOCA => function.fixed_size(object).map(|size| (size, function[object].access().align())),
        Op::PARAM => leaf_params(context, header).get(function[object].leaf()).and_then(|param| {
            let ty = param.byval?;
            Some((context.types().size(ty), context.types().align(ty).min(param.align.map_or(u64::MAX, u64::from))))
        }),
        Op::GLOBAL => {
            let global = &context.module.globals[function[object].global() as usize];
            let Definition::Variable(variable) = &global.definition else { return false };
            let align = variable.alignment(context.types());
            (global.is_defined() && !global.is_interposable()).then(|| (context.types().size(variable.ty), align))
        }
        _ => None,
    };
    let Ok(offset) = u64::try_from(offset) else { return false };
    extent
        .is_some_and(|(length, known)| offset.saturating_add(size) <= length && (known | offset).is_multiple_of(align))
}
