//! `lowerdeck rules lsp`: a language server on standard input and output.
//!
//! Requests are answered from the files' syntax, at once. The build's checks run on other threads after each edit.

mod answers;
mod checks;
mod files;
mod positions;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::{Path, PathBuf};

use crossbeam_channel::{Sender, select};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Notification as Notice, PublishDiagnostics,
};
use lsp_types::request::{
    Completion, DocumentSymbolRequest, Formatting, GotoDefinition, HoverRequest, References, Request as Question,
};
use lsp_types::{
    CompletionOptions, OneOf, PublishDiagnosticsParams, ServerCapabilities, TextDocumentSyncKind,
    TextDocumentSyncOptions, Uri,
};

use checks::{Check, Checked, Compiled, Diagnostics};
use files::Files;

/// A check can't be stopped. With two at once, one that an edit has outdated doesn't hold up the next.
const CHECKS_AT_ONCE: usize = 2;
/// The rule compiler recurses as deep as its limits allow.
const STACK_BYTES: usize = 64 << 20;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// What is known of one rule set.
#[derive(Default)]
struct State {
    /// Counts its edits.
    edition: u64,
    waiting: Option<Check>,
    /// The files that show diagnostics.
    marked: BTreeSet<PathBuf>,
    /// As it last was with no faults.
    compiled: Option<Compiled>,
}

struct Server {
    sender: Sender<Message>,
    files: Files,
    /// By the path of each set's root.
    states: BTreeMap<PathBuf, State>,
    running: usize,
    /// The GPU that hovers speak of.
    gpu: Option<String>,
}

pub fn run() -> Result<(), String> {
    let (connection, threads) = Connection::stdio();
    serve(connection).and_then(|()| Ok(threads.join()?)).map_err(crate::error)
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".into()]),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    }
}

fn serve(connection: Connection) -> Outcome {
    let greeting = connection.initialize(serde_json::to_value(capabilities())?)?;
    let gpu = greeting["initializationOptions"]["gpu"].as_str().map(Into::into);
    let sender = connection.sender.clone();
    let mut server = Server { sender, files: Files::new(), states: BTreeMap::new(), running: 0, gpu };
    let (done, finished) = crossbeam_channel::unbounded();
    loop {
        select! {
            recv(connection.receiver) -> message => match message {
                Ok(Message::Request(request)) if connection.handle_shutdown(&request)? => return Ok(()),
                Ok(Message::Request(request)) => connection.sender.send(server.answer(request).into())?,
                Ok(Message::Notification(notification)) => server.hear(notification)?,
                Ok(Message::Response(_)) => {}
                Err(_) => return Err("the editor left without shutting the server down".into()),
            },
            recv(finished) -> checked => server.finish(checked?)?,
        }
        // Edits that have piled up need only one check.
        if connection.receiver.is_empty() {
            server.start_checks(&done)?;
        }
    }
}

impl Server {
    fn answer(&mut self, request: Request) -> Response {
        match &*request.method {
            Completion::METHOD => self.reply::<Completion>(request, Server::completion),
            DocumentSymbolRequest::METHOD => self.reply::<DocumentSymbolRequest>(request, Server::symbols),
            Formatting::METHOD => self.reply::<Formatting>(request, Server::formatting),
            GotoDefinition::METHOD => self.reply::<GotoDefinition>(request, Server::definition),
            HoverRequest::METHOD => self.reply::<HoverRequest>(request, Server::hover),
            References::METHOD => self.reply::<References>(request, Server::references),
            other => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("`{other}` is not served"))
            }
        }
    }

    fn reply<Q: Question>(&mut self, request: Request, answer: fn(&mut Server, Q::Params) -> Q::Result) -> Response {
        match serde_json::from_value(request.params) {
            Ok(params) => Response::new_ok(request.id, answer(self, params)),
            Err(cause) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, cause.to_string()),
        }
    }

    fn hear(&mut self, notification: Notification) -> Outcome {
        fn read<N: Notice>(notification: &Notification) -> Option<N::Params> {
            serde_json::from_value(notification.params.clone()).ok().filter(|_| notification.method == N::METHOD)
        }
        if let Some(opened) = read::<DidOpenTextDocument>(&notification) {
            self.edit(opened.text_document.uri, Some(opened.text_document.text))?;
        } else if let Some(mut changed) = read::<DidChangeTextDocument>(&notification)
            && let Some(change) = changed.content_changes.pop()
        {
            self.edit(changed.text_document.uri, Some(change.text))?;
        } else if let Some(closed) = read::<DidCloseTextDocument>(&notification) {
            self.edit(closed.text_document.uri, None)?;
        } else if [DidSaveTextDocument::METHOD, DidChangeWatchedFiles::METHOD].contains(&&*notification.method) {
            self.files.open_paths().iter().try_for_each(|path| self.outdate(path))?;
        }
        Ok(())
    }

    /// With no text, the file is as the disk has it.
    fn edit(&mut self, uri: Uri, text: Option<String>) -> Outcome {
        let Some(path) = positions::path_of(&uri) else { return Ok(()) };
        self.files.set_open(&path, uri, text);
        self.outdate(&path)
    }

    fn outdate(&mut self, path: &Path) -> Outcome {
        let project = self.files.project_of(path);
        // A file that was a set by itself may have become a part of another.
        for member in project.files.iter().filter(|&member| *member != project.root) {
            self.publish(member, Diagnostics::new())?;
            self.states.remove(member);
        }
        let (root, check) = (project.root.clone(), Check::new(&mut self.files, project, path));
        let state = self.states.entry(root.clone()).or_default();
        state.edition += 1;
        state.waiting = None;
        match checks::of_syntax(&mut self.files, path) {
            Some(diagnostics) => self.publish(&root, diagnostics),
            None => {
                state.waiting = Some(check);
                Ok(())
            }
        }
    }

    fn start_checks(&mut self, done: &Sender<(u64, Checked)>) -> Outcome {
        for state in self.states.values_mut() {
            if let Some(check) = state.waiting.take_if(|_| self.running < CHECKS_AT_ONCE) {
                let (edition, done) = (state.edition, done.clone());
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn(move || done.send((edition, check.run())).is_ok())?;
                self.running += 1;
            }
        }
        Ok(())
    }

    fn finish(&mut self, (edition, checked): (u64, Checked)) -> Outcome {
        self.running -= 1;
        let Some(state) = self.states.get_mut(&checked.root) else { return Ok(()) };
        let is_current = edition == state.edition;
        if checked.compiled.is_some() && (is_current || state.compiled.is_none()) {
            state.compiled = checked.compiled;
        }
        if is_current { self.publish(&checked.root, checked.diagnostics) } else { Ok(()) }
    }

    /// These take the place of all that the set showed.
    fn publish(&mut self, root: &Path, mut diagnostics: Diagnostics) -> Outcome {
        let Some(state) = self.states.get_mut(root) else { return Ok(()) };
        let marked = diagnostics.iter().filter(|entry| !entry.1.is_empty()).map(|entry| entry.0.clone()).collect();
        for path in std::mem::replace(&mut state.marked, marked) {
            diagnostics.entry(path).or_default();
        }
        for (path, faults) in diagnostics {
            let diagnostics = faults.into_iter().map(|fault| fault.for_editor(&self.files)).collect();
            let params = PublishDiagnosticsParams { uri: self.files.uri(&path), diagnostics, version: None };
            self.sender.send(Notification::new(PublishDiagnostics::METHOD.into(), params).into())?;
        }
        Ok(())
    }
}
