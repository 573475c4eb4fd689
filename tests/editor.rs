//! `lowerdeck rules lsp`, through its protocol, and `lowerdeck rules fmt`.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A small target, which is checked in no time.
const MACHINE: &str = r#"registers word "r" ".word" 32 bits
type i32 in word immediate
type any reject "this machine has only i32"

# The difference.
op sub | add (a: T, b: T) -> T  for T: legal  total
include "more/select.rules"
"#;
const SELECT: &str = r#"let mnemonic(f) = "{f}.é😀"
for f in add, sub {
  select f(a, b) => "{mnemonic(f)} $d, $a, $b;"
}
fold sub(add(x, y), y) => x
"#;

struct Editor {
    folder: TempDir,
    server: Child,
    replies: BufReader<ChildStdout>,
    /// The last that were published, by the file's URI.
    diagnostics: BTreeMap<String, Value>,
    requests: i32,
}

impl Editor {
    fn new(files: &[(&str, &str)]) -> Editor {
        let folder = tempfile::Builder::new().prefix("a blank").tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join("rules").join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_lowerdeck"));
        command.args(["rules", "lsp"]).env("XDG_CACHE_HOME", folder.path().join("cache"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Editor { folder, server, replies, diagnostics: BTreeMap::new(), requests: 0 };
        let greeting = editor.ask("initialize", json!({"capabilities": {}, "initializationOptions": {}}));
        assert_eq!(greeting["capabilities"]["hoverProvider"], true);
        editor.tell("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/rules/{name}", self.folder.path().display()).replace(' ', "%20")
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Gives a response, or else the URI that diagnostics were published for.
    fn listen(&mut self) -> Result<Value, String> {
        match Message::read(&mut self.replies).unwrap().expect("the server is still there") {
            Message::Notification(Notification { params, .. }) => {
                let uri = params["uri"].as_str().unwrap().to_owned();
                self.diagnostics.insert(uri.clone(), params["diagnostics"].clone());
                Err(uri)
            }
            response => Ok(serde_json::to_value(response).unwrap()),
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let request = Request::new(self.requests.into(), method.into(), params);
        Message::from(request).write(self.server.stdin.as_mut().unwrap()).unwrap();
        let response = std::iter::repeat_with(|| self.listen()).find_map(Result::ok).unwrap();
        response.get("error").unwrap_or(&response["result"]).clone()
    }

    fn ask_at(&mut self, method: &str, name: &str, (line, character): (u32, u32)) -> Value {
        let (position, context) =
            (json!({"line": line, "character": character}), json!({"includeDeclaration": false, "triggerKind": 1}));
        let params = json!({"textDocument": {"uri": self.uri(name)}, "position": position, "context": context});
        self.ask(&format!("textDocument/{method}"), params)
    }

    /// Waits for the file's diagnostics, and for those of the others that come with them.
    fn checked(&mut self, name: &str) -> Value {
        while self.listen() != Err(self.uri(name)) {}
        self.ask("nothing", json!({}));
        self.diagnostics[&self.uri(name)].clone()
    }

    fn open(&mut self, name: &str, text: &str) -> Value {
        let document = json!({"uri": self.uri(name), "languageId": "lowerdeck", "version": 1, "text": text});
        self.tell("textDocument/didOpen", json!({"textDocument": document}));
        self.checked(name)
    }

    fn edit(&mut self, name: &str, text: &str) -> Value {
        let document = json!({"uri": self.uri(name), "version": 2});
        self.tell("textDocument/didChange", json!({"textDocument": document, "contentChanges": [{"text": text}]}));
        self.checked(name)
    }

    fn quit(mut self) {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

/// Each location as `file:line:character`.
fn places(locations: &Value) -> Vec<String> {
    let place = |location: &Value| {
        let (file, start) =
            (location["uri"].as_str().unwrap().rsplit('/').next().unwrap(), &location["range"]["start"]);
        format!("{file}:{}:{}", start["line"], start["character"])
    };
    locations.as_array().unwrap().iter().map(place).collect()
}

fn machine() -> Editor {
    let mut editor = Editor::new(&[("machine.rules", MACHINE), ("more/select.rules", SELECT)]);
    assert_eq!(editor.open("more/select.rules", SELECT), json!([]));
    editor
}

#[test]
fn the_builds_errors_follow_the_unsaved_text() {
    let (mut editor, name) = (machine(), "more/select.rules");
    let syntax = editor.edit(name, &SELECT.replace("=> x", "=>"));
    assert!(syntax[0]["message"].as_str().unwrap().contains("syntax"), "{syntax}");

    // Columns count UTF-16 units, and line endings don't matter.
    let misspelled = SELECT.replace("😀\"", "😀{nothing}\"").replace('\n', "\r\n");
    let unknown = editor.edit(name, &misspelled);
    assert_eq!(
        unknown[0]["range"],
        json!({"start": {"line": 0, "character": 27}, "end": {"line": 0, "character": 34}})
    );

    // A hole is reported in another file, and goes away from there.
    assert_eq!(editor.edit(name, &SELECT.replace("add, sub", "sub").replace("fold", "#")), json!([]));
    let hole = &editor.diagnostics[&editor.uri("machine.rules")][0]["message"];
    assert!(hole.as_str().unwrap().starts_with("no rule for add(i32, i32)"), "{hole}");
    editor.edit(name, SELECT);
    assert_eq!(editor.diagnostics[&editor.uri("machine.rules")], json!([]));
    editor.quit();
}

#[test]
fn names_lead_to_their_declarations_and_uses() {
    let (mut editor, name) = (machine(), "more/select.rules");
    let definitions = [
        ((4, 10), "machine.rules:5:9"),
        ((4, 26), "select.rules:4:13"),
        ((2, 24), "select.rules:0:4"),
        ((2, 41), "select.rules:2:11"),
        ((2, 9), "select.rules:1:4"),
        ((1, 15), "machine.rules:5:3"),
    ];
    for (at, wanted) in definitions {
        assert_eq!(places(&editor.ask_at("definition", name, at)), [wanted], "at {at:?}");
    }
    assert_eq!(places(&editor.ask_at("definition", "machine.rules", (6, 12))), ["select.rules:0:0"]);
    assert_eq!(
        places(&editor.ask_at("references", "machine.rules", (5, 4))),
        ["select.rules:1:14", "select.rules:4:5"]
    );
    assert_eq!(places(&editor.ask_at("references", name, (4, 16))), ["select.rules:4:20"]);
    assert_eq!(editor.ask_at("definition", name, (900, 900)), Value::Null);
    assert_eq!(editor.ask_at("documentSymbol", name, (0, 0))[0]["name"], "mnemonic");
    assert_eq!(editor.ask("textDocument/hover", json!({}))["code"], -32602);
    editor.quit();
}

#[test]
fn a_rule_that_is_being_typed_is_completed() {
    let (mut editor, name) = (machine(), "more/select.rules");
    editor.edit(name, &format!("{SELECT}fold add(first, second) where first. => su"));
    let mut labels = |at| {
        let items = editor.ask_at("completion", name, at);
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (names, properties) = (labels((5, 42)), labels((5, 36)));
    assert!(["sub", "mnemonic", "second", "where"].iter().all(|&name| names.contains(&name.into())), "{names:?}");
    assert!(properties.contains(&"bits".into()) && !properties.contains(&"sub".into()), "{properties:?}");
    editor.quit();
}

#[test]
fn additions_to_the_built_in_rules_are_explained_and_lead_into_them() {
    let own = "expand ctpop(x: i24) => trunc(ctpop(zext(x): i64))\n";
    let mut editor = Editor::new(&[("a.rules", "include nvptx\n"), ("b.rules", own)]);
    assert_eq!(editor.open("b.rules", own), json!([]));
    let hover = editor.ask_at("hover", "b.rules", (0, 8))["contents"]["value"].as_str().unwrap().to_owned();
    for wanted in ["op ctpop | bitreverse", "sm=80", "ctpop(i24) -> i24\n  b.rules:1: expand", "> popc.b64"] {
        assert!(hover.contains(wanted), "{wanted} is not in:\n{hover}");
    }
    let declaration = &editor.ask_at("definition", "b.rules", (0, 37))[0];
    let path = PathBuf::from(declaration["uri"].as_str().unwrap().replace("file://", "").replace("%20", " "));
    let line = declaration["range"]["start"]["line"].as_u64().unwrap() as usize;
    assert!(std::fs::read_to_string(path).unwrap().lines().nth(line).unwrap().starts_with("op zext"));
    editor.quit();
}

#[test]
fn the_server_formats() {
    let mut editor = machine();
    editor.edit("more/select.rules", &SELECT.replace("  select f(a, b)", "select f(a,b)"));
    let params = json!({"textDocument": {"uri": editor.uri("more/select.rules")}, "options": {"tabSize": 8, "insertSpaces": false}});
    assert_eq!(editor.ask("textDocument/formatting", params)[0]["newText"], SELECT);
    editor.quit();
}

#[test]
fn fmt_checks_rewrites_and_leaves_a_broken_file_whole() {
    let folder = tempfile::tempdir().unwrap();
    let fmt = |arguments: &[&str]| -> Output {
        Command::new(env!("CARGO_BIN_EXE_lowerdeck"))
            .current_dir(&folder)
            .args(["rules", "fmt"])
            .args(arguments)
            .output()
            .unwrap()
    };
    let text_of = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    std::fs::create_dir(folder.path().join("deep")).unwrap();
    std::fs::write(folder.path().join("deep/a.RULES"), "let a = 1\nlet b=2").unwrap();

    let checked = fmt(&["--check", "."]);
    assert_eq!(checked.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&checked.stderr).starts_with("./deep/a.RULES:2: not laid out"));
    assert_eq!(text_of("deep/a.RULES"), "let a = 1\nlet b=2");

    std::fs::write(folder.path().join("broken.rules"), "let  c=(").unwrap();
    let errors = String::from_utf8(fmt(&["."]).stderr).unwrap();
    assert!(errors.starts_with("./broken.rules:1:9: error: "), "{errors}");
    assert_eq!([text_of("deep/a.RULES"), text_of("broken.rules")], ["let a = 1\nlet b = 2\n", "let  c=("]);
    assert!(fmt(&["--check", "deep"]).status.success());
}
