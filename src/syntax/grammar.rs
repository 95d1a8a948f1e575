//! The generated parser, and the state that turns its pairs into a tree.

use super::{MAX_FILE_SIZE, MAX_NESTING, TokenKind, Tree, Word, tokens};
use crate::diagnostic::{Code, Diagnostic, FileId, Span};
use pest::Parser;
use std::sync::Arc;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/vss.pest"]
pub struct Grammar;

pub type Pair<'t> = pest::iterators::Pair<'t, Rule>;

pub struct Builder<'t> {
    pub file: FileId,
    pub text: &'t str,
    pub tree: Tree,
    /// How many expressions are open.
    pub depth: usize,
}

impl<'t> Builder<'t> {
    /// Collects the comments, and refuses text that the parser could not take.
    pub fn new(file: FileId, text: &'t str) -> Result<Builder<'t>, Box<Diagnostic>> {
        if text.len() > MAX_FILE_SIZE {
            let message = format!("a model file may hold at most {} MB", MAX_FILE_SIZE >> 20);
            let refusal = Diagnostic::new(Code::Limit, Span::new(file, 0..0), message);
            return Err(Box::new(refusal.help("check that this is the model, and not its log")));
        }
        let mut tree = Tree::default();
        let mut closers = Vec::new();
        for token in tokens(text) {
            let span = Span::new(file, token.start..token.end());
            match token.text {
                "(" => closers.push(")"),
                "[" => closers.push("]"),
                "{" => closers.push("}"),
                _ if token.kind == TokenKind::Comment => tree.comments.push(span),
                closer if closers.last() == Some(&closer) => closers.truncate(closers.len() - 1),
                _ => {}
            }
            if closers.len() > MAX_NESTING {
                return Err(Box::new(too_deep(span)));
            }
        }
        Ok(Builder { file, text, tree, depth: 0 })
    }

    pub fn pairs(&self) -> Pair<'t> {
        let mut pairs = Grammar::parse(Rule::file, self.text).expect("recovery takes any text");
        pairs.next().expect("a file is one pair")
    }

    pub fn file(mut self) -> Tree {
        self.tree.declarations = self.block(self.pairs());
        self.tree.doc = self.comment_text(&self.tree.comments, "//!");
        self.tree
    }

    /// Without the blanks and comments that pest takes in while it looks for an optional part.
    pub fn span(&self, pair: &Pair) -> Span {
        let span = pair.as_span();
        Span::new(self.file, span.start()..self.end_of_code(span.end()).max(span.start()))
    }

    /// Where the last token before an offset ends.
    pub fn end_of_code(&self, offset: usize) -> usize {
        let trimmed = |end: usize| self.text[..end].trim_end().len();
        let earlier = self.tree.comments.partition_point(|comment| comment.start < offset);
        let mut end = trimmed(offset);
        for comment in self.tree.comments[..earlier].iter().rev() {
            if comment.end < end {
                break;
            }
            end = trimmed(comment.start);
        }
        end
    }

    pub fn word(&self, pair: Pair) -> Word {
        let span = Span::new(self.file, pair.as_span().start()..pair.as_span().end());
        let text = match pair.as_rule() {
            Rule::string => unquoted(pair.as_str()),
            _ => pair.as_str().to_owned(),
        };
        Word { text, span }
    }

    /// The `///` comments that stand just before a span.
    pub fn doc(&self, span: Span) -> Arc<str> {
        let index = |offset| self.tree.comments.partition_point(|comment| comment.start < offset);
        self.comment_text(&self.tree.comments[index(self.end_of_code(span.start))..index(span.start)], "///")
            .into()
    }

    fn comment_text(&self, comments: &[Span], marker: &str) -> String {
        let lines = comments.iter().filter_map(|comment| self.text[comment.range()].strip_prefix(marker));
        let lines = lines.filter(|line| !line.starts_with('/'));
        lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect::<Vec<_>>().join("\n")
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(Code::Limit, span, format!("this is nested more than {MAX_NESTING} levels deep"))
        .help("name the inner parts with `let`")
}

fn unquoted(string: &str) -> String {
    let pieces: Vec<_> =
        string[1..string.len() - 1].split(r"\\").map(|piece| piece.replace("\\\"", "\"")).collect();
    pieces.join("\\")
}

/// The children of a pair, taken in order.
pub struct Parts<'t>(pest::iterators::Pairs<'t, Rule>);

impl<'t> Parts<'t> {
    pub fn of(pair: Pair<'t>) -> Parts<'t> {
        Parts(pair.into_inner())
    }

    /// The next child, which the grammar promises.
    pub fn one(&mut self) -> Pair<'t> {
        self.0.next().expect("the grammar requires this part")
    }

    /// The next child if it is of this rule.
    pub fn maybe(&mut self, rule: Rule) -> Option<Pair<'t>> {
        self.0.peek().filter(|next| next.as_rule() == rule).and_then(|_| self.0.next())
    }

    /// The next child of this rule, skipping others.
    pub fn seek(&mut self, rule: Rule) -> Option<Pair<'t>> {
        self.0.find(|pair| pair.as_rule() == rule)
    }

    /// The same, where the grammar promises one.
    pub fn get(&mut self, rule: Rule) -> Pair<'t> {
        self.seek(rule).expect("the grammar requires this part")
    }

    /// All remaining children of this rule.
    pub fn all(self, rule: Rule) -> impl Iterator<Item = Pair<'t>> {
        self.0.filter(move |pair| pair.as_rule() == rule)
    }
}
