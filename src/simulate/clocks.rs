//! Which transitions are enabled, and when the timed ones are due.

use super::parts::leaves;
use super::{Fault, Walk};
use crate::diagnostic::Code;
use crate::expr::Leaf;
use crate::law::{Delay, Random};
use crate::net::{Net, Race, Timing, Transition, TransitionId};
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Clocks<'a> {
    net: &'a Net,
    /// For each transition, those that a firing of it may enable, disable or give another rate.
    affected: Vec<Vec<TransitionId>>,
    /// Those that read a var or `now`.
    drifting: Vec<TransitionId>,
    /// The delays that depend on nothing but params.
    delays: Vec<Option<Delay>>,
    enabled: Vec<bool>,
    /// Infinite for a clock that is not running.
    due: Vec<f64>,
    /// The time left on a paused clock.
    left: Vec<Option<f64>>,
}

/// Sums of `fixed` delays that differ by less than this share end together.
const ROUNDING: f64 = 1e-13;

/// Whether `time` comes no later than `other`, up to rounding.
#[inline]
pub fn is_by(time: f64, other: f64) -> bool {
    time <= other + ROUNDING * other.abs()
}

impl<'a> Clocks<'a> {
    pub fn new(net: &'a Net) -> Clocks<'a> {
        let (mut readers, mut drifting) = (vec![Vec::new(); net.places.len()], Vec::new());
        for (index, transition) in net.transitions.iter().enumerate() {
            for leaf in leaves(transition) {
                match leaf {
                    Leaf::Place(place) => readers[place].push(index),
                    Leaf::Var(_) | Leaf::Now => drifting.push(index),
                    _ => {}
                }
            }
        }
        drifting.dedup();
        let affected_by = |(index, transition): (usize, &Transition)| {
            let neighbours =
                transition.inputs().chain(transition.outputs()).flat_map(|place| &readers[place]);
            let mut all: Vec<_> =
                neighbours.chain(&drifting).chain(&transition.resets).copied().chain([index]).collect();
            all.sort_unstable();
            all.dedup();
            all
        };
        let (params, count) = (net.param_values(), net.transitions.len());
        let constant_delay = |transition: &Transition| match &transition.timing {
            Timing::Timed { delay, .. } if delay.is_fixed() => {
                delay.delay(&crate::expr::Scope { params: &params, ..Default::default() }).ok()
            }
            _ => None,
        };
        Clocks {
            net,
            affected: net.transitions.iter().enumerate().map(affected_by).collect(),
            drifting,
            delays: net.transitions.iter().map(constant_delay).collect(),
            enabled: vec![false; count],
            due: vec![f64::INFINITY; count],
            left: vec![None; count],
        }
    }

    #[inline]
    pub fn is_enabled(&self, transition: TransitionId) -> bool {
        self.enabled[transition]
    }

    /// The next timed firing: of those that are due together, the first written.
    #[inline]
    pub fn next(&self) -> Option<(f64, TransitionId)> {
        let earliest =
            self.due.iter().fold(f64::INFINITY, |least, &due| if due < least { due } else { least });
        let first = self.due.iter().position(|&due| is_by(due, earliest))?;
        earliest.is_finite().then_some((earliest, first))
    }

    /// The longest mean of the delays that depend on nothing but params.
    pub fn slowest(&self) -> f64 {
        self.delays.iter().flatten().map(Delay::mean).filter(|mean| mean.is_finite()).fold(0.0, f64::max)
    }

    /// The longest mean among these transitions' delays that age, or zero.
    pub fn slowest_aging(&self, part: &[TransitionId], walk: &Walk) -> f64 {
        let is_timed = |&&id: &&TransitionId| matches!(self.net.transitions[id].timing, Timing::Timed { .. });
        let delays = part.iter().filter(is_timed).filter_map(|&id| self.delay(id, walk).ok());
        delays.filter(|delay| delay.rate().is_none()).map(|delay| delay.mean()).fold(0.0, f64::max)
    }

    pub fn postpone(&mut self, part: &[TransitionId], time: f64) {
        part.iter().for_each(|&id| self.due[id] += time);
    }

    pub fn clear(&mut self) {
        (0..self.due.len()).for_each(|transition| self.stop(transition));
    }

    /// Makes `time` the new zero.
    pub fn rebase(&mut self, time: f64) {
        self.due.iter_mut().for_each(|due| *due -= time);
    }

    /// Draws the rest of a clock that has run for `age`.
    pub fn set_age(
        &mut self,
        id: TransitionId,
        age: f64,
        walk: &Walk,
        random: &mut Random,
    ) -> Result<(), Fault> {
        let delay = self.delay(id, walk)?;
        if !(age >= 0.0 && delay.ln_survival(age).is_finite()) {
            let clock = &self.net.transitions[id];
            return Err(walk.fault(Code::Value, clock.name.span, clock.unreachable_age(age)));
        }
        let left = delay.sample_remaining(age, random);
        self.stop(id);
        self.left[id] = Some(left);
        self.update(id, walk, random)
    }

    #[inline]
    pub fn after_firing(
        &mut self,
        fired: TransitionId,
        walk: &Walk,
        random: &mut Random,
    ) -> Result<(), Fault> {
        self.stop(fired);
        self.net.transitions[fired].resets.iter().for_each(|&other| self.stop(other));
        (0..self.affected[fired].len())
            .try_for_each(|index| self.update(self.affected[fired][index], walk, random))
    }

    #[inline]
    pub fn after_waiting(&mut self, walk: &Walk, random: &mut Random) -> Result<(), Fault> {
        (0..self.drifting.len()).try_for_each(|index| self.update(self.drifting[index], walk, random))
    }

    pub fn update_all(&mut self, walk: &Walk, random: &mut Random) -> Result<(), Fault> {
        (0..self.due.len()).try_for_each(|transition| self.update(transition, walk, random))
    }

    #[inline]
    fn stop(&mut self, id: TransitionId) {
        (self.enabled[id], self.due[id], self.left[id]) = (false, f64::INFINITY, None);
    }

    #[inline]
    fn update(&mut self, id: TransitionId, walk: &Walk, random: &mut Random) -> Result<(), Fault> {
        let enabled = walk.is_enabled(id);
        let was_enabled = std::mem::replace(&mut self.enabled[id], enabled);
        let Timing::Timed { race, .. } = self.net.transitions[id].timing else { return Ok(()) };
        if !enabled {
            let left = if was_enabled { Some(self.due[id] - walk.now()) } else { self.left[id] };
            (self.due[id], self.left[id]) = (f64::INFINITY, left.filter(|_| race == Race::Age));
        } else if !was_enabled || self.delays[id].is_none() {
            let (left, delay) = (self.left[id].take(), self.delay(id, walk)?);
            // An exponential clock has no memory, so a new draw is the way to give it a new rate.
            if delay.rate().is_some() || !was_enabled {
                let left = left.filter(|_| delay.rate().is_none()).unwrap_or_else(|| delay.sample(random));
                self.due[id] = walk.now() + left.max(0.0);
            }
        }
        Ok(())
    }

    #[inline]
    fn delay(&self, id: TransitionId, walk: &Walk) -> Result<Cow<'_, Delay>, Fault> {
        let Transition { name, timing, .. } = &self.net.transitions[id];
        match (&self.delays[id], timing) {
            (Some(delay), _) => Ok(Cow::Borrowed(delay)),
            (None, Timing::Timed { delay, .. }) => (delay.delay(&walk.state()).map(Cow::Owned))
                .map_err(|error| walk.fault(Code::Value, name.span, format!("in `{name}`, {error}"))),
            (None, _) => Err(walk.fault(Code::Value, name.span, format!("`{name}` has no clock"))),
        }
    }
}
