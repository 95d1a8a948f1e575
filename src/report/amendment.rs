//! `fit --write`: a model's text with the estimates in it, and every other byte as it was.

use super::figure::exact;
use crate::analysis::fit::{Estimate, Standing};
use crate::net::{Net, Param, TimeUnit, significant};

pub struct Amendment<'n> {
    pub text: String,
    /// The params that have no value of their own in this text: they are imported, or share one with others.
    pub left_out: Vec<(&'n Param, f64)>,
}

/// `text` is the main file's. Values get this many `digits`, or more where their standard error is small.
pub fn amend<'n>(text: &str, net: &'n Net, estimates: &[Estimate], digits: usize) -> Amendment<'n> {
    let is_own = |param: &Param| {
        param.value_span.file == 0
            && net.params.iter().filter(|other| other.value_span == param.value_span).count() == 1
    };
    let fitted = net
        .params
        .iter()
        .zip(estimates)
        .filter(|it| !matches!(it.1.standing, Standing::Fixed | Standing::Idle));
    let (mut own, others): (Vec<_>, Vec<_>) = fitted.partition(|(param, _)| is_own(param));
    own.sort_by_key(|(param, _)| std::cmp::Reverse(param.value_span));
    let mut text = text.to_owned();
    for (param, estimate) in own {
        let needed = match estimate.standing {
            Standing::Determined { se, .. } => (100.0 * estimate.value.abs() / se).log10().ceil() as usize,
            Standing::AtCorner => 17,
            _ => 0,
        };
        let (unit, size) = unit(&text[param.value_span.range()], net).unwrap_or(("", 1.0));
        let written = exact(significant(estimate.value / size, digits.max(needed).min(17))) + unit;
        text.replace_range(param.value_span.range(), &written);
    }
    Amendment {
        text,
        left_out: others.into_iter().map(|(param, estimate)| (param, estimate.value)).collect(),
    }
}

/// What follows the number in `12 min` or `0.2 / d`, and how many of the model's own units that is.
fn unit<'t>(written: &'t str, net: &Net) -> Option<(&'t str, f64)> {
    let number = written.trim_end_matches(char::is_alphabetic).trim_end().trim_end_matches('/').trim_end();
    number.parse::<f64>().ok()?;
    let unit = &written[number.len()..];
    let size = TimeUnit::named(unit.trim_start_matches(|it: char| !it.is_alphabetic()))?.seconds()
        / net.time_unit?.seconds();
    Some((unit, if unit.contains('/') { size.recip() } else { size }))
}
