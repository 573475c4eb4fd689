//! Where one file declares, binds and uses its names. It needs only the syntax, so it works on rules that have faults.

use std::ops::Range;

use lowerdeck_rule_compiler::{Syntax, syntax_tree};

use super::Pair;

/// A name with families in it is spelled out in at most so many ways.
const MAX_SPELLINGS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sort {
    Operation,
    /// A definition with formals.
    Function,
    Value,
    Set,
    /// An operand, a formal, a loop's word or a name inside a block.
    Local,
}

/// A name, or a family of them, where it is introduced. Places are byte offsets.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub spellings: Vec<String>,
    pub sort: Sort,
    pub at: Range<usize>,
    /// The whole item.
    pub item: Range<usize>,
    /// Where it can be seen, unless that is everywhere.
    scope: Option<Range<usize>>,
    /// What a family's variable stands for.
    words: Vec<String>,
}

struct Use {
    at: Range<usize>,
    item: Range<usize>,
    parts: Vec<Part>,
    is_call: bool,
}

enum Part {
    Words(Vec<String>),
    /// A variable's name, and where it stands.
    Hole(String, usize),
}

/// What a name in the text stands for.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Meant {
    /// It is introduced here, in the same file.
    Local(Range<usize>),
    /// Any of these, in any file.
    Global { spellings: Vec<String>, is_call: bool },
}

#[derive(Default)]
pub struct Names {
    declarations: Vec<Declaration>,
    uses: Vec<Use>,
    /// The files that it includes, and the built-in sets, each with its place.
    pub included_files: Vec<(String, Range<usize>)>,
    pub included_sets: Vec<String>,
    pub has_rewrites: bool,
    /// Whether it has anything that only the prover reads.
    pub has_meanings: bool,
}

/// What a pair lies in.
#[derive(Clone)]
struct Context {
    /// Of the parsed text in the file.
    offset: usize,
    item: Range<usize>,
    /// The `for` or `when` around the item.
    outer_block: Option<Range<usize>>,
    /// The end of the innermost block of statements.
    block_end: usize,
}

impl Context {
    fn range(&self, pair: &Pair) -> Range<usize> {
        let start = self.offset + pair.as_span().start();
        start..start + pair.as_str().trim_end().len()
    }
}

impl Declaration {
    pub fn is_global(&self) -> bool {
        self.scope.is_none()
    }

    /// Operations may be spelled in capitals.
    pub fn answers_to(&self, spellings: &[String], is_call: bool) -> bool {
        let is_callable = matches!(self.sort, Sort::Operation | Sort::Function);
        let is_same = |own: &String, other: &String| {
            own == other || self.sort == Sort::Operation && own.eq_ignore_ascii_case(other)
        };
        is_callable == is_call && self.spellings.iter().any(|own| spellings.iter().any(|other| is_same(own, other)))
    }
}

impl Names {
    pub fn new(text: &str) -> Names {
        let mut names = Names::default();
        if !names.read(text, 0) {
            // While one item is being typed, the others still count. An item begins where a line begins with a letter.
            let starts = text.match_indices('\n').map(|(at, _)| at + 1);
            let starts = starts.filter(|&at| text[at..].starts_with(char::is_alphabetic));
            let edges: Vec<_> = [0].into_iter().chain(starts).chain([text.len()]).collect();
            for edge in edges.windows(2) {
                names.read(&text[edge[0]..edge[1]], edge[0]);
            }
        }
        // A family's name may use the words of a loop around it.
        for n in 0..names.declarations.len() {
            let declaration = &names.declarations[n];
            let written =
                names.uses.iter().filter(|_| declaration.sort == Sort::Operation).find(|it| it.at == declaration.at);
            if let Some(written) = written {
                names.declarations[n].spellings = names.spellings(written);
            }
        }
        names
    }

    /// Says whether the text's syntax is right.
    fn read(&mut self, text: &str, offset: usize) -> bool {
        let Ok(file) = syntax_tree(text) else { return false };
        let context = Context { offset, item: 0..0, outer_block: None, block_end: 0 };
        file.into_inner().for_each(|item| self.item(item, &context));
        true
    }

    fn item(&mut self, pair: Pair, outer: &Context) {
        let item = outer.range(&pair);
        let context = Context { item: item.clone(), block_end: item.end, ..outer.clone() };
        let has = |kind| pair.clone().into_inner().any(|child| child.as_rule() == kind);
        let sort = match pair.as_rule() {
            Syntax::include => return self.include(pair, &context),
            Syntax::for_block | Syntax::when_block => {
                let inner = Context { outer_block: Some(item), ..context.clone() };
                let mut children = pair.into_inner();
                children.next().into_iter().for_each(|head| self.walk(head, &context));
                return children.for_each(|child| self.item(child, &inner));
            }
            Syntax::set => Sort::Set,
            _ if has(Syntax::formals) => Sort::Function,
            _ => Sort::Value,
        };
        self.has_rewrites |= pair.as_rule() == Syntax::rewrite;
        self.has_meanings |= ["meaning", "instruction", "primitive"].iter().any(|it| pair.as_str().starts_with(it));
        let declares = pair.as_rule() != Syntax::promotion && !has(Syntax::more_values);
        // Only an enumeration has more than one name of its own.
        let mut own_names = if pair.as_rule() == Syntax::enumeration { usize::MAX } else { usize::from(declares) };
        let is_operation = pair.as_rule() == Syntax::operation;
        for child in pair.into_inner() {
            if child.as_rule() == Syntax::ident && own_names > 0 {
                own_names -= 1;
                self.declare(&child, sort, context.outer_block.clone(), &context);
                continue;
            }
            if child.as_rule() == Syntax::names && is_operation {
                child.clone().into_inner().for_each(|name| self.declare(&name, Sort::Operation, None, &context));
            }
            self.walk(child, &context);
        }
    }

    fn include(&mut self, pair: Pair, context: &Context) {
        let Some(name) = pair.into_inner().next_back() else { return };
        match name.as_rule() {
            Syntax::plain => self.included_files.push((name.as_str().trim_matches('"').into(), context.range(&name))),
            _ => self.included_sets.push(name.as_str().into()),
        }
    }

    fn declare(&mut self, name: &Pair, sort: Sort, scope: Option<Range<usize>>, context: &Context) {
        let (spellings, at) = (vec![name.as_str().into()], context.range(name));
        self.declarations.push(Declaration {
            spellings,
            sort,
            at,
            item: context.item.clone(),
            scope,
            words: Vec::new(),
        });
    }

    fn bind(&mut self, name: &Pair, scope: Range<usize>, words: Vec<String>, context: &Context) {
        self.declare(name, Sort::Local, Some(scope), context);
        self.declarations.last_mut().expect("it has just been added").words = words;
    }

    fn walk(&mut self, pair: Pair, context: &Context) {
        let (at, kind) = (context.range(&pair), pair.as_rule());
        let mut children = pair.clone().into_inner();
        let mut inner = context.clone();
        match kind {
            Syntax::ident | Syntax::operand_name | Syntax::word => {
                let parts = vec![Part::Words(vec![pair.as_str().into()])];
                self.uses.push(Use { at, item: context.item.clone(), parts, is_call: kind == Syntax::word });
            }
            Syntax::name => {
                let parts = children.clone().map(|part| name_part(&part, context)).collect();
                self.uses.push(Use { at, item: context.item.clone(), parts, is_call: true });
            }
            Syntax::property | Syntax::modes => return,
            // The first name is the attribute's, and the second may bind.
            Syntax::attribute | Syntax::type_attributes => drop(children.next()),
            Syntax::demand => {
                return children.skip(1).for_each(|it| self.bind(&it, context.item.clone(), Vec::new(), context));
            }
            Syntax::product => {
                let name = children.next().expect("a product has a variable");
                return self.bind(&name, context.item.clone(), children.flat_map(choices).collect(), context);
            }
            Syntax::formals | Syntax::label | Syntax::capture | Syntax::shape => {
                for child in children {
                    match child.as_rule() {
                        Syntax::ident => self.bind(&child, context.item.clone(), Vec::new(), context),
                        _ => self.walk(child, context),
                    }
                }
                return;
            }
            Syntax::variable | Syntax::field | Syntax::carried => {
                let scope = if kind == Syntax::carried { at.end..context.block_end } else { context.item.clone() };
                self.bind(&children.next().expect("it begins with a name"), scope, Vec::new(), context);
            }
            Syntax::binding => {
                for name in children
                    .by_ref()
                    .find(|it| it.as_rule() == Syntax::loop_names)
                    .into_iter()
                    .flat_map(Pair::into_inner)
                {
                    self.bind(&name, at.end..context.block_end, Vec::new(), context);
                }
            }
            Syntax::for_head => {
                let names = children.by_ref().find(|it| it.as_rule() == Syntax::loop_names);
                let rows: Vec<_> = children.clone().filter(|it| it.as_rule() == Syntax::for_row).collect();
                for (n, name) in names.into_iter().flat_map(Pair::into_inner).enumerate() {
                    let column = rows.iter().filter_map(|row| row.clone().into_inner().nth(n));
                    let words = column.map(|value| value.as_str().trim().trim_matches('"').into()).collect();
                    self.bind(&name, at.end..context.item.end, words, context);
                }
            }
            Syntax::block => inner.block_end = at.end,
            Syntax::for_rows => inner.item = at,
            _ => {}
        }
        children.for_each(|child| self.walk(child, &inner));
    }

    /// The innermost one that is in sight. Of two in one head, the first binds and the second repeats it.
    fn binding(&self, name: &str, offset: usize, is_call: bool) -> Option<&Declaration> {
        let fits = |it: &&Declaration| {
            let can_be_called = it.sort == Sort::Function || !it.words.is_empty();
            it.spellings[0] == name && if is_call { can_be_called } else { it.sort != Sort::Function }
        };
        self.locals_at(offset)
            .filter(fits)
            .min_by_key(|it| std::cmp::Reverse(it.scope.as_ref().map(|scope| scope.start)))
    }

    pub fn locals_at(&self, offset: usize) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(move |it| it.scope.as_ref().is_some_and(|scope| touches(scope, offset)))
    }

    pub fn globals(&self) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(|declaration| declaration.is_global())
    }

    pub fn declared_at(&self, at: &Range<usize>) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| declaration.at == *at)
    }

    fn spellings(&self, used: &Use) -> Vec<String> {
        let mut all = vec![String::new()];
        for part in &used.parts {
            let words = match part {
                Part::Words(words) => &words[..],
                Part::Hole(name, offset) => self.binding(name, *offset, false).map_or(&[][..], |it| &it.words),
            };
            let longer = all.iter().flat_map(|start| words.iter().map(move |word| format!("{start}{word}")));
            all = longer.take(MAX_SPELLINGS).collect();
        }
        all
    }

    fn meant_by(&self, used: &Use) -> Meant {
        let spellings = self.spellings(used);
        if let ([Part::Words(_)], [name]) = (&used.parts[..], &spellings[..]) {
            if let Some(binding) = self.binding(name, used.at.start, used.is_call) {
                return Meant::Local(binding.at.clone());
            }
            // A type variable is bound where a rule first names it.
            if name.len() <= 2 && name.chars().all(|c| c.is_ascii_uppercase()) {
                let is_same = |it: &&Use| it.item == used.item && self.spellings(it) == spellings;
                return Meant::Local(self.uses.iter().find(is_same).unwrap_or(used).at.clone());
            }
        }
        Meant::Global { spellings, is_call: used.is_call }
    }

    /// The innermost name at an offset: where it stands, and what it stands for.
    pub fn at(&self, offset: usize) -> Option<(Range<usize>, Meant)> {
        let declared = self.declarations.iter().filter(|it| touches(&it.at, offset)).min_by_key(|it| it.at.len());
        let used = self.uses.iter().filter(|it| touches(&it.at, offset)).min_by_key(|it| it.at.len());
        match (declared, used) {
            (Some(declared), _) if used.is_none_or(|used| declared.at.len() <= used.at.len()) => {
                let meant = match declared.is_global() {
                    true => Meant::Global {
                        spellings: declared.spellings.clone(),
                        is_call: matches!(declared.sort, Sort::Operation | Sort::Function),
                    },
                    false => Meant::Local(self.first_binding(declared).at.clone()),
                };
                Some((declared.at.clone(), meant))
            }
            (_, used) => used.map(|used| (used.at.clone(), self.meant_by(used))),
        }
    }

    fn first_binding<'n>(&'n self, declared: &'n Declaration) -> &'n Declaration {
        let is_same = |it: &&Declaration| it.scope == declared.scope && it.spellings == declared.spellings;
        self.declarations.iter().find(is_same).unwrap_or(declared)
    }

    /// Every place in this file that names it, its declarations included.
    pub fn mentions(&self, meant: &Meant) -> Vec<Range<usize>> {
        let uses = self.uses.iter().filter(|used| match (meant, self.meant_by(used)) {
            (Meant::Global { spellings, is_call }, Meant::Global { spellings: own, is_call: is_called }) => {
                *is_call == is_called && own.iter().any(|own| spellings.iter().any(|it| it.eq_ignore_ascii_case(own)))
            }
            (_, own) => own == *meant,
        });
        let declarations = self.declarations.iter().filter(|declared| match meant {
            Meant::Global { spellings, is_call } => declared.is_global() && declared.answers_to(spellings, *is_call),
            Meant::Local(at) => !declared.is_global() && self.first_binding(declared).at == *at,
        });
        let mut places: Vec<_> = uses.map(|it| it.at.clone()).chain(declarations.map(|it| it.at.clone())).collect();
        places.sort_by_key(|place| place.start);
        places.dedup();
        places
    }
}

/// A cursor just after a name is still on it.
fn touches(range: &Range<usize>, offset: usize) -> bool {
    range.start <= offset && offset <= range.end
}

fn choices(choice: Pair) -> Vec<String> {
    let word = |part: Pair| {
        if part.as_rule() == Syntax::optional { String::new() } else { part.as_str().trim_matches('"').into() }
    };
    choice.into_inner().map(word).collect()
}

fn name_part(part: &Pair, context: &Context) -> Part {
    match part.as_rule() {
        Syntax::product => Part::Words(part.clone().into_inner().skip(1).flat_map(choices).collect()),
        Syntax::hole => Part::Hole(part.as_str().trim_matches(['{', '}', ' ']).into(), context.range(part).start),
        _ => Part::Words(vec![part.as_str().into()]),
    }
}
