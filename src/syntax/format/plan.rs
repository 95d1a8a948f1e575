//! What the grammar tells about each token: its spacing, and whether a line may start with it.

use crate::syntax::grammar::{Pair, Rule};
use crate::syntax::{TokenKind, tokens};
use std::ops::Range;

pub struct Plan<'t> {
    /// The last one is empty, and carries the comments that end the file.
    pub pieces: Vec<Piece<'t>>,
    pub groups: Vec<Group>,
}

/// A token with what stands before it.
#[derive(Default)]
pub struct Piece<'t> {
    pub text: &'t str,
    start: usize,
    /// Each with the line breaks before it.
    pub comments: Vec<(usize, &'t str)>,
    /// The line breaks just before it; 2 leaves a blank line.
    pub breaks: usize,
    /// Whether it follows the piece before without a space.
    pub tight: bool,
    pub role: Role,
    /// If it starts a line, it is indented one step more than the line that this piece is on.
    pub anchor: Option<usize>,
    /// The group that starts to break here.
    pub group: Option<usize>,
    /// How deep it lies in the tree. Long lines break at the shallowest place.
    pub depth: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It never starts a line, except after a comment.
    #[default]
    Inline,
    /// It starts a line if the author says so.
    Free,
    /// The same, or if the line is too long.
    Soft,
    /// It starts a declaration or the like, and may have a blank line before it.
    Item,
    Closer,
    /// A comma that is written anew.
    Dropped,
}

/// Pieces that start a line all together, or not at all.
pub struct Group {
    pub starts: Vec<usize>,
    pub closer: Option<usize>,
    /// Whether commas stand between the starts, and before the closer once the group is broken.
    pub commas: bool,
    pub width: usize,
}

impl<'t> Plan<'t> {
    pub fn new(text: &'t str, file: Pair) -> Plan<'t> {
        let mut plan = Plan { pieces: pieces(text), groups: Vec::new() };
        for declaration in file.into_inner().filter(|pair| pair.as_rule() != Rule::EOI) {
            let first = plan.range(&declaration).start;
            plan.visit(declaration, first, 0);
            let piece = &mut plan.pieces[first];
            (piece.role, piece.anchor, piece.breaks) = (Role::Item, None, piece.breaks.max(1));
        }
        plan
    }

    fn range(&self, pair: &Pair) -> Range<usize> {
        let at = |offset| self.pieces.partition_point(|piece| piece.start < offset);
        at(pair.as_span().start())..at(pair.as_span().end())
    }

    /// `head` is the first piece of the innermost declaration, clause or element.
    fn visit(&mut self, pair: Pair, head: usize, depth: usize) {
        let (rule, range) = (pair.as_rule(), self.range(&pair));
        self.pieces[range.clone()]
            .iter_mut()
            .skip(1)
            .for_each(|piece| (piece.anchor, piece.depth) = (Some(head), depth));
        let mut starts = Vec::new();
        for child in pair.into_inner() {
            let first = self.range(&child).start;
            starts.extend(is_member(rule, child.as_rule()).then_some(first));
            self.space(rule, child.as_rule(), first);
            self.visit(child, starts.last().copied().unwrap_or(head), depth + 1);
        }
        match rule {
            Rule::name | Rule::numeral | Rule::member => self.tighten(range.start + 1..range.end),
            Rule::import if range.len() == 4 => self.tighten(range.start + 2..range.end),
            Rule::head | Rule::index | Rule::array_mark | Rule::group => self.tighten_brackets(range),
            Rule::transition | Rule::var | Rule::observe => self.clauses(starts, range),
            Rule::block | Rule::log_lines | Rule::test_lines => self.block(starts, range),
            Rule::arguments | Rule::parameters | Rule::array => {
                self.tighten_brackets(range.clone());
                self.list(starts, range);
            }
            Rule::choice | Rule::arms | Rule::settings => self.list(starts, range),
            _ => {}
        }
    }

    /// Spacing around the piece that starts a child.
    fn space(&mut self, parent: Rule, child: Rule, at: usize) {
        let text = self.pieces[at].text;
        match child {
            Rule::arguments
            | Rule::parameters
            | Rule::index
            | Rule::member
            | Rule::array_mark
            | Rule::colon => self.tighten(at..at + 1),
            Rule::label => self.tighten(at + 1..at + 2),
            Rule::expression if parent == Rule::head => self.tighten(at - 1..at),
            Rule::prefix if text == "-" => self.tighten(at + 1..at + 2),
            Rule::operator if text == ".." => self.tighten(at..at + 2),
            Rule::operator if ["and", "or", "+", "-"].contains(&text) => self.pieces[at].role = Role::Soft,
            Rule::operator | Rule::arrow | Rule::binder | Rule::k_in => self.pieces[at].role = Role::Free,
            Rule::equals | Rule::tilde | Rule::fat_arrow => self.pieces[at + 1].role = Role::Free,
            Rule::comma => (self.pieces[at].tight, self.pieces[at + 1].role) = (true, Role::Soft),
            _ => {}
        }
        // A break after an operator moves to before it.
        if child == Rule::operator
            && self.pieces[at].role != Role::Inline
            && self.pieces[at + 1].comments.is_empty()
        {
            self.pieces[at].breaks = self.pieces[at].breaks.max(self.pieces[at + 1].breaks);
        }
    }

    fn tighten(&mut self, range: Range<usize>) {
        self.pieces[range].iter_mut().for_each(|piece| piece.tight = true);
    }

    fn tighten_brackets(&mut self, range: Range<usize>) {
        for at in range {
            match self.pieces[at].text {
                "(" | "[" => self.pieces[at + 1].tight = true,
                ")" | "]" => self.pieces[at].tight = true,
                _ => {}
            }
        }
    }

    fn clauses(&mut self, starts: Vec<usize>, range: Range<usize>) {
        starts.iter().for_each(|&start| self.pieces[start].role = Role::Free);
        self.group(starts, None, false, range);
    }

    fn block(&mut self, starts: Vec<usize>, range: Range<usize>) {
        let spans_lines =
            starts.len() > 1 || self.pieces[range.start + 1..range.end].iter().any(Piece::starts_line);
        for &start in &starts {
            let piece = &mut self.pieces[start];
            (piece.role, piece.breaks) = (Role::Item, piece.breaks.max(usize::from(spans_lines)));
        }
        self.bracket(starts, false, range);
    }

    fn list(&mut self, starts: Vec<usize>, range: Range<usize>) {
        for &next in starts.iter().chain([&(range.end - 1)]) {
            if self.pieces[next - 1].text == "," {
                let comma = &mut self.pieces[next - 1];
                let (mut comments, breaks) =
                    (std::mem::take(&mut comma.comments), std::mem::take(&mut comma.breaks));
                comma.role = Role::Dropped;
                let next = &mut self.pieces[next];
                if let Some(first) = next.comments.first_mut().filter(|_| !comments.is_empty()) {
                    first.0 = first.0.max(1);
                }
                comments.append(&mut next.comments);
                (next.comments, next.breaks) = (comments, next.breaks.max(breaks));
            }
        }
        starts.iter().for_each(|&start| self.pieces[start].role = Role::Soft);
        self.bracket(starts, true, range);
    }

    fn bracket(&mut self, starts: Vec<usize>, commas: bool, range: Range<usize>) {
        let closer = range.end - 1;
        starts.iter().chain([&closer]).for_each(|&at| self.pieces[at].anchor = Some(range.start));
        self.pieces[closer].role = Role::Closer;
        match starts.first() {
            Some(&first) => self.pieces[first].role = if commas { Role::Free } else { Role::Item },
            None => (self.pieces[closer].tight, self.pieces[closer].breaks) = (true, 0),
        }
        self.group(starts, Some(closer), commas, range);
    }

    fn group(&mut self, starts: Vec<usize>, closer: Option<usize>, commas: bool, range: Range<usize>) {
        let Some(&first) = starts.first() else { return };
        // Under a first element on a line of its own, several may share a line, as in a table.
        let is_laid_out = commas && self.pieces[first].starts_line();
        let is_broken = starts.iter().chain(&closer).any(|&at| self.pieces[at].starts_line());
        self.pieces[first].group = Some(self.groups.len());
        self.groups.push(Group { starts, closer, commas, width: range.len() });
        match closer {
            Some(closer) if is_laid_out => self.pieces[closer].breaks = 1,
            _ if is_broken => self.break_group(self.groups.len() - 1),
            _ => {}
        }
    }

    pub fn break_group(&mut self, group: usize) {
        let Group { starts, closer, .. } = &self.groups[group];
        for &at in starts.iter().chain(closer) {
            self.pieces[at].breaks = self.pieces[at].breaks.max(1);
        }
    }
}

impl Piece<'_> {
    pub fn starts_line(&self) -> bool {
        !self.comments.is_empty() || self.breaks > 0 && !matches!(self.role, Role::Inline | Role::Dropped)
    }
}

/// Whether the child starts a line when its parent is broken.
fn is_member(parent: Rule, child: Rule) -> bool {
    match parent {
        Rule::transition => child == Rule::clause,
        Rule::var => child == Rule::k_rate,
        Rule::observe => child == Rule::drift,
        Rule::block => !matches!(child, Rule::open_brace | Rule::close_brace),
        _ => {
            matches!(
                child,
                Rule::log_line
                    | Rule::test_line
                    | Rule::argument
                    | Rule::parameter
                    | Rule::element
                    | Rule::branch
                    | Rule::arm
            ) || parent == Rule::settings && child == Rule::setting
        }
    }
}

fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut comments, mut end) = (Vec::new(), Vec::new(), 0);
    for token in tokens(text) {
        let gap = &text[end..token.start];
        let breaks = gap.matches('\n').count().max(usize::from(gap.contains('\r'))).min(2);
        end = token.end();
        match token.kind {
            TokenKind::Comment => comments.push((breaks, token.text.trim_end())),
            _ => pieces.push(Piece {
                text: token.text,
                start: token.start,
                comments: std::mem::take(&mut comments),
                breaks,
                ..Piece::default()
            }),
        }
    }
    pieces.push(Piece { start: text.len(), comments, breaks: 1, role: Role::Item, ..Piece::default() });
    pieces
}
