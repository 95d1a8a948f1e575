//! The stroke map of Krull's thesis: circles or balls, and a band of tolerance around each.

use super::table;
use crate::draft::number;
use crate::learn::statistics::mean;
use crate::net::AXES;
use crate::trace::Trace;

/// The spread of the score, for each area.
pub const SPREAD: f64 = 2.25;
/// Of a normal duration, as shares of the mean: one example has no spread, and a wide law reaches below zero.
const SD_RANGE: (f64, f64) = (0.15, 0.4);

#[derive(Clone, Copy, Debug)]
pub struct Circles {
    /// In units of the stroke's size.
    pub min_radius: f64,
    /// At least 1.
    pub tolerance_factor: f64,
    pub times: Times,
}

/// The law of the time from one area to the next.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Times {
    /// From the shortest example to the longest, each widened by the tolerance factor
    Uniform,
    /// With the examples' mean and standard deviation
    Normal,
}

impl Default for Circles {
    fn default() -> Circles {
        Circles { min_radius: 0.3, tolerance_factor: 1.7, times: Times::Normal }
    }
}

impl Circles {
    /// Without examples, the map has one area that stands for any.
    pub(super) fn text(&self, examples: &[&Trace], axes: usize) -> String {
        let map = match examples.first() {
            Some(first) => table((0..first.rows.len() - 1).map(|piece| self.area(examples, piece, axes))),
            None => table([(1..=axes + 3).map(|value| value.to_string()).collect()].into_iter()),
        };
        let (names, tolerance) = (&AXES[..axes], self.tolerance_factor);
        let inputs: Vec<_> = names.iter().map(|name| format!("input {name}: real\n")).collect();
        let squares: Vec<_> =
            names.iter().zip(3..).map(|(name, at)| format!("({name} - area[{at}]) ^ 2")).collect();
        let (inputs, squares, names) = (inputs.concat(), squares.join(" + "), names.join(", "));
        let (times, law) = match self.times {
            Times::Uniform => ("shortest and longest", "uniform(area[0] / tolerance, area[1] * tolerance)"),
            Times::Normal => ("mean and sd", "normal(area[0], area[1])"),
        };
        format!(
            "symbol Point, Astray

// Where the piece that is being drawn will end.
{inputs}
/// The area in which the next piece of the stroke must end.
place before[len(map) + 1]
initial before[0]

const tolerance = {tolerance}

for k in 0..len(map) {{
  const area = map[k]
  let miss = sqrt({squares}) / area[2]
  transition reach[k]: before[k] -> before[k + 1]
    after {law}
    emit {{ Point: case {{ miss <= 1 => 0.9, miss <= tolerance => 0.1, else => 0 }}, Astray: else }}
}}

/// A row for each area: the time to reach it ({times}), radius, {names}.
const map = {map}
"
        )
    }

    fn area(&self, examples: &[&Trace], piece: usize, axes: usize) -> Vec<String> {
        /// More than rounding the centre and the radius can take away.
        const MARGIN: f64 = 0.002;
        let ends = || examples.iter().map(|example| example.rows.get(piece).inputs);
        let centre: Vec<f64> = (0..axes).map(|axis| mean(ends().map(|end| end[axis]))).collect();
        let distances = ends().map(|end| end.iter().zip(&centre).map(|(a, b)| a - b).fold(0.0, f64::hypot));
        let radius = distances.map(|distance| distance + MARGIN).fold(self.min_radius, f64::max);
        let lengths = [radius].into_iter().chain(centre.iter().copied()).map(|length| format!("{length:.3}"));
        self.duration(examples, piece).into_iter().chain(lengths).collect()
    }

    fn duration(&self, examples: &[&Trace], piece: usize) -> [String; 2] {
        /// More than rounding to three digits can take away.
        const MARGIN: f64 = 1.006;
        let all =
            || examples.iter().map(|example| example.rows.times()[piece + 1] - example.rows.times()[piece]);
        let arguments = match self.times {
            Times::Uniform => [all().fold(f64::MAX, f64::min) / MARGIN, all().fold(0.0, f64::max) * MARGIN],
            Times::Normal => {
                let centre = mean(all());
                let scatter: f64 = all().map(|duration| (duration / centre - 1.0).powi(2)).sum();
                let share = (scatter / (examples.len() - 1).max(1) as f64).sqrt();
                [centre, centre * share.clamp(SD_RANGE.0, SD_RANGE.1)]
            }
        };
        arguments.map(number)
    }
}
