//! Two kinds of non-negative number: a fast one, and one that cannot underflow.

use std::f64::consts::LN_2;
use std::ops::{Add, Mul};

pub trait Weight: Copy + Default + Send + Sync + Add<Output = Self> + Mul<Output = Self> + 'static {
    const ZERO: Self;
    const ONE: Self;
    const UNDERFLOWS: bool;

    fn new(value: f64) -> Self;
    fn from_ln(ln: f64) -> Self;
    fn from_wide(wide: Wide) -> Self;
    fn to_wide(self) -> Wide;
    fn to_f64(self) -> f64;
    fn ln(self) -> f64;
    fn recip(self) -> Self;
    fn exceeds(self, other: Self) -> bool;
    /// Whether it is far enough from zero to be divided by.
    fn is_usable(self) -> bool;
    /// The same number, ready for any amount of further arithmetic.
    fn tidy(self) -> Self;
    /// Itself if `keep`, without a branch.
    fn or_zero(self, keep: bool) -> Self;
}

impl Weight for f64 {
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;
    const UNDERFLOWS: bool = true;

    #[inline]
    fn new(value: f64) -> f64 {
        value
    }
    #[inline]
    fn from_ln(ln: f64) -> f64 {
        ln.exp()
    }
    fn from_wide(wide: Wide) -> f64 {
        wide.to_f64()
    }
    fn to_wide(self) -> Wide {
        Wide::new(self)
    }
    #[inline]
    fn to_f64(self) -> f64 {
        self
    }
    #[inline]
    fn ln(self) -> f64 {
        f64::ln(self)
    }
    #[inline]
    fn recip(self) -> f64 {
        1.0 / self
    }
    #[inline]
    fn exceeds(self, other: f64) -> bool {
        self > other
    }
    #[inline]
    fn is_usable(self) -> bool {
        (1e-200..f64::INFINITY).contains(&self)
    }
    #[inline]
    fn tidy(self) -> f64 {
        self
    }
    #[inline]
    fn or_zero(self, keep: bool) -> f64 {
        // The optimiser turns a mask or a select of floats back into a branch.
        self * f64::from(u8::from(keep))
    }
}

/// `mantissa · 2^exponent`. The exponent is a whole number in a float, so that it cannot overflow.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    mantissa: f64,
    exponent: f64,
}

const BIAS: i64 = 1023;

/// Zero for exponents that are too small, or not a number.
#[inline]
fn power_of_two(exponent: f64) -> f64 {
    /// Adding this leaves a small whole number, biased, in the lowest bits.
    const SHIFTER: f64 = (1_i64 << 52) as f64 + BIAS as f64;
    let exponent = if exponent > -1023.0 { exponent } else { -1023.0 };
    let exponent = if exponent < 1023.0 { exponent } else { 1023.0 };
    f64::from_bits((exponent + SHIFTER).to_bits() << 52)
}

impl Weight for Wide {
    const ZERO: Wide = Wide { mantissa: 0.0, exponent: f64::NEG_INFINITY };
    const ONE: Wide = Wide { mantissa: 1.0, exponent: 0.0 };
    const UNDERFLOWS: bool = false;

    #[inline]
    fn new(value: f64) -> Wide {
        Wide { mantissa: value, exponent: 0.0 }.tidy()
    }
    #[inline]
    fn from_ln(ln: f64) -> Wide {
        if ln > -700.0 && ln < 700.0 {
            return Wide::new(ln.exp());
        }
        let exponent = (ln / LN_2).floor();
        // Past 2^53 the exponent alone has all the precision there is.
        let mantissa = (ln - exponent * LN_2).clamp(0.0, LN_2).exp();
        if exponent.is_finite() { Wide { mantissa, exponent } } else { Wide::ZERO }
    }
    fn from_wide(wide: Wide) -> Wide {
        wide
    }
    fn to_wide(self) -> Wide {
        self
    }
    #[inline]
    fn to_f64(self) -> f64 {
        self.mantissa * power_of_two(self.exponent)
    }
    fn ln(self) -> f64 {
        self.mantissa.ln() + self.exponent * LN_2
    }
    #[inline]
    fn recip(self) -> Wide {
        Wide { mantissa: 1.0 / self.mantissa, exponent: -self.exponent }
    }
    #[inline]
    fn exceeds(self, other: Wide) -> bool {
        self.mantissa * power_of_two(self.exponent - other.exponent) > other.mantissa
    }
    #[inline]
    fn is_usable(self) -> bool {
        self.mantissa > 0.0
    }
    #[inline]
    fn or_zero(self, keep: bool) -> Wide {
        std::hint::select_unpredictable(keep, self, Wide::ZERO)
    }
    #[inline]
    fn tidy(self) -> Wide {
        const FRACTION: u64 = (1 << 52) - 1;
        let bits = self.mantissa.to_bits();
        let mantissa = f64::from_bits(bits & FRACTION | 1f64.to_bits());
        let exponent = self.exponent + ((bits >> 52) as i64 - BIAS) as f64;
        if self.mantissa > 0.0 { Wide { mantissa, exponent } } else { Wide::ZERO }
    }
}

impl Default for Wide {
    fn default() -> Wide {
        Wide::ZERO
    }
}

impl Mul for Wide {
    type Output = Wide;

    #[inline]
    fn mul(self, other: Wide) -> Wide {
        Wide { mantissa: self.mantissa * other.mantissa, exponent: self.exponent + other.exponent }
    }
}

impl Add for Wide {
    type Output = Wide;

    #[inline]
    fn add(self, other: Wide) -> Wide {
        let (large, small) = if self.exponent > other.exponent { (self, other) } else { (other, self) };
        Wide {
            mantissa: large.mantissa + small.mantissa * power_of_two(small.exponent - large.exponent),
            ..large
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::law::ln_add;

    #[test]
    fn wide_arithmetic_agrees_with_logarithms() {
        let lns = [f64::NEG_INFINITY, -1e6, -20_000.5, -20_000.0, -800.0, -3.0, 0.0, 2.0, 900.0];
        let close =
            |got: f64, wanted: f64| got == wanted || (got - wanted).abs() <= 1e-14 * wanted.abs().max(1.0);
        for (x, y) in lns.into_iter().flat_map(|x| lns.map(|y| (x, y))) {
            let (a, b) = (Wide::from_ln(x), Wide::from_ln(y));
            assert!(close((a * b).tidy().ln(), x + y), "{x} times {y}");
            assert!(close((a + b).ln(), ln_add(x, y)), "{x} plus {y}");
            assert_eq!(a.exceeds(b), x > y, "{x} against {y}");
        }
    }
}
