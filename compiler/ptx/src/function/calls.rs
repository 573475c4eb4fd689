//! Calls: a scope that declares the slots, fills them, calls, and reads the result.

use lowerdeck_ir::{Function, Op, Param, Ty, Value};
use lowerdeck_rules::{input, space};
use lowerdeck_runtime::legalize::{Fragment, Legalizer, OperandSlot, Values};

use super::host::{FunctionHost, Place};
use super::slots::Slot;
use super::{Job, Subject, lacks_address};
use crate::directives;

/// A `byval` is copied without a loop, since a slot can't be indexed.
const LARGEST_BYVAL: u64 = 1 << 20;

/// The label of an indirect call's prototype, in the call's own scope.
const PROTOTYPE: &str = "%prototype";

pub struct Argument {
    pub slot: Slot,
    /// The slot's leaves.
    pub values: Values,
    /// Memory that is copied into the slot: the offset there, the source, and the size.
    pub copies: Vec<(u64, Place, u64)>,
}

enum Callee<'n> {
    Named(&'n [u8]),
    /// With whether the last argument is a buffer of variadic ones.
    Pointer(Value, bool),
}

impl FunctionHost<'_, '_, '_> {
    pub fn call(&self, legalizer: &mut Legalizer, source: &Function, inst: Value, args: &[Value]) -> Values {
        let (unit, site) = (self.unit, &self.body.calls[source[inst].call_site()]);
        let given = self.body.args(site);
        let fixed = site.fixed.map_or(given.len(), |fixed| fixed as usize);
        let target = source[source.arg(inst, 0)];
        let header = (target.op == Op::GLOBAL).then(|| unit.module.header(target.global())).flatten();
        if header.is_some_and(|header| header.is_kernel) {
            legalizer.fail("a kernel can only be launched, not called");
        }
        // A call that disagrees with its callee goes through a pointer, with a prototype of its own.
        let declared = header.map(|header| &header.signature).filter(|signature| {
            let agrees = |(declared, given): (&Param, &Param)| {
                let size = |param: &Param| param.byval.map(|ty| unit.module.types.size(ty));
                declared.ty == given.ty && (given.byval.is_none() || size(declared) == size(given))
            };
            let has_shape = signature.params.len() == fixed && signature.is_variadic == site.fixed.is_some();
            has_shape && signature.result.ty == site.result.ty && signature.params.iter().zip(given).all(agrees)
        });

        if header.is_some()
            && declared.is_none()
            && let Some(fault) = lacks_address(unit, target.global())
        {
            legalizer.fail(fault);
        }

        let (mut arguments, mut values) = (Vec::with_capacity(given.len()), &args[1..]);
        for (n, stated) in given[..fixed].iter().enumerate() {
            let param = declared.map_or(*stated, |signature| merged(&signature.params[n], stated));
            let own = values.split_off(..unit.module.types.leaf_count(param.ty) as usize).unwrap_or_default();
            arguments.extend(Slot::new(unit, &param, false).map(|slot| {
                let copies = self.copy_of(legalizer, &Param { align: stated.align.or(param.align), ..param }, own, 0);
                Argument { slot, values: own.into(), copies: copies.into_iter().collect() }
            }));
        }
        if site.fixed.is_some() {
            arguments.push(self.variadic_argument(legalizer, &given[fixed..], values));
        }
        let result = Slot::new(unit, declared.map_or(&site.result, |signature| &signature.result), false);
        self.needs.borrow_mut().calls_pointer |= header.is_none();
        let callee = match declared {
            Some(_) => Callee::Named(unit.names.of(target.global())),
            None => Callee::Pointer(args[0], site.fixed.is_some() && !unit.options.passes_variadics_by_address),
        };
        self.emit_call(legalizer, &callee, &arguments, result.as_ref())
    }

    pub fn routine_call(&self, legalizer: &mut Legalizer, routine: Op, args: &[Value]) -> Values {
        self.needs.borrow_mut().routines.push(routine);
        let Subject { name, slots, result, .. } = Subject::new(self.unit, Job::Routine(routine));
        let argument = |(slot, &value): (Option<Slot>, &Value)| {
            Some(Argument { slot: slot?, values: smallvec::smallvec![value], copies: Vec::new() })
        };
        let arguments: Vec<_> = slots.into_iter().zip(args).filter_map(argument).collect();
        self.emit_call(legalizer, &Callee::Named(&name), &arguments, result.as_ref())
    }

    /// The copy that a `byval` argument asks for, to `offset` in its slot.
    pub fn copy_of(
        &self,
        legalizer: &mut Legalizer,
        param: &Param,
        values: &[Value],
        offset: u64,
    ) -> Option<(u64, Place, u64)> {
        let (types, ty) = (&self.unit.module.types, param.byval?);
        if types.size(ty) > LARGEST_BYVAL {
            legalizer.fail(format!("a `byval` argument may have at most {LARGEST_BYVAL} bytes"));
            return None;
        }
        let access = self.access(param.ty.space().unwrap_or(0), param.align.map_or(types.align(ty), u64::from));
        Some((offset, Place { address: values[0], access }, types.size(ty)))
    }

    pub fn store_argument(&self, legalizer: &mut Legalizer, place: Place, argument: &Argument) {
        self.fill(legalizer, place, &argument.slot, &argument.values);
        for &(offset, from, size) in &argument.copies {
            let to = place.at(legalizer, offset);
            copy(legalizer, to, from, size);
        }
    }

    fn emit_call(
        &self,
        legalizer: &mut Legalizer,
        callee: &Callee,
        arguments: &[Argument],
        result: Option<&Slot>,
    ) -> Values {
        let (unit, gpu) = (self.unit, &self.unit.gpu);
        self.line(legalizer, |text| text.push(b'{'));
        let mut names = Vec::with_capacity(8 * arguments.len());
        for (argument, n) in arguments.iter().zip(0..) {
            let name = unit.names.argument(n);
            self.declare(legalizer, &argument.slot, &name);
            let place = self.slot_place(legalizer, &name, &argument.slot, space::CALL);
            self.store_argument(legalizer, place, argument);
            names.extend(if n > 0 { &b", "[..] } else { b"" }.iter().chain(&name));
        }
        let returned = unit.names.returned();
        result.inspect(|slot| self.declare(legalizer, slot, &returned));

        let is_direct = matches!(callee, Callee::Named(_));
        let start = |text: &mut Vec<u8>| {
            text.extend_from_slice(&gpu.target.call_start(input::CallStart {
                result: &returned,
                has_result: result.is_some(),
                is_direct,
            }))
        };
        let end = |text: &mut Vec<u8>| {
            put!(text, ",\n\t(", &names[..], ")");
            if !is_direct {
                put!(text, ", ", PROTOTYPE);
            }
            put!(text, ";");
        };
        match *callee {
            Callee::Named(name) => self.line(legalizer, |text| {
                start(text);
                text.extend_from_slice(name);
                end(text);
            }),
            Callee::Pointer(pointer, is_variadic) => {
                self.line(legalizer, |text| self.prototype(arguments, is_variadic, result, text));
                let parts =
                    [(legalizer.text(start), OperandSlot::Register(0)), (legalizer.text(end), OperandSlot::Nothing)];
                legalizer.assembly(&parts.map(|(text, then)| Fragment { text, then }), &[pointer], &[], true);
            }
        }
        let values = result.map(|slot| self.read_result(legalizer, slot, &returned)).unwrap_or_default();
        self.line(legalizer, |text| text.push(b'}'));
        values
    }

    fn read_result(&self, legalizer: &mut Legalizer, slot: &Slot, name: &[u8]) -> Values {
        let place = self.slot_place(legalizer, name, slot, space::CALL);
        let read = |&(offset, ty): &(u64, Ty)| place.at(legalizer, offset).load_as(legalizer, slot.stored_as(ty), ty);
        slot.leaves.iter().map(read).collect()
    }

    fn prototype(&self, arguments: &[Argument], is_variadic: bool, result: Option<&Slot>, out: &mut Vec<u8>) {
        let unit = self.unit;
        let (mut returned, mut parameters) = (Vec::new(), Vec::new());
        result.inspect(|slot| slot.declare(unit, b"_", &mut returned));
        for (n, argument) in arguments.iter().enumerate() {
            parameters.extend_from_slice(if n > 0 { b", " } else { b"" });
            if is_variadic && n + 1 == arguments.len() {
                directives::variadic_formal(b"_", unit.gpu.target.variadic_alignment(), &mut parameters);
            } else {
                argument.slot.declare(unit, b"_", &mut parameters);
            }
        }
        put!(out, PROTOTYPE, ": .callprototype (", &returned[..], ") _ (", &parameters[..], ");");
    }

    fn declare(&self, legalizer: &mut Legalizer, slot: &Slot, name: &[u8]) {
        self.line(legalizer, |text| {
            slot.declare(self.unit, name, text);
            text.push(b';');
        });
    }

    pub(super) fn line(&self, legalizer: &mut Legalizer, write: impl FnOnce(&mut Vec<u8>)) {
        let text = legalizer.text(write);
        legalizer.assembly(&[Fragment { text, then: OperandSlot::Nothing }], &[], &[], true);
    }
}

/// The callee's layout, with an extension that either side asks for.
fn merged(declared: &Param, stated: &Param) -> Param {
    let is_unstated = declared.extension == Default::default();
    Param { extension: if is_unstated { stated.extension } else { declared.extension }, ..*declared }
}

fn copy(legalizer: &mut Legalizer, to: Place, from: Place, size: u64) {
    for (offset, ty) in lowerdeck_opt::words(size, to.access.align().min(from.access.align()).min(8)) {
        let word = from.at(legalizer, offset).load(legalizer, ty);
        to.at(legalizer, offset).store(legalizer, word);
    }
}
