//! An IR operation on scalars, with its meaning, and the cases that test it on scalars and vectors.

use std::rc::Rc;

use fastrand::Rng;

use crate::case::{Case, Leeway};
use crate::kernel::{Kernel, Row, Value};
use crate::sample;
use crate::types::{Bits, Type, join};

/// Gives `None` where the result is poison, undefined or unspecified.
type Meaning = Box<dyn Fn(&[Bits]) -> Option<Vec<Bits>>>;

/// A constant operand, and the row that it makes with each choice of the other operands.
type ConstantRows<'a> = (&'a Bits, Vec<Option<Row>>);

#[derive(Clone, Copy)]
pub enum Syntax {
    /// `name T a, b`
    Instruction,
    /// `name T a, T b, T c`
    Listed,
    Cast,
    /// Which of the operand and result types, counted together, are in the intrinsic's name.
    Intrinsic(&'static [usize]),
}

/// An intrinsic that is overloaded on its first operand.
pub const INTRINSIC: Syntax = Syntax::Intrinsic(&[0]);

pub struct Operation {
    pub name: String,
    pub syntax: Syntax,
    pub operands: Vec<Type>,
    /// The metadata strings that stand before the immediate.
    pub strings: Vec<String>,
    pub immediate: Option<Value>,
    pub results: Vec<Type>,
    pub leeway: Leeway,
    pub meaning: Meaning,
    pub alternative: Option<Meaning>,
    /// Fast-math flags, each after a blank.
    pub flags: String,
    /// An operand's position, and what is done to it first.
    pub inner: Option<(usize, Rc<Operation>)>,
}

impl Operation {
    pub fn new(
        name: &str,
        syntax: Syntax,
        (operands, results): (&[&Type], &[&Type]),
        meaning: impl Fn(&[Bits]) -> Option<Vec<Bits>> + 'static,
    ) -> Self {
        let [operands, results] = [operands, results].map(|types| types.iter().copied().cloned().collect());
        let (name, meaning) = (name.into(), Box::new(meaning));
        let (leeway, flags) = (Leeway::Ulps(0), String::new());
        Self {
            name,
            syntax,
            operands,
            strings: Vec::new(),
            immediate: None,
            results,
            leeway,
            meaning,
            alternative: None,
            flags,
            inner: None,
        }
    }

    pub fn flagged(self, flag: &str) -> Self {
        Self { flags: format!("{} {flag}", self.flags), ..self }
    }

    /// The same, with the one-operand `inner` applied to an operand first. A NaN's bits are not followed through it.
    pub fn after(self, position: usize, inner: Self) -> Self {
        let inner = Rc::new(inner);
        let compose = |outer: Meaning| -> Meaning {
            let inner = inner.clone();
            Box::new(move |x| {
                let prepared = (inner.meaning)(&x[position..=position])?;
                outer(&[&x[..position], &prepared, &x[position + 1..]].concat())
            })
        };
        let (meaning, alternative) = (compose(self.meaning), self.alternative.map(compose));
        Self { meaning, alternative, inner: Some((position, inner)), ..self }
    }

    pub fn with(self, immediate: Value) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    pub fn saying(self, strings: &[&str]) -> Self {
        Self { strings: strings.iter().map(|&text| text.into()).collect(), ..self }
    }

    pub fn within(self, leeway: Leeway) -> Self {
        Self { leeway, ..self }
    }

    pub fn or(self, alternative: impl Fn(&[Bits]) -> Option<Vec<Bits>> + 'static) -> Self {
        Self { alternative: Some(Box::new(alternative)), ..self }
    }

    /// Applies the operation to scalars, or to vectors lane by lane.
    pub fn emit(&self, kernel: &mut Kernel, operands: &[Value]) -> Vec<Value> {
        let mut operands = operands.to_vec();
        if let Some((position, inner)) = &self.inner {
            operands[*position] = inner.emit(kernel, &operands[*position..=*position]).remove(0);
        }
        let (name, flags, shape) = (&self.name, &self.flags, &operands[0].ty);
        let results: Vec<_> = self.results.iter().map(|result| shape.with_element(result)).collect();
        let ty = if let [only] = &results[..] { only.clone() } else { Type::Struct(results.clone()) };
        let value = match self.syntax {
            Syntax::Instruction => {
                kernel.emit(&ty, format!("{name}{flags} {shape} {}", join(operands.iter().map(|one| &one.name))))
            }
            Syntax::Listed => kernel.emit(&ty, format!("{name} {}", join(&operands))),
            Syntax::Cast => kernel.cast(name, &operands[0], &ty),
            Syntax::Intrinsic(overloads) => {
                let types: Vec<_> = operands.iter().map(|one| &one.ty).chain(&results).collect();
                let suffix: String = overloads.iter().map(|&index| format!(".{}", types[index].mangled())).collect();
                let strings = self.strings.iter().map(|text| Value::string(text));
                let arguments: Vec<_> = operands.iter().cloned().chain(strings).chain(self.immediate.clone()).collect();
                kernel.call_with(flags, &ty, &format!("llvm.{name}{suffix}"), &arguments)
            }
        };
        if results.len() == 1 {
            return vec![value];
        }
        (0..).zip(&results).map(|(index, ty)| kernel.emit(ty, format!("extractvalue {value}, {index}"))).collect()
    }

    fn title(&self, shape: &Type) -> String {
        let (from, to) = (&self.operands[self.operands.len() - 1], &self.results[0]);
        let mut title = format!("{}{} {}", self.name, self.flags, shape.with_element(from).mangled());
        if to != from && (*to != Type::Int(1) || self.operands.len() == 1) {
            title += &format!(" to {}", to.mangled());
        }
        title.extend(self.strings.iter().map(|text| format!(" {text}")));
        if let Some((position, inner)) = &self.inner {
            title += &format!(" operand{position} {}", inner.title(shape));
        }
        title + &self.immediate.as_ref().map(|immediate| format!(" {}", immediate.name)).unwrap_or_default()
    }

    pub fn row(&self, inputs: Vec<Bits>) -> Option<Row> {
        let alternative = self.alternative.as_ref().and_then(|alternative| alternative(&inputs));
        Some(Row { results: (self.meaning)(&inputs)?, alternative, inputs })
    }

    /// Up to `count` rows of edge values, and as many random ones, on which the operation is defined.
    pub fn sampled_rows(&self, rng: &mut Rng, count: usize) -> Vec<Row> {
        let mut edges = sample::product(&self.operands.iter().map(sample::edges).collect::<Vec<_>>());
        rng.shuffle(&mut edges);
        let mut rows: Vec<_> = edges.into_iter().filter_map(|inputs| self.row(inputs)).take(count).collect();
        rows.extend((0..20 * count).filter_map(|_| self.row(sample::scalars(rng, &self.operands))).take(count));
        rows
    }

    /// Every defined row. Where three operands have over 18 bits in all, the middle one is random instead.
    pub fn exhaustive_rows(&self, rng: &mut Rng) -> Vec<Row> {
        let mut values: Vec<_> = self.operands.iter().map(|ty| sample::every_value(ty.bits())).collect();
        let too_many = self.operands.iter().map(Type::bits).sum::<u32>() > 18;
        if too_many {
            values[1].truncate(1);
        }
        let complete = |mut inputs: Vec<Bits>| {
            if too_many {
                inputs[1] = sample::uniform(rng, self.operands[1].bits());
            }
            self.row(inputs)
        };
        sample::product(&values).into_iter().filter_map(complete).collect()
    }

    /// A case whose operands come from memory, as vectors if `lanes` is given.
    pub fn case(&self, lanes: Option<u32>, dirty: bool, rows: &[Row]) -> Case {
        let shape = lanes.map_or(Type::Void, |lanes| Type::Void.vector(lanes));
        let mut kernel = Kernel::new(self.title(&shape) + if dirty { "" } else { " loaded" });
        let input = if dirty { Kernel::dirty_input } else { Kernel::input };
        let operands: Vec<_> = self.operands.iter().map(|ty| input(&mut kernel, &shape.with_element(ty))).collect();
        for result in self.emit(&mut kernel, &operands) {
            kernel.result(&self.name, &result, self.leeway);
        }
        match lanes {
            Some(lanes) => kernel.finish(&Row::in_lanes(rows, lanes)),
            None => kernel.finish(rows),
        }
    }

    /// Cases in which operand `position` is each of `constants` in turn, and the others are each of `others`.
    pub fn constant_cases(&self, position: usize, constants: &[Bits], others: &[Vec<Bits>]) -> Vec<Case> {
        let column = |constant: &Bits| -> Vec<_> {
            let row = |others: &Vec<Bits>| {
                self.row([&others[..position], std::slice::from_ref(constant), &others[position..]].concat())
            };
            others.iter().map(row).collect()
        };
        let columns = constants.iter().map(|constant| (constant, column(constant)));
        let useful = columns.filter(|(_, column)| column.iter().any(Option::is_some));
        // A constant that is undefined on some rows, as -1 is in `sdiv`, must not cost the others those rows.
        let (total, partial): (Vec<_>, Vec<_>) = useful.partition(|(_, column)| column.iter().all(Option::is_some));
        let groups = total.chunks(64).chain(partial.chunks(1).rev().take(3));
        let case = |(number, group): (usize, &[ConstantRows])| {
            let mut kernel = Kernel::new(format!("{} constant{position} part{number}", self.title(&Type::Void)));
            let input = |(index, ty)| if index == position { Value::new(ty, "") } else { kernel.dirty_input(ty) };
            let mut operands: Vec<_> = self.operands.iter().enumerate().map(input).collect();
            for &(constant, _) in group {
                operands[position] = Value::constant(&self.operands[position], std::slice::from_ref(constant));
                let label = format!("{} with operand {position} = {}", self.name, operands[position].name);
                for result in self.emit(&mut kernel, &operands) {
                    kernel.result(&label, &result, self.leeway);
                }
            }
            let row = |(index, inputs): (usize, &Vec<Bits>)| {
                let parts: Vec<_> = group.iter().map(|(_, column)| column[index].as_ref()).collect::<Option<_>>()?;
                let results = parts.iter().flat_map(|part| &part.results).cloned().collect();
                let alternatives = parts.iter().flat_map(|part| part.alternative.as_ref().unwrap_or(&part.results));
                let alternative = self.alternative.as_ref().map(|_| alternatives.cloned().collect());
                Some(Row { inputs: inputs.clone(), results, alternative })
            };
            kernel.finish(&others.iter().enumerate().filter_map(row).collect::<Vec<_>>())
        };
        groups.enumerate().map(case).collect()
    }
}

pub fn find<'a>(operations: &'a [Operation], name: &str) -> &'a Operation {
    operations.iter().find(|operation| operation.name == name).expect("the table has this operation")
}
