//! Summaries that pass over what is not a number.

/// 0 if there are no numbers.
pub fn quantile(values: &[f64], level: f64) -> f64 {
    let mut numbers: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let rank = (level * numbers.len() as f64) as usize;
    if rank < numbers.len() { *numbers.select_nth_unstable_by(rank, f64::total_cmp).1 } else { 0.0 }
}

/// The mean, as if `prior.0` had been seen `prior.1` times as well.
pub fn mean_with(values: impl IntoIterator<Item = f64>, prior: (f64, f64)) -> f64 {
    let numbers = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) =
        numbers.fold((prior.0 * prior.1, prior.1), |(sum, count), value| (sum + value, count + 1.0));
    if count > 0.0 { sum / count } else { prior.0 }
}

/// 0 if there are no numbers.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    mean_with(values, (0.0, 0.0))
}
