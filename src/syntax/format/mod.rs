//! The formatter. It settles all spacing and indentation. Whether a list or a transition takes one line or
//! several is the author's choice, unless the line would be too long.

mod plan;
mod print;

use super::grammar::{Builder, Pair, Rule};
use super::{Declaration, parse};
use crate::diagnostic::{Diagnostic, Span};
use plan::Plan;

/// The text in the one style, or its syntax errors, whose spans are in file 0.
///
/// ```
/// assert_eq!(vss::syntax::format("place a=1,b").unwrap(), "place a = 1, b\n");
/// ```
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let file = Builder::new(0, text).map_err(|refusal| vec![*refusal])?.pairs();
    let is_mistake = |pair: Pair| matches!(pair.as_rule(), Rule::broken | Rule::stray_brace | Rule::unclosed);
    if file.clone().into_inner().flatten().any(is_mistake) {
        return Err(parse(0, text).mistakes);
    }
    let formatted = print::print(Plan::new(text, file));
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if has_crlf { formatted.replace('\n', "\r\n") } else { formatted })
}

/// Formats each declaration that has no syntax error, and leaves the rest as it is.
pub fn format_around_mistakes(text: &str) -> String {
    if let Ok(formatted) = format(text) {
        return formatted;
    }
    let tree = parse(0, text);
    let is_damaged =
        |span: Span| tree.damaged.iter().any(|damage| damage.start < span.end && span.start < damage.end);
    let mut spans: Vec<Span> = tree.declarations.iter().map(Declaration::span).collect();
    // The names of one `place` or `symbol` all start at its keyword.
    spans.reverse();
    spans.dedup_by_key(|span| span.start);
    let mut result = text.to_owned();
    for span in spans.into_iter().filter(|&span| !is_damaged(span)) {
        if let Ok(formatted) = format(&text[span.range()]) {
            result.replace_range(span.range(), formatted.trim_end());
        }
    }
    result
}
