//! What to say about text that the grammar skipped.

use super::failure::Failure;
use super::grammar::{Builder, Grammar, Rule};
use super::keyword::{CLAUSES, DECLARATIONS, RESERVED, starts_declaration};
use super::token::is_line_end;
use super::{Token, TokenKind, tokens};
use crate::diagnostic::{Code, Diagnostic, Span};
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

/// Beyond this many, the file is hardly a model.
const MAX_MISTAKES: usize = 20;

impl<'t> Builder<'t> {
    /// `previous` is the declaration just before, of which the skipped text may be the rest.
    pub(super) fn report_broken(&mut self, previous: Option<Span>, skipped: Span) {
        let starts_afresh =
            tokens(&self.text[skipped.range()]).next().is_some_and(|first| starts_declaration(first.text));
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
        if !starts_declaration(swallowed.text)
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
                if !(failure.starts_line && starts_declaration(found.text)) || failure.before.is_empty() =>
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
            failure.starts_line && (found.is_empty() || starts_declaration(found)) || CLAUSES.contains(&found)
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
            _ if expects(Rule::comma) && !starts_declaration(found) => {
                mistake.help(format!("put a comma after `{last}`")).edit(end, ",")
            }
            _ => mistake,
        }
    }

    fn token_span(&self, token: Token) -> Span {
        Span::new(self.file, token.start..token.end())
    }
}

fn printable(c: char) -> Vec<char> {
    if c.is_control() { c.escape_default().collect() } else { vec![c] }
}
