//! Places that grow without bound.
//!
//! A search finds firings that end with more tokens than they began with and none fewer. A guard may still
//! cap them, so they count only if they can also be repeated once those places are very full.

use crate::diagnostic::{Code, Diagnostic};
use crate::expr::{Expr, Leaf, Scope};
use crate::net::{Net, PlaceId, Timing, Transition};
use foldhash::HashSet;

/// Markings times the size of the net.
const SEARCH_BUDGET: usize = 400_000;
/// The longest sequence of firings that is tried.
const LONGEST_LOOP: usize = 32;
const VERY_FULL: u32 = 100_000_000;

/// A transition and one of its outcomes.
type Firing = (usize, usize);

struct Node {
    marking: Vec<u32>,
    /// The node before, and what fired there.
    from: Option<(usize, Firing)>,
}

struct Search<'n> {
    net: &'n Net,
    params: Vec<f64>,
    counters: &'n [bool],
    nodes: Vec<Node>,
}

pub fn warnings(net: &Net, counters: &[bool]) -> Vec<Diagnostic> {
    let mut start: Vec<u32> = net.places.iter().map(|place| place.tokens).collect();
    for &(place, count) in net.initial.choices.iter().flat_map(|choice| &choice[0].gives) {
        start[place] = start[place].saturating_add(count);
    }
    let search = Search {
        net,
        params: net.param_values(),
        counters,
        nodes: vec![Node { marking: start, from: None }],
    };
    let causes = search.run().into_iter().zip(&net.places);
    let warning = |(cause, place): (Option<usize>, &crate::net::Place)| {
        let (name, cause) = (&place.name, &net.transitions[cause?].name);
        let help = format!(
            "this is allowed, but a cap makes runs faster: give `{cause}` a guard such as `when {name} < 100`"
        );
        Some(
            Diagnostic::new(Code::Unbounded, name.span, format!("`{name}` can grow without bound"))
                .help(help),
        )
    };
    causes.filter_map(warning).collect()
}

impl Search<'_> {
    /// For each place that grows, a transition that feeds it.
    fn run(mut self) -> Vec<Option<usize>> {
        let limit = SEARCH_BUDGET / (1 + self.net.places.len() + self.net.transitions.len());
        let mut causes = vec![None; self.net.places.len()];
        let mut seen = HashSet::default();
        let mut next = 0;
        while next < self.nodes.len() {
            for firing in self.firings(&self.nodes[next].marking) {
                if self.nodes.len() > limit {
                    return causes;
                }
                let marking = self.fire(&self.nodes[next].marking, firing);
                if seen.insert(marking.clone()) {
                    self.nodes.push(Node { marking, from: Some((next, firing)) });
                    self.note_growth(&mut causes);
                }
            }
            next += 1;
        }
        causes
    }

    /// Compares the newest marking with those on the way to it.
    fn note_growth(&self, causes: &mut [Option<usize>]) {
        let newest = &self.nodes[self.nodes.len() - 1];
        let mut backwards = Vec::new();
        for (earlier, firing) in
            std::iter::successors(newest.from, |&(node, _)| self.nodes[node].from).take(LONGEST_LOOP)
        {
            backwards.push(firing);
            let (before, after) = (&self.nodes[earlier].marking, &newest.marking);
            if before.iter().zip(after).any(|(before, after)| before > after) {
                continue;
            }
            let grown: Vec<PlaceId> =
                (0..after.len()).filter(|&place| after[place] > before[place]).collect();
            if grown.iter().any(|&place| causes[place].is_none()) && self.repeats(after, &grown, &backwards) {
                for &place in &grown {
                    let feeds = |&&(id, outcome): &&Firing| {
                        self.net.transitions[id].outcomes[outcome].gives.iter().any(|gift| gift.0 == place)
                    };
                    causes[place] = causes[place].or(backwards.iter().find(feeds).map(|firing| firing.0));
                }
            }
        }
    }

    fn repeats(&self, marking: &[u32], grown: &[PlaceId], backwards: &[Firing]) -> bool {
        let mut full = marking.to_vec();
        grown.iter().for_each(|&place| full[place] = full[place].saturating_add(VERY_FULL));
        let step = |marking: Vec<u32>, &firing| {
            self.firings(&marking).contains(&firing).then(|| self.fire(&marking, firing))
        };
        backwards.iter().rev().try_fold(full, step).is_some()
    }

    /// What is sure to be able to fire next. If a var or an input decides it, nothing is.
    fn firings(&self, marking: &[u32]) -> Vec<Firing> {
        let scope = Scope { params: &self.params, marking, ..Scope::default() };
        let holds = |expr: &Expr| {
            (!expr.reads(&|leaf| !matches!(leaf, Leaf::Param(_) | Leaf::Place(_))))
                .then(|| expr.holds(&scope))
        };
        let rank = |transition: &Transition| match &transition.timing {
            Timing::Immediate { weight, priority } => {
                (holds(weight) != Some(false)).then_some(i64::from(*priority))
            }
            Timing::Timed { delay, .. }
                if super::is_exponential(delay) && holds(delay.exprs()[0]) == Some(false) =>
            {
                None
            }
            _ => Some(i64::MIN),
        };
        let possible = self
            .net
            .transitions
            .iter()
            .enumerate()
            .filter(|(_, one)| one.has_tokens(marking) && holds(&one.guard) != Some(false));
        let top = possible.clone().filter_map(|(_, one)| rank(one)).max();
        let sure =
            possible.filter(|(_, one)| top.is_some() && rank(one) == top && holds(&one.guard).is_some());
        sure.flat_map(|(id, one)| {
            (0..one.outcomes.len())
                .filter(move |&at| holds(&one.outcomes[at].probability) != Some(false))
                .map(move |at| (id, at))
        })
        .collect()
    }

    fn fire(&self, marking: &[u32], (id, outcome): Firing) -> Vec<u32> {
        let mut next = marking.to_vec();
        self.net.transitions[id].move_tokens(outcome, self.counters, &mut next);
        next
    }
}
