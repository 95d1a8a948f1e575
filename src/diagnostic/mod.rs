//! One plain type for everything that is said about a source.

mod code;
mod files;

pub use code::Code;
pub use files::{Files, Style};
use std::ops::Range;

/// An error or a warning about a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    pub span: Span,
    /// The cause, as one sentence without a full stop.
    pub message: String,
    /// Other places that take part in the cause.
    pub related: Vec<(Span, String)>,
    /// What to do about it.
    pub help: Option<String>,
    /// The same, where an editor can do it.
    pub edit: Option<Edit>,
}

/// New text for a span.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { code, span, message: message.into(), related: Vec::new(), help: None, edit: None }
    }

    pub fn related(mut self, span: Span, remark: impl Into<String>) -> Diagnostic {
        self.related.push((span, remark.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    pub fn edit(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.edit = Some(Edit { span, text: text.into() });
        self
    }

    /// Offers `text` in place of what the diagnostic points at.
    pub fn replace_with(self, text: impl Into<String>) -> Diagnostic {
        let (span, text) = (self.span, text.into());
        self.help(format!("write `{text}`")).edit(span, text)
    }

    /// Offers the candidate that `word`, which the diagnostic points at, is most likely a slip for.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        let span = self.span;
        match nearest(word, candidates) {
            Some(meant) => self.help(format!("did you mean `{meant}`?")).edit(span, meant),
            None => self,
        }
    }

    pub fn is_error(&self) -> bool {
        self.code.is_error()
    }
}

/// The candidate closest to `word` in spelling, if one is close enough to have been meant.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 64;
    let lower = word.to_lowercase();
    let slips = word.chars().count() / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= LONGEST && candidate.len().abs_diff(word.len()) <= slips)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, candidate)| distance <= slips && candidate != word)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Quotes words for a message: "`a`, `b` or `c`".
pub fn quoted_list(words: impl IntoIterator<Item = impl std::fmt::Display>, conjunction: &str) -> String {
    const SHOWN: usize = 12;
    let mut words: Vec<String> = words.into_iter().map(|word| format!("`{word}`")).collect();
    if words.len() > SHOWN + 1 {
        let rest = words.drain(SHOWN..).count();
        words.push(format!("{rest} more"));
    }
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// A source file's index in the table of loaded files.
pub type FileId = usize;

/// A range of bytes in a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Span {
        Span { file, start: range.start, end: range.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// The empty span at its start.
    pub fn before(self) -> Span {
        Span { end: self.start, ..self }
    }

    /// The empty span at its end.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}
