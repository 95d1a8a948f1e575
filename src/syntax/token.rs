//! A rough cut of the text into tokens, for the work that must succeed on any text: measuring nesting,
//! finding comments, and naming what stands at a mistake.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub text: &'t str,
    pub start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    /// Up to its closing quote or the end of the line.
    String,
    Comment,
    Mark,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

const LONG_MARKS: [&str; 14] =
    ["->", "=>", "..", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "&&", "||", "/*"];

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\n', '\r', '\t', '\u{A0}', '\u{FEFF}']);
        let start = text.len() - rest.len();
        let (kind, length) = match rest.chars().next()? {
            '/' if rest.starts_with("//") => (TokenKind::Comment, length_while(rest, |c| !is_line_end(c))),
            '"' => (TokenKind::String, string_length(rest)),
            '0'..='9' => (TokenKind::Number, number_length(rest)),
            c if is_letter(c) => (TokenKind::Word, length_while(rest, is_letter)),
            _ if LONG_MARKS.iter().any(|mark| rest.starts_with(mark)) => (TokenKind::Mark, 2),
            c => (TokenKind::Mark, c.len_utf8()),
        };
        let (text, after) = rest.split_at(length);
        rest = after;
        Some(Token { kind, text, start })
    })
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

fn length_while(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let digits_from = |start: usize| start + length_while(&text[start..], |c| c.is_ascii_digit() || c == '_');
    let mut end = digits_from(0);
    for marks in [&["."][..], &["e+", "e-", "E+", "E-", "e", "E"]] {
        let after = marks.iter().find_map(|mark| text[end..].strip_prefix(mark));
        if let Some(after) = after.filter(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
            end = digits_from(text.len() - after.len());
        }
    }
    end
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '"' if !escaped => return at + 1,
            _ if is_line_end(c) => return at,
            _ => escaped = c == '\\' && !escaped,
        }
    }
    text.len()
}
