//! The firings within a [leap](super::stiff), for analyses that need them.
//!
//! There are too many ticks to list, so each pair of states at the ends gets a sample of the paths between
//! them. The chances of the ends stay exact.

use super::matrix::Matrix;
use crate::engine::proxels::{Inflow, Origin, Weight};
use crate::engine::{Label, Lattice, Link, Node};
use crate::ir::StateId;
use crate::law::Random;

/// How many paths stand for all those between two states.
pub const PATHS: usize = 400;
/// In the shortest span two firings are this unlikely, so it holds one.
const SHORTEST_EXPOSURE: f64 = 1e-6;

/// A hidden hop, between positions among the states.
pub struct Jump {
    pub from: usize,
    pub to: usize,
    pub rate: f64,
    pub label: Label,
}

pub struct Bridge<'a, W> {
    states: &'a [StateId],
    jumps: &'a [Jump],
    /// For spans that double in length, up to the whole.
    levels: Vec<Level<W>>,
    span: f64,
}

/// Up to a common factor: the chance of no firing in each state, and of getting anywhere with some.
struct Level<W> {
    quiet: Vec<W>,
    busy: Matrix<W>,
}

impl<'a, W: Weight> Bridge<'a, W> {
    /// `rates` are those at which the states are left, unseen or not.
    pub fn new(states: &'a [StateId], rates: &[f64], jumps: &'a [Jump], span: f64) -> Self {
        let doublings =
            (rates.iter().copied().fold(0.0, f64::max) * span / SHORTEST_EXPOSURE).log2().ceil().max(0.0)
                as i32;
        let step = span / 2_f64.powi(doublings);
        let mut busy = Matrix::diagonal(states.iter().map(|_| W::ZERO));
        jumps.iter().for_each(|jump| busy.add(jump.from, jump.to, W::new(jump.rate * step)));
        let (mut levels, mut ln_scale) =
            (vec![Level { quiet: rates.iter().map(|rate| W::from_ln(-rate * step)).collect(), busy }], 0.0);
        for doubling in 1..=doublings {
            let Level { quiet, busy } = &levels[levels.len() - 1];
            let largest = quiet.iter().fold(busy.largest(), |a, &b| if b.exceeds(a) { b } else { a });
            let factor = (largest * largest).recip();
            let mut twice = busy.times(busy, factor);
            for (from, to) in (0..states.len()).flat_map(|from| (0..states.len()).map(move |to| (from, to))) {
                twice.add(from, to, ((quiet[from] + quiet[to]) * busy.row(from)[to] * factor).tidy());
            }
            ln_scale = 2.0 * (ln_scale + largest.ln());
            let quiet =
                rates.iter().map(|rate| W::from_ln(-rate * step * 2_f64.powi(doubling) - ln_scale)).collect();
            levels.push(Level { quiet, busy: twice });
        }
        Bridge { states, jumps, levels, span }
    }

    /// Replaces a flow across the leap by flows along sampled paths, whose nodes it adds to the lattice.
    pub fn expand(
        &self,
        inflow: Inflow<W>,
        ends: (usize, usize),
        lattice: &mut Lattice,
        random: &mut Random,
        flows: &mut Vec<Inflow<W>>,
    ) {
        let (whole, start) =
            (&self.levels[self.levels.len() - 1], lattice.nodes()[inflow.origin.node as usize].time);
        let (quiet, busy) =
            (if ends.0 == ends.1 { whole.quiet[ends.0] } else { W::ZERO }, whole.busy.row(ends.0)[ends.1]);
        if !busy.exceeds(W::ZERO) {
            return flows.push(inflow);
        }
        let scale = inflow.weight * (quiet + busy).recip();
        flows.push(Inflow { weight: quiet * scale, ..inflow });
        let mut firings = Vec::new();
        for _ in 0..PATHS {
            self.draw(self.levels.len() - 1, ends, 0.0, random, &mut firings);
            let (mut node, mut time) = (inflow.origin.node, 0.0);
            for (at, jump) in firings.drain(..) {
                let link = Link { from: node, label: jump.label, share: 1.0, dwell: at - time };
                (node, time) = (lattice.nodes().len() as u32, at);
                lattice
                    .push(Node { state: self.states[jump.to], time: start + at, ..Node::default() }, [link]);
            }
            let origin = Origin { node, label: Label::WAIT, dwell: self.span - time };
            flows.push(Inflow { origin, weight: busy * scale * W::new(1.0 / PATHS as f64), ..inflow });
        }
    }

    /// A path with at least one firing, by halving the span: one half may be quiet, or neither is.
    fn draw(
        &self,
        level: usize,
        (from, to): (usize, usize),
        start: f64,
        random: &mut Random,
        firings: &mut Vec<(f64, &'a Jump)>,
    ) {
        let half = self.span / 2_f64.powi((self.levels.len() - level) as i32);
        let Some(Level { quiet, busy }) = level.checked_sub(1).map(|below| &self.levels[below]) else {
            let direct = self.jumps.iter().filter(|jump| (jump.from, jump.to) == (from, to));
            let picked =
                random.pick(direct.clone().map(|jump| jump.rate)).and_then(|index| direct.clone().nth(index));
            return firings.extend(picked.map(|jump| (start + half, jump)));
        };
        let through = (0..self.states.len()).map(|middle| busy.row(from)[middle] * busy.row(middle)[to]);
        let ways =
            [quiet[from], quiet[to]].map(|quiet| quiet * busy.row(from)[to]).into_iter().chain(through);
        let scale = ways.clone().fold(W::ZERO, |total, way| total + way).recip();
        match random.pick(ways.map(|way| (way * scale).to_f64())).unwrap_or(0) {
            0 => self.draw(level - 1, (from, to), start + half, random, firings),
            1 => self.draw(level - 1, (from, to), start, random, firings),
            way => {
                self.draw(level - 1, (from, way - 2), start, random, firings);
                self.draw(level - 1, (way - 2, to), start + half, random, firings);
            }
        }
    }

    /// About how many firings a path has at most: the span times the flow between the states that it ends in.
    pub fn firings(&self) -> f64 {
        let whole = &self.levels[self.levels.len() - 1];
        let flow = |from: usize| {
            let ends = whole.busy.row(from);
            let scale = ends.iter().fold(whole.quiet[from], |total, &end| total + end).recip();
            self.span
                * self.jumps.iter().map(|jump| jump.rate * (ends[jump.from] * scale).to_f64()).sum::<f64>()
        };
        (0..self.states.len()).map(flow).fold(0.0, f64::max)
    }
}
