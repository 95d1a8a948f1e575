//! The bulk of a sensor's distribution, in bins of one width.

use super::figure::rounded;
use crate::analysis::Reading;

/// The probability that is left out at each end.
const TAIL: f64 = 0.001;

pub struct Histogram {
    low: f64,
    width: f64,
    is_whole: bool,
    /// The probability of each.
    pub bins: Vec<f64>,
}

impl Histogram {
    /// `None` if the bulk is a single value.
    pub fn of(reading: &Reading, most_bins: usize) -> Option<Histogram> {
        let each = 1.0 / reading.samples.len() as f64;
        let masses: Vec<(f64, f64)> = match &reading.distribution {
            Some(distribution) => distribution.iter().map(|&(value, p)| (value as f64, p)).collect(),
            None => reading.samples.iter().map(|&value| (value, each)).collect(),
        };
        let (low, high) = (past_tail(masses.iter())?, past_tail(masses.iter().rev())?);
        let range = Some(high - low).filter(|range| *range > 1e-9 * high.abs() && range.is_finite())?;
        let is_whole = reading.distribution.is_some();
        // A few samples in many bins would show only their noise.
        let most_bins =
            reading.paths.map_or(most_bins, |paths| most_bins.min(paths.isqrt() / 2)).max(1) as f64;
        let width = if is_whole { (range / most_bins).floor() + 1.0 } else { round_step(range / most_bins) };
        let low = if is_whole { low } else { (low / width).floor() * width };
        let mut bins = vec![0.0; ((high - low) / width) as usize + 1];
        for (value, p) in masses.iter().filter(|(value, _)| (low..=high).contains(value)) {
            bins[((value - low) / width) as usize] += p;
        }
        Some(Histogram { low, width, is_whole, bins })
    }

    /// The least and the greatest value of a bin.
    pub fn ends(&self, bin: usize) -> [f64; 2] {
        let least = self.low + self.width * bin as f64;
        [least, least + self.width - f64::from(self.is_whole)]
    }

    /// The same as text.
    pub fn labels(&self, bin: usize) -> [String; 2] {
        self.ends(bin).map(|end| rounded(end, self.width))
    }

    pub fn tallest(&self) -> f64 {
        self.bins.iter().copied().fold(0.0, f64::max)
    }

    /// A line of bars between its ends.
    pub fn sparkline(&self) -> String {
        let bars = bars(&self.bins);
        format!("{} {bars} {}", self.labels(0)[0], self.labels(self.bins.len() - 1)[1])
    }
}

/// A character for each mass, as tall as its share of the largest.
pub fn bars(masses: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let tallest = masses.iter().copied().fold(0.0, f64::max);
    masses.iter().map(|mass| BARS[(mass / tallest * 7.0).round() as usize]).collect()
}

fn past_tail<'a>(mut masses: impl Iterator<Item = &'a (f64, f64)>) -> Option<f64> {
    let mut mass = 0.0;
    masses.find_map(|&(value, p)| {
        mass += p;
        (mass > TAIL).then_some(value)
    })
}

/// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sparkline(reading: Reading) -> Option<String> {
        Histogram::of(&reading, 8).map(|histogram| histogram.sparkline())
    }

    #[test]
    fn a_sparkline_spans_the_bulk() {
        let whole =
            |distribution: &[_]| Reading { distribution: Some(distribution.to_vec()), ..Reading::default() };
        assert_eq!(sparkline(whole(&[(0, 1e-9), (3, 0.1), (4, 0.7), (6, 0.2)])).unwrap(), "3 ▂█▁▃ 6");
        assert_eq!(sparkline(whole(&[(3, 1.0)])), None);
    }

    #[test]
    fn samples_fall_into_round_bins() {
        let samples = (0..400).map(|index| 1.001 + f64::from(index) / 200.0).collect();
        assert_eq!(
            sparkline(Reading { samples, paths: Some(400), ..Reading::default() }).unwrap(),
            "1.0 ████ 3.0"
        );
    }
}
