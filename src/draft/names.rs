//! Names for a generated model, made from users' text.

use pest::unicode::{XID_CONTINUE, XID_START};
use std::collections::BTreeSet;

/// The reserved words, the built-in inputs, and the words that start a line of a `log` block.
const TAKEN: &str = "and or not case else true false now none silent hour weekday \
                     time symbol by where ignore every stroke pauses resample normalise typical";

/// The names given out so far.
pub struct Names(BTreeSet<String>);

impl Default for Names {
    fn default() -> Names {
        Names(TAKEN.split(' ').map(String::from).collect())
    }
}

impl Names {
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
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| self.0.insert(name.clone()));
        name.unwrap_or(stem)
    }
}

fn ascii_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(6)
}
