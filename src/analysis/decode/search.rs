//! Searching backwards for the likeliest sequences of moves.
//!
//! Each node keeps its best few endings. When firings are silent, paths that differ only in their times are
//! summed.

use super::Sequence;
use super::trie::{EMPTY, Ending, Trie};
use crate::analysis::posterior::View;
use foldhash::HashMap;
use smallvec::SmallVec;

/// How many endings a node keeps beyond those asked for, when paths are summed.
const EXTRA_ENDINGS: usize = 5;
/// Nodes that are less likely than this do not decide between sums.
const NEGLIGIBLE: f64 = 1e-9;

pub struct Search {
    top: usize,
    sums: bool,
    /// For each node, its endings with their weights, and whether they may be extended.
    table: Vec<SmallVec<[(u32, f64, bool); 1]>>,
    /// The log of the factor that was taken out of the weights.
    ln_scale: f64,
    trie: Trie,
    pub(super) found: Vec<Sequence>,
}

impl Search {
    pub fn new(top: usize, sums: bool) -> Search {
        Search {
            top: top.max(1),
            sums,
            table: Vec::new(),
            ln_scale: 0.0,
            trie: Trie::new(sums),
            found: Vec::new(),
        }
    }

    pub fn visit(&mut self, view: &View) {
        let lattice = view.lattice;
        view.carry(&mut self.table, 1);
        for node in lattice.exits().filter(|_| view.is_latest) {
            self.table[node].push((EMPTY, view.mass(node), true));
        }
        let least = if self.sums { NEGLIGIBLE } else { 0.0 };
        for flow in view.flows().filter(|flow| view.mass(flow.to) > least) {
            self.keep_best(flow.to);
            let ending = Ending::along(&flow, view);
            let [earlier, later] =
                self.table.get_disjoint_mut([flow.from, flow.to]).expect("no link is a loop");
            for &(rest, weight, leads) in later.iter() {
                let weight = weight * view.true_share(&flow) * ending.map_or(1.0, |ending| ending.1);
                if weight == 0.0 || (ending.is_some() && !leads) {
                    continue;
                }
                let ending = ending.map_or(rest, |(ending, _)| self.trie.extend(ending.before(rest), weight));
                match earlier.iter_mut().find(|other| self.sums && other.0 == ending) {
                    Some(same) => (same.1, same.2) = (same.1 + weight, same.2 || leads),
                    None => earlier.push((ending, weight, leads)),
                }
            }
        }
        self.table.truncate(lattice.entries().len());
        if view.is_earliest { self.conclude(view) } else { self.tidy() }
    }

    fn keep_best(&mut self, node: usize) {
        let endings = &mut self.table[node];
        let most = self.top + if self.sums { EXTRA_ENDINGS } else { 0 };
        if endings.len() > most {
            endings.sort_by(|a, b| b.1.total_cmp(&a.1));
            endings.truncate(most);
        }
    }

    fn tidy(&mut self) {
        let largest = self.table.iter().flatten().map(|ending| ending.1).fold(f64::MIN_POSITIVE, f64::max);
        self.table.iter_mut().flatten().for_each(|ending| ending.1 /= largest);
        self.ln_scale += largest.ln();
        if self.sums {
            self.drop_outdone();
            self.hold_twins_back();
        }
        self.trie.collect(self.table.iter_mut().flatten().map(|ending| &mut ending.0));
    }

    /// An ending that `top` others outweigh in every node cannot be among the best, whatever came before.
    /// Dropping it keeps old, settled choices from crowding out recent ones.
    fn drop_outdone(&mut self) {
        let mut endings: Vec<(u32, f64, Vec<_>)> = Vec::new();
        let mut positions = HashMap::default();
        for (node, &(ending, weight, _)) in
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

    fn hold_twins_back(&mut self) {
        for endings in &mut self.table {
            for index in 0..endings.len() {
                let (own, weight, _) = endings[index];
                endings[index].2 =
                    !endings.iter().any(|other| other.1 > weight && self.trie.are_twins(own, other.0));
            }
        }
    }

    fn conclude(&mut self, view: &View) {
        let mut whole: Vec<(usize, u32, f64)> = Vec::new();
        for (node, &(ending, weight, _)) in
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
            self.found.push(self.trie.sequence(view, node, first, self.ln_scale + weight.ln()));
        }
    }
}
