//! Special functions, with relative accuracy kept in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, SQRT_2};

pub const LN_SQRT_TAU: f64 = 0.918_938_533_204_672_8;

/// `ln(exp(a) + exp(b))`
#[inline]
pub fn ln_add(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY || high == f64::INFINITY { high } else { high + (low - high).exp().ln_1p() }
}

/// `ln(Σ exp(term))`
#[inline]
pub fn ln_sum(terms: impl Iterator<Item = f64>) -> f64 {
    terms.fold(f64::NEG_INFINITY, ln_add)
}

/// `ln(1 - exp(x))`
pub fn ln_complement(x: f64) -> f64 {
    if x > -LN_2 { (-x.min(0.0).exp_m1()).ln() } else { (-x.exp()).ln_1p() }
}

/// The density of the standard normal law.
#[inline]
pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z - LN_SQRT_TAU).exp()
}

/// The share of the standard normal law below `z`.
#[inline]
pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// The inverse of [`normal_cdf`].
#[inline]
pub fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

#[inline]
pub fn ln_normal_tail(z: f64) -> f64 {
    if z < 0.0 {
        (-normal_cdf(z)).ln_1p()
    } else if z < 30.0 {
        normal_cdf(-z).ln()
    } else {
        (0.5 * puruspe::erfcx(z * FRAC_1_SQRT_2)).ln() - 0.5 * z * z
    }
}

/// The logarithm of the share of the standard normal law between two bounds.
pub fn ln_normal_mass(low: f64, high: f64) -> f64 {
    let (near, far) = if low + high > 0.0 { (low, high) } else { (-high, -low) };
    match ln_normal_tail(near) {
        f64::NEG_INFINITY => f64::NEG_INFINITY,
        beyond if far == f64::INFINITY => beyond,
        beyond => beyond + ln_complement(ln_normal_tail(far) - beyond),
    }
}

/// `E[Z - z | Z > z]` for a standard normal `Z`.
pub fn normal_overshoot(z: f64) -> f64 {
    if z < 4.0 {
        normal_density(z) / normal_cdf(-z) - z
    } else {
        1.0 / continued_fraction(z, |n| (n + 1.0, z))
    }
}

/// `ln(x^a exp(-x) / Γ(a + 1))`: the Poisson mass, and the kernel of the gamma law.
pub fn ln_poisson_term(a: f64, x: f64) -> f64 {
    if a == 0.0 || x == f64::INFINITY {
        -x
    } else if a < 15.0 {
        a * x.ln() - x - libm::lgamma(a + 1.0)
    } else {
        // The three terms above are each of size `a ln a`, and cancel.
        -deviance(a, x) - 0.5 * a.ln() - LN_SQRT_TAU - stirling_remainder(a)
    }
}

/// `a ln(a / x) + x - a`
fn deviance(a: f64, x: f64) -> f64 {
    let v = (a - x) / (a + x);
    if v.abs() > 0.2 {
        return a * (a / x).ln() + x - a;
    }
    let odd_powers = (1..=12).rev().fold(0.0, |sum, j| (sum + 1.0 / f64::from(2 * j + 1)) * v * v);
    (a - x) * v + 2.0 * a * v * odd_powers
}

/// What Stirling's formula leaves of `ln Γ(a + 1)`, for `a` of 15 or more.
fn stirling_remainder(a: f64) -> f64 {
    const SERIES: [f64; 6] =
        [-691.0 / 360_360.0, 1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    SERIES.iter().fold(0.0, |sum, term| sum / (a * a) + term) / a
}

/// `ln(Γ(a + 1/2) / Γ(a))`
pub fn ln_gamma_half_step(a: f64) -> f64 {
    if a < 15.0 {
        return libm::lgamma(a + 0.5) - libm::lgamma(a);
    }
    a * (0.5 / a).ln_1p() - 0.5 + 0.5 * a.ln() + stirling_remainder(a + 0.5) - stirling_remainder(a)
}

/// The logarithms of the shares of a gamma law of shape `a` and rate 1 below and above `x`.
pub fn ln_gamma_shares(a: f64, x: f64) -> (f64, f64) {
    if x <= 0.0 {
        return (f64::NEG_INFINITY, 0.0);
    }
    if x > 1e200 {
        return (0.0, -x);
    }
    let kernel = ln_poisson_term(a, x);
    if x >= a + 1.0 {
        let fraction = continued_fraction(x + 1.0 - a, |n| (n * (a - n), x + 1.0 - a + 2.0 * n));
        let above = kernel + (a / fraction).ln();
        return (ln_complement(above), above);
    }
    let (mut sum, mut term, mut divisor) = (0.0, 1.0, a);
    while term > 1e-17 * sum {
        divisor += 1.0;
        term *= x / divisor;
        sum += term;
    }
    let below = kernel + sum.ln_1p();
    (below, ln_complement(below))
}

/// The share of Student's law above `|t|`.
pub fn student_tail(df: f64, t: f64) -> f64 {
    let (a, odds) = (0.5 * df, t * t / df);
    let (x, y) = (1.0 / (1.0 + odds), 1.0 / (1.0 + 1.0 / odds));
    let kernel = (ln_gamma_half_step(a) - a * odds.ln_1p()).exp() * (y / std::f64::consts::PI).sqrt();
    if x < (a + 1.0) / (a + 2.5) {
        0.5 * kernel / (a * beta_fraction(a, 0.5, x))
    } else {
        0.5 - kernel / beta_fraction(0.5, a, y)
    }
}

/// The continued fraction of the incomplete beta function.
fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    continued_fraction(1.0, |n| {
        let m = (0.5 * n).floor();
        let top = if n == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
        (top * x / ((a + n - 1.0) * (a + n)), 1.0)
    })
}

/// `first + a1 / (b1 + a2 / (b2 + ...))` by Lentz's method, where `terms(n)` is `(an, bn)`.
fn continued_fraction(first: f64, terms: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut upper, mut lower) = (first, first, 0.0);
    for n in 1..1_000_000 {
        let (a, b) = terms(f64::from(n));
        lower = 1.0 / nonzero(b + a * lower);
        upper = nonzero(b + a / upper);
        value *= upper * lower;
        if (upper * lower - 1.0).abs() <= 2.0 * f64::EPSILON || value.is_nan() {
            break;
        }
    }
    value
}

/// The least number from `low` on at which a condition holds that then keeps holding.
pub fn least_where(low: f64, holds: impl Fn(f64) -> bool) -> f64 {
    // Bisecting the bit patterns takes 64 steps at any scale, and lands exactly on a jump.
    let mirror = |bits: i64| if bits < 0 { i64::MIN - bits } else { bits };
    let number = |rank: i64| f64::from_bits(mirror(rank) as u64);
    let (mut low, mut high) = (mirror(low.to_bits() as i64), f64::INFINITY.to_bits() as i64);
    while low < high {
        let middle = (low & high) + ((low ^ high) >> 1);
        if holds(number(middle)) { high = middle } else { low = middle + 1 }
    }
    number(low)
}
