//! The words that have a meaning of their own.

use super::grammar::Rule;

/// The words that start a declaration, each with an example of one.
pub const DECLARATIONS: [(&str, &str); 22] = [
    ("time", "time in minutes"),
    ("resolution", "resolution 1 s"),
    ("use", "use std.queues"),
    ("const", "const capacity = 50"),
    ("param", "param p: probability = 0.05"),
    ("input", "input age: real"),
    ("let", "let busy = queue > 0"),
    ("fn", "fn half(x: real) = x / 2"),
    ("table", "table usage = { 0: 0.1, 100: 0.4 }"),
    ("symbol", "symbol Ok, Paid = \"10 €\""),
    ("place", "place queue, idle = 1"),
    ("var", "var water = 70 rate -0.1"),
    ("transition", "transition serve: queue -> done after normal(5, 1) emit Done"),
    ("initial", "initial { healthy: 0.9, sick: else }"),
    ("observe", "observe meter ~ normal(water, 0.5)"),
    ("sensor", "sensor served = count(serve)"),
    ("scenario", "scenario worn { p = 0.2 }"),
    ("log", "log { time \"Timestamp\" }"),
    ("component", "component Desk(service: distribution) { place busy }"),
    ("instance", "instance left = Desk(service: uniform(2, 4))"),
    ("for", "for i in 0..3 { transition ship[i] after normal(5, 1) }"),
    ("test", "test \"few defects\" { trace \"log.csv\" expect defects.mean < 5 }"),
];

/// The words that start a part of a transition.
pub const CLAUSES: [&str; 10] =
    ["after", "immediate", "on", "when", "emit", "with", "do", "race", "weight", "priority"];

pub const RESERVED: [&str; 10] =
    ["and", "or", "not", "case", "else", "true", "false", "now", "none", "silent"];

pub fn starts_declaration(text: &str) -> bool {
    DECLARATIONS.iter().any(|(word, _)| *word == text)
}

/// The word that a `k_` rule matches.
pub fn keyword_of(rule: Rule) -> Option<String> {
    format!("{rule:?}").strip_prefix("k_").map(String::from)
}

/// Every word that has a meaning of its own somewhere, be it reserved or not.
pub fn keywords() -> impl Iterator<Item = String> {
    let others = RESERVED.into_iter().filter(|word| !["case", "else"].contains(word)).chain(["emits"]);
    Rule::all_rules().iter().filter_map(|&rule| keyword_of(rule)).chain(others.map(String::from))
}
