//! One param's likelihood curve, with the others at their best for each of its values.

use super::ascent::Climber;
use super::coordinates::{Coordinates, Scale};
use super::estimate::{Estimate, Standing, Z};
use super::summit::Precision;
use super::surface::Surface;
use crate::net::{Net, ParamId};

/// The curve is followed until it has fallen this far, which is past the 99% interval.
const DEPTH: f64 = 3.5;
const MOST_TRIES: usize = 40;
const MOST_HALVINGS: usize = 6;

#[derive(Clone, Debug)]
pub struct Profile {
    pub param: ParamId,
    /// Values in rising order, and how far the log-likelihood lies below that of the fit: infinitely far
    /// where a trace is impossible.
    pub points: Vec<(f64, f64)>,
    /// The 95% interval of the likelihood ratio. A side on which the curve stays high ends at the bound.
    pub interval: (f64, f64),
}

/// The fit that a profile starts from.
pub struct Peak<'a> {
    pub net: &'a Net,
    pub surface: &'a Surface<'a>,
    pub free: &'a [ParamId],
    pub estimates: &'a [Estimate],
    pub value: f64,
}

impl Peak<'_> {
    pub fn profile(&self, param: ParamId) -> Profile {
        let (below, above) = rayon::join(|| self.flank(param, -1.0), || self.flank(param, 1.0));
        let bounds = self.net.params[param].bounds;
        let interval = (crossing(&below).unwrap_or(bounds.0), crossing(&above).unwrap_or(bounds.1));
        Profile {
            param,
            points: below.into_iter().rev().chain(above.into_iter().skip(1)).collect(),
            interval,
        }
    }

    /// The points from the estimate outwards.
    fn flank(&self, param: ParamId, side: f64) -> Vec<(f64, f64)> {
        let Estimate { value, standing } = &self.estimates[param];
        let scale = Scale::new(self.net.params[param].bounds, self.net.params[param].value);
        let mut position = scale.confine(scale.position(*value));
        let mut step = match standing {
            Standing::Determined { se, .. } => (0.5 * se / scale.rate(*value)).min(0.5),
            Standing::AtCorner => 1e-3,
            _ => 0.5,
        };
        let others: Vec<ParamId> = self.free.iter().copied().filter(|&other| other != param).collect();
        let mut values: Vec<f64> = self.estimates.iter().map(|estimate| estimate.value).collect();
        let (mut points, mut halvings) = (vec![(*value, 0.0)], 0);
        for _ in 0..MOST_TRIES {
            let ((last, fallen), next) = (points[points.len() - 1], scale.confine(position + side * step));
            let mut tried = values.clone();
            tried[param] = scale.value(next);
            if fallen >= DEPTH || next == position || (tried[param] - last) * side <= 0.0 {
                break;
            }
            let fall = self.value - self.best_with(&mut tried, &others);
            if fall.is_finite() && fall - fallen > DEPTH / 2.0 && halvings < MOST_HALVINGS {
                (step, halvings) = (step / 2.0, halvings + 1);
                continue;
            }
            // On the unconstrained scale, a long stretch next to a bound is as good as the bound itself.
            if fall > 0.005 || !matches!(standing, Standing::AtBound(_) | Standing::FillsChoice) {
                points.push((tried[param], fall));
            }
            (position, values) = (next, tried);
            step = if fall - fallen < 0.05 { (2.0 * step).min(2.0 * scale.stride(position)) } else { step };
        }
        points
    }

    /// Moves the `free` values to their best.
    fn best_with(&self, values: &mut Vec<f64>, free: &[ParamId]) -> f64 {
        let surface = self.surface.over(Coordinates::new(self.net, values, free));
        let best = Climber::new(&surface, surface.coordinates.origin()).and_then(|mut climber| {
            climber.climb(&surface, Precision::of(&surface).aim.max(1e-4), None)?;
            *values = surface.coordinates.values(&climber.point);
            Ok(climber.slope.value)
        });
        best.unwrap_or(f64::NEG_INFINITY)
    }
}

/// Where a flank leaves the 95% interval. The root of the fall is nearly a straight line.
fn crossing(flank: &[(f64, f64)]) -> Option<f64> {
    let root = |point: (f64, f64)| (2.0 * point.1.max(0.0)).sqrt();
    let pair = flank.windows(2).find(|pair| root(pair[1]) > Z)?;
    Some(pair[0].0 + (pair[1].0 - pair[0].0) * (Z - root(pair[0])) / (root(pair[1]) - root(pair[0])))
}
