//! What to say about text that the grammar skipped.

use super::grammar::{Builder, Grammar, Rule};
use super::token::is_line_end;
use super::{Token, TokenKind, tokens};
use crate::diagnostic::{Code, Diagnostic, Span, nearest};
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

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
const CLAUSES: [&str; 10] =
    ["after", "immediate", "on", "when", "emit", "with", "do", "race", "weight", "priority"];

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

/// Beyond this many, the file is hardly a model.
const MAX_MISTAKES: usize = 20;

/// Where a declaration went wrong.
struct Failure<'t> {
    /// The declaration's tokens before that point.
    before: Vec<Token<'t>>,
    found: Option<Token<'t>>,
    /// Whether `found` is the first token of its line.
    starts_line: bool,
    expected: Vec<Rule>,
}

impl<'t> Builder<'t> {
    /// `previous` is the declaration just before, of which the skipped text may be the rest.
    pub(super) fn report_broken(&mut self, previous: Option<Span>, skipped: Span) {
        let starts_afresh =
            tokens(&self.text[skipped.range()]).next().is_some_and(|first| is_keyword(first.text));
        let damaged = previous.filter(|_| !starts_afresh).map_or(skipped, |previous| previous.to(skipped));
        self.tree.damaged.push(damaged);
        if self.tree.mistakes.len() < MAX_MISTAKES {
            let mistake = self.explain(&self.failure(damaged));
            self.tree.mistakes.push(mistake);
        }
    }

    pub(super) fn report_stray_brace(&mut self, span: Span) {
        // After a mistake the braces no longer pair up as they were meant to.
        if self.tree.mistakes.is_empty() {
            let mistake = Diagnostic::new(Code::Syntax, span, "this `}` closes nothing");
            self.tree.mistakes.push(mistake.help("remove it").edit(span, ""));
        }
    }

    pub(super) fn report_unclosed(&mut self, block: Span) {
        self.tree.damaged.push(block);
        if self.tree.mistakes.is_empty() {
            let brace = Span { end: block.start + 1, ..block };
            let mistake = Diagnostic::new(Code::Syntax, brace, "this `{` is never closed");
            self.tree.mistakes.push(mistake.help("add `}` after the last declaration that belongs inside"));
        }
    }

    /// Parses a declaration again, without recovery.
    fn failure(&self, damaged: Span) -> Failure<'t> {
        let text = &self.text[damaged.start..];
        let (offset, expected) =
            match Grammar::parse(Rule::whole_declaration, text).map_err(|e| (e.location, e.variant)) {
                Err((InputLocation::Pos(offset), ErrorVariant::ParsingError { positives, .. })) => {
                    (offset, positives)
                }
                _ => (0, Vec::new()),
            };
        let code = tokens(text).filter(|token| token.kind != TokenKind::Comment);
        let mut code = code.map(|token| Token { start: damaged.start + token.start, ..token }).peekable();
        let mut before = Vec::new();
        before.extend(std::iter::from_fn(|| code.next_if(|token| token.end() <= damaged.start + offset)));
        let found = code.next();
        Failure { before, found, starts_line: found.is_none_or(|found| self.starts_line(found)), expected }
    }

    fn starts_line(&self, token: Token) -> bool {
        let end = self.end_of_code(token.start);
        end == 0 || self.text[end.min(token.start)..token.start].contains(is_line_end)
    }

    fn explain(&self, failure: &Failure) -> Diagnostic {
        if let Some(mistake) = self.unfinished(failure) {
            return mistake;
        }
        let example = failure
            .before
            .first()
            .and_then(|first| DECLARATIONS.iter().find(|(word, _)| *word == first.text));
        let mut mistake = self.unexpected(failure);
        mistake.help = Some(match example.filter(|_| !failure.could_start_declaration()) {
            Some((word, example)) => format!("`{word}` is written as in `{example}`"),
            None => "a declaration starts with a keyword such as `place`, `transition` or `const`".to_owned(),
        });
        self.with_fix(mistake, failure)
    }

    /// Keywords are not reserved, so a declaration that stops short swallows the next one's first word.
    fn unfinished(&self, failure: &Failure) -> Option<Diagnostic> {
        let [.., last, swallowed] = failure.before[..] else { return None };
        // In these two blocks, some keywords start a line of the block's own.
        if !is_keyword(swallowed.text)
            || !self.starts_line(swallowed)
            || ["log", "test"].contains(&failure.before[0].text)
        {
            return None;
        }
        let span = self.token_span(last);
        let mistake =
            Diagnostic::new(Code::Syntax, span, format!("the declaration stops after `{}`", last.text));
        Some(match last.text {
            "," => mistake.help("remove the comma, or close the list").edit(span, ""),
            _ => mistake.help(format!("finish it before the `{}` on the next line", swallowed.text)),
        })
    }

    fn unexpected(&self, failure: &Failure) -> Diagnostic {
        let wanted = failure.wanted();
        let (span, message) = match (failure.found, failure.before.last()) {
            (Some(found), _)
                if !(failure.starts_line && is_keyword(found.text)) || failure.before.is_empty() =>
            {
                let shown: String = found.text.chars().take(40).flat_map(printable).collect();
                (self.token_span(found), format!("expected {wanted}, but found `{shown}`"))
            }
            (_, Some(&last)) => (self.token_span(last), format!("expected {wanted} after `{}`", last.text)),
            (_, None) => {
                (Span::new(self.file, self.text.len()..self.text.len()), format!("expected {wanted}"))
            }
        };
        Diagnostic::new(Code::Syntax, span, message)
    }

    /// Recognises the usual slips.
    fn with_fix(&self, mistake: Diagnostic, failure: &Failure) -> Diagnostic {
        let expects = |rule| failure.expected.contains(&rule);
        let end = failure.before.last().map_or(mistake.span, |&last| self.token_span(last)).after();
        let span = mistake.span;
        let (found, kind) = failure.found.map_or(("", TokenKind::Mark), |found| (found.text, found.kind));
        let last = failure.before.last().map_or("", |last| last.text);
        let rest = &self.text[span.end..];
        if kind == TokenKind::Word && (rest.starts_with('\'') || rest.starts_with("/dt")) {
            return mistake
                .help("give a derivative where the var is declared, as in `var x = 70 rate -0.1 * x`");
        }
        if let Some(meant) = failure.meant_word(found) {
            return mistake.help(format!("write `{}`", meant.trim_end())).edit(span, meant);
        }
        if let Some(closer) = failure.closer().filter(|_| {
            failure.starts_line && (found.is_empty() || is_keyword(found)) || CLAUSES.contains(&found)
        }) {
            return mistake.help(format!("add the missing `{closer}`")).edit(end, closer);
        }
        match found {
            ";" => mistake.help("remove it; nothing marks the end of a declaration").edit(span, ""),
            "/*" => mistake.help("start each line of a comment with `//`"),
            "*" if last == "*" => {
                mistake.help("write a power with `^`").edit(Span { start: span.start - 1, ..span }, "^")
            }
            "=" | "=>" if expects(Rule::arrow) => mistake.replace_with("->"),
            ":" | "->" if expects(Rule::fat_arrow) => mistake.replace_with("=>"),
            "=" if expects(Rule::tilde) => mistake.replace_with("~"),
            "=" if failure.in_arguments() => {
                mistake.help(format!("name an argument with a colon: `{last}:`")).edit(end.to(span), ":")
            }
            "=" | "=>" if expects(Rule::colon) && failure.closer().is_some() => {
                mistake.help(format!("write `{last}:`")).edit(end.to(span), ":")
            }
            "=" if expects(Rule::operator) => mistake.help("compare with `==`").edit(span, "=="),
            "," if expects(Rule::operator) && failure.in_arcs() => {
                mistake.help("join places with `+`").edit(span, " +")
            }
            "->" if last == ":" => mistake.help("write `none` for no input place").edit(span, "none ->"),
            "'" | "“" | "„" => mistake.help("put text between straight double quotes"),
            _ if kind == TokenKind::String && (found.len() == 1 || !found.ends_with('"')) => {
                mistake.help("close the text with `\"` on the same line")
            }
            _ if kind == TokenKind::String && last == "emit" => {
                mistake.help(format!("declare `symbol Name = {found}`, and write `emit Name`"))
            }
            _ if RESERVED.contains(&found) && expects(Rule::name) => {
                mistake.help(format!("`{found}` is a reserved word; choose another name"))
            }
            _ if kind == TokenKind::Mark || failure.starts_line && failure.closer().is_none() => mistake,
            _ if expects(Rule::unit) && kind == TokenKind::Word => mistake.help(format!(
                "the units are `ms`, `s`, `min`, `h` and `d`; to multiply, write `{last} * {found}`"
            )),
            _ if expects(Rule::colon) && failure.in_arcs() => {
                mistake.help(format!("put a colon after the name: `{last}:`")).edit(end, ":")
            }
            _ if expects(Rule::comma) && !is_keyword(found) => {
                mistake.help(format!("put a comma after `{last}`")).edit(end, ",")
            }
            _ => mistake,
        }
    }

    fn token_span(&self, token: Token) -> Span {
        Span::new(self.file, token.start..token.end())
    }
}

pub(super) const RESERVED: [&str; 10] =
    ["and", "or", "not", "case", "else", "true", "false", "now", "none", "silent"];

impl Failure<'_> {
    fn could_end(&self) -> bool {
        self.before.is_empty() || self.expected.contains(&Rule::keyword)
    }

    fn could_start_declaration(&self) -> bool {
        self.could_end() && self.starts_line
    }

    fn closer(&self) -> Option<&'static str> {
        let closers = [(Rule::close_paren, ")"), (Rule::close_bracket, "]"), (Rule::close_brace, "}")];
        closers.into_iter().find(|(rule, _)| self.expected.contains(rule)).map(|(_, text)| text)
    }

    fn in_arguments(&self) -> bool {
        self.closer() == Some(")") && matches!(self.before[..], [.., Token { text: "(" | ",", .. }, _])
    }

    fn in_arcs(&self) -> bool {
        self.before.first().is_some_and(|first| first.text == "transition")
            && !self.before.iter().any(|token| CLAUSES.contains(&token.text))
    }

    /// The keyword or operator that `found` stands in for.
    fn meant_word(&self, found: &str) -> Option<String> {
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
            .or_else(|| nearest(found, words.iter().map(String::as_str)).filter(|_| !is_keyword(found)))
            .map(String::from)
    }

    fn wanted(&self) -> String {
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

fn is_keyword(text: &str) -> bool {
    DECLARATIONS.iter().any(|(word, _)| *word == text)
}

fn printable(c: char) -> Vec<char> {
    if c.is_control() { c.escape_default().collect() } else { vec![c] }
}

/// The word that a `k_` rule matches.
pub(super) fn keyword_of(rule: Rule) -> Option<String> {
    format!("{rule:?}").strip_prefix("k_").map(String::from)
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
