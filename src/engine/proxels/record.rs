//! Writing a sealed layer into the lattice.

use super::{Layer, Weight};
use crate::engine::{Lattice, Link, Node};

#[derive(Default)]
pub struct Recorder {
    /// For each proxel of the layer, where its next inflow goes in `sorted`.
    cursors: Vec<u32>,
    sorted: Vec<u32>,
}

impl Recorder {
    /// The layer begins with its `survivors`, which says where each stood when it was poured.
    pub fn record<const N: usize, W: Weight>(
        &mut self,
        layer: &Layer<N, W>,
        survivors: &[u32],
        node: Node,
        lattice: &mut Lattice,
    ) {
        self.sort_by_target(layer);
        for (proxel, &position) in layer.proxels().iter().zip(survivors) {
            let start = position.checked_sub(1).map_or(0, |before| self.cursors[before as usize]);
            let sorted = &self.sorted[start as usize..self.cursors[position as usize] as usize];
            let inflows = sorted.iter().map(|&index| &layer.inflows[index as usize]);
            let scale = inflows.clone().fold(W::ZERO, |total, inflow| total + inflow.weight).recip();
            let links = inflows.map(|inflow| {
                let origin = inflow.origin;
                Link {
                    from: origin.node,
                    label: origin.label,
                    share: (inflow.weight * scale).to_f64(),
                    dwell: origin.dwell,
                }
            });
            lattice.push(Node { state: proxel.key.state(), ..node }, links);
        }
    }

    /// A counting sort, which leaves each cursor at the end of its proxel's inflows.
    fn sort_by_target<const N: usize, W: Weight>(&mut self, layer: &Layer<N, W>) {
        self.cursors.clear();
        self.cursors.resize(layer.proxels().len(), 0);
        layer.inflows.iter().for_each(|inflow| self.cursors[inflow.target as usize] += 1);
        let mut start = 0;
        for cursor in &mut self.cursors {
            start += std::mem::replace(cursor, start);
        }
        self.sorted.resize(layer.inflows.len(), 0);
        for (index, inflow) in layer.inflows.iter().enumerate() {
            let cursor = &mut self.cursors[inflow.target as usize];
            self.sorted[*cursor as usize] = index as u32;
            *cursor += 1;
        }
    }
}
