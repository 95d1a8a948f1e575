//! Endings of paths, each a move in front of a shorter ending.

use super::anchors::MOST_UNANCHORED;
use super::{Sequence, Step};
use crate::analysis::posterior::{Flow, View};
use crate::engine::Node;
use crate::ir::MoveId;
use foldhash::HashMap;

/// The ending without any move.
pub const EMPTY: u32 = u32::MAX;

/// Endings that differ by more moves than this are not compared.
const LONGEST_CYCLE: usize = 64;

pub struct Trie {
    /// Each comes after its rest.
    endings: Vec<Ending>,
    /// Present if the same moves must always get the same number.
    known: Option<HashMap<(u32, MoveId), u32>>,
    /// Then, for each ending: the most weight that it was given at once, whose time and row it has, and its length.
    notes: Vec<(f64, usize)>,
    /// How many the last collection left.
    survivors: usize,
}

#[derive(Clone, Copy)]
pub struct Ending {
    rest: u32,
    moved: MoveId,
    time: f64,
    spread: f32,
    row: u32,
}

impl Ending {
    /// One whose time is found later.
    #[inline]
    pub fn of(moved: MoveId, row: usize) -> Ending {
        Ending { rest: EMPTY, moved, time: 0.0, spread: 0.0, row: row as u32 }
    }

    #[inline]
    pub fn before(self, rest: u32) -> Ending {
        Ending { rest, ..self }
    }

    /// That of a flow on which something fires, and the share of the likeliest order of its firings.
    #[inline]
    pub fn along(flow: &Flow, view: &View) -> Option<(Ending, f64)> {
        let moved = flow.label.moved().filter(|&moved| !view.catalog.get(moved).firings.is_empty())?;
        let (Node { time, spread, .. }, row) = (view.lattice.nodes()[flow.to], view.row.unwrap_or(0) as u32);
        Some((
            Ending { rest: EMPTY, moved, time, spread: spread as f32, row },
            view.catalog.get(moved).likeliest_share,
        ))
    }
}

impl Trie {
    pub fn new(is_unique: bool) -> Trie {
        Trie { endings: Vec::new(), known: is_unique.then(HashMap::default), notes: Vec::new(), survivors: 0 }
    }

    /// The weight is relative to the other endings of its row.
    #[inline]
    pub fn extend(&mut self, ending: Ending, weight: f64) -> u32 {
        let unused = self.endings.len() as u32;
        let Some(known) = &mut self.known else {
            self.endings.push(ending);
            return unused;
        };
        let id = *known.entry((ending.rest, ending.moved)).or_insert(unused);
        if id == unused {
            self.endings.push(ending);
            self.notes.push((weight, 1 + self.length(ending.rest)));
        } else if weight > self.notes[id as usize].0 {
            (self.endings[id as usize], self.notes[id as usize].0) = (ending, weight);
        }
        id
    }

    /// Whether two long endings from the same state are [twins](super::anchors). A search extends only the heavier,
    /// or the unnoticed rounds in all earlier stays would add up to one that never happened.
    pub fn are_twins(&self, one: u32, other: u32) -> bool {
        let (short, long) = if self.length(one) < self.length(other) { (one, other) } else { (other, one) };
        let more = self.length(long) - self.length(short);
        let rest = || self.unrolled(long).nth(more - 1).map(|ending| ending.rest);
        self.length(short) > MOST_UNANCHORED && (1..=LONGEST_CYCLE).contains(&more) && rest() == Some(short)
    }

    /// Now and then, forgets the endings that are no longer `held`, and numbers the others anew.
    #[inline]
    pub fn collect<'h>(&mut self, held: impl Iterator<Item = &'h mut u32>) {
        const BATCH: usize = 50_000;
        // What has survived once is nearly all part of the answer, so it is passed over if it may be.
        let old = if self.known.is_some() { 0 } else { self.survivors };
        if self.endings.len() >= 2 * self.survivors - old + BATCH {
            self.collect_from(old, held.collect());
        }
    }

    /// Each with its row, first first.
    pub fn moves(&self, ending: u32) -> impl Iterator<Item = (MoveId, u32)> {
        self.unrolled(ending).map(|ending| (ending.moved, ending.row))
    }

    /// The path that begins at a node of the first lattice, and has this ending.
    pub(super) fn sequence(&self, view: &View, node: usize, ending: u32, ln_probability: f64) -> Sequence {
        let (mut moves, mut positions) = (Vec::new(), HashMap::default());
        let step = |ending: &Ending| {
            let moved = *positions.entry(ending.moved).or_insert_with(|| {
                moves.push(view.catalog.get(ending.moved).firings.clone());
                moves.len() as u32 - 1
            });
            // Where the times are summed out, they are found later.
            let reach =
                Some(f64::from(ending.spread) / 2.0).filter(|&reach| reach > 0.0 && self.known.is_none());
            let interval = reach.map(|reach| (ending.time - reach, ending.time + reach));
            Step { moved, time: ending.time, interval, row: ending.row }
        };
        let mut steps: Vec<Step> = self.unrolled(ending).map(step).collect();
        steps.reverse();
        let initial = view.catalog.marking(view.state(node)).to_vec();
        Sequence { ln_probability, initial, moves, steps, waypoints: Vec::new() }
    }

    fn length(&self, ending: u32) -> usize {
        self.notes.get(ending as usize).map_or(0, |note| note.1)
    }

    fn unrolled(&self, ending: u32) -> impl Iterator<Item = &Ending> {
        let get = |id: u32| self.endings.get(id as usize);
        std::iter::successors(get(ending), move |it| get(it.rest))
    }

    fn collect_from(&mut self, old: usize, held: Vec<&mut u32>) {
        let (young, notes) = (self.endings.split_off(old), std::mem::take(&mut self.notes));
        let mut renamed = vec![EMPTY; young.len()];
        let position = |id: u32| (id as usize).checked_sub(old).filter(|_| id != EMPTY);
        self.known.iter_mut().for_each(HashMap::clear);
        let mut chain = Vec::new();
        for id in held {
            let new = |id: u32| position(id).filter(|&position| renamed[position] == EMPTY);
            chain.extend(std::iter::successors(new(*id), |&position| new(young[position].rest)));
            for next in chain.drain(..).rev() {
                let rest = position(young[next].rest).map_or(young[next].rest, |rest| renamed[rest]);
                renamed[next] =
                    self.extend(young[next].before(rest), notes.get(next).map_or(0.0, |note| note.0));
            }
            *id = position(*id).map_or(*id, |position| renamed[position]);
        }
        self.survivors = self.endings.len();
    }
}
