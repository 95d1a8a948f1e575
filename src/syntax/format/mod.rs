//! The formatter. It settles all spacing and indentation. Whether a list or a transition takes one line or
//! several is the author's choice, unless the line would be too long.

mod plan;
mod print;

use super::grammar::Builder;
use super::parse;
use crate::diagnostic::Diagnostic;
use plan::Plan;

/// The text in the one style, or its syntax errors, whose spans are in file 0.
///
/// ```
/// assert_eq!(vss::syntax::format("place a=1,b").unwrap(), "place a = 1, b\n");
/// ```
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let mistakes = parse(0, text).mistakes;
    if !mistakes.is_empty() {
        return Err(mistakes);
    }
    let file = Builder::new(0, text).map_err(|refusal| vec![*refusal])?.pairs();
    let formatted = print::print(Plan::new(text, file));
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if has_crlf { formatted.replace('\n', "\r\n") } else { formatted })
}
