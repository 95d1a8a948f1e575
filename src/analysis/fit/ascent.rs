//! Climbing the surface by a quasi-Newton method.
//!
//! The curvature is taken afresh at each point from the scatter of the slopes, which is nearly right near
//! the top and knows each axis's scale far from it. The last few steps then correct it, as in BFGS.

use super::Setback;
use super::matrix::{Matrix, along, dot};
use super::surface::{Slope, Surface};

const MOST_STEPS: usize = 200;
const REMEMBERED_STEPS: usize = 16;
/// A step that gains more than this says little about the curvature where it ends.
const FAR_GAIN: f64 = 10.0;
/// The most strides that one step may take along an axis.
const LONGEST_STEP: f64 = 2.0;

#[derive(Clone)]
pub struct Climber {
    pub point: Vec<f64>,
    pub slope: Slope,
    /// The axes along which it moves.
    pub axes: Vec<usize>,
    pub steps: usize,
}

/// A step, and by how much the gradient fell over it.
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
}

/// Where a search along a direction ends.
struct Footing {
    /// Relative to the step that was proposed.
    length: f64,
    point: Vec<f64>,
    slope: Option<Slope>,
}

impl Climber {
    pub fn new(surface: &Surface, point: Vec<f64>) -> Result<Climber, Setback> {
        Ok(Climber { slope: surface.first_slope(&point)?, axes: (0..point.len()).collect(), point, steps: 0 })
    }

    pub fn move_to(&mut self, surface: &Surface, point: Vec<f64>) -> Result<(), Setback> {
        self.slope = surface.slope(&point, &self.axes, &self.slope.spreads())?;
        self.point = point;
        Ok(())
    }

    /// Goes on until less than `aim` is left to gain, and tells whether it got there. `curvature` is a
    /// better guess than the slope's own, for the axes along which it moves.
    pub fn climb(
        &mut self,
        surface: &Surface,
        aim: f64,
        curvature: Option<&Matrix>,
    ) -> Result<bool, Setback> {
        let (mut secants, mut crawls) = (Vec::new(), 0);
        for _ in 0..MOST_STEPS {
            let gradient = self.on_axes(&self.slope.gradient);
            let direction = self.direction(surface, &gradient, curvature, &secants);
            let rise = dot(&gradient, &direction);
            if rise / 2.0 < aim {
                return Ok(true);
            }
            let Some(Footing { length, point, slope }) = self.search(surface, &direction, rise) else {
                if std::mem::take(&mut secants).is_empty() {
                    break;
                }
                continue;
            };
            let (step, before) = (self.on_axes(&along(&point, -1.0, &self.point)), self.slope.value);
            match slope {
                Some(slope) => (self.point, self.slope) = (point, slope),
                None => self.move_to(surface, point)?,
            }
            self.steps += 1;
            if self.slope.value - before > FAR_GAIN {
                secants.clear();
            }
            let fall = along(&gradient, -1.0, &self.on_axes(&self.slope.gradient));
            secants.extend((dot(&step, &fall) > 0.0).then_some(Secant { step, fall }));
            secants.drain(..secants.len().saturating_sub(REMEMBERED_STEPS));
            crawls = if length < 0.02 || self.slope.value - before < aim / 10.0 { crawls + 1 } else { 0 };
            if crawls == 3 {
                break;
            }
        }
        Ok(false)
    }

    pub fn on_axes(&self, vector: &[f64]) -> Vec<f64> {
        self.axes.iter().map(|&axis| vector[axis]).collect()
    }

    /// Where a direction on its axes leads.
    pub fn reach(&self, surface: &Surface, length: f64, direction: &[f64]) -> Vec<f64> {
        let mut point = self.point.clone();
        for (&axis, step) in self.axes.iter().zip(direction) {
            point[axis] = surface.coordinates.axes[axis].scale.confine(point[axis] + length * step);
        }
        point
    }

    fn direction(
        &self,
        surface: &Surface,
        gradient: &[f64],
        curvature: Option<&Matrix>,
        secants: &[Secant],
    ) -> Vec<f64> {
        let size = self.axes.len();
        let guess = |i: usize, j: usize| {
            curvature
                .map_or_else(|| self.slope.information[(self.axes[i], self.axes[j])], |known| known[(i, j)])
        };
        let guess = Matrix::from_fn(size, guess);
        let ln_ratio = |secant: &Secant| {
            (dot(&secant.step, &secant.fall) / dot(&secant.step, &guess.times(&secant.step)).abs())
                .ln()
                .clamp(-3.0, 3.0)
        };
        let factor = (secants.iter().map(ln_ratio).sum::<f64>() / secants.len().max(1) as f64).exp();
        let mut matrix = Matrix::from_fn(size, |i, j| factor * guess[(i, j)]);
        for Secant { step, fall } in secants {
            let expected = matrix.times(step);
            if dot(step, &expected) > 0.0 {
                matrix.add_outer(-1.0 / dot(step, &expected), &expected);
                matrix.add_outer(1.0 / dot(step, fall), fall);
            }
        }
        // Where the surface flattens towards a bound, this keeps one axis from taking the whole step.
        for (index, stride) in self.strides(surface).enumerate() {
            matrix[(index, index)] += gradient[index].abs() / (LONGEST_STEP * stride);
        }
        matrix.solve(gradient, 1e-8)
    }

    fn strides(&self, surface: &Surface) -> impl Iterator<Item = f64> {
        self.axes.iter().map(|&axis| surface.coordinates.axes[axis].scale.stride(self.point[axis]))
    }

    /// A higher point in a direction along which the surface begins to `rise`.
    fn search(&self, surface: &Surface, direction: &[f64], rise: f64) -> Option<Footing> {
        const MOST_RETREATS: usize = 10;
        let strides = direction.iter().zip(self.strides(surface)).map(|(step, stride)| step.abs() / stride);
        let longest = LONGEST_STEP / strides.fold(0.0, f64::max);
        let reach = |length: f64| self.reach(surface, length, direction);
        let gain_at = |length: f64| surface.value(&reach(length)) - self.slope.value;
        let proposed = longest.min(1.0);
        // Near the top the first try is nearly always taken, so a cheap slope comes with its value.
        let is_eager = rise < 2.0 * FAR_GAIN && self.axes.iter().all(|&axis| !surface.is_rough[axis]);
        let slope = is_eager
            .then(|| surface.slope(&reach(proposed), &self.axes, &self.slope.spreads()).ok())
            .flatten();
        let mut length = proposed;
        let mut gain = slope.as_ref().map_or_else(|| gain_at(length), |slope| slope.value - self.slope.value);
        while gain > 0.8 * length * rise && 2.5 * length <= longest {
            match gain_at(2.5 * length) {
                further if further > gain => (length, gain) = (2.5 * length, further),
                _ => break,
            }
        }
        for _ in 0..MOST_RETREATS {
            if gain > 1e-3 * length * rise {
                let slope = slope.filter(|_| length == proposed);
                return Some(Footing { length: length / proposed, point: reach(length), slope });
            }
            // The top of the parabola through what is known.
            length *= (0.5 / (1.0 - gain / (length * rise))).clamp(0.2, 0.5);
            gain = gain_at(length);
        }
        None
    }
}
