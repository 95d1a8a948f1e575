//! A sample of the paths within a leap, for analyses that need single firings.
//!
//! There are too many ticks to list, so each pair of states at the ends gets a sample of the paths between
//! them. The chances of the ends stay exact.

use super::{Chain, Jump, Matrix};
use crate::engine::proxels::Weight;
use crate::engine::{Label, Lattice, Link, Node};
use crate::law::Random;

/// How many paths stand for all those between two states.
pub const PATHS: usize = 400;
/// In the shortest span two firings are this unlikely, so it holds one.
const SHORTEST_EXPOSURE: f64 = 1e-6;

pub struct Bridge<W> {
    /// About how many firings a path has at most.
    pub firings: f64,
    /// For spans that double in length, up to the whole.
    levels: Vec<Level<W>>,
    span: f64,
}

/// Up to a common factor: the chance of no firing in each state, and of getting anywhere with some.
struct Level<W> {
    quiet: Vec<W>,
    busy: Matrix<W>,
}

impl<W: Weight> Bridge<W> {
    pub fn new(chain: &Chain, span: f64) -> Self {
        let Chain { states, rates, jumps, .. } = chain;
        let doublings =
            (rates.iter().copied().fold(0.0, f64::max) * span / SHORTEST_EXPOSURE).log2().ceil().max(0.0)
                as i32;
        let step = span / 2_f64.powi(doublings);
        let mut busy = Matrix::zero(states.len());
        jumps.iter().for_each(|jump| busy.add(jump.from, jump.to, W::new(jump.rate * step), &()));
        let (mut levels, mut ln_scale) =
            (vec![Level { quiet: rates.iter().map(|rate| W::from_ln(-rate * step)).collect(), busy }], 0.0);
        for doubling in 1..=doublings {
            let Level { quiet, busy } = &levels[levels.len() - 1];
            let largest = quiet.iter().fold(busy.largest(), |a, &b| if b.exceeds(a) { b } else { a });
            let factor = (largest * largest).recip();
            let mut twice = busy.times(busy, factor);
            for (from, to) in (0..states.len()).flat_map(|from| (0..states.len()).map(move |to| (from, to))) {
                twice.add(from, to, ((quiet[from] + quiet[to]) * busy.row(from)[to] * factor).tidy(), &());
            }
            ln_scale = 2.0 * (ln_scale + largest.ln());
            let quiet =
                rates.iter().map(|rate| W::from_ln(-rate * step * 2_f64.powi(doubling) - ln_scale)).collect();
            levels.push(Level { quiet, busy: twice });
        }
        Bridge { firings: levels[levels.len() - 1].firings(jumps, span), levels, span }
    }

    /// Replaces a link across the leap by sampled paths. It adds their nodes to the lattice, and passes on their
    /// last links.
    pub fn expand(
        &self,
        chain: &Chain,
        link: Link,
        ends: (usize, usize),
        (lattice, random): (&mut Lattice, &mut Random),
        mut add: impl FnMut(Link),
    ) {
        let (whole, start) = (&self.levels[self.levels.len() - 1], lattice.nodes()[link.from as usize].time);
        let (quiet, busy) =
            (if ends.0 == ends.1 { whole.quiet[ends.0] } else { W::ZERO }, whole.busy.row(ends.0)[ends.1]);
        let wait = Link { label: Label::WAIT, dwell: self.span, ..link };
        if !busy.exceeds(W::ZERO) {
            return add(wait);
        }
        let share = |part: W| link.share * (part * (quiet + busy).recip()).to_f64();
        add(Link { share: share(quiet), ..wait });
        let mut firings = Vec::new();
        for _ in 0..PATHS {
            self.draw(chain, (self.levels.len() - 1, 0.0), ends, random, &mut firings);
            let (mut node, mut time) = (link.from, 0.0);
            for (at, jump) in firings.drain(..) {
                let link = Link { from: node, label: jump.label, share: 1.0, dwell: at - time };
                (node, time) = (lattice.nodes().len() as u32, at);
                lattice
                    .push(Node { state: chain.states[jump.to], time: start + at, ..Node::default() }, [link]);
            }
            add(Link { from: node, share: share(busy) / PATHS as f64, dwell: self.span - time, ..wait });
        }
    }

    /// A path with at least one firing, by halving the span: one half may be quiet, or neither is.
    fn draw(
        &self,
        chain: &Chain,
        (level, start): (usize, f64),
        (from, to): (usize, usize),
        random: &mut Random,
        firings: &mut Vec<(f64, Jump)>,
    ) {
        let half = self.span / 2_f64.powi((self.levels.len() - level) as i32);
        let Some(Level { quiet, busy }) = level.checked_sub(1).map(|below| &self.levels[below]) else {
            let direct = chain.jumps.iter().filter(|jump| (jump.from, jump.to) == (from, to));
            let picked =
                random.pick(direct.clone().map(|jump| jump.rate)).and_then(|index| direct.clone().nth(index));
            return firings.extend(picked.map(|&jump| (start + half, jump)));
        };
        let through = (0..quiet.len()).map(|middle| busy.row(from)[middle] * busy.row(middle)[to]);
        let ways =
            [quiet[from], quiet[to]].map(|quiet| quiet * busy.row(from)[to]).into_iter().chain(through);
        let scale = ways.clone().fold(W::ZERO, |total, way| total + way).recip();
        match random.pick(ways.map(|way| (way * scale).to_f64())).unwrap_or(0) {
            0 => self.draw(chain, (level - 1, start + half), (from, to), random, firings),
            1 => self.draw(chain, (level - 1, start), (from, to), random, firings),
            way => {
                self.draw(chain, (level - 1, start), (from, way - 2), random, firings);
                self.draw(chain, (level - 1, start + half), (way - 2, to), random, firings);
            }
        }
    }
}

impl<W: Weight> Level<W> {
    /// The span times the greatest flow between the states that a path ends in.
    fn firings(&self, jumps: &[Jump], span: f64) -> f64 {
        let flow = |from: usize| {
            let ends = self.busy.row(from);
            let scale = ends.iter().fold(self.quiet[from], |total, &end| total + end).recip();
            span * jumps.iter().map(|jump| jump.rate * (ends[jump.from] * scale).to_f64()).sum::<f64>()
        };
        (0..self.quiet.len()).map(flow).fold(0.0, f64::max)
    }
}
