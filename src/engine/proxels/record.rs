//! Writing a sealed layer into the lattice.

use super::{Inflow, Key, Lane, Mark, Weight};
use crate::engine::{Lattice, Link, Node};

#[derive(Default)]
pub struct Recorder {
    /// For each proxel of the layer, where its next inflow goes in `sorted`.
    cursors: Vec<u32>,
    sorted: Vec<u32>,
}

impl Recorder {
    /// The inflows lead to `count` proxels. Each of the `survivors` is a node and its position among those.
    pub fn record<'s, W: Weight>(
        &mut self,
        inflows: &[Inflow<W>],
        count: usize,
        survivors: impl Iterator<Item = (Node, &'s u32)>,
        lattice: &mut Lattice,
    ) {
        self.sort_by_target(inflows, count);
        for (node, &position) in survivors {
            let start = position.checked_sub(1).map_or(0, |before| self.cursors[before as usize]);
            let sorted = &self.sorted[start as usize..self.cursors[position as usize] as usize];
            let inflows = sorted.iter().map(|&index| &inflows[index as usize]);
            let scale = inflows.clone().fold(W::ZERO, |total, inflow| total + inflow.weight).recip();
            let link = |&Inflow { origin, weight, .. }: &Inflow<W>| Link {
                from: origin.node,
                label: origin.label,
                share: (weight * scale).to_f64(),
                dwell: origin.dwell,
            };
            lattice.push(node, inflows.map(link));
        }
    }

    /// A counting sort, which leaves each cursor at the end of its proxel's inflows.
    fn sort_by_target<W>(&mut self, inflows: &[Inflow<W>], count: usize) {
        self.cursors.clear();
        self.cursors.resize(count, 0);
        inflows.iter().for_each(|inflow| self.cursors[inflow.target as usize] += 1);
        let mut start = 0;
        for cursor in &mut self.cursors {
            start += std::mem::replace(cursor, start);
        }
        self.sorted.resize(inflows.len(), 0);
        for (index, inflow) in inflows.iter().enumerate() {
            let cursor = &mut self.cursors[inflow.target as usize];
            self.sorted[*cursor as usize] = index as u32;
            *cursor += 1;
        }
    }
}

/// Gives the latest nodes the clocks of their keys, whose lanes count `marks` from 1.
pub fn show_clocks<const N: usize>(
    lattice: &mut Lattice,
    lanes: usize,
    keys: impl Iterator<Item = Key<N>>,
    marks: impl Iterator<Item = Mark>,
) {
    let ids = keys.flat_map(|key| (0..lanes).map(move |lane| key.get(Lane::new(lane))));
    lattice.push_clocks(lanes, ids, marks);
}
