//! The answers to an editor's requests.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use lowerdeck_rule_tools::editor::{BUILT_IN_NAMES, Declaration, KEYWORDS, Meant, PROPERTIES, Sort, format};
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionParams, CompletionResponse, CompletionTextEdit,
    DocumentFormattingParams, DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse, GotoDefinitionParams,
    GotoDefinitionResponse, Hover, HoverContents, HoverParams, Location, MarkupContent, MarkupKind, Position,
    ReferenceParams, SymbolKind, TextDocumentPositionParams, TextEdit,
};

use super::files::{File, Project};
use super::{Server, positions};
use crate::rules::usual_view;

/// A hover shows at most so many lines of a declaration, and of an explanation.
const DECLARATION_LINES: usize = 12;
const EXPLANATION_LINES: usize = 60;

struct Cursor {
    file: Rc<File>,
    offset: usize,
    project: Project,
}

fn first_lines(text: &str, most: usize) -> String {
    let more = text.lines().nth(most).map(|_| "...");
    text.lines().take(most).chain(more).collect::<Vec<_>>().join("\n")
}

/// An item's text, with the comment above it and the one at its end.
fn source_of(file: &File, declaration: &Declaration) -> String {
    let item = if declaration.sort == Sort::Local { &declaration.at } else { &declaration.item };
    let start = file.text[..item.start].rfind('\n').map_or(0, |at| at + 1);
    let end = file.text[item.end..].find('\n').map_or(file.text.len(), |at| item.end + at);
    let is_comment = |line: &&str| line.trim_start().starts_with('#');
    let mut above: Vec<_> = file.text[..start].lines().rev().take_while(is_comment).collect();
    above.reverse();
    // The grammar takes the comments after an item for a part of it.
    let mut own: Vec<_> = file.text[start..end].lines().collect();
    while own.pop_if(|line| line.trim().is_empty() || is_comment(line)).is_some() {}
    first_lines(&[above, own].concat().join("\n"), DECLARATION_LINES)
}

fn code_block(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn kinds(sort: Sort) -> (CompletionItemKind, SymbolKind) {
    match sort {
        Sort::Operation => (CompletionItemKind::OPERATOR, SymbolKind::OPERATOR),
        Sort::Function => (CompletionItemKind::FUNCTION, SymbolKind::FUNCTION),
        Sort::Value => (CompletionItemKind::CONSTANT, SymbolKind::CONSTANT),
        Sort::Set => (CompletionItemKind::CLASS, SymbolKind::CLASS),
        Sort::Local => (CompletionItemKind::VARIABLE, SymbolKind::VARIABLE),
    }
}

impl Server {
    fn cursor(&mut self, at: &TextDocumentPositionParams) -> Option<Cursor> {
        let file = self.files.get(&positions::path_of(&at.text_document.uri)?)?;
        let (offset, project) = (positions::offset(&file.text, at.position), self.files.project_of(&file.path));
        Some(Cursor { file, offset, project })
    }

    fn members(&mut self, project: &Project) -> Vec<Rc<File>> {
        project.files.iter().filter_map(|path| self.files.get(path)).collect()
    }

    fn location(&self, file: &File, at: &Range<usize>) -> Location {
        Location::new(self.files.uri(&file.path), positions::range(&file.text, at))
    }

    /// A bare word in a loop's head may be an operation or a value, so the other sort is tried second.
    fn declarations(&mut self, cursor: &Cursor, meant: &Meant) -> Vec<(Rc<File>, Declaration)> {
        let (spellings, is_call) = match meant {
            Meant::Global { spellings, is_call } => (spellings, *is_call),
            Meant::Local(at) => {
                return cursor
                    .file
                    .names
                    .declared_at(at)
                    .map(|it| (cursor.file.clone(), it.clone()))
                    .into_iter()
                    .collect();
            }
        };
        let mut found = Vec::new();
        for is_call in [is_call, !is_call] {
            for file in self.members(&cursor.project) {
                let declared = file.names.globals().filter(|declaration| declaration.answers_to(spellings, is_call));
                found.extend(declared.map(|declaration| (file.clone(), declaration.clone())));
            }
            if !found.is_empty() {
                break;
            }
        }
        found
    }

    pub fn definition(&mut self, params: GotoDefinitionParams) -> Option<GotoDefinitionResponse> {
        let cursor = self.cursor(&params.text_document_position_params)?;
        let file = &cursor.file;
        if let Some((name, _)) = file.names.included_files.iter().find(|(_, at)| at.contains(&cursor.offset)) {
            return Some(vec![Location::new(self.files.uri(&file.beside(name)), Default::default())].into());
        }
        let locations = match file.names.at(cursor.offset)?.1 {
            Meant::Local(at) => vec![self.location(file, &at)],
            meant => self.declarations(&cursor, &meant).iter().map(|(file, it)| self.location(file, &it.at)).collect(),
        };
        Some(locations.into())
    }

    pub fn references(&mut self, params: ReferenceParams) -> Option<Vec<Location>> {
        let cursor = self.cursor(&params.text_document_position)?;
        let meant = cursor.file.names.at(cursor.offset)?.1;
        let declarations = self.declarations(&cursor, &meant);
        let files = if let Meant::Local(_) = meant { vec![cursor.file] } else { self.members(&cursor.project) };
        let mut locations = Vec::new();
        for file in files {
            let declares = |at: &Range<usize>| declarations.iter().any(|it| it.0.path == file.path && it.1.at == *at);
            let mut mentions = file.names.mentions(&meant);
            mentions.retain(|at| params.context.include_declaration || !declares(at));
            locations.extend(mentions.iter().map(|at| self.location(&file, at)));
        }
        Some(locations)
    }

    pub fn hover(&mut self, params: HoverParams) -> Option<Hover> {
        let cursor = self.cursor(&params.text_document_position_params)?;
        let (at, meant) = cursor.file.names.at(cursor.offset)?;
        let declarations = self.declarations(&cursor, &meant);
        let (file, declaration) = declarations.first()?;
        let mut value = code_block("lowerdeck", &source_of(file, declaration));
        if let Some(explanation) = self.explanation(&cursor, &at, &meant) {
            value += &format!("\n\n{}", code_block("text", &first_lines(&explanation, EXPLANATION_LINES)));
        }
        let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Some(Hover { contents, range: Some(positions::range(&cursor.file.text, &at)) })
    }

    /// What `explain` says: of a case of the rule, for the name in a rule's head, and else of the usual types.
    fn explanation(&self, cursor: &Cursor, at: &Range<usize>, meant: &Meant) -> Option<String> {
        let compiled = self.states.get(&cursor.project.root)?.compiled.as_ref()?;
        let view = match usual_view(compiled.set(), &compiled.sources, self.gpu.as_deref(), compiled.bound()) {
            Ok(view) => view,
            Err(fault) => return Some(fault),
        };
        let file = compiled.paths.iter().position(|path| *path == cursor.file.path);
        let file = file.filter(|&file| compiled.sources.files[file].text == cursor.file.text);
        let of_rule = file.and_then(|file| view.explain_rule_at(file as u16, at.start as u32));
        of_rule.or_else(|| match meant {
            Meant::Global { spellings, is_call: true } => view.explain(spellings.first()?, &[]).ok(),
            _ => None,
        })
    }

    pub fn completion(&mut self, params: CompletionParams) -> Option<CompletionResponse> {
        let cursor = self.cursor(&params.text_document_position)?;
        let before = &cursor.file.text[..cursor.offset];
        let word_start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
        let name_start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.')).len();
        let members = self.members(&cursor.project);

        // After a dot comes a property, or the rest of an intrinsic's name.
        let is_dotted = before[..word_start].ends_with('.');
        let fits = |name: &str| {
            if is_dotted { name.starts_with(&before[name_start..word_start]) } else { !name.contains('.') }
        };
        let (mut items, mut seen) = (Vec::new(), BTreeSet::new());
        let mut offer = |label: &str, kind, detail: Option<&str>, start| {
            if seen.insert(label.to_owned()) {
                let edit = TextEdit::new(positions::range(&cursor.file.text, &(start..cursor.offset)), label.into());
                let (detail, text_edit) = (detail.map(Into::into), Some(CompletionTextEdit::Edit(edit)));
                items.push(CompletionItem {
                    label: label.into(),
                    kind: Some(kind),
                    detail,
                    text_edit,
                    ..Default::default()
                });
            }
        };
        let locals = cursor.file.names.locals_at(cursor.offset).map(|it| (&cursor.file, it));
        for (file, declaration) in
            locals.chain(members.iter().flat_map(|file| file.names.globals().map(move |it| (file, it))))
        {
            let detail = file.text[declaration.item.clone()].lines().next();
            for name in declaration.spellings.iter().filter(|name| fits(name)) {
                offer(name, kinds(declaration.sort).0, detail, if is_dotted { name_start } else { word_start });
            }
        }
        let provided = match is_dotted {
            true => vec![(PROPERTIES, CompletionItemKind::PROPERTY)],
            false => vec![(KEYWORDS, CompletionItemKind::KEYWORD), (BUILT_IN_NAMES, CompletionItemKind::VALUE)],
        };
        for (words, kind) in provided {
            words.split(' ').for_each(|word| offer(word, kind, None, word_start));
        }
        // The item that is being typed has no syntax tree yet, so its words stand in for its names.
        let item_start = before.rmatch_indices('\n').find(|&(at, _)| before[at + 1..].starts_with(char::is_alphabetic));
        let typed = before.get(item_start.map_or(0, |found| found.0)..name_start).unwrap_or_default();
        for word in typed.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|_| !is_dotted) {
            if word.starts_with(char::is_alphabetic) {
                offer(word, CompletionItemKind::VARIABLE, None, word_start);
            }
        }
        Some(items.into())
    }

    pub fn symbols(&mut self, params: DocumentSymbolParams) -> Option<DocumentSymbolResponse> {
        let file = self.files.get(&positions::path_of(&params.text_document.uri)?)?;
        #[expect(deprecated, reason = "the protocol's struct still has the field")]
        let symbol = |declaration: &Declaration| DocumentSymbol {
            name: file.text[declaration.at.clone()].into(),
            kind: kinds(declaration.sort).1,
            range: positions::range(&file.text, &declaration.item),
            selection_range: positions::range(&file.text, &declaration.at),
            detail: None,
            tags: None,
            deprecated: None,
            children: None,
        };
        Some(file.names.globals().map(symbol).collect::<Vec<_>>().into())
    }

    pub fn formatting(&mut self, params: DocumentFormattingParams) -> Option<Vec<TextEdit>> {
        let text = self.files.open_text(&positions::path_of(&params.text_document.uri)?)?;
        let formatted = format(text).ok()?;
        let whole = lsp_types::Range::new(Position::default(), positions::position(text, text.len()));
        Some(if formatted == text { Vec::new() } else { vec![TextEdit::new(whole, formatted)] })
    }
}
