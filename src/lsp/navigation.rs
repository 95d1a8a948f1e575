//! Definitions, references and renaming.

use super::Answer;
use super::analysis::Document;
use super::workspace::Workspace;
use crate::check::{Kind, Named};
use crate::diagnostic::Span;
use crate::syntax;
use gen_lsp_types::{
    DefinitionParams, Location, PrepareRenameParams, Range, ReferenceParams, RenameParams,
    TextDocumentPositionParams, TextEdit, WorkspaceEdit,
};
use std::collections::HashMap;

pub fn definition(workspace: &mut Workspace, request: DefinitionParams) -> Answer<Option<Location>> {
    let at = request.text_document_position_params;
    let document = workspace.document(&at.text_document.uri)?;
    Ok(document.name_at(at.position).and_then(|(name, _)| document.analysis.location(name.span)))
}

pub fn references(workspace: &mut Workspace, request: ReferenceParams) -> Answer<Vec<Location>> {
    let at = request.text_document_position_params;
    let document = workspace.document(&at.text_document.uri)?;
    let Some((name, _)) = document.name_at(at.position) else { return Ok(Vec::new()) };
    let mut locations = mentions(&models_with(workspace, &document, name));
    if !request.context.include_declaration {
        locations.retain(|location| Some(location) != document.analysis.location(name.span).as_ref());
    }
    Ok(locations)
}

pub fn prepare_rename(workspace: &mut Workspace, request: PrepareRenameParams) -> Answer<Range> {
    let at = request.text_document_position_params;
    let document = workspace.document(&at.text_document.uri)?;
    Ok(document.analysis.range(renamed(&document, &at)?.1))
}

pub fn rename(workspace: &mut Workspace, request: RenameParams) -> Answer<WorkspaceEdit> {
    let (at, new) = (request.text_document_position_params, request.new_name);
    let document = workspace.document(&at.text_document.uri)?;
    let (name, _) = renamed(&document, &at)?;
    if !syntax::is_name(&new) {
        return Err(format!("`{new}` cannot be a name"));
    }
    let models = models_with(workspace, &document, name);
    if models.iter().any(|(model, id)| clashes(model, *id, &new)) {
        return Err(format!("`{new}` is already in use"));
    }
    let mut changes: HashMap<_, Vec<TextEdit>> = HashMap::new();
    for Location { uri, range } in mentions(&models) {
        changes.entry(uri).or_default().push(TextEdit { range, new_text: new.clone() });
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() })
}

fn renamed<'d>(document: &'d Document, at: &TextDocumentPositionParams) -> Answer<(&'d Named, Span)> {
    match document.name_at(at.position) {
        Some((name, _)) if name.built_in => Err(format!("`{}` belongs to the standard library", name.text)),
        found => found.ok_or_else(|| "there is no declared name here".to_owned()),
    }
}

/// Whether another name spelled `new` would be declared beside this one, or hide it, or be hidden by it.
fn clashes(model: &Document, id: usize, new: &str) -> bool {
    let index = model.index();
    let sees = |name: &Named, other: usize| {
        index.mentions().any(|(span, mentioned)| mentioned == other && name.is_visible_at(span))
    };
    let mut others = index.names.iter().enumerate().filter(|&(other, name)| other != id && name.text == new);
    others.any(|(other, name)| {
        let is_free = name.built_in
            && (name.kind != Kind::Component || index.uses.iter().all(|&(_, used)| used != other));
        !is_free && sees(name, id) && sees(&index.names[id], other)
    })
}

/// Each model that has the name's declaration, with the name's position in that model's index.
fn models_with(workspace: &mut Workspace, document: &Document, name: &Named) -> Vec<(Document, usize)> {
    let home = document.analysis.uri(name.span.file).filter(|_| !name.built_in);
    let models = home.map_or_else(
        || vec![Document { file: name.span.file, ..document.clone() }],
        |uri| workspace.documents(uri),
    );
    let position = |model: &Document| {
        model.index().names.iter().position(|other| other.span == Span { file: model.file, ..name.span })
    };
    models.into_iter().filter_map(|model| position(&model).map(|id| (model, id))).collect()
}

fn mentions(models: &[(Document, usize)]) -> Vec<Location> {
    let in_model = |(model, id): &(Document, usize)| {
        let spans = model.index().mentions().filter(|(_, name)| name == id);
        spans.filter_map(|(span, _)| model.analysis.location(span)).collect::<Vec<_>>()
    };
    let mut locations: Vec<Location> = models.iter().flat_map(in_model).collect();
    locations.sort_by(|a, b| (&a.uri, a.range).cmp(&(&b.uri, b.range)));
    locations.dedup();
    locations
}
