//! Where the parser stopped in a declaration, and what it would have taken there.

use super::Token;
use super::grammar::Rule;
use super::keyword::{CLAUSES, DECLARATIONS, keyword_of, starts_declaration};
use crate::diagnostic::nearest;

/// How other languages write things, and how this one does.
const HABITS: [(&str, &str); 16] = [
    ("&&", "and"),
    ("&", "and"),
    ("||", "or"),
    ("|", "or"),
    ("!", "not "),
    ("#", "//"),
    ("→", "->"),
    ("−", "-"),
    ("if", "when"),
    ("guard", "when"),
    ("delay", "after"),
    ("emits", "emit"),
    ("import", "use"),
    ("include", "use"),
    ("parameter", "param"),
    ("constant", "const"),
];

/// Where a declaration went wrong.
pub struct Failure<'t> {
    /// The declaration's tokens before that point.
    pub before: Vec<Token<'t>>,
    pub found: Option<Token<'t>>,
    /// Whether `found` is the first token of its line.
    pub starts_line: bool,
    pub expected: Vec<Rule>,
}

impl Failure<'_> {
    fn could_end(&self) -> bool {
        self.before.is_empty() || self.expected.contains(&Rule::keyword)
    }

    pub fn could_start_declaration(&self) -> bool {
        self.could_end() && self.starts_line
    }

    pub fn closer(&self) -> Option<&'static str> {
        let closers = [(Rule::close_paren, ")"), (Rule::close_bracket, "]"), (Rule::close_brace, "}")];
        closers.into_iter().find(|(rule, _)| self.expected.contains(rule)).map(|(_, text)| text)
    }

    pub fn in_arguments(&self) -> bool {
        self.closer() == Some(")") && matches!(self.before[..], [.., Token { text: "(" | ",", .. }, _])
    }

    pub fn in_arcs(&self) -> bool {
        self.before.first().is_some_and(|first| first.text == "transition")
            && !self.before.iter().any(|token| CLAUSES.contains(&token.text))
    }

    /// The keyword or operator that `found` stands in for.
    pub fn meant_word(&self, found: &str) -> Option<String> {
        let mut words: Vec<String> = self.expected.iter().filter_map(|&rule| keyword_of(rule)).collect();
        if self.expected.contains(&Rule::clause) {
            words.extend(CLAUSES.map(String::from));
        }
        if self.could_start_declaration() {
            words.extend(DECLARATIONS.map(|(word, _)| word.to_owned()));
        }
        let fits =
            |ours: &str| words.iter().any(|word| word == ours) || !found.starts_with(char::is_alphabetic);
        let habit =
            HABITS.iter().find(|(theirs, ours)| *theirs == found && fits(ours)).map(|(_, ours)| *ours);
        if self.expected.contains(&Rule::operator) && ["AND", "OR"].contains(&found) {
            return Some(found.to_lowercase());
        }
        habit
            .or_else(|| {
                nearest(found, words.iter().map(String::as_str)).filter(|_| !starts_declaration(found))
            })
            .map(String::from)
    }

    pub fn wanted(&self) -> String {
        if self.before.is_empty() || self.could_start_declaration() && !self.expected.contains(&Rule::clause)
        {
            return "a declaration".to_owned();
        }
        let mut wanted: Vec<String> = Vec::new();
        for description in self.expected.iter().filter_map(|&rule| describe(rule)) {
            if !wanted.contains(&description) {
                wanted.push(description);
            }
        }
        match wanted.split_last() {
            Some((last, [])) => last.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "something else".to_owned(),
        }
    }
}

/// `None` for what could merely have made the expression before it longer.
fn describe(rule: Rule) -> Option<String> {
    let description = match rule {
        Rule::expression | Rule::operand | Rule::argument | Rule::element | Rule::branch | Rule::arm => {
            "a value"
        }
        Rule::name | Rule::head | Rule::path | Rule::place | Rule::symbol | Rule::parameter => "a name",
        Rule::measurement | Rule::setting | Rule::action => "a name",
        Rule::type_name => "a type",
        Rule::string => "text in double quotes",
        Rule::clause => "a clause such as `after`",
        Rule::keyword => "the next declaration",
        Rule::log_line => "a line such as `time \"Header\"`",
        Rule::test_line => "`with`, `trace`, `simulate`, `expect`, `snapshot`",
        Rule::test_option => "an option such as `until`",
        Rule::arrow => "`->`",
        Rule::assign | Rule::equals => "`=`",
        Rule::equality => "`==`",
        Rule::close_brace => "`}`",
        Rule::close_bracket => "`]`",
        Rule::close_paren => "`)`",
        Rule::colon | Rule::arcs => "`:`",
        Rule::comma => "`,`",
        Rule::fat_arrow => "`=>`",
        Rule::open_brace | Rule::block | Rule::choice | Rule::arms | Rule::settings => "`{`",
        Rule::log_lines | Rule::test_lines => "`{`",
        Rule::open_paren | Rule::parameters => "`(`",
        Rule::tilde => "`~`",
        Rule::k_for | Rule::k_drift => return None,
        _ => return keyword_of(rule).map(|word| format!("`{word}`")),
    };
    Some(description.to_owned())
}
