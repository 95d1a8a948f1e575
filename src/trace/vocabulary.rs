//! From the spellings in a log to a model's symbols.

use super::cell::{fold, is_missing};
use super::error::{Fault, list, quote};
use crate::net::{Net, SymbolId};
use foldhash::HashMap;

/// Bounds the memory that a column of free text can take.
const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Symbol(SymbolId),
    /// An empty cell.
    Nothing,
    /// The row is to be skipped.
    Ignored,
    Unknown,
}

#[derive(Clone)]
pub struct Vocabulary<'a> {
    net: &'a Net,
    /// Cells byte for byte: the model's spellings, and whatever has been looked up before.
    exact: HashMap<Box<[u8]>, Meaning>,
    folded: HashMap<String, Meaning>,
    patterns: Vec<(String, Meaning)>,
    otherwise: Meaning,
    /// The unknown spellings, each with the line where it first stands.
    unknown: Vec<(String, u32)>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(net: &'a Net) -> Vocabulary<'a> {
        let symbols = || net.symbols.iter().enumerate().map(|(id, symbol)| (symbol, Meaning::Symbol(id)));
        let ignored = net.layout.ignored.iter().map(|spelling| (spelling, Meaning::Ignored));
        let spelled = symbols().filter_map(|(symbol, meaning)| Some((symbol.spelling.as_ref()?, meaning)));
        let named = symbols().map(|(symbol, meaning)| (&symbol.name.text, meaning));
        let (mut exact, mut folded, mut patterns) = (HashMap::default(), HashMap::default(), Vec::new());
        for (spelling, meaning) in ignored.chain(spelled).chain(named) {
            exact.entry(spelling.as_bytes().into()).or_insert(meaning);
            folded.entry(fold(spelling)).or_insert(meaning);
            if spelling.contains('*') {
                patterns.push((fold(spelling), meaning));
            }
        }
        let otherwise = symbols().find(|(symbol, _)| symbol.spelling.is_none());
        let otherwise = otherwise.map_or(Meaning::Unknown, |(_, meaning)| meaning);
        Vocabulary { net, exact, folded, patterns, otherwise, unknown: Vec::new() }
    }

    #[inline]
    pub fn look_up(&mut self, cell: &[u8], line: u32) -> Result<Meaning, Fault> {
        match self.exact.get(cell) {
            Some(meaning) => Ok(*meaning),
            None => self.learn(cell, line),
        }
    }

    pub fn ignores(&self, cell: &[u8]) -> bool {
        self.interpret(&fold(&String::from_utf8_lossy(cell))) == Meaning::Ignored
    }

    fn learn(&mut self, cell: &[u8], line: u32) -> Result<Meaning, Fault> {
        let text = str::from_utf8(cell).map_err(|_| {
            Fault::new(format!("{} is not UTF-8 text", quote(cell))).help("save the log as UTF-8 or UTF-16")
        })?;
        let meaning = self.interpret(&fold(text));
        if self.exact.len() < self.folded.len() + MOST_REMEMBERED {
            self.exact.insert(cell.into(), meaning);
        }
        if meaning == Meaning::Unknown && self.unknown.len() < MOST_REMEMBERED {
            self.unknown.push((quote(cell), line));
        }
        Ok(meaning)
    }

    fn interpret(&self, text: &str) -> Meaning {
        let by_pattern = || self.patterns.iter().find(|(pattern, _)| matches(pattern, text));
        match self.folded.get(text) {
            Some(meaning) => *meaning,
            None if is_missing(text.as_bytes()) => Meaning::Nothing,
            None => by_pattern().map_or(self.otherwise, |(_, meaning)| *meaning),
        }
    }

    #[inline]
    pub fn met_unknown(&self) -> bool {
        !self.unknown.is_empty()
    }

    /// Fails if any spelling so far was unknown.
    pub fn all_known(&self) -> Result<(), Fault> {
        let Some((first, line)) = self.unknown.first() else { return Ok(()) };
        let others = self.unknown[1..].iter().map(|(spelling, _)| spelling.clone());
        let message = match self.unknown.len() {
            1 => format!("the model has no symbol {first}"),
            _ => format!("the model has no symbol {first}, nor {}", list(others)),
        };
        let known = self.net.symbols.iter().map(|it| quote(it.spelling.as_ref().unwrap_or(&it.name.text)));
        let (known, spelling) = (list(known), first.trim_matches('`'));
        let help = format!(
            "it knows {known}; add `symbol Name = \"{spelling}\"`, or skip such rows with \
             `log {{ ignore \"{spelling}\" }}`"
        );
        Err(Fault::new(message).help(help).at(*line))
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (Some(first), Some(last)) = (pieces.next(), pieces.next_back()) else { return pattern == text };
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(
            matches("release *", "release a") && matches("*q.c.", "final q.c.") && matches("a*b*c", "abbc")
        );
        assert!(!matches("ab*ba", "aba") && !matches("a*b*c", "acb") && !matches("release *", "released"));
    }
}
