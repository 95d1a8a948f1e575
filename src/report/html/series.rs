//! Values over time, thinned to what a page can hold. `timeline.js` has the same types.

use crate::net::significant;
use serde::Serialize;

/// One strip of a timeline.
#[derive(Serialize)]
pub struct Lane {
    pub name: String,
    pub series: Vec<Series>,
}

/// Lanes under one heading.
#[derive(Serialize)]
pub struct Group {
    pub title: &'static str,
    /// Of each lane, in pixels.
    pub height: u32,
    pub lanes: Vec<Lane>,
}

#[derive(Serialize)]
pub struct Series {
    pub label: String,
    pub mark: Mark,
    pub times: Vec<f64>,
    pub values: Vec<f64>,
    /// How far the band or the merged dots reach to each side of a value.
    pub reaches: Vec<f64>,
    /// If each value is a sum over a step of a grid, the length of that step.
    pub step: Option<f64>,
}

/// How a series is drawn, and so how its close points are merged.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Bars that add up.
    Counts,
    /// The same, for the likeliest path: ticks under them.
    Picks,
    /// Bars of which the tallest stands for all.
    Peaks,
    /// A filled curve.
    Area,
    /// A value that holds until the next.
    Steps,
    /// The same for the likeliest path, which is drawn only close up.
    Path,
    Band,
    Dots,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub time: f64,
    pub value: f64,
    pub reach: f64,
}

impl Point {
    pub fn new(time: f64, value: f64) -> Point {
        Point { time, value, reach: 0.0 }
    }
}

impl Series {
    /// Merges the points that fall into one `grain` of time. They come in order of time.
    pub fn new(label: &str, mark: Mark, grain: f64, points: impl Iterator<Item = Point>) -> Series {
        let mut series = Series {
            label: label.into(),
            mark,
            times: Vec::new(),
            values: Vec::new(),
            reaches: Vec::new(),
            step: None,
        };
        let mut close: Vec<Point> = Vec::new();
        for point in points.filter(|point| point.value.is_finite()) {
            if close.first().is_some_and(|first| (first.time / grain).floor() < (point.time / grain).floor())
            {
                series.add(&close, point.time, grain);
                close.clear();
            }
            close.push(point);
        }
        series.add(&close, close.last().map_or(0.0, |last| last.time), grain);
        if series.reaches.iter().all(|&reach| reach == 0.0) {
            series.reaches.clear();
        }
        series
    }

    /// `until` is the time of the next point.
    fn add(&mut self, close: &[Point], until: f64, grain: f64) {
        let Some(last) = close.last() else { return };
        let sum: f64 = close.iter().map(|point| point.value).sum();
        let low = close.iter().map(|point| point.value - point.reach).fold(f64::INFINITY, f64::min);
        let high = close.iter().map(|point| point.value + point.reach).fold(f64::NEG_INFINITY, f64::max);
        let (value, reach) = match self.mark {
            Mark::Counts | Mark::Picks => (sum, 0.0),
            Mark::Peaks => (high, 0.0),
            Mark::Area => (time_average(close, until), 0.0),
            Mark::Steps | Mark::Path => (last.value, 0.0),
            Mark::Band | Mark::Dots => ((low + high) / 2.0, (high - low) / 2.0),
        };
        // Few digits keep the page small.
        self.times.push(significant(last.time, 3 + (last.time / grain).max(1.0).log10() as usize));
        self.values
            .push(significant(value, if matches!(self.mark, Mark::Band | Mark::Dots) { 6 } else { 3 }));
        self.reaches.push(significant(reach, 3));
    }
}

fn time_average(points: &[Point], until: f64) -> f64 {
    let (first, last) = (points[0], points[points.len() - 1]);
    let area: f64 = points.windows(2).map(|pair| pair[0].value * (pair[1].time - pair[0].time)).sum();
    if until > first.time {
        (area + last.value * (until - last.time)) / (until - first.time)
    } else {
        last.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_totals_and_peaks() {
        let points =
            || (0..1000).map(|index| Point::new(f64::from(index), if index == 123 { 50.0 } else { 1.0 }));
        let counts = Series::new("", Mark::Counts, 100.0, points());
        assert_eq!((counts.times.len(), counts.values.iter().sum::<f64>()), (10, 1049.0));
        assert_eq!(Series::new("", Mark::Peaks, 100.0, points()).values[..3], [1.0, 50.0, 1.0]);
        let dots = Series::new("", Mark::Dots, 100.0, points());
        assert_eq!((dots.values[1] - dots.reaches[1], dots.values[1] + dots.reaches[1]), (1.0, 50.0));
    }
}
