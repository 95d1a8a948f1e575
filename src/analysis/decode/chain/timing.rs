//! The probability of one sequence of jumps, and when each of them happened.
//!
//! A *position* is how many of the jumps lie before a row. Walking backwards gives the weight of each, and
//! walking forwards again gives the posterior of the routes between them.

use super::gap::{Gap, span};
use super::search::Found;
use super::{Gaps, Piece};
use crate::analysis::decode::Step;
use crate::analysis::decode::timing::{Cell, summarise};
use crate::engine::Jump;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::collections::VecDeque;

const NEGLIGIBLE: f64 = 1e-10;
/// A route with less probability spreads its jumps evenly over the gap.
const SLIGHT: f64 = 1e-4;

/// Most pieces have a jump or two.
type Few<T> = SmallVec<[T; 8]>;

pub struct Weighing {
    pub found: Found,
    pub ln_probability: f64,
    /// For each row, last first: its last position that has weight, and where its prospects end.
    bands: Vec<(u32, u32)>,
    /// For each position of each band, the weight of what follows.
    prospects: Vec<f64>,
    /// For each position: a span, and the chances of the routes across it that end there, by their length.
    chances: RefCell<Vec<(f64, SmallVec<[f64; 6]>)>>,
}

impl Piece<'_> {
    /// `None` if the sequence's weight is lost.
    pub(super) fn weigh(&self, gaps: &mut Gaps, found: Found) -> Option<Weighing> {
        let (trellis, count) = (self.trellis, found.jumps.len());
        let mut weighing = Weighing {
            ln_probability: found.jumps.iter().map(|&jump| trellis.shares[jump as usize].ln()).sum(),
            bands: Vec::with_capacity(self.rows().len()),
            prospects: Vec::with_capacity(2 * self.rows().len()),
            chances: RefCell::new(vec![Default::default(); count + 1]),
            found,
        };
        let jumps = weighing.found.jumps.iter().map(|&jump| trellis.chain.jumps[jump as usize].to);
        let states: Few<usize> = [weighing.found.first].into_iter().chain(jumps).collect();
        // The weights of the positions from `latest` backwards.
        let last = self.last_states().into_iter().find(|it| it.0 == states[count])?;
        let (mut latest, mut weights): (_, Few<f64>) = (count, smallvec![last.1]);
        let (mut earlier, mut before) = (Few::<f64>::new(), Vec::new());
        let (mut beliefs, mut usual): (Few<f64>, _) =
            (smallvec![0.0; trellis.chain.states.len()], self.usual);
        for row in self.rows().rev() {
            let Some((gap, _)) = gaps.before(row, trellis, &mut usual) else { continue };
            before.extend(trellis.before(row));
            before.iter().for_each(|&(state, belief)| beliefs[state] = belief);
            let mut heaviest = 0.0_f64;
            for (lag, &weight) in weights.iter().enumerate() {
                let end = latest - lag;
                let prospect = if weight > 0.0 { weight / gap.forecast(&before, states[end])? } else { 0.0 };
                weighing.prospects.push(prospect);
                for length in 0..=end.min(gap.most_jumps() - 1) {
                    let most = prospect * weighing.chance(gap, end, length);
                    if most <= NEGLIGIBLE * heaviest && length as f64 + 1.0 > gap.ticks {
                        break;
                    }
                    earlier.resize(earlier.len().max(lag + length + 1), 0.0);
                    earlier[lag + length] += most * beliefs[states[end - length]];
                    heaviest = heaviest.max(earlier[lag + length]);
                }
            }
            weighing.bands.push((latest as u32, weighing.prospects.len() as u32));
            before.drain(..).for_each(|(state, _)| beliefs[state] = 0.0);
            for lag in 0..earlier.len() {
                let twin = |lag: usize| (count - latest + lag, earlier[lag]);
                let gives_way = |other: usize| {
                    states[latest - other] == states[latest - lag]
                        && weighing.found.anchors.gives_way(twin(lag), twin(other), row)
                };
                if earlier[lag] > NEGLIGIBLE * heaviest && (0..earlier.len()).any(gives_way) {
                    earlier[lag] = 0.0;
                }
            }
            let heaviest = earlier.iter().copied().fold(0.0, f64::max);
            let is_kept = |weight: &f64| *weight > NEGLIGIBLE * heaviest;
            let (first, last) = (earlier.iter().position(is_kept)?, earlier.iter().rposition(is_kept)?);
            let scale = if heaviest < 1e-30 { heaviest } else { 1.0 };
            weighing.ln_probability += if scale < 1.0 { scale.ln() } else { 0.0 };
            weights.clear();
            weights.extend(earlier[first..=last].iter().map(|it| if is_kept(it) { it / scale } else { 0.0 }));
            earlier.clear();
            latest -= first;
        }
        weighing.ln_probability += weights.get(latest).filter(|&&weight| weight > 0.0)?.ln();
        Some(weighing)
    }

    /// The steps come first first, and name their jumps.
    pub(super) fn time(&self, gaps: &mut Gaps, weighing: &Weighing) -> Vec<Step> {
        let (mut steps, times) = (Vec::with_capacity(weighing.found.jumps.len()), self.trellis.times);
        let (mut usual, mut bands) = (self.usual, weighing.bands.len());
        // The posterior of each position from the first jump without a time on, and where those jumps may lie.
        let (mut posterior, mut cells) = (vec![1.0], VecDeque::<Vec<Cell>>::new());
        let (mut later, mut routes) = (Vec::new(), Vec::new());
        for row in self.rows() {
            let Some((gap, _)) = gaps.before(row, self.trellis, &mut usual) else { continue };
            bands -= 1;
            let (latest, end) = weighing.bands[bands];
            let begin = bands.checked_sub(1).map_or(0, |later| weighing.bands[later].1);
            let (first, prospects) = (steps.len(), &weighing.prospects[begin as usize..end as usize]);
            later.resize(latest as usize + 1 - first, 0.0);
            cells.resize_with(cells.len().max(later.len() - 1), || Vec::with_capacity(32));
            for (from, &chance) in (first..).zip(&posterior).filter(|it| *it.1 > NEGLIGIBLE) {
                let ends =
                    (from..=latest as usize).rev().zip(prospects).filter(|it| it.0 - from < gap.most_jumps());
                routes
                    .extend(ends.map(|(to, prospect)| (to, prospect * weighing.chance(gap, to, to - from))));
                let scale = chance / routes.iter().map(|route| route.1).sum::<f64>();
                for (to, chance) in
                    routes.drain(..).map(|it| (it.0, it.1 * scale)).filter(|it| it.1 > NEGLIGIBLE)
                {
                    later[to - first] += chance;
                    for jump in from..to {
                        let ends = (times[row] - span(times, row), times[row]);
                        let density = (chance > SLIGHT).then(|| weighing.density(gap, from, jump, to));
                        spread(&mut cells[jump - first], ends, chance, density.as_deref().unwrap_or(&[1.0]));
                    }
                }
            }
            let passed = later.iter().position(|&chance| chance > 0.0).unwrap_or(0);
            for (own, &moved) in cells.drain(..passed).zip(&weighing.found.jumps[first..]) {
                let (time, interval) = summarise(own);
                steps.push(Step { moved, row: row as u32, time, interval });
            }
            posterior.clear();
            posterior.extend(later.drain(..).skip(passed));
        }
        steps
    }
}

impl Weighing {
    fn jump<'g>(&self, gap: &'g Gap, position: usize) -> &'g Jump {
        &gap.chain.jumps[self.found.jumps[position] as usize]
    }

    fn state(&self, gap: &Gap, position: usize) -> usize {
        position.checked_sub(1).map_or(self.found.first, |before| self.jump(gap, before).to)
    }

    /// That of the route across the gap that has this length and ends at this position.
    #[inline]
    fn chance(&self, gap: &Gap, end: usize, length: usize) -> f64 {
        let (span, chances) = &mut self.chances.borrow_mut()[end];
        if *span != gap.span || length >= chances.len() {
            (*span, *chances) = (gap.span, self.chances_until(gap, end, (2 * length).max(5)));
        }
        chances[length]
    }

    #[cold]
    fn chances_until(&self, gap: &Gap, end: usize, longest: usize) -> SmallVec<[f64; 6]> {
        let mut leg = gap.leg(self.state(gap, end));
        let mut chances: SmallVec<_> = smallvec![gap.terms(&leg).sum()];
        for jump in
            (0..end).rev().take(longest.min(gap.most_jumps())).map(|position| self.jump(gap, position))
        {
            gap.extend(&mut leg, jump, jump.from);
            chances.push(gap.terms(&leg).sum());
        }
        chances
    }

    /// Up to a factor, that of one jump's time in equal cells of the gap, on the route between two positions.
    fn density(&self, gap: &Gap, from: usize, jump: usize, to: usize) -> SmallVec<[f64; 16]> {
        let count = (8.0 * gap.ticks).max(16.0) as usize;
        let shares: SmallVec<[f64; 16]> = (0..count).map(|cell| (cell as f64 + 0.5) / count as f64).collect();
        // The chance of a leg in a share of the gap is a polynomial in that share.
        let chances = |first: usize, last: usize| {
            let mut leg = gap.leg(self.state(gap, first));
            (first..last).map(|it| self.jump(gap, it)).for_each(|jump| gap.extend(&mut leg, jump, jump.to));
            let mut sums: SmallVec<[f64; 16]> = smallvec![0.0; count];
            for term in gap.terms(&leg).rev().chain((first..last).map(|_| 0.0)) {
                sums.iter_mut().zip(&shares).for_each(|(sum, share)| *sum = *sum * share + term);
            }
            sums
        };
        chances(from, jump).iter().zip(chances(jump + 1, to).iter().rev()).map(|(a, b)| a * b).collect()
    }
}

/// Adds a chance to the cells of a gap, in proportion to a density.
fn spread(cells: &mut Vec<Cell>, (start, end): (f64, f64), chance: f64, density: &[f64]) {
    let (width, scale) = ((end - start) / density.len() as f64, chance / density.iter().sum::<f64>());
    let middle = |cell: usize| start + (cell as f64 + 0.5) * width;
    let of_gap = cells.iter().rev().take_while(|cell| cell.middle > start).count();
    let known = cells[cells.len() - of_gap..].iter().position(|cell| cell.width == width);
    let first = known.map_or(cells.len(), |position| cells.len() - of_gap + position);
    cells.extend((0..density.len()).filter(|_| known.is_none()).map(|it| Cell {
        middle: middle(it),
        width,
        chance: 0.0,
    }));
    cells[first..].iter_mut().zip(density).for_each(|(cell, own)| cell.chance += own * scale);
}
