//! Pieces of a generated model's text.

use crate::net::significant;

/// A number to three digits.
pub fn number(value: f64) -> String {
    significant(value, 3).to_string()
}

pub fn string(text: &str) -> String {
    format!("\"{}\"", comment(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// The text on one line. The reader takes a space for any run of white space.
pub fn comment(text: &str) -> String {
    text.replace(['\r', '\n'], " ")
}

pub fn log_block(lines: impl IntoIterator<Item = String>) -> String {
    format!("log {{\n  {}\n}}", Vec::from_iter(lines).join("\n  "))
}

/// In the one style, or as it is if it has a mistake, which checking it will then show.
pub fn formatted(text: String) -> String {
    crate::syntax::format(&text).unwrap_or(text)
}
