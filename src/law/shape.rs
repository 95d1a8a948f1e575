//! The formulas of each family.

use super::polyline::Polyline;
use super::special::{
    LN_SQRT_TAU, ln_gamma_half_step, ln_gamma_shares, ln_normal_tail, ln_poisson_term, normal_cdf,
    normal_overshoot, normal_quantile, student_tail,
};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

const NEVER: f64 = f64::NEG_INFINITY;

/// One family with checked arguments.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Exponential { rate: f64 },
    Normal(Bell),
    LogNormal(Bell),
    Weibull { scale: f64, shape: f64 },
    Gamma { shape: f64, rate: f64 },
    Polyline(Polyline),
    StudentT { df: f64, location: f64, scale: f64, ln_peak: f64 },
    Poisson { mean: f64 },
}

/// A normal law.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bell {
    mean: f64,
    sd: f64,
    ln_peak: f64,
}

impl Bell {
    #[inline]
    pub fn new(mean: f64, sd: f64) -> Bell {
        Bell { mean, sd, ln_peak: -sd.ln() - LN_SQRT_TAU }
    }

    /// The mean, the reciprocal of the standard deviation, and the log of the peak.
    pub fn coefficients(&self) -> [f64; 3] {
        [self.mean, self.sd.recip(), self.ln_peak]
    }

    #[inline]
    fn score(&self, x: f64) -> f64 {
        (x - self.mean) / self.sd
    }

    #[inline]
    fn ln_density(&self, x: f64) -> f64 {
        self.ln_peak - 0.5 * self.score(x).powi(2)
    }

    fn split_at(&self, below: f64, above: f64) -> f64 {
        self.mean + self.sd * if below < above { normal_quantile(below) } else { -normal_quantile(above) }
    }

    #[inline]
    fn sample(&self, rng: &mut impl Rng) -> f64 {
        self.mean + self.sd * rng.sample::<f64, _>(StandardNormal)
    }
}

impl Shape {
    pub fn student_t(df: f64, location: f64, scale: f64) -> Shape {
        let ln_peak = ln_gamma_half_step(0.5 * df) - (scale * (std::f64::consts::PI * df).sqrt()).ln();
        Shape::StudentT { df, location, scale, ln_peak }
    }

    #[inline]
    pub fn ln_density(&self, x: f64) -> f64 {
        match *self {
            Shape::Normal(bell) => bell.ln_density(x),
            Shape::Polyline(ref line) => line.density(x).ln(),
            Shape::StudentT { df, location, scale, ln_peak } => {
                ln_peak - 0.5 * (df + 1.0) * (((x - location) / scale).powi(2) / df).ln_1p()
            }
            _ if x < 0.0 || x == f64::INFINITY => NEVER,
            Shape::Exponential { rate } => rate.ln() - rate * x,
            Shape::LogNormal(_) if x == 0.0 => NEVER,
            Shape::LogNormal(bell) => bell.ln_density(x.ln()) - x.ln(),
            Shape::Weibull { scale, shape } => weibull(scale, shape, x).1,
            Shape::Gamma { shape, rate } if x == 0.0 => rate.ln() + ln_power(NEVER, shape - 1.0),
            Shape::Gamma { shape, rate } => ln_poisson_term(shape, rate * x) + (shape / x).ln(),
            Shape::Poisson { mean } if x.fract() == 0.0 => ln_poisson_term(x, mean),
            Shape::Poisson { .. } => NEVER,
        }
    }

    /// `ln P(X > x)`
    #[inline]
    pub fn ln_survival(&self, x: f64) -> f64 {
        match *self {
            Shape::Normal(bell) => ln_normal_tail(bell.score(x)),
            Shape::Polyline(ref line) => match line.shares(x) {
                (below, above) if below < above => (-below).ln_1p(),
                (_, above) => above.ln(),
            },
            Shape::StudentT { .. } | Shape::Poisson { .. } => (-self.cdf(x)).ln_1p(),
            _ if x <= 0.0 => 0.0,
            Shape::Exponential { rate: 0.0 } => 0.0,
            Shape::Exponential { rate } => -rate * x,
            Shape::LogNormal(bell) => ln_normal_tail(bell.score(x.ln())),
            Shape::Weibull { scale, shape } => -(x / scale).powf(shape),
            Shape::Gamma { shape, rate } => ln_gamma_shares(shape, rate * x).1,
        }
    }

    #[inline]
    pub fn ln_survival_and_density(&self, x: f64) -> (f64, f64) {
        match *self {
            Shape::Weibull { scale, shape } if x.is_finite() => weibull(scale, shape, x),
            _ => (self.ln_survival(x), self.ln_density(x)),
        }
    }

    pub fn cdf(&self, x: f64) -> f64 {
        match *self {
            Shape::Normal(bell) => normal_cdf(bell.score(x)),
            Shape::Polyline(ref line) => line.shares(x).0,
            Shape::StudentT { df, location, scale, .. } => {
                let tail = student_tail(df, (x - location) / scale);
                if x < location { tail } else { 1.0 - tail }
            }
            _ if x < 0.0 => 0.0,
            Shape::Poisson { .. } if x > 1e15 => 1.0,
            Shape::Poisson { mean } => ln_gamma_shares(x.floor() + 1.0, mean).1.exp(),
            Shape::Gamma { shape, rate } => ln_gamma_shares(shape, rate * x).0.exp(),
            _ => -self.ln_survival(x).exp_m1(),
        }
    }

    /// The point with these shares below and above it, where a formula gives it.
    #[inline]
    pub fn split_at(&self, below: f64, above: f64) -> Option<f64> {
        let hazard = || if below < above { -(-below).ln_1p() } else { -above.ln() };
        match *self {
            Shape::Normal(bell) => Some(bell.split_at(below, above)),
            Shape::LogNormal(bell) => Some(bell.split_at(below, above).exp()),
            Shape::Polyline(ref line) => Some(line.split_at(below, above)),
            Shape::Exponential { rate: 0.0 } => Some(f64::INFINITY),
            Shape::Exponential { rate } => Some(hazard() / rate),
            Shape::Weibull { scale, shape } => Some(scale * hazard().powf(1.0 / shape)),
            Shape::Gamma { .. } | Shape::StudentT { .. } | Shape::Poisson { .. } => None,
        }
    }

    #[inline]
    pub fn sample(&self, rng: &mut impl Rng) -> f64 {
        const CHECKED: &str = "the arguments were checked when the law was made";
        match *self {
            Shape::Exponential { rate } => rng.sample::<f64, _>(Exp1) / rate,
            Shape::Normal(bell) => bell.sample(rng),
            Shape::LogNormal(bell) => bell.sample(rng).exp(),
            Shape::Weibull { scale, shape: 2.0 } => scale * rng.sample::<f64, _>(Exp1).sqrt(),
            Shape::Weibull { scale, shape } => scale * rng.sample::<f64, _>(Exp1).powf(1.0 / shape),
            Shape::Gamma { shape, rate } => {
                rng.sample(rand_distr::Gamma::new(shape, 1.0).expect(CHECKED)) / rate
            }
            Shape::Polyline(ref line) => {
                let below = rng.random();
                line.split_at(below, 1.0 - below)
            }
            Shape::StudentT { df, location, scale, .. } => {
                location + scale * rng.sample(rand_distr::StudentT::new(df).expect(CHECKED))
            }
            Shape::Poisson { mean: 0.0 } => 0.0,
            Shape::Poisson { mean } => rng.sample(rand_distr::Poisson::new(mean).expect(CHECKED)),
        }
    }

    /// The mean and the variance. Where Student's law has none, its centre and infinity.
    pub fn moments(&self) -> (f64, f64) {
        match *self {
            Shape::Exponential { rate } => (1.0 / rate, rate.powi(-2)),
            Shape::Normal(Bell { mean, sd, .. }) => (mean, sd * sd),
            Shape::LogNormal(Bell { mean: mu, sd: sigma, .. }) => {
                let mean = (mu + 0.5 * sigma * sigma).exp();
                (mean, mean * mean * (sigma * sigma).exp_m1())
            }
            Shape::Weibull { scale, shape } => {
                let [first, second] = [1.0, 2.0].map(|order| libm::lgamma(1.0 + order / shape));
                let mean = scale * first.exp();
                (mean, mean * mean * (second - 2.0 * first).exp_m1())
            }
            Shape::Gamma { shape, rate } => (shape / rate, shape / (rate * rate)),
            Shape::Polyline(ref line) => line.moments_above(NEVER),
            Shape::StudentT { df, location, scale, .. } => {
                (location, scale * scale * df / (df - 2.0).max(0.0))
            }
            Shape::Poisson { mean } => (mean, mean),
        }
    }

    /// The mean and the variance of the part above zero, for the families of durations.
    pub fn positive_moments(&self) -> (f64, f64) {
        match *self {
            Shape::Normal(bell) => {
                let overshoot = normal_overshoot(bell.score(0.0));
                (bell.sd * overshoot, bell.sd * bell.sd * (1.0 - overshoot * (overshoot + bell.score(0.0))))
            }
            Shape::Polyline(ref line) => line.moments_above(0.0),
            _ => self.moments(),
        }
    }

    /// `E[max(0, X - x)]` for `x >= 0`, for the families of durations.
    pub fn mean_excess(&self, x: f64) -> f64 {
        let survival = self.ln_survival(x).exp();
        match *self {
            _ if survival == 0.0 => 0.0,
            Shape::Exponential { rate } => survival / rate,
            Shape::Normal(bell) => survival * bell.sd * normal_overshoot(bell.score(x)),
            Shape::Polyline(ref line) => line.integral(x, |y| y - x),
            _ if survival == 1.0 => self.moments().0 - x,
            Shape::LogNormal(bell) => {
                self.moments().0 * normal_cdf(bell.sd - bell.score(x.ln())) - x * survival
            }
            Shape::Weibull { scale, shape } => {
                self.moments().0 * ln_gamma_shares(1.0 / shape, (x / scale).powf(shape)).1.exp()
            }
            Shape::Gamma { shape, rate } => {
                ((shape - rate * x) * survival + shape * ln_poisson_term(shape, rate * x).exp()) / rate
            }
            Shape::StudentT { .. } | Shape::Poisson { .. } => unreachable!("no delay has this shape"),
        }
    }

    /// Roughly where the density is high, and over what length.
    pub fn peak(&self) -> (f64, f64) {
        match *self {
            Shape::StudentT { location, scale, .. } => (location, scale),
            Shape::LogNormal(Bell { mean: mu, sd: sigma, .. }) => (mu.exp(), sigma * mu.exp()),
            _ => {
                let (mean, variance) = self.moments();
                (mean, variance.sqrt())
            }
        }
    }

    /// The length over which the density of the part above zero changes markedly.
    pub fn width(&self) -> f64 {
        let sd = self.positive_moments().1.sqrt();
        match *self {
            Shape::Polyline(ref line) => line.width().min(sd),
            // A long tail inflates the standard deviation, while the peak stays narrow.
            Shape::LogNormal(Bell { mean: mu, sd: sigma, .. }) => sigma * (mu - 0.5 * sigma * sigma).exp(),
            Shape::Weibull { scale, .. } => sd.min(scale),
            Shape::Gamma { shape, rate } => sd.min(shape / rate),
            _ => sd,
        }
    }
}

/// The logarithms of Weibull's survival and density at `x >= 0`.
#[inline]
fn weibull(scale: f64, shape: f64, x: f64) -> (f64, f64) {
    let ln_ratio = (x / scale).ln();
    let hazard = (shape * ln_ratio).exp();
    (-hazard, (shape / scale).ln() + ln_power(ln_ratio, shape - 1.0) - hazard)
}

/// `ln(x^exponent)` from `ln x`, with `0^0 = 1`.
#[inline]
fn ln_power(ln_x: f64, exponent: f64) -> f64 {
    if exponent == 0.0 { 0.0 } else { exponent * ln_x }
}
