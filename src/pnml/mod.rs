//! PNML, the format in which Petri net tools exchange their nets.
//!
//! The standard covers only places, transitions and arcs. Timing and inhibitor arcs are read as PIPE and pm4py
//! write them.

mod export;
mod import;

pub use export::export;
pub use import::import;

/// A net in another notation.
#[derive(Debug)]
pub struct Translation {
    pub text: String,
    /// What that notation could not express, one sentence each.
    pub omissions: Vec<String>,
}

/// Collects omissions, so that one cause is told once with all that it concerns.
#[derive(Default)]
struct Omissions(Vec<(&'static str, Vec<String>)>);

impl Omissions {
    fn add(&mut self, cause: &'static str, subject: impl ToString) {
        match self.0.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, subjects)) => subjects.push(subject.to_string()),
            None => self.0.push((cause, vec![subject.to_string()])),
        }
    }

    fn sentences(self) -> Vec<String> {
        let sentence = |(cause, mut subjects): (&str, Vec<String>)| {
            subjects.dedup();
            format!(
                "{cause}: {}",
                crate::diagnostic::quoted_list(subjects.iter().map(|subject| one_line(subject)), "and")
            )
        };
        self.0.into_iter().map(sentence).collect()
    }
}

/// Without the characters that would end a comment or a string, or that XML forbids.
fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_control() || c.is_whitespace())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
