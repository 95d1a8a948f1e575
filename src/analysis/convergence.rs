//! The limit of a number that was computed at several finenesses, and how far to trust it.
//!
//! Each fineness gives a guess at the limit. If the errors of the guesses fall as a power of the fineness,
//! the *order*, then a known share of the distance from any earlier guess to the last is still to come.
//! The error is the largest of those amounts, so two guesses that agree by chance cannot hide it.

use crate::engine::Convergence;

/// A fineness, and the number there.
pub type Rung = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub value: f64,
    pub error: f64,
}

/// The least order that can be told from no convergence at all.
pub const LEAST_ORDER: f64 = 0.2;

impl Convergence {
    /// The rungs go from coarse to fine. An order that they show is believed down to `least_order`.
    pub fn limit(self, rungs: &[Rung], least_order: f64) -> Limit {
        /// Extrapolation is never trusted to remove the last of an error.
        const MISTRUST: f64 = 0.03;
        let extrapolate = |pair: &[Rung]| {
            let [(coarse, before), (fine, number)] = [pair[0], pair[1]];
            (fine, number + self.remainder(coarse, fine) * (number - before))
        };
        let guesses: smallvec::SmallVec<[Rung; 4]> = match self {
            Convergence::Square | Convergence::Slow if rungs.len() > 2 => {
                rungs.windows(2).map(extrapolate).collect()
            }
            _ => rungs.into(),
        };
        let Some(&(finest, value)) = guesses.last() else { return Limit { value: f64::NAN, error: 0.0 } };
        let order = self.order(rungs, least_order);
        let to_come =
            |&(fineness, guess): &Rung| (value - guess).abs() * share_to_come(fineness, finest, order);
        let least = MISTRUST * (value - rungs[rungs.len() - 1].1).abs();
        Limit { value, error: guesses[..guesses.len() - 1].iter().map(to_come).fold(least, f64::max) }
    }

    /// How many times the change between two finenesses extrapolation adds.
    pub fn remainder(self, coarse: f64, fine: f64) -> f64 {
        if matches!(self, Convergence::Erratic | Convergence::Noisy) {
            0.0
        } else {
            share_to_come(coarse, fine, 2.0)
        }
    }

    /// That of the guesses' errors.
    pub fn order(self, rungs: &[Rung], least: f64) -> f64 {
        let &[.., coarse, middle, fine] = rungs else { return 1.0 };
        match (self, observed_order([coarse, middle, fine])) {
            (Convergence::Erratic, _) => 2.5,
            (Convergence::Noisy, _) => 1.0,
            (Convergence::Slow, order) => order.unwrap_or(2.0).min(0.5).max(least),
            // Extrapolation takes out the square, so an order near it leaves the cube.
            (Convergence::Square, Some(order @ 1.0..3.5)) => (4.0 * order - 3.0).min(3.0).max(least),
            (Convergence::Square, order) => order.unwrap_or(2.0).min(2.0).max(least),
        }
    }
}

/// How many times the change between two finenesses is still to come, if errors fall with this order.
fn share_to_come(coarse: f64, fine: f64, order: f64) -> f64 {
    ((fine / coarse).powf(order) - 1.0).recip()
}

/// The order that fits three rungs, or nearly. There is none unless the number keeps its direction.
fn observed_order([coarse, middle, fine]: [Rung; 3]) -> Option<f64> {
    let slope = |a: Rung, b: Rung| (b.1 - a.1) / (b.0 / a.0).ln();
    let order = 2.0 * (slope(coarse, middle) / slope(middle, fine)).ln() / (fine.0 / coarse.0).ln();
    order.is_finite().then_some(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(convergence: Convergence, error: impl Fn(f64) -> f64) -> Limit {
        convergence
            .limit(&[2.0, 3.0, 4.0, 6.0].map(|fineness| (fineness, 1.0 + error(fineness))), LEAST_ORDER)
    }

    #[test]
    fn the_error_is_of_the_right_size_at_any_order() {
        for order in [0.25, 0.5, 1.0, 1.3, 1.7, 2.5, 3.0, 4.0] {
            let Limit { value, error } = limit(Convergence::Square, |fineness| fineness.powf(-order));
            assert!((0.2..3.0).contains(&((value - 1.0).abs() / error)), "{order}: {value} ± {error}");
        }
    }

    #[test]
    fn a_square_is_removed() {
        let Limit { value, error } = limit(Convergence::Square, |fineness| fineness.powi(-2));
        assert!((value - 1.0).abs() < 1e-12 && error < 1e-3);
    }

    #[test]
    fn agreement_by_chance_hides_nothing() {
        let Limit { value, error } =
            limit(Convergence::Erratic, |fineness| if fineness < 4.0 { -0.1 } else { 0.02 });
        assert!((value - 1.0).abs() < error);
    }
}
