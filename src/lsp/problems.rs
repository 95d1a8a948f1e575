//! Diagnostics, their quick fixes, and formatting.

use super::Answer;
use super::analysis::{Analysis, Document};
use super::reachability::{Findings, Reachability};
use super::workspace::Workspace;
use crate::diagnostic::{Code, Diagnostic, Span};
use gen_lsp_types::{self as lsp, CodeAction, PublishDiagnosticsParams, TextEdit, Uri, WorkspaceEdit};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Keeps the editor's diagnostics up to date.
#[derive(Default)]
pub struct Publisher {
    /// The models of the open documents, with what reachability has found in them so far.
    models: Vec<Findings>,
    published: BTreeMap<Uri, Vec<lsp::Diagnostic>>,
}

impl Publisher {
    pub fn add(&mut self, findings: Findings) {
        if let Some(model) =
            self.models.iter_mut().find(|model| Arc::ptr_eq(&model.analysis, &findings.analysis))
        {
            *model = findings;
        }
    }

    /// The new diagnostics of each document whose model has changed, and none for a closed one.
    pub fn updates(
        &mut self,
        workspace: &mut Workspace,
        reachability: &Reachability,
    ) -> Vec<PublishDiagnosticsParams> {
        let documents = workspace.open_documents();
        self.models.retain(|model| {
            documents.iter().any(|document| Arc::ptr_eq(&document.analysis, &model.analysis))
        });
        let (mut old, mut updates) = (std::mem::take(&mut self.published), Vec::new());
        let update = |uri, diagnostics| PublishDiagnosticsParams { uri, version: None, diagnostics };
        for Document { analysis, file } in documents {
            let known = self.models.iter().position(|model| Arc::ptr_eq(&model.analysis, &analysis));
            if known.is_none() {
                reachability.explore(&analysis);
                self.models.push(Findings { analysis: analysis.clone(), diagnostics: Vec::new() });
            }
            let diagnostics = shown_in(&self.models[known.unwrap_or(self.models.len() - 1)], file);
            let Some(uri) = analysis.uri(file) else { continue };
            if old.remove(uri).as_ref() != Some(&diagnostics) || known.is_none() {
                updates.push(update(uri.clone(), diagnostics.clone()));
            }
            self.published.insert(uri.clone(), diagnostics);
        }
        updates.extend(old.into_keys().map(|uri| update(uri, Vec::new())));
        updates
    }
}

/// What the checker and reachability have to say about one file of a model.
fn shown_in(Findings { analysis, diagnostics }: &Findings, file: usize) -> Vec<lsp::Diagnostic> {
    let all = analysis.checked.diagnostics.iter().chain(diagnostics);
    all.filter_map(|one| in_file(analysis, one, file)).map(|one| convert(analysis, &one)).collect()
}

/// An error in an imported file is also shown at the top of the main one, which it keeps from running.
fn in_file(analysis: &Analysis, diagnostic: &Diagnostic, file: usize) -> Option<Diagnostic> {
    if diagnostic.span.file == file {
        return Some(diagnostic.clone());
    }
    let message = format!("in {}: {}", analysis.checked.files.name(diagnostic.span.file), diagnostic.message);
    (file == 0)
        .then(|| Diagnostic::new(diagnostic.code, Span::default(), message).related(diagnostic.span, "here"))
}

fn convert(analysis: &Analysis, diagnostic: &Diagnostic) -> lsp::Diagnostic {
    let related = diagnostic.related.iter().filter_map(|(span, remark)| {
        Some(lsp::DiagnosticRelatedInformation {
            location: analysis.location(*span)?,
            message: remark.clone(),
        })
    });
    let lines: Vec<&str> =
        [&diagnostic.message].into_iter().chain(&diagnostic.help).map(String::as_str).collect();
    lsp::Diagnostic {
        range: analysis.range(diagnostic.span),
        severity: Some(if diagnostic.is_error() {
            lsp::DiagnosticSeverity::Error
        } else {
            lsp::DiagnosticSeverity::Warning
        }),
        code: Some(diagnostic.code.to_string().into()),
        code_description: None,
        source: Some("vss".to_owned()),
        message: lines.join("\nhelp: ").into(),
        tags: (diagnostic.code == Code::Unused).then(|| vec![lsp::DiagnosticTag::Unnecessary]),
        related_information: Some(related.collect()),
        data: None,
    }
}

pub fn quick_fixes(workspace: &mut Workspace, request: lsp::CodeActionParams) -> Answer<Vec<CodeAction>> {
    let Document { analysis, file } = workspace.document(&request.text_document.uri)?;
    let fix = |diagnostic: &Diagnostic| {
        let (edit, lines) = (diagnostic.edit.as_ref()?, analysis.range(diagnostic.span));
        let is_near =
            lines.start.line <= request.range.end.line && request.range.start.line <= lines.end.line;
        let location = analysis.location(edit.span).filter(|_| is_near && diagnostic.span.file == file)?;
        let changes = [(location.uri, vec![TextEdit { range: location.range, new_text: edit.text.clone() }])];
        Some(CodeAction {
            title: diagnostic.help.clone()?,
            kind: Some(lsp::CodeActionKind::QuickFix),
            diagnostics: Some(vec![convert(&analysis, diagnostic)]),
            is_preferred: Some(true),
            edit: Some(WorkspaceEdit { changes: Some(changes.into()), ..WorkspaceEdit::default() }),
            ..CodeAction::default()
        })
    };
    Ok(analysis.checked.diagnostics.iter().filter_map(fix).collect())
}

pub fn format(workspace: &mut Workspace, request: lsp::DocumentFormattingParams) -> Answer<Vec<TextEdit>> {
    let document = workspace.document(&request.text_document.uri)?;
    let range = document.analysis.range(Span::new(document.file, 0..document.text().len()));
    let formatted = crate::syntax::format_around_mistakes(document.text());
    Ok((formatted != document.text())
        .then_some(TextEdit { range, new_text: formatted })
        .into_iter()
        .collect())
}
