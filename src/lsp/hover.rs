//! What is shown for the word under the pointer.

use super::Answer;
use super::analysis::Document;
use super::workspace::Workspace;
use crate::check::{FUNCTIONS, Kind, Named, SIGNATURES, Summary};
use crate::diagnostic::Span;
use crate::law::Law;
use crate::net::number_text;
use crate::report::bars;
use crate::syntax::{DECLARATIONS, Token, tokens};
use gen_lsp_types::{Hover, HoverParams, MarkupContent, MarkupKind};

/// The lines of a declaration that are shown.
const MOST_LINES: usize = 12;

pub fn hover(workspace: &mut Workspace, request: HoverParams) -> Answer<Option<Hover>> {
    let at = request.text_document_position_params;
    let document = workspace.document(&at.text_document.uri)?;
    let found = match document.name_at(at.position) {
        Some((name, span)) => Some((declared(&document, name), span)),
        None => built_in(&document, document.point(at.position)),
    };
    Ok(found.map(|(mut paragraphs, span)| {
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: paragraphs.join("\n\n") };
        Hover { contents: contents.into(), range: Some(document.analysis.range(span)) }
    }))
}

fn declared(document: &Document, name: &Named) -> Vec<String> {
    let summary = document.index().values.get(&name.span);
    vec![code(&declaration(document, name)), name.doc.to_string(), summary.map(describe).unwrap_or_default()]
}

/// The declaration's text, without a component's body.
fn declaration(document: &Document, name: &Named) -> String {
    let text = document.analysis.checked.files.snippet(name.declaration);
    let text = match name.kind {
        Kind::Place => format!("place {text}"),
        Kind::Symbol => format!("symbol {text}"),
        Kind::Counter => format!("for {text}"),
        Kind::Component => text[..body_start(text).unwrap_or(text.len())].trim_end().to_owned(),
        _ => text.to_owned(),
    };
    let cut = text.lines().nth(MOST_LINES).map(|_| "  ...");
    text.lines().take(MOST_LINES).chain(cut).collect::<Vec<_>>().join("\n")
}

fn body_start(component: &str) -> Option<usize> {
    let mut depth = 0;
    let opens_body = |token: &Token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.text == "{"
    };
    tokens(component).find(opens_body).map(|token| token.start)
}

fn built_in(document: &Document, point: Span) -> Option<(Vec<String>, Span)> {
    let word = tokens(document.text())
        .find(|token| token.end() > point.start)
        .filter(|token| token.start <= point.start)?;
    let span = Span::new(point.file, word.start..word.end());
    let is_called = document.text()[span.end..].trim_start().starts_with(['(', '{']);
    let ways = SIGNATURES.iter().filter(|signature| is_called && signature.name == word.text);
    let ways: Vec<String> = ways.map(ToString::to_string).collect();
    let mut values = document.index().values.iter();
    let law = values.find(|(at, summary)| at.before() == span.before() && matches!(summary, Summary::Law(_)));
    let function = FUNCTIONS.iter().find(|(name, _)| is_called && *name == word.text);
    let example = DECLARATIONS.iter().find(|(keyword, _)| *keyword == word.text);
    let paragraphs = [
        (!ways.is_empty()).then(|| code(&ways.join("\n"))),
        law.map(|(_, summary)| describe(summary)),
        function.map(|(_, meaning)| (*meaning).to_owned()),
        example.map(|(_, example)| code(example)),
    ];
    Some((paragraphs.into_iter().flatten().collect(), span))
        .filter(|(paragraphs, _): &(Vec<_>, _)| !paragraphs.is_empty())
}

fn code(text: &str) -> String {
    format!("```vss\n{text}\n```")
}

fn describe(summary: &Summary) -> String {
    match summary {
        Summary::Number(kind, None) => format!("It is {kind}."),
        Summary::Number(kind, Some(value)) => format!("It is {kind}, with the value {}.", short(*value)),
        Summary::Law(law) => {
            format!("Mean {}, standard deviation {}.{}", short(law.mean()), short(law.sd()), plot(law))
        }
    }
}

/// Bars for the bulk of the law, between the values that they span.
fn plot(law: &Law) -> String {
    const WIDTH: usize = 25;
    let (low, high) = (law.quantile(0.002), law.quantile(0.998));
    if !(high - low).is_normal() {
        return String::new();
    }
    let edge = |at: usize| {
        law.cdf(if at == 0 { low.next_down() } else { low + (high - low) * at as f64 / WIDTH as f64 })
    };
    let masses: Vec<f64> = (0..WIDTH).map(|bar| edge(bar + 1) - edge(bar)).collect();
    format!("\n\n`{} {} {}`", short(low), bars(&masses), short(high))
}

fn short(x: f64) -> String {
    number_text(x, 4)
}
