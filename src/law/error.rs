//! Arguments that make no law.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LawError {
    #[error("`{argument}` of `{family}` must be {requirement}, but it is {value}")]
    Argument { family: &'static str, argument: &'static str, requirement: String, value: f64 },
    #[error("a histogram needs one more edge than weights, but it has {edges} edges and {weights} weights")]
    Bins { edges: usize, weights: usize },
    #[error("the weights of `{family}` are all zero")]
    NoWeight { family: &'static str },
    #[error("the probabilities must sum to 1, but they sum to {sum}")]
    Sum { sum: f64 },
    #[error("`{family}` can describe a measurement, but not a duration")]
    NotADuration { family: &'static str },
    #[error("a duration cannot be negative, and this distribution lies below zero")]
    Negative,
}

/// Checks the arguments of the family with this name.
#[derive(Clone, Copy)]
pub(super) struct Arguments(pub &'static str);

type Checked = Result<f64, LawError>;

impl Arguments {
    #[inline]
    pub fn finite(self, argument: &'static str, value: f64) -> Checked {
        self.require(argument, value, true, || "a finite number".into())
    }

    #[inline]
    pub fn above(self, argument: &'static str, value: f64, bound: f64) -> Checked {
        self.require(argument, value, value > bound, || format!("a finite number above {bound}"))
    }

    #[inline]
    pub fn at_least(self, argument: &'static str, value: f64, bound: f64) -> Checked {
        self.require(argument, value, value >= bound, || format!("a finite number, {bound} or more"))
    }

    #[inline]
    pub fn between(self, argument: &'static str, value: f64, low: f64, high: f64) -> Checked {
        self.require(argument, value, (low..=high).contains(&value), || format!("between {low} and {high}"))
    }

    /// The sum of weights that are to be shares of it.
    pub fn total_weight(self, weights: impl Iterator<Item = f64>) -> Checked {
        let total = weights.map(|weight| self.at_least("weight", weight, 0.0)).sum::<Checked>()?;
        if total > 0.0 { self.finite("weight", total) } else { Err(LawError::NoWeight { family: self.0 }) }
    }

    #[inline]
    fn require(self, argument: &'static str, value: f64, met: bool, wording: impl Fn() -> String) -> Checked {
        if met && value.is_finite() {
            return Ok(value);
        }
        Err(LawError::Argument { family: self.0, argument, requirement: wording(), value })
    }
}
