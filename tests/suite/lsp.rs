//! The language server, through its protocol.

use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};
use std::time::Duration;

const PARTS: &str = "/// One counter.
component Desk(service: distribution, from: place) {
  /// A customer is being served.
  place busy
  transition call: from -> busy immediate when not busy
  transition serve: busy -> none after service emit Door
}
";

const MAIN: &str = "use \"parts.vss\"
symbol Door = \"🚪\" place queue = 3
instance left = Desk(service: normal(10, 2), from: queue)
sensor work = duration(left.busy)
";

struct Editor {
    connection: Connection,
    folder: tempfile::TempDir,
}

impl Editor {
    /// With `parts.vss` on disk and `main.vss` open.
    fn new(main: &str) -> Editor {
        let (connection, server) = Connection::memory();
        std::thread::spawn(move || vss::lsp::serve(&server));
        let editor = Editor { connection, folder: tempfile::tempdir().unwrap() };
        std::fs::write(editor.folder.path().join("parts.vss"), PARTS).unwrap();
        editor.request("initialize", json!({ "rootUri": editor.uri(""), "capabilities": {} })).unwrap();
        editor.notify("initialized", json!({}));
        editor.open("main.vss", main);
        editor
    }

    fn uri(&self, file: &str) -> String {
        url::Url::from_file_path(self.folder.path().join(file)).unwrap().into()
    }

    fn open(&self, file: &str, text: &str) {
        self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": self.uri(file), "languageId": "vss", "version": 1, "text": text } }));
    }

    fn notify(&self, method: &str, parameters: Value) {
        self.connection.sender.send(Notification::new(method.into(), parameters).into()).unwrap();
    }

    fn receive(&self) -> Message {
        self.connection.receiver.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    fn request(&self, method: &str, parameters: Value) -> Result<Value, String> {
        self.connection.sender.send(Request::new(1.into(), method.into(), parameters).into()).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|error| error.message);
            }
        }
    }

    /// A request about a position in `main.vss`.
    fn ask(&self, method: &str, (line, character): (u32, u32), mut more: Value) -> Result<Value, String> {
        more["textDocument"] = json!({ "uri": self.uri("main.vss") });
        more["position"] = json!({ "line": line, "character": character });
        self.request(&format!("textDocument/{method}"), more)
    }

    /// Waits until a file's diagnostics have these codes.
    fn await_codes(&self, file: &str, codes: &[&str]) -> Value {
        loop {
            if let Message::Notification(update) = self.receive()
                && update.params["uri"] == self.uri(file)
                && fields(&update.params["diagnostics"], "code") == codes
            {
                return update.params["diagnostics"].clone();
            }
        }
    }
}

fn fields<'v>(list: &'v Value, field: &str) -> Vec<&'v str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn diagnostics_follow_the_edits_and_offer_their_fix() {
    let editor = Editor::new(MAIN);
    editor.await_codes("main.vss", &[]);
    let change = |range, text| {
        let document = json!({ "uri": editor.uri("main.vss"), "version": 2 });
        editor.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": text }] }),
        );
    };
    // The door takes two UTF-16 units.
    change(range(1, 25, 30), "queues");
    assert_eq!(editor.await_codes("main.vss", &["E004"])[0]["range"], range(2, 51, 56));
    let fixes = editor
        .ask("codeAction", (0, 0), json!({ "range": range(2, 0, 0), "context": { "diagnostics": [] } }))
        .unwrap();
    assert_eq!(
        fixes[0]["edit"]["changes"][editor.uri("main.vss")],
        json!([{ "range": range(2, 51, 56), "newText": "queues" }])
    );
    change(range(1, 25, 999), "queue = 3 place never transition t: never -> none immediate");
    editor.await_codes("main.vss", &["W002"]);
}

#[test]
fn an_imported_file_sees_the_names_of_its_model() {
    let editor = Editor::new(MAIN);
    editor.open("parts.vss", &PARTS.replace("not busy", "not bsy"));
    assert_eq!(editor.await_codes("parts.vss", &["E004"])[0]["range"], range(4, 51, 54));
}

#[test]
fn navigation_crosses_files_and_survives_errors() {
    let editor = Editor::new(&format!("{MAIN}transition broken: -> \nlet x = (1 +\n"));
    let (main, parts) = (editor.uri("main.vss"), editor.uri("parts.vss"));
    assert_eq!(
        editor.ask("definition", (3, 29), json!({})).unwrap(),
        json!({ "uri": parts, "range": range(3, 8, 12) })
    );
    let references =
        editor.ask("references", (3, 29), json!({ "context": { "includeDeclaration": false } })).unwrap();
    assert_eq!(fields(&references, "uri"), [&main, &parts, &parts, &parts]);
    let changes = &editor.ask("rename", (2, 22), json!({ "newName": "work" })).unwrap()["changes"];
    assert_eq!(changes[&main], json!([{ "range": range(2, 21, 28), "newText": "work" }]));
    assert_eq!(fields(&changes[&parts], "newText").len(), 2);
    assert_eq!(
        editor.ask("rename", (2, 10), json!({ "newName": "queue" })),
        Err("`queue` is already in use".into())
    );
    assert_eq!(
        editor.ask("rename", (2, 10), json!({ "newName": "not" })),
        Err("`not` cannot be a name".into())
    );
    assert_eq!(
        fields(&editor.ask("documentSymbol", (0, 0), json!({})).unwrap(), "name")[..4],
        ["Door", "queue", "left", "work"]
    );
}

#[test]
fn the_library_can_be_opened_but_not_renamed() {
    let editor = Editor::new("use std.queues\nplace q\ninstance s = Source(q, fixed(1))");
    let uri: url::Url =
        editor.ask("definition", (2, 14), json!({})).unwrap()["uri"].as_str().unwrap().parse().unwrap();
    assert!(std::fs::read_to_string(uri.to_file_path().unwrap()).unwrap().contains("component Source("));
    assert!(editor.ask("prepareRename", (2, 14), json!({})).is_err());
}

#[test]
fn hover_shows_the_comment_and_the_shape_of_a_law() {
    let editor = Editor::new(MAIN);
    let hover =
        |at| editor.ask("hover", at, json!({})).unwrap()["contents"]["value"].as_str().unwrap().to_owned();
    insta::assert_snapshot!([(3, 29), (2, 17), (2, 22), (2, 32), (3, 16)].map(hover).join("\n\n----\n\n"));
}

#[test]
fn completion_knows_members_arguments_and_scopes() {
    let labels = |typed: &str| {
        let items = Editor::new(&format!("{MAIN}{typed}")).ask("completion", (4, 999), json!({})).unwrap();
        fields(&items, "label").join(" ")
    };
    assert_eq!(labels("sensor s = count(left.se"), "service from busy call serve");
    assert_eq!(labels("transition t after fixed(1) emit "), "Door");
    assert_eq!(labels("use std."), "queues reliability production energy");
    assert!(
        labels("transition t after weibull(shape: min(1, 2), ")
            .starts_with("scale: Desk Door queue left work ")
    );
    assert!(labels("instance right = Desk(").starts_with("service: from: Desk"));
    assert!(!labels("let x = ").contains("busy"));
    assert_eq!(labels("// left."), "");
}

#[test]
fn formatting_and_tokens_work_around_an_error() {
    let editor = Editor::new("place  time=1 // é\nlet x = (\nlet y=time");
    let edits = editor
        .ask("formatting", (0, 0), json!({ "options": { "tabSize": 2, "insertSpaces": true } }))
        .unwrap();
    assert_eq!(edits[0]["newText"], "place time = 1 // é\nlet x = (\nlet y = time");
    let tokens = editor.ask("semanticTokens/full", (0, 0), json!({})).unwrap();
    let first_line = json!([0, 0, 5, 0, 0, 0, 7, 4, 8, 0, 0, 5, 1, 3, 0, 0, 2, 4, 1, 0]);
    assert_eq!(tokens["data"].as_array().unwrap()[..20], first_line.as_array().unwrap()[..]);
}

#[test]
fn any_position_gets_an_answer() {
    let editor = Editor::new("place é, 𝒜[2]\r\nlet x = 𝒜[0].] . ((,\r\n\"");
    for at in (0..5).flat_map(|line| (0..26).map(move |character| (line, character))) {
        for method in ["hover", "completion", "definition"] {
            editor.ask(method, at, json!({})).unwrap();
        }
    }
    assert!(editor.request("textDocument/hover", json!({})).is_err());
    assert!(editor.request("no/such", json!({})).is_err());
}
