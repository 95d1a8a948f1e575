//! The `log` block of a model whose traces are strokes: paths of a pen, a finger or a hand.

/// The names of a stroke's coordinates.
pub const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Debug, PartialEq)]
pub struct Stroke {
    /// Those of its two or three coordinates.
    pub headers: Vec<String>,
    pub resampling: Resampling,
}

/// How the samples of a stroke become rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resampling {
    /// It is cut into this many equal pieces, and the end of each is a row.
    pub pieces: usize,
    /// How much time counts in making them equal. Length counts for the rest of 1.
    pub timing: f64,
    /// No two samples stay further apart than this many times the median interval.
    pub pauses: Option<f64>,
    pub normalises_position: bool,
    pub normalises_size: bool,
}

impl Resampling {
    pub const PIECES: std::ops::RangeInclusive<usize> = 2..=10_000;
}

/// What a model can read of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Where it ends, along an axis.
    Position(usize),
    /// How far it goes along an axis.
    Step(usize),
    /// The logarithm of its duration over its length.
    Pace,
    /// The same before the size is normalised.
    RawPace,
    /// The logarithm of its duration, less the mean of that over the stroke.
    Dwell,
    /// The raw pace of the whole stroke. It is measured once, with the last piece.
    OverallPace,
}

impl Feature {
    pub fn all(axes: usize) -> impl Iterator<Item = Feature> + Clone {
        let times = [Feature::Pace, Feature::RawPace, Feature::Dwell, Feature::OverallPace];
        (0..axes).map(Feature::Position).chain((0..axes).map(Feature::Step)).chain(times)
    }

    pub fn named(name: &str, axes: usize) -> Option<Feature> {
        Feature::all(axes).find(|feature| feature.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Feature::Position(axis) => AXES[axis],
            Feature::Step(axis) => ["dx", "dy", "dz"][axis],
            Feature::Pace => "pace",
            Feature::RawPace => "raw_pace",
            Feature::Dwell => "dwell",
            Feature::OverallPace => "overall_pace",
        }
    }
}

/// The scale that makes the log-likelihoods of different strokes' models comparable.
#[derive(Clone, Copy, Debug)]
pub struct Typical {
    pub log_likelihood: f64,
    pub spread: f64,
}

impl Typical {
    /// Zero for a typical stroke, and less for a worse one.
    pub fn score(self, log_likelihood: f64) -> f64 {
        (log_likelihood - self.log_likelihood) / self.spread
    }
}
