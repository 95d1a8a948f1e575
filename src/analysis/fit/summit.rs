//! From where a climb ends to a maximum that has been checked.
//!
//! A climb also ends on a plateau, at a saddle, against a cliff, or where a slope misleads it. Each check
//! here either finds nothing wrong, or changes something and sends the climber on.

use super::Setback;
use super::ascent::Climber;
use super::matrix::{Matrix, Mode, along, dot};
use super::surface::{Surface, shifted};
use rayon::prelude::*;

const MOST_ROUNDS: usize = 12;

pub struct Summit {
    pub climber: Climber,
    /// For each axis.
    pub stances: Vec<Stance>,
    /// Those of the curvature along the climber's axes: where it is clearly curved, and where it is not.
    pub firm: Vec<Mode>,
    pub flat: Vec<Mode>,
    pub is_top: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance {
    Free,
    /// The surface rises all the way to the side of this sign.
    End(f64),
    /// At a cliff or a sharp ridge.
    Corner,
    Level,
}

/// How finely a surface can be read.
#[derive(Clone, Copy)]
pub struct Precision {
    /// What a climb may leave to be gained, and what still counts as the top.
    pub aim: f64,
    enough: f64,
    /// The curvature, relative to that along the axes, below which a direction counts as flat.
    flat: f64,
    /// The steps over which the gradient is differenced, in standard errors.
    steps: &'static [f64],
}

impl Precision {
    pub fn of(surface: &Surface) -> Precision {
        match (surface.is_exact, surface.is_consistent && !surface.is_rough.contains(&true)) {
            (true, true) => Precision { aim: 1e-6, enough: 2e-5, flat: 3e-4, steps: &[3e-4] },
            (true, false) => Precision { aim: 1e-5, enough: 1e-3, flat: 1e-3, steps: &[-0.1, 0.1] },
            (false, _) => Precision { aim: 1e-3, enough: 0.02, flat: 4e-3, steps: &[-0.5, 0.5] },
        }
    }
}

impl Summit {
    pub fn reach(surface: &mut Surface, climber: Climber) -> Result<Summit, Setback> {
        let stances = vec![Stance::Free; climber.point.len()];
        let mut summit = Summit { climber, stances, firm: Vec::new(), flat: Vec::new(), is_top: false };
        let (mut curvature, mut checked_at) = (None, f64::NEG_INFINITY);
        for round in 1..=MOST_ROUNDS {
            let precision = Precision::of(surface);
            let is_level = summit.climber.climb(surface, precision.aim, curvature.take().as_ref())?;
            let may_go_on = round < MOST_ROUNDS;
            if may_go_on && (summit.audit(surface, round)? || summit.review(surface, is_level)?) {
                continue;
            }
            let hessian = summit.curvature(surface, precision)?;
            (summit.firm, summit.flat) =
                hessian.modes().into_iter().partition(|mode| mode.value > precision.flat);
            if may_go_on && summit.leave_saddle(surface, precision)? {
                continue;
            }
            summit.is_top = summit.left_to_gain(precision) < precision.enough;
            let value = summit.climber.slope.value;
            if summit.is_top || value < std::mem::replace(&mut checked_at, value) + precision.aim {
                break;
            }
            curvature = Some(hessian);
        }
        Ok(summit)
    }

    /// Holds slopes that may be inexact against differences, and corrects or replaces those that are off.
    fn audit(&mut self, surface: &mut Surface, round: usize) -> Result<bool, Setback> {
        /// In standard errors: an error beyond this also spoils the curvature.
        const GRAVE: f64 = 0.5;
        const MOST_CORRECTIONS: usize = 4;
        let Climber { point, slope, axes, .. } = &mut self.climber;
        let smooth: Vec<usize> = axes.iter().copied().filter(|&axis| !surface.is_rough[axis]).collect();
        if surface.is_consistent || smooth.is_empty() {
            return Ok(false);
        }
        let (spreads, enough) = (slope.spreads(), Precision::of(surface).enough);
        let (truth, mut is_off) = (surface.differences(point, &smooth, &spreads)?, false);
        for axis in smooth {
            let lack = truth[axis] - std::mem::replace(&mut slope.gradient[axis], truth[axis]);
            surface.correction[axis] += lack;
            let spread = spreads[axis].min(1.0);
            let matters = (lack * spread).powi(2) > enough;
            surface.is_rough[axis] =
                (surface.correction[axis] * spread).abs() > GRAVE || (matters && round > MOST_CORRECTIONS);
            is_off |= matters;
        }
        Ok(is_off)
    }

    /// Looks along single axes: far along those that are nearly flat, and closely along rough ones where
    /// the climb has stalled.
    fn review(&mut self, surface: &Surface, is_level: bool) -> Result<bool, Setback> {
        const VAGUE: f64 = 2.0;
        let (spreads, precision) = (self.climber.slope.spreads(), Precision::of(surface));
        let (before, stances) = (self.climber.slope.value, self.stances.clone());
        let mut scout =
            Scout { surface, point: self.climber.point.clone(), value: before, noise: precision.enough };
        for (axis, stance) in self.stances.iter_mut().enumerate() {
            if *stance == Stance::Corner || (!is_level && surface.is_rough[axis] && *stance == Stance::Free) {
                *stance = scout.look_closely(axis, spreads[axis].min(1.0));
            }
            if *stance != Stance::Corner && spreads[axis] > VAGUE {
                *stance = scout.look_far(axis);
            }
        }
        let has_changed = self.stances != stances || scout.value > before + precision.enough;
        if has_changed {
            self.climber.axes =
                (0..stances.len()).filter(|&axis| self.stances[axis] == Stance::Free).collect();
            self.climber.move_to(surface, scout.point)?;
        }
        Ok(has_changed)
    }

    /// Minus the second derivatives along the climber's axes.
    fn curvature(&self, surface: &Surface, precision: Precision) -> Result<Matrix, Setback> {
        let Climber { point, slope, axes, .. } = &self.climber;
        let spreads = slope.spreads();
        let column = |&axis: &usize| {
            let at = |share: &f64| {
                let step = share * spreads[axis].min(0.5);
                Some((step, surface.slope(&shifted(point, axis, step), axes, &spreads).ok()?.gradient))
            };
            let mut ends: Vec<(f64, Vec<f64>)> = precision.steps.iter().filter_map(at).collect();
            ends.resize(2, (0.0, slope.gradient.clone()));
            let run = ends[0].0 - ends[1].0;
            let fall = self.climber.on_axes(&along(&ends[1].1, -1.0, &ends[0].1));
            fall.iter().map(|fall| if run == 0.0 { 0.0 } else { fall / run }).collect()
        };
        let columns: Vec<Vec<f64>> = axes.par_iter().map(column).collect();
        Ok(Matrix::from_fn(axes.len(), |i, j| (columns[i][j] + columns[j][i]) / 2.0))
    }

    /// Parts of a model that start out alike stay alike under a climb, though they would gain by parting.
    fn leave_saddle(&mut self, surface: &Surface, precision: Precision) -> Result<bool, Setback> {
        let upward = self.flat.iter().filter(|mode| mode.value < -precision.flat);
        let tries = upward.flat_map(|mode| {
            let longest = mode.direction.iter().fold(0.0, |longest: f64, step| longest.max(step.abs()));
            [1.0, -1.0, 0.2, -0.2, 0.03, -0.03]
                .map(|share| self.climber.reach(surface, share / longest, &mode.direction))
        });
        let higher = tries
            .into_iter()
            .find(|point| surface.value(point) > self.climber.slope.value + precision.enough);
        higher.map_or(Ok(false), |point| self.climber.move_to(surface, point).map(|()| true))
    }

    fn left_to_gain(&self, precision: Precision) -> f64 {
        let gradient = self.climber.on_axes(&self.climber.slope.gradient);
        let gain = |mode: &Mode| {
            dot(&mode.direction, &gradient).powi(2) / mode.value.abs().max(precision.flat) / 2.0
        };
        self.firm.iter().chain(&self.flat).map(gain).sum()
    }
}

/// Tries values along one axis after another, and stays at the best.
struct Scout<'s> {
    surface: &'s Surface<'s>,
    point: Vec<f64>,
    value: f64,
    /// Values closer than this count as equal.
    noise: f64,
}

impl Scout<'_> {
    fn value_at(&self, axis: usize, position: f64) -> f64 {
        self.surface.value(&shifted(&self.point, axis, position - self.point[axis]))
    }

    fn look_far(&mut self, axis: usize) -> Stance {
        let paths = [-1.0, 1.0].map(|side| self.path(axis, side));
        let here = (self.point[axis], self.value);
        let best = paths
            .iter()
            .flatten()
            .fold(here, |best, &next| if next.1 > best.1 + self.noise { next } else { best });
        let ends = paths.map(|path| path.last().copied().unwrap_or(here));
        let (stance, rest) = match ends.map(|end| end.1 >= best.1 - self.noise) {
            [true, true] => (Stance::Level, here),
            [false, false] => (Stance::Free, best),
            [is_low, _] => {
                let (side, end) = if is_low { (-1.0, ends[0]) } else { (1.0, ends[1]) };
                let is_bounded = self.surface.coordinates.axes[axis].scale.bound(side).is_finite();
                (Stance::End(side), if is_bounded { end } else { best })
            }
        };
        (self.point[axis], self.value) = rest;
        stance
    }

    /// Positions and values in long steps to one side, until the surface has clearly fallen.
    fn path(&self, axis: usize, side: f64) -> Vec<(f64, f64)> {
        const MOST_STEPS: usize = 10;
        const CLEAR_FALL: f64 = 1.0;
        let scale = self.surface.coordinates.axes[axis].scale;
        let (mut path, mut position) = (Vec::new(), self.point[axis]);
        for _ in 0..MOST_STEPS {
            let next = scale.confine(position + side * 2.5 * scale.stride(position));
            if next == std::mem::replace(&mut position, next) {
                break;
            }
            let value = self.value_at(axis, position);
            path.push((position, value));
            if value < self.value - CLEAR_FALL {
                break;
            }
        }
        path
    }

    /// Closes in on the top with ever shorter steps. A smooth top is flat over the last of them.
    fn look_closely(&mut self, axis: usize, spread: f64) -> Stance {
        const MOST_TRIES: usize = 60;
        let shortest = spread * if self.surface.is_exact { 1e-6 } else { 1e-2 };
        let (mut step, mut side) = (spread / 4.0, 1.0);
        for _ in 0..MOST_TRIES {
            let tried = |side: f64| (side, self.value_at(axis, self.point[axis] + side * step));
            match [side, -side].into_iter().map(tried).find(|tried| tried.1 > self.value) {
                Some(better) => {
                    (side, self.value) = better;
                    self.point[axis] += side * step;
                }
                None if step < shortest => break,
                None => step /= 3.0,
            }
        }
        let near = (1e3 * step).min(spread / 20.0).max(step);
        let fall = |step: f64| {
            2.0 * self.value
                - [-step, step].map(|step| self.value_at(axis, self.point[axis] + step)).iter().sum::<f64>()
        };
        // Over four times the distance a parabola falls sixteen times as far, and a corner four times.
        let (close, further) = (fall(near), fall(4.0 * near));
        if close > self.noise && 8.0 * close >= further { Stance::Corner } else { Stance::Free }
    }
}
