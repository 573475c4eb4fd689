//! A function's instructions, with the tables that they refer to.

use crate::{AliasFacts, AliasTag, DebugValue, Function, Inst, Param, Span};

#[derive(Clone, Default, Debug)]
pub struct Body {
    pub function: Function,
    /// Numbered by [`Inst::call_site`]. Copies of a call share its entry.
    pub calls: Vec<CallSite>,
    /// The pool that [`CallSite::args`] points into.
    pub call_args: Vec<Param>,
    pub asms: Vec<InlineAsm>,
    /// Numbered from 1 by [`Origin::location`](crate::Origin::location).
    pub locations: Vec<Location>,
    /// Numbered by [`Inst::debug_number`].
    pub debug_values: Vec<DebugValue>,
    /// Numbered from 1 by [`Inst::alias_tag`].
    pub alias_facts: Vec<AliasFacts>,
    /// The alias scopes of each domain. No two share a scope.
    pub scope_domains: Vec<u64>,
}

/// A place in the program's own source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Location {
    /// A handle for [`DebugInfo::location`](crate::DebugInfo::location).
    pub node: u32,
    /// The location of the call that a pass inlined this into, or 0. It is always an earlier one.
    pub inlined_at: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub result: Param,
    /// Arguments of type `metadata` or `token` are listed here, but have no leaves.
    pub args: Span,
    /// For a variadic callee, how many arguments are fixed.
    pub fixed: Option<u32>,
    /// `tail`, which is only a hint.
    pub is_tail: bool,
    pub no_inline: bool,
    /// The inliner's note of the callees whose copies this call lies in; 0 if there are none.
    pub history: u32,
    /// For an `ASM`, an index into [`Body::asms`].
    pub asm: u32,
}

#[derive(Clone, Debug)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub has_side_effects: bool,
}

impl Body {
    /// Keeps the buffers for the next function.
    pub fn clear(&mut self) {
        self.function.clear();
        self.calls.clear();
        self.call_args.clear();
        self.asms.clear();
        self.locations.clear();
        self.debug_values.clear();
        self.alias_facts.clear();
        self.scope_domains.clear();
    }

    /// Becomes a copy of another body, in its own buffers.
    pub fn copy_from(&mut self, source: &Body) {
        self.function.clone_from(&source.function);
        self.calls.clone_from(&source.calls);
        self.call_args.clone_from(&source.call_args);
        self.asms.clone_from(&source.asms);
        self.locations.clone_from(&source.locations);
        self.debug_values.clone_from(&source.debug_values);
        self.alias_facts.clone_from(&source.alias_facts);
        self.scope_domains.clone_from(&source.scope_domains);
    }

    /// Becomes another body, in the buffers of whichever has more room. `source` is left with the other buffers.
    pub fn take_from(&mut self, source: &mut Body) {
        if self.function.capacity() > source.function.capacity() {
            self.copy_from(source)
        } else {
            std::mem::swap(self, source)
        }
    }

    /// For a `CALL` or an `ASM`.
    #[inline]
    pub fn site(&self, call: &Inst) -> &CallSite {
        &self.calls[call.call_site()]
    }

    /// For an `ASM`.
    pub fn asm(&self, call: &Inst) -> &InlineAsm {
        &self.asms[self.site(call).asm as usize]
    }

    /// Gives the number by which instructions name the location.
    #[inline]
    pub fn add_location(&mut self, location: Location) -> u32 {
        if self.locations.last() != Some(&location) {
            self.locations.push(location);
        }
        self.locations.len() as u32
    }

    #[inline]
    pub fn location(&self, number: u32) -> Option<Location> {
        number.checked_sub(1).map(|index| self.locations[index as usize])
    }

    pub fn add_alias_facts(&mut self, facts: AliasFacts) -> AliasTag {
        if facts == AliasFacts::default() {
            return AliasTag::NONE;
        }
        if self.alias_facts.last() != Some(&facts) {
            self.alias_facts.push(facts);
        }
        AliasTag(self.alias_facts.len() as u32)
    }

    #[inline]
    pub fn facts_of(&self, tag: AliasTag) -> AliasFacts {
        tag.0.checked_sub(1).map_or_else(AliasFacts::default, |index| self.alias_facts[index as usize])
    }

    pub fn args(&self, site: &CallSite) -> &[Param] {
        &self.call_args[site.args.range()]
    }
}
