//! What the shape of a summit says about each param.

use super::coordinates::{Coordinates, Scale};
use super::matrix::{Mode, dot};
use super::summit::{Stance, Summit};
use super::surface::shifted;
use crate::net::{Net, ParamId};

/// The 97.5% point of the normal distribution.
pub const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub standing: Standing,
}

/// How well the logs determine a param.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// The 95% interval is symmetric on the unconstrained scale.
    Determined { se: f64, interval: (f64, f64) },
    /// It was not to be fitted.
    Fixed,
    /// The likelihood rises all the way to this value, which may be infinite.
    AtBound(f64),
    /// With the other probabilities of its choice, it leaves nothing for the rest.
    FillsChoice,
    /// The likelihood peaks in a corner or at a cliff, as it does at the edge of a `uniform`.
    AtCorner,
    /// The likelihood does not change with it.
    Idle,
    /// The likelihood stays the same if these params change along with it.
    Tied(Vec<ParamId>),
}

/// The standing of each param, where `Idle` stands for all that no axis moves.
pub fn estimates(net: &Net, coordinates: &Coordinates, summit: &Summit) -> Vec<Estimate> {
    let values = coordinates.values(&summit.climber.point);
    let leverages = leverages(coordinates, summit);
    let slides = |param: ParamId, mode: &Mode| {
        // What each axis adds to the param's change, against what it would in a direction of its own.
        let unit = |(index, leverage): (usize, &f64)| {
            let modes = summit.firm.iter().chain(&summit.flat);
            leverage * leverage * modes.map(|mode| mode.direction[index].powi(2)).sum::<f64>()
        };
        let size = leverages[param].iter().enumerate().map(unit).sum::<f64>().sqrt();
        dot(&leverages[param], &mode.direction).abs() > 0.05 * size
    };
    let standing = |param: ParamId| {
        let own = coordinates.axes.iter().position(|axis| axis.param == param);
        let bounds = net.params[param].bounds;
        let ridges: Vec<&Mode> = summit.flat.iter().filter(|mode| slides(param, mode)).collect();
        match own.map(|axis| (summit.stances[axis], coordinates.axes[axis].scale)) {
            Some((Stance::End(side), scale))
                if is_short_of(values[param], scale.bound(side)) && side > 0.0 && bounds.1 <= 1.0 =>
            {
                Standing::FillsChoice
            }
            Some((Stance::End(side), scale)) => Standing::AtBound(scale.bound(side)),
            Some((Stance::Corner, _)) => Standing::AtCorner,
            _ if !is_short_of(values[param], bounds.0) && coordinates.movers(param).len() > 1 => {
                Standing::AtBound(bounds.0)
            }
            Some((Stance::Level, _)) => Standing::Idle,
            _ if !ridges.is_empty() => {
                let partner =
                    |&other: &ParamId| other != param && ridges.iter().any(|mode| slides(other, mode));
                Standing::Tied((0..values.len()).filter(partner).collect())
            }
            _ => determined(values[param], bounds, &leverages[param], &summit.firm),
        }
    };
    (0..values.len()).map(|param| Estimate { value: values[param], standing: standing(param) }).collect()
}

fn is_short_of(value: f64, bound: f64) -> bool {
    (value - bound).abs() > 1e-8
}

/// For each param, its derivative along each of the climber's axes.
fn leverages(coordinates: &Coordinates, summit: &Summit) -> Vec<Vec<f64>> {
    const STEP: f64 = 1e-5;
    let point = &summit.climber.point;
    let sides = |&axis: &usize| [-STEP, STEP].map(|step| coordinates.values(&shifted(point, axis, step)));
    let sides: Vec<[Vec<f64>; 2]> = summit.climber.axes.iter().map(sides).collect();
    let of = |param: ParamId| {
        sides.iter().map(|[below, above]| (above[param] - below[param]) / (2.0 * STEP)).collect()
    };
    (0..coordinates.values(point).len()).map(of).collect()
}

fn determined(value: f64, bounds: (f64, f64), leverages: &[f64], modes: &[Mode]) -> Standing {
    let se =
        modes.iter().map(|mode| dot(leverages, &mode.direction).powi(2) / mode.value).sum::<f64>().sqrt();
    if se == 0.0 {
        return Standing::Idle;
    }
    let scale = Scale::new(bounds, value);
    let (centre, half) = (scale.position(value), Z * se / scale.rate(value));
    Standing::Determined { se, interval: (scale.value(centre - half), scale.value(centre + half)) }
}
