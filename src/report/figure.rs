//! Numbers for people.

use crate::trace::{push_decimals, push_exact};

/// `value` with the digits that `error` supports, and at most six after the point.
pub fn rounded(value: f64, error: f64) -> String {
    let mut text = String::new();
    push_rounded(&mut text, value, error);
    text
}

/// Adds that to a text.
pub fn push_rounded(text: &mut String, value: f64, error: f64) {
    let is_lost = value != 0.0 && value.abs() < 1e-4 && error < value.abs() / 10.0;
    if value.is_nan() {
        text.push('-');
    } else if value.abs() >= 1e12 || is_lost {
        let digits = (value.abs() / error).log10().clamp(0.0, 5.0) as usize;
        text.push_str(&format!("{value:.digits$e}"));
    } else {
        let start = text.len();
        push_decimals(text, value, decimals(error));
        if value.is_sign_negative() && text[start..].bytes().all(|byte| b"-0.".contains(&byte)) {
            text.remove(start);
        }
    }
}

/// The place after the point at which `error` has its first digit.
fn decimals(error: f64) -> usize {
    /// An error that is a power of ten may have been rounded down.
    const SLACK: f64 = 1.0 + 1e-15;
    [1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5].iter().filter(|&&place| error * SLACK < place).count()
}

/// `value ± error`, or only the value if the error is beyond its last digit.
pub fn with_error(value: f64, error: f64) -> String {
    let shown = if error < 1e-3 { format!("{error:.0e}") } else { rounded(error, error) };
    if error >= 5e-7 { format!("{} ± {shown}", rounded(value, error)) } else { rounded(value, error) }
}

/// Three digits, however small it is, and never 1 for what is not certain.
pub fn probability(p: f64) -> String {
    match p {
        0.0 | 1.0 => p.to_string(),
        ..0.001 => format!("{p:.1e}"),
        0.9995.. => "> 0.999".into(),
        _ => format!("{p:.3}"),
    }
}

/// The same from its logarithm, which may be far below that of the smallest `f64`.
pub fn ln_probability(ln: f64) -> String {
    let power = ln / std::f64::consts::LN_10;
    if power > -300.0 { probability(ln.exp().min(1.0)) } else { format!("1e{power:.0}") }
}

/// Every digit, as briefly as it can be written.
pub fn exact(value: f64) -> String {
    let mut text = String::new();
    push_exact(&mut text, value);
    text
}

/// `1,500 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_follow_the_error() {
        assert_eq!(with_error(-636.59108, 0.023), "-636.59 ± 0.02");
        assert_eq!(with_error(-6922.529909098, 3e-10), "-6922.529909");
        assert_eq!(with_error(1234.5, 41.0), "1234 ± 41");
        assert_eq!(rounded(-0.0004, 0.01), "0.00");
        assert_eq!(rounded(3.14159e-9, 2e-11), "3.14e-9");
    }

    #[test]
    fn probabilities_keep_their_size() {
        assert_eq!(
            [0.0, 3.76e-9, 0.25, 0.99999, 1.0].map(probability),
            ["0", "3.8e-9", "0.250", "> 0.999", "1"]
        );
        assert_eq!(ln_probability(-1000.0 * std::f64::consts::LN_10), "1e-1000");
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(
            [1, 999, 1500, 1234567].map(|n| counted(n, "row")),
            ["1 row", "999 rows", "1,500 rows", "1,234,567 rows"]
        );
    }
}
