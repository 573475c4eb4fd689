//! Memory as bytes. Both sides of a claim start from the same unknown contents, and each keeps a list of its accesses.

use lowerdeck_ir::{Access, Field, Order, Scope};
use num_traits::Zero;
use rustc_hash::FxHashMap;

use super::run::{Ran, Stop};
use crate::terms::{Function, Node, Term, Terms};

/// The space that holds all others is the first that the rules declare.
const GENERIC: u32 = 0;
/// A space's generic addresses begin at a multiple of two to this power.
const WINDOW_ALIGNMENT_BITS: u32 = 16;
/// No object lies across the end of the addresses, so a sum that is at least this wide is taken not to wrap.
const NARROWEST_POINTER_BITS: u32 = 32;

/// The address of one byte. Two with the same `bases` are told apart by their offsets alone.
#[derive(Clone, PartialEq)]
pub struct Address {
    space: u32,
    bases: Vec<Term>,
    offset: i64,
    whole: Term,
}

/// A read or a write of one byte.
#[derive(Clone)]
pub struct Touch {
    /// When it takes place.
    path: Term,
    address: Address,
    written: Option<Term>,
    access: Access,
    /// Counts the operations and instructions of a rule.
    event: u32,
}

#[derive(Default)]
pub struct Memory {
    initial: Vec<(Address, Term)>,
    /// Where each space begins among the generic addresses.
    windows: FxHashMap<u32, Term>,
    /// Of the side in hand, in order.
    pub touches: Vec<Touch>,
    pub event: u32,
}

impl Address {
    fn is(&self, other: &Address, terms: &mut Terms) -> Term {
        let width = terms.width(self.whole).min(terms.width(other.whole));
        if self.space != other.space {
            Term::FALSE
        } else if self.bases == other.bases {
            Term(u32::from((self.offset ^ other.offset) << (u64::BITS - width) == 0))
        } else {
            let [a, b] = [self.whole, other.whole].map(|whole| terms.resize(whole, width));
            terms.equal(a, b)
        }
    }

    fn add_summands(&mut self, terms: &Terms, term: Term) {
        let unused = u64::BITS - terms.width(term);
        match terms.node(term) {
            _ if let Some(value) = terms.value(term) => {
                let value = value.iter_u64_digits().sum::<u64>() as i64;
                self.offset = self.offset.wrapping_add(value << unused >> unused);
            }
            Node::Apply(Function::Add, a, b) => [a, b].into_iter().for_each(|it| self.add_summands(terms, it)),
            Node::Concat(high, low)
                if terms.value(high).is_some_and(Zero::is_zero) && terms.width(low) >= NARROWEST_POINTER_BITS =>
            {
                self.add_summands(terms, low);
            }
            _ => self.bases.push(term),
        }
    }
}

impl Memory {
    pub fn window(&mut self, terms: &mut Terms, space: u32) -> Term {
        if space == GENERIC {
            return terms.small(0, u64::BITS);
        }
        *self.windows.entry(space).or_insert_with(|| {
            let (high, low) =
                (terms.variable(u64::BITS - WINDOW_ALIGNMENT_BITS), terms.small(0, WINDOW_ALIGNMENT_BITS));
            terms.concat(high, low)
        })
    }

    pub fn has_windows(&self) -> bool {
        !self.windows.is_empty()
    }

    fn address(&self, terms: &mut Terms, pointer: Term, byte: u32, space: u32) -> Address {
        let whole = terms.with(Function::Add, pointer, byte.into());
        let mut address = Address { space, bases: Vec::new(), offset: byte.into(), whole };
        address.add_summands(terms, pointer);
        address.bases.sort_unstable();
        let is_base = |(_, window): &(&u32, &Term)| space == GENERIC && address.bases.contains(window);
        if let Some((&inner, &window)) = self.windows.iter().find(is_base) {
            address.bases.retain(|&base| base != window);
            (address.space, address.whole) = (inner, terms.apply(Function::Sub, whole, window));
        }
        address
    }

    fn initial_byte(&mut self, terms: &mut Terms, address: &Address) -> Term {
        let mut byte = terms.variable(u8::BITS);
        for (other, value) in self.initial.iter().rev() {
            let is_same = address.is(other, terms);
            byte = terms.ite(is_same, *value, byte);
        }
        if self.initial.iter().all(|known| known.1 != byte) || terms.value(byte).is_some() {
            self.initial.push((address.clone(), byte));
        }
        byte
    }

    fn byte_after(&mut self, terms: &mut Terms, touches: &[Touch], address: &Address) -> Term {
        let mut byte = self.initial_byte(terms, address);
        for touch in touches {
            if let Some(value) = touch.written {
                let is_same = address.is(&touch.address, terms);
                let is_hit = terms.and(touch.path, is_same);
                byte = terms.ite(is_hit, value, byte);
            }
        }
        byte
    }

    /// Memory is little-endian.
    pub fn read(&mut self, terms: &mut Terms, path: Term, access: Access, pointer: Term, bytes: u32) -> Term {
        let mut touches = std::mem::take(&mut self.touches);
        let mut values = Vec::new();
        for byte in 0..bytes {
            let address = self.address(terms, pointer, byte, access.get(Field::SPACE));
            values.push(self.byte_after(terms, &touches, &address));
            touches.push(Touch { path, address, written: None, access, event: self.event });
        }
        self.touches = touches;
        terms.joined(&values)
    }

    pub fn write(&mut self, terms: &mut Terms, path: Term, access: Access, pointer: Term, value: Term) {
        for byte in 0..terms.width(value) / u8::BITS {
            let address = self.address(terms, pointer, byte, access.get(Field::SPACE));
            let written = Some(terms.slice(value, u8::BITS * byte, u8::BITS));
            self.touches.push(Touch { path, address, written, access, event: self.event });
        }
    }

    /// The ways in which the accesses in hand may fail to stand for the `wanted` ones, each with when it does.
    pub fn faults(&mut self, terms: &mut Terms, wanted: &[Touch]) -> Ran<Vec<(Term, &'static str)>> {
        let found = self.touches.clone();
        let is_one_event = found.len() == wanted.len() && found.iter().all(|touch| touch.event == found[0].event);
        if !is_one_event && wanted.iter().any(|touch| is_atomic(touch.access)) {
            return Err(Stop::Beyond("it makes one atomic access of others"));
        }
        let mut faults = Vec::new();
        for touch in &found {
            let mut is_allowed = Term::FALSE;
            for model in wanted.iter().filter(|model| model.written.is_some() || touch.written.is_none()) {
                let is_same = touch.address.is(&model.address, terms);
                let is_it = terms.and(model.path, is_same);
                is_allowed = terms.or(is_allowed, is_it);
                if let Some(lack) = lack(model.access, touch.access) {
                    faults.push((terms.and(touch.path, is_it), lack));
                }
            }
            let stray = match touch.written {
                Some(_) => "writes a byte that the operation doesn't, or writes in another address space",
                None => "reads a byte that the operation doesn't, or reads in another address space",
            };
            faults.push((terms.without(touch.path, is_allowed), stray));
        }
        for touch in wanted.iter().filter(|touch| touch.written.is_some()) {
            let [a, b] = [wanted, &found].map(|touches| self.byte_after(terms, touches, &touch.address));
            let same = terms.equal(a, b);
            faults.push((terms.not(same), "leaves other bytes in memory"));
        }
        faults.retain(|fault| fault.0 != Term::FALSE);
        Ok(faults)
    }
}

fn is_atomic(access: Access) -> bool {
    access.get(Field::ORDER) != Order::Plain as u32 && access.get(Field::SCOPE) != Scope::Thread as u32
}

/// Whether an order promises all that another does.
fn includes(order: u32, other: u32) -> bool {
    order >= other && (order, other) != (Order::Release as u32, Order::Acquire as u32)
}

/// What an access that stands for the `wanted` one fails to promise.
fn lack(wanted: Access, found: Access) -> Option<&'static str> {
    let [is_volatile, is_invariant] =
        [Field::VOLATILE, Field::INVARIANT].map(|field| [wanted, found].map(|access| access.get(field) != 0));
    if is_volatile == [true, false] {
        Some("makes a volatile access as one that is not")
    } else if is_invariant == [false, true] {
        Some("takes memory for invariant that may change")
    } else if is_atomic(wanted) && !includes(found.get(Field::ORDER), wanted.get(Field::ORDER)) {
        Some("makes an atomic access with too weak an order")
    } else if is_atomic(wanted) && found.get(Field::SCOPE) > wanted.get(Field::SCOPE) {
        Some("makes an atomic access with too narrow a scope")
    } else {
        None
    }
}
