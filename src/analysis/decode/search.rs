//! Searching backwards for the likeliest sequences of moves.
//!
//! Each node keeps its best few endings. When every path is a sequence of its own, that is Viterbi's
//! algorithm. When firings are silent, paths that differ only in their times are summed.

use crate::analysis::posterior::View;
use crate::ir::{Firing, MoveId};
use foldhash::HashMap;
use smallvec::SmallVec;

/// How many endings a node keeps beyond those asked for, when paths are summed.
const EXTRA_ENDINGS: usize = 5;
/// Nodes that are less likely than this do not decide between sums.
const NEGLIGIBLE: f64 = 1e-9;
const EMPTY: u32 = u32::MAX;

pub struct Sequence {
    pub ln_probability: f64,
    pub initial: Vec<u32>,
    /// Last first.
    pub steps: Vec<Step>,
    /// See [`Path::waypoints`](super::Path::waypoints).
    pub waypoints: Vec<Vec<f64>>,
}

/// A move with its time.
pub struct Step {
    pub firings: SmallVec<[Firing; 2]>,
    pub time: f64,
    pub interval: Option<(f64, f64)>,
    pub row: usize,
}

pub struct Search {
    top: usize,
    sums: bool,
    /// For each node, its endings with their weights.
    table: Vec<SmallVec<[(u32, f64); 1]>>,
    /// The log of the factor that was taken out of the weights.
    ln_scale: f64,
    trie: Trie,
    pub found: Vec<Sequence>,
}

/// Endings of paths, each a move in front of a shorter ending.
#[derive(Default)]
struct Trie {
    endings: Vec<Ending>,
    known: HashMap<(u32, MoveId), u32>,
    survivors: usize,
}

#[derive(Clone, Copy)]
struct Ending {
    rest: u32,
    moved: MoveId,
    time: f64,
    row: u32,
}

impl Search {
    pub fn new(top: usize, sums: bool) -> Search {
        Search {
            top: top.max(1),
            sums,
            table: Vec::new(),
            ln_scale: 0.0,
            trie: Trie::default(),
            found: Vec::new(),
        }
    }

    pub fn visit(&mut self, view: &View) {
        let lattice = view.lattice;
        view.carry(&mut self.table, 1);
        for node in lattice.exits().filter(|_| view.is_latest) {
            self.table[node].push((EMPTY, view.mass[node]));
        }
        let least = if self.sums { NEGLIGIBLE } else { 0.0 };
        for &node in view.live.iter().filter(|&&node| view.mass[node as usize] > least) {
            let endings = self.take_best(node as usize);
            for link in lattice.links_into(node as usize) {
                let moved = link.label.moved().filter(|&moved| !view.catalog.get(moved).firings.is_empty());
                let share = link.share * moved.map_or(1.0, |moved| view.catalog.get(moved).likeliest_share);
                let (time, row) = (lattice.nodes()[node as usize].time, view.row.unwrap_or(0) as u32);
                let earlier = &mut self.table[link.from as usize];
                for &(rest, weight) in &endings {
                    let weight = weight * share;
                    let beaten =
                        !self.sums && self.top == 1 && earlier.first().is_some_and(|best| best.1 >= weight);
                    if beaten || weight == 0.0 {
                        continue;
                    }
                    let ending = moved
                        .map_or(rest, |moved| self.trie.extend(Ending { rest, moved, time, row }, self.sums));
                    match earlier
                        .iter_mut()
                        .find(|other| if self.sums { other.0 == ending } else { self.top == 1 })
                    {
                        Some(same) if self.sums => same.1 += weight,
                        Some(worse) => *worse = (ending, weight),
                        None => earlier.push((ending, weight)),
                    }
                }
            }
        }
        self.table.truncate(lattice.entries().len());
        if view.is_earliest { self.conclude(view) } else { self.tidy() }
    }

    fn take_best(&mut self, node: usize) -> SmallVec<[(u32, f64); 1]> {
        let mut endings = std::mem::take(&mut self.table[node]);
        let most = self.top + if self.sums { EXTRA_ENDINGS } else { 0 };
        if endings.len() > most {
            endings.sort_by(|a, b| b.1.total_cmp(&a.1));
            endings.truncate(most);
        }
        endings
    }

    fn tidy(&mut self) {
        let largest = self.table.iter().flatten().map(|ending| ending.1).fold(f64::MIN_POSITIVE, f64::max);
        self.table.iter_mut().flatten().for_each(|ending| ending.1 /= largest);
        self.ln_scale += largest.ln();
        if self.sums {
            self.drop_outdone();
        }
        self.trie.collect(self.table.iter_mut().flatten().map(|ending| &mut ending.0), self.sums);
    }

    /// An ending that `top` others outweigh in every node cannot be among the best, whatever came before.
    /// Dropping it keeps old, settled choices from crowding out recent ones.
    fn drop_outdone(&mut self) {
        let mut endings: Vec<(u32, f64, Vec<_>)> = Vec::new();
        let mut positions = HashMap::default();
        for (node, &(ending, weight)) in
            self.table.iter().enumerate().flat_map(|(node, all)| all.iter().map(move |one| (node, one)))
        {
            let position = *positions.entry(ending).or_insert_with(|| {
                endings.push((ending, 0.0, Vec::new()));
                endings.len() - 1
            });
            endings[position].1 += weight;
            endings[position].2.push((node, weight));
        }
        endings.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut kept: Vec<u32> = Vec::new();
        for (ending, total, weights) in &endings {
            let weight_of = |rival: u32, node: usize| {
                self.table[node].iter().find(|other| other.0 == rival).map_or(0.0, |other| other.1)
            };
            let outdoes = |&&rival: &&u32| {
                weights.iter().all(|&(node, weight)| {
                    weight <= weight_of(rival, node) + 1e-4 * total / weights.len() as f64
                })
            };
            if kept.len() < 8 * (self.top + EXTRA_ENDINGS)
                && kept.iter().filter(outdoes).nth(self.top - 1).is_none()
            {
                kept.push(*ending);
            }
        }
        self.table.iter_mut().for_each(|endings| endings.retain(|ending| kept.contains(&ending.0)));
    }

    fn conclude(&mut self, view: &View) {
        let mut whole: Vec<(usize, u32, f64)> = Vec::new();
        for (node, &(ending, weight)) in
            self.table.iter().enumerate().flat_map(|(node, all)| all.iter().map(move |one| (node, one)))
        {
            let state = view.lattice.nodes()[node].state;
            match whole
                .iter_mut()
                .filter(|_| self.sums)
                .find(|other| other.1 == ending && view.lattice.nodes()[other.0].state == state)
            {
                Some(same) => same.2 += weight,
                None => whole.push((node, ending, weight)),
            }
        }
        whole.sort_by(|a, b| b.2.total_cmp(&a.2));
        for (node, first, weight) in whole.into_iter().take(self.top) {
            let endings = std::iter::successors(self.trie.endings.get(first as usize), |ending| {
                self.trie.endings.get(ending.rest as usize)
            });
            let step = |ending: &Ending| Step {
                firings: view.catalog.get(ending.moved).firings.clone(),
                time: ending.time,
                interval: None,
                row: ending.row as usize,
            };
            let mut steps: Vec<Step> = endings.map(step).collect();
            steps.reverse();
            let initial = view.catalog.marking(view.lattice.nodes()[node].state).to_vec();
            self.found.push(Sequence {
                ln_probability: self.ln_scale + weight.ln(),
                initial,
                steps,
                waypoints: Vec::new(),
            });
        }
    }
}

impl Trie {
    /// If `unique`, the same moves always get the same number.
    #[inline]
    fn extend(&mut self, ending: Ending, unique: bool) -> u32 {
        let unused = self.endings.len() as u32;
        let id =
            if unique { *self.known.entry((ending.rest, ending.moved)).or_insert(unused) } else { unused };
        if id == unused {
            self.endings.push(ending);
        }
        id
    }

    /// Now and then, forgets the endings that are no longer `held`, and numbers the others anew.
    fn collect<'h>(&mut self, held: impl Iterator<Item = &'h mut u32>, unique: bool) {
        if self.endings.len() < 2 * self.survivors + 100_000 {
            return;
        }
        let old = std::mem::take(&mut self.endings);
        let mut renamed = vec![EMPTY; old.len()];
        self.known.clear();
        for id in held {
            let is_new = |id: &u32| renamed.get(*id as usize) == Some(&EMPTY);
            let chain: Vec<u32> = std::iter::successors(Some(*id).filter(is_new), |&id| {
                Some(old[id as usize].rest).filter(is_new)
            })
            .collect();
            for id in chain.into_iter().rev().map(|id| id as usize) {
                let rest = renamed.get(old[id].rest as usize).copied().unwrap_or(EMPTY);
                renamed[id] = self.extend(Ending { rest, ..old[id] }, unique);
            }
            *id = renamed.get(*id as usize).copied().unwrap_or(EMPTY);
        }
        self.survivors = self.endings.len();
    }
}
