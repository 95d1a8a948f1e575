//! Names for a generated model, made from users' text.

use crate::syntax::RESERVED;
use foldhash::{HashMap, HashSet};
use pest::unicode::{XID_CONTINUE, XID_START};

/// The built-in inputs, and the words that start a line of a `log` block.
const LOG_WORDS: &str =
    "hour weekday time symbol by where ignore every stroke pauses resample normalise typical";

/// Gives out each name once.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    /// For each stem, the last number that was put after it.
    numbers: HashMap<String, usize>,
}

impl Names {
    /// For a model whose names may stand in its `log` block.
    pub fn for_log() -> Names {
        let taken = RESERVED.into_iter().chain(LOG_WORDS.split(' ')).map(String::from).collect();
        Names { taken, ..Names::default() }
    }

    /// The stem itself if it is free, and otherwise with a number after it.
    pub fn unique(&mut self, stem: String) -> String {
        let (mut name, number) = (stem.clone(), self.numbers.entry(stem.clone()).or_insert(1));
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }

    /// The text itself if that can be a name, and otherwise its words joined by `_`.
    pub fn like(&mut self, text: &str) -> String {
        let words = text.split(|c: char| !XID_CONTINUE(c)).filter(|word| !word.is_empty());
        self.fresh(words.collect::<Vec<_>>().join("_"), "column")
    }

    /// `LikeThis`
    pub fn for_symbol(&mut self, text: &str) -> String {
        self.fresh(ascii_words(text).map(|word| word[..1].to_uppercase() + &word[1..]).collect(), "S")
    }

    /// `like_this`
    pub fn for_value(&mut self, text: &str) -> String {
        self.fresh(ascii_words(text).map(str::to_lowercase).collect::<Vec<_>>().join("_"), "value")
    }

    /// `prefix` goes before a stem that does not start with a letter.
    fn fresh(&mut self, mut stem: String, prefix: &str) -> String {
        if !stem.starts_with(XID_START) {
            stem.insert_str(0, prefix);
        }
        self.unique(stem)
    }
}

fn ascii_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6)
}
