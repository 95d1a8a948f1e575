//! The geometry of a stroke: from the samples of any device to a fixed number of pieces.

use crate::net::{Feature, Resampling};

/// The least duration and length of a piece, as shares of the mean. They keep logarithms finite.
const LEAST_DURATION: f64 = 0.01;
const LEAST_LENGTH: f64 = 0.001;

type Point = [f64; 3];

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: f64,
    pub at: Point,
    pub line: u32,
}

pub struct Pieces {
    /// The start at time 0, and then the end of each piece, in the log's coordinates.
    ends: Vec<Sample>,
    mean_length: f64,
    mean_ln_duration: f64,
    /// What is taken from positions.
    origin: Point,
    /// What positions and lengths are divided by.
    size: f64,
    /// What steps are divided by.
    stride: f64,
}

impl Pieces {
    /// `samples` are in order of time. `None` if they cover no distance or take no time.
    pub fn new(mut samples: Vec<Sample>, resampling: &Resampling) -> Option<Pieces> {
        spread_ties(&mut samples);
        let longest = resampling.pauses.zip(median_interval(&samples)).map(|(most, median)| most * median);
        retime(&mut samples, |interval| interval.min(longest.unwrap_or(f64::INFINITY)));
        let mut ends = cut(&samples, resampling)?;
        let count = resampling.pieces as f64;
        let least = LEAST_DURATION * ends[resampling.pieces].time / count;
        retime(&mut ends, |duration| duration.max(least));

        let centre =
            std::array::from_fn(|axis| ends.iter().map(|end| end.at[axis]).sum::<f64>() / (count + 1.0));
        let radius =
            (ends.iter().map(|end| distance(end.at, centre).powi(2)).sum::<f64>() / (count + 1.0)).sqrt();
        let mean_length = ends.windows(2).map(length).sum::<f64>() / count;
        let mean_ln_duration = ends.windows(2).map(|piece| duration(piece).ln()).sum::<f64>() / count;
        let origin = if resampling.normalises_position { centre } else { Point::default() };
        let (size, stride) = if resampling.normalises_size { (radius, mean_length) } else { (1.0, 1.0) };
        let is_sound = radius.is_normal() && mean_length.is_normal() && mean_ln_duration.is_finite();
        is_sound.then_some(Pieces { ends, mean_length, mean_ln_duration, origin, size, stride })
    }

    pub fn count(&self) -> usize {
        self.ends.len() - 1
    }

    pub fn ends(&self) -> &[Sample] {
        &self.ends
    }

    /// NaN where a feature of the whole stroke would count twice.
    pub fn measurement(&self, piece: usize, feature: Feature) -> f64 {
        let is_early = feature == Feature::OverallPace && piece + 1 < self.count();
        if is_early { f64::NAN } else { self.feature(piece, feature) }
    }

    pub fn feature(&self, piece: usize, feature: Feature) -> f64 {
        let piece = &self.ends[piece..][..2];
        let raw_pace = || (duration(piece) / (length(piece) + LEAST_LENGTH * self.mean_length)).ln();
        match feature {
            Feature::Position(axis) => (piece[1].at[axis] - self.origin[axis]) / self.size,
            Feature::Step(axis) => (piece[1].at[axis] - piece[0].at[axis]) / self.stride,
            Feature::Pace => raw_pace() + self.size.ln(),
            Feature::RawPace => raw_pace(),
            Feature::Dwell => duration(piece).ln() - self.mean_ln_duration,
            Feature::OverallPace => {
                (self.ends[self.count()].time / self.count() as f64 / self.mean_length).ln()
            }
        }
    }
}

/// Samples that share a stamp were taken one after the other, before the next stamp.
fn spread_ties(samples: &mut [Sample]) {
    let mut runs = samples.chunk_by_mut(|a, b| a.time == b.time).peekable();
    let mut span = 0.0;
    while let Some(run) = runs.next() {
        span = runs.peek().map_or(span, |next| next[0].time - run[0].time);
        let interval = span / run.len() as f64;
        run.iter_mut().enumerate().for_each(|(index, sample)| sample.time += index as f64 * interval);
    }
}

fn median_interval(samples: &[Sample]) -> Option<f64> {
    let mut intervals: Vec<f64> = samples.windows(2).map(duration).collect();
    let middle = intervals.len().checked_sub(1)? / 2;
    Some(*intervals.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// Starts at time 0, and gives each interval a new duration.
fn retime(samples: &mut [Sample], new_duration: impl Fn(f64) -> f64) {
    let (mut previous, mut elapsed) = (None, 0.0);
    for sample in samples {
        elapsed += previous.replace(sample.time).map_or(0.0, |previous| new_duration(sample.time - previous));
        sample.time = elapsed;
    }
}

/// Points at equal steps of progress, which is a blend of the shares of length and time that have gone by.
fn cut(samples: &[Sample], &Resampling { pieces, timing, .. }: &Resampling) -> Option<Vec<Sample>> {
    let (whole_length, last) = (samples.windows(2).map(length).sum::<f64>(), *samples.last()?);
    if !(whole_length.is_normal() && last.time.is_normal()) {
        return None;
    }
    let (mut ends, mut progress) = (vec![samples[0]], 0.0);
    for pair in samples.windows(2) {
        let share = (1.0 - timing) * length(pair) / whole_length + timing * duration(pair) / last.time;
        let gain = share * pieces as f64;
        while ends.len() < pieces && ends.len() as f64 <= progress + gain {
            ends.push(between(pair, (ends.len() as f64 - progress) / gain));
        }
        progress += gain;
    }
    ends.resize(pieces + 1, last);
    Some(ends)
}

fn between(pair: &[Sample], share: f64) -> Sample {
    let blend = |from: f64, to: f64| from + share * (to - from);
    let at = std::array::from_fn(|axis| blend(pair[0].at[axis], pair[1].at[axis]));
    Sample { time: blend(pair[0].time, pair[1].time), at, line: pair[1].line }
}

fn duration(pair: &[Sample]) -> f64 {
    pair[1].time - pair[0].time
}

fn length(pair: &[Sample]) -> f64 {
    distance(pair[0].at, pair[1].at)
}

fn distance(a: Point, b: Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}
