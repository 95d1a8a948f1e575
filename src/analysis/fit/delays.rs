//! Moving a point by what it means for the delays: their lengths and their spreads.

use super::coordinates::Coordinates;
use super::matrix::{Matrix, along};
use super::surface::shifted;
use crate::expr::{Leaf, Scope};
use crate::ir::Model;
use crate::net::Distribution;

/// The laws of the aging clocks that some axis moves.
pub struct Delays<'a> {
    coordinates: &'a Coordinates,
    laws: Vec<(&'a Distribution, Vec<usize>)>,
    marking: Vec<u32>,
    inputs: Vec<f64>,
}

/// The logs of a delay's mean and standard deviation.
type Outline = [f64; 2];

impl<'a> Delays<'a> {
    pub fn new(model: &'a Model, coordinates: &'a Coordinates, inputs: Vec<f64>) -> Delays<'a> {
        let clocks = model.net().transitions.iter().zip(model.lanes()).filter(|clock| clock.1.is_some());
        let laws = clocks.filter_map(|(transition, _)| {
            let delay = transition.delay()?;
            let moves =
                |&axis: &usize| delay.reads(&|leaf| leaf == Leaf::Param(coordinates.axes[axis].param));
            let axes: Vec<usize> = (0..coordinates.axes.len()).filter(moves).collect();
            (!axes.is_empty()).then_some((delay, axes))
        });
        Delays { coordinates, laws: laws.collect(), marking: vec![0; model.net().places.len()], inputs }
    }

    pub fn count(&self) -> usize {
        self.laws.len()
    }

    /// With each delay's spread a fair share of its mean, as far as the axes allow. Such laws find every log
    /// plausible, so a climb from there feels hills that are far away.
    pub fn broadened(&self, point: Vec<f64>) -> Vec<f64> {
        const SHARE: f64 = 0.35;
        (0..self.count()).fold(point, |point, clock| match self.outline(clock, &point) {
            Some([mean, _]) => self.steered(clock, point, [mean, mean + SHARE.ln()]),
            None => point,
        })
    }

    /// The point with two delays swapped, for each pair: those of like length first.
    pub fn swaps(&self, point: &[f64]) -> impl Iterator<Item = Vec<f64>> {
        let lengths: Vec<f64> =
            (0..self.count()).map(|clock| self.outline(clock, point).map_or(f64::NAN, |it| it[0])).collect();
        let mut pairs: Vec<_> =
            (0..self.count()).flat_map(|one| (0..one).map(move |other| (one, other))).collect();
        let gap = |&(one, other): &(usize, usize)| (lengths[one] - lengths[other]).abs();
        pairs.sort_by(|a, b| gap(a).total_cmp(&gap(b)));
        pairs.into_iter().filter_map(move |pair| self.swapped(point, pair))
    }

    /// With each of two delays made as like the other as the axes allow.
    fn swapped(&self, point: &[f64], (one, other): (usize, usize)) -> Option<Vec<f64>> {
        let outlines = [self.outline(one, point)?, self.outline(other, point)?];
        Some(self.steered(other, self.steered(one, point.to_vec(), outlines[1]), outlines[0]))
    }

    fn outline(&self, clock: usize, point: &[f64]) -> Option<Outline> {
        let params = self.coordinates.values(point);
        let scope =
            Scope { params: &params, marking: &self.marking, inputs: &self.inputs, ..Scope::default() };
        let delay = self.laws[clock].0.delay(&scope).ok()?;
        // A `fixed` delay has no spread to steer.
        let outline = [delay.mean().ln(), delay.sd().max(1e-9 * delay.mean()).ln()];
        outline.iter().all(|ln| ln.is_finite()).then_some(outline)
    }

    fn steered(&self, clock: usize, mut point: Vec<f64>, wanted: Outline) -> Vec<f64> {
        const STEPS: usize = 8;
        for _ in 0..STEPS {
            let step = self.step_towards(clock, &point, wanted);
            let Some(next) = step.filter(|next| self.outline(clock, next).is_some()) else { break };
            point = next;
        }
        point
    }

    /// One of Gauss and Newton's, in which the mean matters far more than the spread.
    fn step_towards(&self, clock: usize, point: &[f64], wanted: Outline) -> Option<Vec<f64>> {
        const WEIGHTS: Outline = [1000.0, 1.0];
        const DAMPING: f64 = 0.02;
        const NUDGE: f64 = 1e-4;
        let (axes, here) = (&self.laws[clock].1, self.outline(clock, point)?);
        let nudged = axes.iter().map(|&axis| self.outline(clock, &shifted(point, axis, NUDGE)));
        let nudged: Vec<Outline> = nudged.collect::<Option<_>>()?;
        let mut normal = Matrix::from_fn(axes.len(), |i, j| DAMPING * f64::from(i == j));
        let mut pull = vec![0.0; axes.len()];
        for (k, weight) in WEIGHTS.into_iter().enumerate() {
            let slopes: Vec<f64> = nudged.iter().map(|there| (there[k] - here[k]) / NUDGE).collect();
            normal.add_outer(weight, &slopes);
            pull = along(&pull, weight * (wanted[k] - here[k]).clamp(-0.5, 0.5), &slopes);
        }
        let mut next = point.to_vec();
        for (&axis, step) in axes.iter().zip(normal.solve(&pull, 0.0)) {
            let scale = self.coordinates.axes[axis].scale;
            let stride = scale.stride(point[axis]);
            next[axis] = scale.confine(point[axis] + step.clamp(-stride, stride));
        }
        Some(next)
    }
}
