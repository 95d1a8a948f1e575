//! What a whole document holds: its outline, and the kind of each token.

use super::Answer;
use super::analysis::Document;
use super::workspace::Workspace;
use crate::check::{FUNCTIONS, Kind, Named, SIGNATURES, TYPES};
use crate::diagnostic::Span;
use crate::syntax::{Token, TokenKind, keywords, tokens};
use foldhash::{HashMap, HashSet};
use gen_lsp_types::{DocumentSymbol, DocumentSymbolParams, Position, SemanticTokensParams, SymbolKind};
use serde_json::json;

pub const TOKEN_TYPES: [&str; 13] = [
    "keyword",
    "comment",
    "string",
    "number",
    "type",
    "function",
    "parameter",
    "variable",
    "property",
    "enumMember",
    "event",
    "class",
    "namespace",
];

pub fn symbols(workspace: &mut Workspace, request: DocumentSymbolParams) -> Answer<Vec<DocumentSymbol>> {
    let document = workspace.document(&request.text_document.uri)?;
    let mut by_owner: HashMap<Option<usize>, Vec<usize>> = HashMap::default();
    for (id, name) in document.index().names.iter().enumerate() {
        let is_local = name.owner.is_none() && name.visible.is_some();
        if name.span.file == document.file && !is_local && name.kind != Kind::Parameter {
            by_owner.entry(name.owner).or_default().push(id);
        }
    }
    Ok(symbols_of(None, &document, &by_owner))
}

fn symbols_of(
    owner: Option<usize>,
    document: &Document,
    by_owner: &HashMap<Option<usize>, Vec<usize>>,
) -> Vec<DocumentSymbol> {
    let symbol = |&id: &usize| {
        let Named { text, kind, span, declaration, .. } = &document.index().names[id];
        let (range, selection) = (document.analysis.range(*declaration), document.analysis.range(*span));
        let children = Some(symbols_of(Some(id), document, by_owner));
        DocumentSymbol::new(
            text.clone(),
            Some(kind.word().to_owned()),
            symbol_kind(*kind),
            None,
            None,
            range,
            selection,
            children,
        )
    };
    by_owner.get(&owner).into_iter().flatten().map(symbol).collect()
}

fn symbol_kind(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Const => SymbolKind::Constant,
        Kind::Function | Kind::Table => SymbolKind::Function,
        Kind::Symbol => SymbolKind::EnumMember,
        Kind::Transition => SymbolKind::Event,
        Kind::Component => SymbolKind::Class,
        Kind::Instance => SymbolKind::Object,
        Kind::Sensor => SymbolKind::Property,
        _ => SymbolKind::Variable,
    }
}

pub fn semantic_tokens(
    workspace: &mut Workspace,
    request: SemanticTokensParams,
) -> Answer<serde_json::Value> {
    let document = workspace.document(&request.text_document.uri)?;
    let index = document.index();
    let kinds: HashMap<Span, Kind> =
        index.mentions().map(|(span, name)| (span, index.names[name].kind)).collect();
    let keywords: HashSet<String> = keywords().collect();
    let (mut data, mut previous) = (Vec::new(), Position::default());
    for token in tokens(document.text()) {
        let span = Span::new(document.file, token.start..token.end());
        let name = kinds
            .get(&span)
            .map(|&kind| name_type(kind))
            .or_else(|| token_type(token, document.text(), &keywords));
        if let Some(kind) = name.and_then(|name| TOKEN_TYPES.iter().position(|known| *known == name)) {
            let range = document.analysis.range(span);
            let Position { line, character } = range.start;
            let step = if line == previous.line { character - previous.character } else { character };
            data.extend([line - previous.line, step, range.end.character - character, kind as u32, 0]);
            previous = range.start;
        }
    }
    Ok(json!({ "data": data }))
}

fn name_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Function | Kind::Table => "function",
        Kind::Param | Kind::Parameter => "parameter",
        Kind::Symbol => "enumMember",
        Kind::Transition => "event",
        Kind::Component => "class",
        Kind::Instance => "namespace",
        Kind::Place | Kind::Var | Kind::Input => "property",
        Kind::Const | Kind::Let | Kind::Sensor | Kind::Counter => "variable",
    }
}

/// Of a token that is no declared name.
fn token_type(token: Token, text: &str, keywords: &HashSet<String>) -> Option<&'static str> {
    let (before, after) = (text[..token.start].trim_end(), text[token.end()..].trim_start());
    let is_built_in = || {
        SIGNATURES.iter().any(|law| law.name == token.text)
            || FUNCTIONS.iter().any(|(name, _)| *name == token.text)
    };
    match token.kind {
        TokenKind::Comment => Some("comment"),
        TokenKind::String => Some("string"),
        TokenKind::Number => Some("number"),
        TokenKind::Mark => None,
        TokenKind::Word if after.starts_with('(') && is_built_in() => Some("function"),
        TokenKind::Word
            if after.starts_with(':')
                && before.ends_with(['(', ','])
                && token.text != "none"
                && token.text != "silent" =>
        {
            Some("parameter")
        }
        TokenKind::Word if before.ends_with(':') && TYPES.contains(&token.text) => Some("type"),
        TokenKind::Word => keywords.contains(token.text).then_some("keyword"),
    }
}
