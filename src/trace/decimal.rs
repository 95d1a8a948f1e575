//! Numbers as decimal text, quickly enough for a line a row.

use std::fmt::Write;

const POWERS: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Adds what `{value:.decimals$}` would write.
pub fn push_decimals(text: &mut String, value: f64, decimals: usize) {
    let scaled = POWERS.get(decimals).map_or(f64::NAN, |power| value.abs() * power);
    let mut digits = (scaled + 0.5) as u64;
    // Near a tie, the rounding of the product could decide the last digit.
    let is_clear = (scaled - digits as f64).abs() < 0.5 - 2.0 * f64::EPSILON * scaled;
    if !is_clear {
        return write!(text, "{value:.decimals$}").expect("a string takes any text");
    }
    let (mut places, mut count) = ([b'0'; 20], 0);
    while digits > 0 {
        (places[count], digits, count) = (b'0' + (digits % 10) as u8, digits / 10, count + 1);
    }
    let (fraction, whole) = places[..count.max(decimals + 1)].split_at(decimals);
    text.extend(value.is_sign_negative().then_some('-'));
    text.extend(whole.iter().rev().map(|&digit| char::from(digit)));
    text.extend((decimals > 0).then_some('.'));
    text.extend(fraction.iter().rev().map(|&digit| char::from(digit)));
}

/// Adds every digit, as briefly as it can be written.
pub fn push_exact(text: &mut String, value: f64) {
    match value.abs() {
        _ if value.to_bits() == f64::from(value as u32).to_bits() => {
            text.push_str(itoa::Buffer::new().format(value as u32));
        }
        ..1e16 => {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format_finite(value);
            text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
        }
        _ => text.push_str(&format!("{value:e}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn exact_numbers_are_read_back(digits: i64, power in -40..20, any: f64) {
            for value in [digits as f64 * 10_f64.powi(power), (digits >> 30) as f64, any] {
                let mut text = String::new();
                push_exact(&mut text, value);
                prop_assert_eq!(text.parse(), Ok(value));
                prop_assert_eq!(text.contains('e'), value != 0.0 && !(1e-5..1e16).contains(&value.abs()));
            }
        }

        #[test]
        fn it_agrees_with_the_standard_library(digits: i32, power in -12..12, decimals in 0_usize..18, any: f64) {
            for value in [f64::from(digits) * 10_f64.powi(power), f64::from(digits) / 8.0, any] {
                let mut text = String::new();
                push_decimals(&mut text, value, decimals);
                prop_assert_eq!(text, format!("{value:.decimals$}"));
            }
        }
    }
}
