//! Completion. It goes by the tokens before the cursor, because a half-typed declaration has no tree.

use super::Answer;
use super::analysis::Document;
use super::workspace::Workspace;
use crate::check::{FUNCTIONS, Kind, LIBRARY, Named, SIGNATURES, STATISTICS, TYPES};
use crate::diagnostic::Span;
use crate::net::TimeUnit;
use crate::syntax::{Token, TokenKind, keywords, tokens};
use gen_lsp_types::{CompletionItem, CompletionItemKind as ItemKind, CompletionParams};

pub fn complete(workspace: &mut Workspace, request: CompletionParams) -> Answer<Vec<CompletionItem>> {
    let at = request.text_document_position_params;
    let document = workspace.document(&at.text_document.uri)?;
    let point = document.point(at.position);
    let mut before: Vec<Token> = tokens(&document.text()[..point.start]).collect();
    match before.last().filter(|last| last.end() == point.start).map(|last| last.kind) {
        Some(TokenKind::Comment | TokenKind::String | TokenKind::Number) => return Ok(Vec::new()),
        Some(TokenKind::Word) => _ = before.pop(),
        _ => {}
    }
    let before: Vec<&str> =
        before.iter().filter(|token| token.kind != TokenKind::Comment).map(|token| token.text).collect();
    Ok(Cursor { document: &document, point }.items(&before))
}

struct Cursor<'d> {
    document: &'d Document,
    point: Span,
}

impl<'d> Cursor<'d> {
    fn items(&self, before: &[&str]) -> Vec<CompletionItem> {
        match before {
            [.., "use", "std", "."] => words(LIBRARY.map(|(module, _)| module), ItemKind::Module),
            [.., "time", "in"] | [.., "epoch"] => words(TimeUnit::ALL.map(TimeUnit::name), ItemKind::Unit),
            [.., "race"] => words(["age", "enable"], ItemKind::Keyword),
            [.., "param" | "input" | "const" | "let", _, ":"] => words(TYPES, ItemKind::TypeParameter),
            [path @ .., "."] => match self.resolve(path).map(|id| &self.names()[id]) {
                Some(Named { kind: Kind::Sensor, .. }) => {
                    words(STATISTICS.map(|(name, _)| name), ItemKind::Property)
                }
                name => self.members(name.and_then(|name| name.component)).map(item).collect(),
            },
            [.., "emit" | "emits" | "on"] => self
                .visible()
                .filter(|name| matches!(name.kind, Kind::Symbol | Kind::Parameter))
                .map(item)
                .collect(),
            _ => self.labels(before).into_iter().chain(self.visible().map(item)).chain(built_ins()).collect(),
        }
    }

    fn names(&self) -> &'d [Named] {
        &self.document.index().names
    }

    fn visible(&self) -> impl Iterator<Item = &'d Named> {
        self.names().iter().filter(|name| name.is_visible_at(self.point))
    }

    fn members(&self, owner: Option<usize>) -> impl Iterator<Item = &'d Named> {
        self.names().iter().filter(move |name| owner.is_some() && name.owner == owner)
    }

    /// What the path at the end of these tokens names, as in `desk[i].unit`.
    fn resolve(&self, mut before: &[&str]) -> Option<usize> {
        let mut path = Vec::new();
        loop {
            while let [inside @ .., "]"] = before {
                before = &inside[..opener(inside)?];
            }
            path.push(*before.last()?);
            let [outer @ .., ".", _] = before else { break };
            before = outer;
        }
        // Inner names come later in the index.
        let first = path.pop()?;
        let first =
            self.names().iter().rposition(|name| name.text == first && name.is_visible_at(self.point))?;
        path.iter().rev().try_fold(first, |id, member| {
            let owner = Some(self.names()[id].component?);
            self.names().iter().position(|name| name.owner == owner && name.text == *member)
        })
    }

    /// At the start of an argument, the names of those not given yet.
    fn labels(&self, before: &[&str]) -> Vec<CompletionItem> {
        let starts_argument = matches!(before.last(), Some(&"(" | &","));
        let Some(open) = opener(before).filter(|&open| starts_argument && open > 0 && before[open] == "(")
        else {
            return Vec::new();
        };
        let declared =
            self.members(self.resolve(&before[..open])).filter(|name| name.kind == Kind::Parameter).map(item);
        let signatures = SIGNATURES.iter().filter(|signature| signature.name == before[open - 1]);
        let mut built_in: Vec<&str> = signatures.flat_map(|signature| signature.parameter_names()).collect();
        built_in.sort_unstable();
        built_in.dedup();
        let unused = declared
            .chain(words(built_in, ItemKind::Field))
            .filter(|item| !before[open..].windows(2).any(|pair| pair == [item.label.as_str(), ":"]));
        unused
            .map(|item| CompletionItem {
                label: format!("{}:", item.label),
                insert_text: Some(format!("{}: ", item.label)),
                sort_text: Some(format!("!{}", item.label)),
                ..item
            })
            .collect()
    }
}

/// The innermost bracket that is still open after these tokens.
fn opener(before: &[&str]) -> Option<usize> {
    let mut depth = 1;
    before.iter().rposition(|token| {
        depth += i32::from([")", "]", "}"].contains(token)) - i32::from(["(", "[", "{"].contains(token));
        depth == 0
    })
}

fn item(name: &Named) -> CompletionItem {
    let kind = match name.kind {
        Kind::Const | Kind::Counter => ItemKind::Constant,
        Kind::Function | Kind::Table => ItemKind::Function,
        Kind::Symbol => ItemKind::EnumMember,
        Kind::Transition => ItemKind::Event,
        Kind::Component => ItemKind::Class,
        Kind::Instance => ItemKind::Struct,
        Kind::Parameter => ItemKind::Field,
        _ => ItemKind::Variable,
    };
    CompletionItem {
        label: name.text.clone(),
        kind: Some(kind),
        detail: Some(name.kind.word().to_owned()),
        documentation: (!name.doc.is_empty()).then(|| name.doc.to_string().into()),
        ..CompletionItem::default()
    }
}

fn words(words: impl IntoIterator<Item = impl Into<String>>, kind: ItemKind) -> Vec<CompletionItem> {
    words
        .into_iter()
        .map(|word| CompletionItem { label: word.into(), kind: Some(kind), ..CompletionItem::default() })
        .collect()
}

fn built_ins() -> Vec<CompletionItem> {
    let laws = SIGNATURES
        .chunk_by(|a, b| a.name == b.name)
        .map(|ways| (ways[0].name, ways.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")));
    let functions = laws.chain(FUNCTIONS.map(|(name, meaning)| (name, meaning.to_owned())));
    let functions = functions.map(|(name, detail)| CompletionItem {
        label: name.to_owned(),
        kind: Some(ItemKind::Function),
        detail: Some(detail),
        ..CompletionItem::default()
    });
    functions
        .chain(words(keywords(), ItemKind::Keyword))
        .chain(words(TYPES, ItemKind::TypeParameter))
        .collect()
}
