//! The probability of each node given the whole log, which every backward walk starts from.

use super::Failure;
use super::analyst::Job;
use crate::engine::{Care, Engine, Forward, Label, Lattice, Leap, Link, replay_backwards};
use crate::ir::{Catalog, StateId};
use std::sync::Arc;

/// A lattice with its posterior.
pub struct View<'a> {
    /// The row that it leads to; `None` for the start of the trace.
    pub row: Option<usize>,
    pub lattice: &'a Lattice,
    pub catalog: &'a Catalog,
    pub posterior: &'a Posterior,
    /// The inputs before the row.
    pub inputs: &'a [f64],
    /// The time of the entries.
    pub since: f64,
    /// Whether this is the first lattice of the walk, and whether it is the last.
    pub is_latest: bool,
    pub is_earliest: bool,
}

/// Paths along a link with a negligible mass are left out, as if they did not exist.
#[derive(Default)]
pub struct Posterior {
    /// For each node.
    pub mass: Vec<f64>,
    /// The mass of the exits together, which falls short of 1 by the paths that were left out.
    pub total: f64,
    /// Begins with the positions of the `live_count` links that carry mass, last first.
    live: Vec<u32>,
    live_count: usize,
    entries: usize,
}

/// A link with its posterior.
#[derive(Clone, Copy)]
pub struct Flow {
    /// Among the lattice's links.
    pub position: usize,
    pub from: usize,
    pub to: usize,
    pub label: Label,
    pub share: f64,
    pub dwell: f64,
    pub mass: f64,
}

impl Posterior {
    /// Goes back through one lattice, from its own belief if it is the first.
    pub fn spread(&mut self, lattice: &Lattice, negligible: f64) {
        if self.entries == 0 {
            self.mass.clone_from(&lattice.belief);
        }
        self.total = self.mass[..lattice.belief.len()].iter().sum();
        carry(&mut self.mass, lattice, 1);
        let (links, targets, least) = (lattice.links(), lattice.targets(), negligible * self.total);
        self.live.resize(self.live.len().max(links.len()), 0);
        let (mass, live, mut count) = (&mut self.mass[..], &mut self.live[..], 0);
        // Whether a link is live is as good as random, so nothing here branches on it.
        for (position, (link, &target)) in links.iter().zip(targets).enumerate().rev() {
            let flow = mass[target as usize] * link.share;
            let is_live = u8::from(flow > least);
            mass[link.from as usize] += flow * f64::from(is_live);
            live[count] = position as u32;
            count += usize::from(is_live);
        }
        (self.live_count, self.entries) = (count, lattice.entries().len());
    }

    /// Those that leave a node come before any into it.
    #[inline]
    pub fn flows<'a>(&'a self, lattice: &'a Lattice) -> impl Iterator<Item = Flow> + 'a {
        let (links, targets, mass) = (lattice.links(), lattice.targets(), &self.mass[..]);
        self.live[..self.live_count].iter().map(move |&position| {
            let (Link { from, label, share, dwell }, to) =
                (links[position as usize], targets[position as usize] as usize);
            Flow {
                position: position as usize,
                from: from as usize,
                to,
                label,
                share,
                dwell,
                mass: mass[to] * share,
            }
        })
    }
}

impl Job<'_> {
    /// Shows the lattices of the rows from `first` on, last row first, and that of the start if `first` is 0.
    pub fn walk_back(
        &self,
        engine: &mut dyn Engine,
        forward: &Forward,
        first: usize,
        mut walk: impl FnMut(&View) -> Result<(), Failure> + Send,
    ) -> Result<(), Failure> {
        let negligible = self.negligible_flow(forward);
        let mut posterior = Posterior::default();
        replay_backwards(engine, forward, self.rows, first, &mut |visit| {
            let is_latest = posterior.entries == 0;
            posterior.spread(visit.lattice, negligible);
            let before = visit.row.and_then(|row| row.checked_sub(1)).map(|row| self.rows.get(row));
            walk(&View {
                row: visit.row,
                lattice: visit.lattice,
                catalog: visit.catalog,
                posterior: &posterior,
                inputs: before.map_or(&self.launch.inputs, |row| row.inputs),
                since: before.map_or(0.0, |row| row.time),
                is_latest,
                is_earliest: visit.row.is_none() || (first > 0 && visit.row == Some(first)),
            })
        })
    }

    /// A long walk gains much by leaving out about a tenth of what pruning may.
    fn negligible_flow(&self, forward: &Forward) -> f64 {
        const LITTLE_WORK: u64 = 2_000_000;
        let share = if forward.score().work < LITTLE_WORK { 1e-7 } else { 1e-2 };
        let usual = if self.launch.care > Care::USUAL { 0.0 } else { (share * self.tolerance()).min(1e-10) };
        usual.max(self.least_flow)
    }
}

impl View<'_> {
    #[inline]
    pub fn mass(&self, node: usize) -> f64 {
        self.posterior.mass[node]
    }

    /// Those that leave a node come before any into it.
    #[inline]
    pub fn flows(&self) -> impl Iterator<Item = Flow> {
        self.posterior.flows(self.lattice)
    }

    /// The flows that cross a leap.
    #[inline]
    pub fn leaps(&self) -> impl Iterator<Item = (&Arc<Leap>, Flow)> {
        let crossing =
            |leap| self.flows().filter(|flow| flow.label == Label::LEAP).map(move |flow| (leap, flow));
        self.lattice.leap.iter().flat_map(crossing)
    }

    #[inline]
    pub fn ends(&self, flow: &Flow) -> [StateId; 2] {
        [self.state(flow.from), self.state(flow.to)]
    }

    /// The link's share, without what sampling has added to it.
    #[inline]
    pub fn true_share(&self, flow: &Flow) -> f64 {
        self.lattice.gains.get(flow.position).map_or(flow.share, |&gain| flow.share / f64::from(gain))
    }

    #[inline]
    pub fn state(&self, node: usize) -> StateId {
        self.lattice.nodes()[node].state
    }

    /// Prepares a table with `width` items for each node. Those of the later lattice's entries, which
    /// stand at its start, become those of this one's exits.
    pub fn carry<T: Default>(&self, table: &mut Vec<T>, width: usize) {
        carry(table, self.lattice, width);
    }
}

#[inline]
fn carry<T: Default>(table: &mut Vec<T>, lattice: &Lattice, width: usize) {
    let exits = lattice.exits();
    let (start, count) = (exits.start * width, exits.len() * width);
    table.truncate(count);
    table.resize_with(start + count, T::default);
    // Block by block from the end, so that each lands on blanks.
    let mut left = if start > 0 { count } else { 0 };
    while left > 0 {
        let first = left.saturating_sub(start);
        let (front, back) = table.split_at_mut(first + start);
        front[first..left].swap_with_slice(&mut back[..left - first]);
        left = first;
    }
}
