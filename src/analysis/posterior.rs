//! The probability of each node given the whole log, which every backward walk starts from.

use super::Failure;
use super::analyst::Job;
use crate::engine::{Care, Engine, Forward, Lattice, replay_backwards};
use crate::ir::Catalog;

/// A lattice with its posterior.
pub struct View<'a> {
    /// The row that it leads to; `None` for the start of the trace.
    pub row: Option<usize>,
    pub lattice: &'a Lattice,
    pub catalog: &'a Catalog,
    pub mass: &'a [f64],
    /// The nodes but the entries that have more than a negligible mass, last first. Only these pass
    /// their mass on.
    pub live: &'a [u32],
    /// The inputs before the row.
    pub inputs: &'a [f64],
    /// The time of the entries.
    pub since: f64,
    /// Whether this is the first lattice of the walk, and whether it is the last.
    pub is_latest: bool,
    pub is_earliest: bool,
}

#[derive(Default)]
pub struct Posterior {
    pub mass: Vec<f64>,
    pub live: Vec<u32>,
    /// The mass of the entries, which are the exits of the lattice before.
    carried: Vec<f64>,
}

impl Posterior {
    /// Goes back through one lattice, from its own belief if it is the first.
    pub fn spread(&mut self, lattice: &Lattice, negligible: f64) {
        let exits = if self.carried.is_empty() { &lattice.belief } else { &self.carried };
        self.mass.clear();
        self.mass.resize(lattice.exits().start, 0.0);
        self.mass.extend(exits);
        self.live.clear();
        for node in lattice.reached().rev() {
            let mass = self.mass[node];
            if mass > negligible {
                self.live.push(node as u32);
                lattice
                    .links_into(node)
                    .iter()
                    .for_each(|link| self.mass[link.from as usize] += mass * link.share);
            }
        }
        self.carried.clear();
        self.carried.extend(&self.mass[lattice.entries()]);
    }
}

impl Job<'_> {
    /// Shows the lattices of the rows from `first` on, last row first, and that of the start if `first` is 0.
    pub fn walk_back(
        &self,
        engine: &mut dyn Engine,
        forward: &Forward,
        first: usize,
        mut walk: impl FnMut(&View) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let negligible = if self.launch.care > Care::USUAL { 0.0 } else { 1e-6 * self.tolerance() };
        let mut posterior = Posterior::default();
        replay_backwards(engine, forward, self.rows, first, &mut |visit| {
            let is_latest = posterior.carried.is_empty();
            posterior.spread(visit.lattice, negligible);
            let before = visit.row.and_then(|row| row.checked_sub(1)).map(|row| self.rows.get(row));
            walk(&View {
                row: visit.row,
                lattice: visit.lattice,
                catalog: visit.catalog,
                mass: &posterior.mass,
                live: &posterior.live,
                inputs: before.map_or(&self.launch.inputs, |row| row.inputs),
                since: before.map_or(0.0, |row| row.time),
                is_latest,
                is_earliest: visit.row.is_none() || (first > 0 && visit.row == Some(first)),
            })
        })
    }
}

impl View<'_> {
    /// Prepares a table with `width` items for each node. Those of the later lattice's entries, which
    /// stand at its start, become those of this one's exits.
    pub fn carry<T: Default>(&self, table: &mut Vec<T>, width: usize) {
        let exits = self.lattice.exits();
        table.resize_with(exits.len() * width, T::default);
        table.splice(..0, std::iter::repeat_with(T::default).take(exits.start * width));
    }
}
