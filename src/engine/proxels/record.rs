//! Writing a sealed layer into the lattice.

use super::{Inflow, Key, Lane, Mark, Weight};
use crate::engine::{Lattice, Link, Node};

#[derive(Default)]
pub struct Recorder<W> {
    /// For each proxel of the layer: its node or 0, and its weight and then the reciprocal of that.
    targets: Vec<(u32, W)>,
}

impl<W: Weight> Recorder<W> {
    /// The inflows lead to `count` proxels, among which `survivors` are the positions of the nodes.
    pub fn record(
        &mut self,
        inflows: &[Inflow<W>],
        count: usize,
        (nodes, survivors): (impl Iterator<Item = Node>, &[u32]),
        lattice: &mut Lattice,
    ) {
        self.targets.clear();
        self.targets.resize(count, (0, W::ZERO));
        for inflow in inflows {
            let total = &mut self.targets[inflow.target as usize].1;
            *total = *total + inflow.weight;
        }
        for (node, &position) in (lattice.nodes().len() as u32..).zip(survivors) {
            let target = &mut self.targets[position as usize];
            *target = (node, target.1.recip());
        }
        let link = |&Inflow { origin, target, weight }: &Inflow<W>| {
            let (node, scale) = self.targets[target as usize];
            let share = (weight * scale).to_f64();
            (Link { from: origin.node, label: origin.label, share, dwell: origin.dwell }, node)
        };
        lattice.extend(nodes, inflows.iter().map(link));
    }
}

/// Gives the latest nodes the clocks of their keys, whose lanes count `marks` from 1.
pub fn show_clocks<const N: usize>(
    lattice: &mut Lattice,
    lanes: usize,
    keys: impl Iterator<Item = Key<N>> + Clone,
    marks: impl Iterator<Item = Mark>,
) {
    lattice.push_clocks(lanes, keys, |key, lane| key.get(Lane::new(lane)), marks);
}
