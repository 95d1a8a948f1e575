//! The language server.
//!
//! Every edit checks the model anew, which is quick. Only the warnings that need its states are worked out
//! on another thread, so that they never hold up an answer.
#![allow(clippy::disallowed_methods)]

mod analysis;
mod completion;
mod hover;
mod navigation;
mod outline;
mod problems;
mod reachability;
mod workspace;

use crossbeam_channel::select;
use gen_lsp_types::{self as lsp, Notification as _};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use reachability::Reachability;
use serde_json::json;
use std::error::Error;
use workspace::Workspace;

/// Why a request was refused, in words for the user.
type Answer<T> = Result<T, String>;

/// Serves one editor until it shuts the server down or goes away.
pub fn serve(connection: &Connection) -> Result<(), Box<dyn Error + Send + Sync>> {
    let (id, parameters) = connection.initialize_start()?;
    let info = json!({ "name": "vss", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish(id, json!({ "capabilities": capabilities(), "serverInfo": info }))?;
    let mut workspace = Workspace::new(&parameters);
    let (mut publisher, reachability) = (problems::Publisher::default(), Reachability::start());
    loop {
        // A burst of edits is checked once, after its last.
        if connection.receiver.is_empty() {
            for update in publisher.updates(&mut workspace, &reachability) {
                let method = lsp::PublishDiagnosticsNotification::METHOD.to_string();
                connection.sender.send(Notification::new(method, update).into())?;
            }
        }
        select! {
            recv(reachability.findings) -> findings => publisher.add(findings?),
            recv(connection.receiver) -> message => match message {
                Ok(Message::Request(request)) if connection.handle_shutdown(&request)? => return Ok(()),
                Ok(Message::Request(request)) => connection.sender.send(respond(&mut workspace, request).into())?,
                Ok(Message::Notification(notification)) => notice(&mut workspace, &notification),
                Ok(Message::Response(_)) => {}
                Err(_) => return Ok(()),
            },
        }
    }
}

fn capabilities() -> serde_json::Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Incremental, "save": true },
        "completionProvider": { "triggerCharacters": [".", "("] },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": { "prepareProvider": true },
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "semanticTokensProvider": {
            "legend": { "tokenTypes": outline::TOKEN_TYPES, "tokenModifiers": [] },
            "full": true,
        },
    })
}

fn respond(workspace: &mut Workspace, request: Request) -> Response {
    let mut call = Call { workspace, request: &request };
    None.or_else(|| call.to::<lsp::CompletionRequest, _>(completion::complete))
        .or_else(|| call.to::<lsp::HoverRequest, _>(hover::hover))
        .or_else(|| call.to::<lsp::DefinitionRequest, _>(navigation::definition))
        .or_else(|| call.to::<lsp::ReferencesRequest, _>(navigation::references))
        .or_else(|| call.to::<lsp::PrepareRenameRequest, _>(navigation::prepare_rename))
        .or_else(|| call.to::<lsp::RenameRequest, _>(navigation::rename))
        .or_else(|| call.to::<lsp::DocumentSymbolRequest, _>(outline::symbols))
        .or_else(|| call.to::<lsp::SemanticTokensRequest, _>(outline::semantic_tokens))
        .or_else(|| call.to::<lsp::DocumentFormattingRequest, _>(problems::format))
        .or_else(|| call.to::<lsp::CodeActionRequest, _>(problems::quick_fixes))
        .unwrap_or_else(|| {
            call.refuse(ErrorCode::MethodNotFound, format!("`{}` is not supported", request.method))
        })
}

struct Call<'a> {
    workspace: &'a mut Workspace,
    request: &'a Request,
}

impl Call<'_> {
    /// The response, if the request is of this kind.
    fn to<R: lsp::Request, T: serde::Serialize>(
        &mut self,
        handler: fn(&mut Workspace, R::Params) -> Answer<T>,
    ) -> Option<Response> {
        (self.request.method == R::METHOD.as_str()).then(|| {
            match serde_json::from_value(self.request.params.clone())
                .map(|parameters| handler(self.workspace, parameters))
            {
                Ok(Ok(result)) => Response::new_ok(self.request.id.clone(), result),
                Ok(Err(reason)) => self.refuse(ErrorCode::RequestFailed, reason),
                Err(error) => self.refuse(ErrorCode::InvalidParams, error.to_string()),
            }
        })
    }

    fn refuse(&self, code: ErrorCode, reason: String) -> Response {
        Response::new_err(self.request.id.clone(), code as i32, reason)
    }
}

fn notice(workspace: &mut Workspace, notification: &Notification) {
    fn of<N: lsp::Notification>(notification: &Notification) -> Option<N::Params> {
        (notification.method == N::METHOD.as_str())
            .then(|| serde_json::from_value(notification.params.clone()).ok())?
    }
    if let Some(opened) = of::<lsp::DidOpenTextDocumentNotification>(notification) {
        workspace.open(opened.text_document.uri, opened.text_document.text);
    } else if let Some(changed) = of::<lsp::DidChangeTextDocumentNotification>(notification) {
        workspace.edit(&changed.text_document.text_document_identifier.uri, changed.content_changes);
    } else if let Some(closed) = of::<lsp::DidCloseTextDocumentNotification>(notification) {
        workspace.close(&closed.text_document.uri);
    } else if ["textDocument/didSave", "workspace/didChangeWatchedFiles"]
        .contains(&notification.method.as_str())
    {
        workspace.reload();
    }
}
