//! The unconstrained scale on which params are fitted.
//!
//! Every point of it respects the params' bounds and lets the probabilities of each choice sum to 1.

use crate::expr::{Binary, Expr, Leaf, Scope};
use crate::net::{Distribution, Net, ParamId};

/// An axis for each param that is free to move.
#[derive(Clone, Debug)]
pub struct Coordinates {
    pub axes: Vec<Axis>,
    /// All params, with the values that those without an axis keep.
    base: Vec<f64>,
    pools: Vec<Pool>,
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub param: ParamId,
    pub scale: Scale,
}

/// Maps the whole line onto a range: by a logit, a logarithm or a factor.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    /// A typical value, or distance from the only bound.
    unit: f64,
}

/// Params that are probabilities of one choice. Each takes a share of what those before it have left.
#[derive(Clone, Debug)]
struct Pool {
    members: Vec<ParamId>,
    room: f64,
    /// Without an `else`, the last member takes the rest and has no axis.
    is_closed: bool,
}

impl Coordinates {
    /// `values` has one for each param of the net, and `free` lists those that may move.
    pub fn new(net: &Net, values: &[f64], free: &[ParamId]) -> Coordinates {
        let mut pools: Vec<Pool> = Vec::new();
        for pool in choices(net).iter().filter_map(|choice| Pool::new(choice, values, free)) {
            if !pools.iter().flat_map(|known| &known.members).any(|member| pool.members.contains(member)) {
                pools.push(pool);
            }
        }
        let has_axis = |&&param: &&ParamId| pools.iter().all(|pool| pool.follower() != Some(param));
        let axis =
            |&param: &ParamId| Axis { param, scale: Scale::new(net.params[param].bounds, values[param]) };
        Coordinates { axes: free.iter().filter(has_axis).map(axis).collect(), base: values.to_vec(), pools }
    }

    /// The value of every param at a point.
    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        let mut values = self.base.clone();
        for (axis, &position) in self.axes.iter().zip(point) {
            values[axis.param] = self.scale_after(axis, &values).value(position);
        }
        for pool in &self.pools {
            pool.follower().into_iter().for_each(|last| values[last] = pool.left_for(last, &values));
        }
        values
    }

    /// The point of the values that it was made with, moved off any bound that they lie on.
    pub fn origin(&self) -> Vec<f64> {
        let mut values = self.base.clone();
        let place = |axis: &Axis| {
            let scale = self.scale_after(axis, &values);
            let position = scale.position_inside(values[axis.param]);
            values[axis.param] = scale.value(position);
            position
        };
        self.axes.iter().map(place).collect()
    }

    /// The axes along which a param changes.
    pub fn movers(&self, param: ParamId) -> Vec<usize> {
        let pool = self.pool_of(param).map_or(&[][..], |pool| &pool.members);
        let moves = |other: ParamId| other == param || (other < param && pool.contains(&other));
        (0..self.axes.len()).filter(|&axis| moves(self.axes[axis].param)).collect()
    }

    fn pool_of(&self, param: ParamId) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.members.contains(&param))
    }

    /// An axis's scale, given the values of the params before it.
    fn scale_after(&self, axis: &Axis, values: &[f64]) -> Scale {
        let Some(pool) = self.pool_of(axis.param) else { return axis.scale };
        let high = axis.scale.high.min(pool.left_for(axis.param, values));
        Scale { low: axis.scale.low.clamp(0.0, high), high, ..axis.scale }
    }
}

impl Scale {
    /// This far out, a value is as good as on its bound.
    const FAR: f64 = 25.0;

    pub fn new((low, high): (f64, f64), typical: f64) -> Scale {
        let anchor = [low, high].into_iter().find(|bound| bound.is_finite()).unwrap_or(0.0);
        Scale { low, high, unit: if typical == anchor { 1.0 } else { (typical - anchor).abs() } }
    }

    pub fn value(self, position: f64) -> f64 {
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => self.low + (self.high - self.low) / (1.0 + (-position).exp()),
            (true, false) => self.low + self.unit * position.exp(),
            (false, true) => self.high - self.unit * (-position).exp(),
            (false, false) => self.unit * position,
        }
    }

    pub fn position(self, value: f64) -> f64 {
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => ((value - self.low) / (self.high - value)).ln(),
            (true, false) => ((value - self.low) / self.unit).ln(),
            (false, true) => -((self.high - value) / self.unit).ln(),
            (false, false) => value / self.unit,
        }
    }

    /// How fast the value changes with the position.
    pub fn rate(self, value: f64) -> f64 {
        match (self.low.is_finite(), self.high.is_finite()) {
            (true, true) => (value - self.low) * (self.high - value) / (self.high - self.low),
            (false, false) => self.unit,
            _ => (value - self.low).min(self.high - value),
        }
    }

    /// The bound on the side of this sign, which may be infinite.
    pub fn bound(self, side: f64) -> f64 {
        if side < 0.0 { self.low } else { self.high }
    }

    /// The nearest position that rounding can tell from the bounds.
    pub fn confine(self, position: f64) -> f64 {
        if self.is_linear() { position } else { position.clamp(-Scale::FAR, Scale::FAR) }
    }

    /// A long step from a position: one that changes the value severalfold.
    pub fn stride(self, position: f64) -> f64 {
        if self.is_linear() { position.abs().max(1.0) } else { 1.0 }
    }

    fn is_linear(self) -> bool {
        self.low.is_infinite() && self.high.is_infinite()
    }

    fn position_inside(self, value: f64) -> f64 {
        const NEAR: f64 = 4.0;
        match value {
            _ if value <= self.low => -NEAR,
            _ if value >= self.high => NEAR,
            _ => self.confine(self.position(value)),
        }
    }
}

impl Pool {
    /// `None` unless the probabilities are free params, constants and at most an `else`.
    fn new(choice: &[&Expr], values: &[f64], free: &[ParamId]) -> Option<Pool> {
        let varies = |leaf| !matches!(leaf, Leaf::Param(param) if !free.contains(&param));
        let (mut members, mut room, mut others) = (Vec::new(), 1.0, 0);
        for probability in choice {
            match **probability {
                _ if !probability.reads(&varies) => {
                    room -= probability.eval(&Scope { params: values, ..Scope::default() });
                }
                Expr::Leaf(Leaf::Param(param)) if !members.contains(&param) => members.push(param),
                _ => others += 1,
            }
        }
        members.sort_unstable();
        let binds = members.len() > 1 || (members.len() == 1 && room < 1.0);
        (binds && others <= 1).then_some(Pool { members, room, is_closed: others == 0 })
    }

    fn follower(&self) -> Option<ParamId> {
        self.members.last().copied().filter(|_| self.is_closed)
    }

    fn left_for(&self, param: ParamId, values: &[f64]) -> f64 {
        let before = self.members.iter().take_while(|&&member| member != param);
        (self.room - before.map(|&member| values[member]).sum::<f64>()).max(0.0)
    }
}

/// Every list of probabilities in the net.
fn choices(net: &Net) -> Vec<Vec<&Expr>> {
    let outcomes = net.transitions.iter().map(|transition| &transition.outcomes).chain(&net.initial.choices);
    let mut choices: Vec<Vec<&Expr>> =
        outcomes.map(|outcomes| outcomes.iter().map(|outcome| &outcome.probability).collect()).collect();
    let mut laws: Vec<&Distribution> = net.observations.iter().map(|observed| &observed.law).collect();
    for transition in &net.transitions {
        choices.push(transition.emissions.iter().map(|emission| &emission.probability).collect());
        laws.extend(transition.measurements.iter().map(|measured| &measured.law));
        laws.extend(transition.delay());
    }
    while let Some(law) = laws.pop() {
        match law {
            Distribution::Choice(outcomes) => {
                choices.push(outcomes.iter().map(|outcome| &outcome.1).collect())
            }
            Distribution::Case(arms) => laws.extend(arms.iter().map(|arm| &arm.1)),
            Distribution::Mixture(parts) => {
                let weights: Vec<&Expr> = parts.iter().map(|part| &part.1).collect();
                choices.extend(sums_to_one(&weights, net).then_some(weights));
                laws.extend(parts.iter().map(|part| &part.0));
            }
            Distribution::Family(..) | Distribution::Histogram { .. } => {}
        }
    }
    choices.into_iter().map(|choice| unscaled(&choice, net).unwrap_or(choice)).collect()
}

/// The probabilities of a choice without an `else` are divided by their sum. This gives them as they were
/// written, if several are params and that sum is 1.
fn unscaled<'n>(choice: &[&'n Expr], net: &Net) -> Option<Vec<&'n Expr>> {
    let written = |probability: &&'n Expr| match probability {
        Expr::Binary(Binary::Div, parts) => Some(&parts[0]),
        _ => None,
    };
    let written: Vec<&Expr> = choice.iter().map(written).collect::<Option<_>>()?;
    let params = written.iter().filter(|part| matches!(part, Expr::Leaf(Leaf::Param(_)))).count();
    (params > 1 && sums_to_one(&written, net)).then_some(written)
}

fn sums_to_one(parts: &[&Expr], net: &Net) -> bool {
    let scope = Scope { params: &net.param_values(), ..Scope::default() };
    parts.iter().all(|part| part.is_fixed())
        && (parts.iter().map(|part| part.eval(&scope)).sum::<f64>() - 1.0).abs() < 1e-4
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn every_point_is_a_valid_model(point in prop::collection::vec(-25.0..25.0, 6)) {
            let net = crate::check::from_text(
                "symbol A, B, C
                 param a: probability = 0.2  param b: probability = 0.3
                 param c: probability = 0.5  param d: probability = 0.25  param e: probability = 0.25
                 param wait: real = 3 in 2..5  param speed: rate = 2
                 transition open after exponential(mean: wait) emit { A: a, B: b, silent: 0.1, C: else }
                 transition closed after exponential(rate: speed) emit { A: c, B: d, C: e }",
            ).unwrap();
            let coordinates = Coordinates::new(&net, &net.param_values(), &[0, 1, 2, 3, 4, 5, 6]);
            prop_assert_eq!(coordinates.axes.len(), 6);
            let values = coordinates.values(&point);
            prop_assert!(values[0] + values[1] <= 0.9 + 1e-15);
            prop_assert!((values[2] + values[3] + values[4] - 1.0).abs() < 1e-15);
            let again = coordinates.values(&coordinates.origin());
            for ((param, value), again) in net.params.iter().zip(values).zip(again) {
                prop_assert!((param.bounds.0..=param.bounds.1).contains(&value));
                prop_assert!((param.value - again).abs() < 1e-12);
            }
        }
    }
}
