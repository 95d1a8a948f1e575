//! Refusing a step that may have passed over something.
//!
//! The error of a step is judged from a few samples, and they all miss a pulse that lies between them. So each
//! [suspect](Suspect) is [bounded](Bound) over the step: first for all points at once, which mostly settles it,
//! and then for each point with the help of samples.

use super::crossing::MARKS;
use super::{Point, Solver};
use crate::expr::{Bound, Leaf, is_monotone};
use crate::flow::Field;
use crate::flow::field::Suspect;
use std::ops::Range;

/// A doubt is the worst case, so it may be this many times the tolerance.
const LENIENCE: f64 = 10.0;
/// A step this short against the time is always taken. None gets past a pole, or a kink on a threshold, otherwise.
const INSTANT: f64 = 1e-10;

/// The points that a step moves.
#[derive(Clone, Copy)]
pub(super) struct Convoy<'a> {
    pub points: &'a [Point],
    pub inputs: &'a [f64],
    /// How fast time passes for each.
    pub speeds: &'a [f64],
    /// Whether crossings and peaks are looked for.
    pub is_scanned: bool,
}

impl Solver {
    /// A suspect that may do something unseen in the step just tried.
    #[inline]
    pub(super) fn find_hider(&mut self, field: &Field, convoy: Convoy) -> Option<Suspect> {
        // Rates come first among the suspects.
        field.suspects.first().filter(|first| convoy.is_scanned || matches!(first, Suspect::Rate(_)))?;
        let lanes = convoy.points.len();
        self.hider_in(field, convoy, 0..lanes, false)?;
        (0..lanes).find_map(|lane| {
            if self.is_instant(lane, convoy.speeds[lane]) {
                None
            } else {
                self.hider_in(field, convoy, lane..lane + 1, true)
            }
        })
    }

    pub(super) fn is_instant(&self, lane: usize, speed: f64) -> bool {
        self.stepper.length * speed <= INSTANT * self.stepper.start[lane].abs().max(1.0)
    }

    /// Only a single lane can be sampled.
    fn hider_in(
        &mut self,
        field: &Field,
        convoy: Convoy,
        lanes: Range<usize>,
        is_sampled: bool,
    ) -> Option<Suspect> {
        let (stepper, program, width) = (&self.stepper, &field.suspected, convoy.points.len());
        let component = |leaf: Leaf| field.moving.iter().position(|&moving| moving == leaf);
        let held = |leaf: Leaf, lane: usize| convoy.points[lane].scope(&[], convoy.inputs).get(leaf);
        if is_sampled {
            program.load(&mut self.samples, MARKS.len(), |leaf, mark| match component(leaf) {
                Some(row) => stepper.at(row * width + lanes.start, MARKS[mark]),
                None => held(leaf, lanes.start),
            });
            program.run(&mut self.samples, &[]);
        }
        program.bound(&mut self.bounds, is_sampled.then_some(&self.samples), |leaf| match component(leaf) {
            Some(row) => stepper.range(row * width + lanes.start..row * width + lanes.end),
            None => lanes.clone().map(|lane| Bound::at(held(leaf, lane))).fold(Bound::EMPTY, Bound::hull),
        });
        let allowed = |size: f64| LENIENCE * self.tolerance * (size + 1e-9);
        let is_clear = |index: usize, suspect: Suspect| {
            let bound = program.result_bound(&self.bounds, index);
            let samples = is_sampled.then(|| program.result(&self.samples, index));
            let is_undefined = samples.is_some_and(|samples| samples.iter().any(|sample| sample.is_nan()));
            match suspect {
                Suspect::Rate(row) => {
                    bound.doubt == 0.0
                        || lanes.clone().all(|lane| {
                            let at = row * width + lane;
                            let size = stepper.start[at].abs().max(stepper.end[at].abs());
                            bound.doubt * stepper.length * convoy.speeds[lane] <= allowed(size)
                        })
                }
                // The error of the step has the say on what is not a number.
                _ if !convoy.is_scanned || is_undefined => true,
                Suspect::Level(position) => {
                    let (index, switch) = &field.switches[position];
                    let holds = |level| switch.value_at(level) == convoy.points[0].values[*index];
                    let is_calm = bound.doubt.is_finite() && bound.doubt <= self.tolerance * bound.width();
                    holds(bound.low) && holds(bound.high) || is_calm && samples.is_some_and(is_monotone)
                }
                Suspect::Gauge(gauge) => {
                    let peak = samples.unwrap_or_default().iter().copied().fold(self.peaks[gauge], f64::max);
                    bound.high <= peak + allowed(peak.abs())
                }
            }
        };
        field.suspects.iter().enumerate().find_map(|(index, &it)| (!is_clear(index, it)).then_some(it))
    }
}
