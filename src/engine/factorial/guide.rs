//! A quick guess at how well a successor explains this reading and the next two.
//!
//! It takes each reading's mean and variance to be sums over the parts, and its tails to be heavy. Looking
//! ahead matters because a switch often shows only in part at first, when any larger one would fit as well.

use super::drift::Offset;
use super::meter::Meter;

/// How many ways are scored at once.
pub const LANES: usize = 4;
/// How much it counts that the next reading but one is explained, or that neither is.
const LATE_SHARE: f32 = 0.3;
const UNEXPLAINED_SHARE: f32 = 0.3;

/// The mean and variance of this reading, and those of the next if nothing more fires. They are in the
/// [`Gauge`]'s units, and either differences or counted from the readings themselves.
pub type Outlook = [f32; 4];

/// Measures how a part's state moves the outlook, against one marking of reference.
pub struct Gauge {
    /// For each part, its terms of the totals in that marking.
    terms: Vec<Vec<f64>>,
    totals: Vec<f64>,
    /// `None` if no column can guide.
    outlook: Option<[f64; 4]>,
    /// The spread of a reading there.
    unit: f64,
}

impl Gauge {
    pub fn new(meter: &Meter, terms: Vec<Vec<f64>>, inputs: &[f64]) -> Gauge {
        let totals: Vec<f64> =
            (0..meter.totals()).map(|total| terms.iter().map(|own| own[total]).sum()).collect();
        let outlook = meter.outlook(&totals, &totals, inputs).filter(|outlook| outlook[1].is_normal());
        Gauge { terms, totals, outlook, unit: outlook.map_or(1.0, |outlook| outlook[1].sqrt()) }
    }

    /// `terms` are the part's at this reading, and `settled` those at the next.
    pub fn effect(
        &self,
        meter: &Meter,
        part: usize,
        terms: &[f64],
        settled: &[f64],
        inputs: &[f64],
    ) -> Outlook {
        let with = |own: &[f64]| -> Vec<f64> {
            self.totals
                .iter()
                .zip(&self.terms[part])
                .zip(own)
                .map(|((total, old), new)| total - old + new)
                .collect()
        };
        let moved =
            self.outlook.and_then(|base| Some((base, meter.outlook(&with(terms), &with(settled), inputs)?)));
        moved.map_or([0.0; 4], |(base, moved)| self.scaled(std::array::from_fn(|at| moved[at] - base[at])))
    }

    fn scaled(&self, [mean, variance, next_mean, next_variance]: [f64; 4]) -> Outlook {
        /// Keeps a score's products within the range of its floats.
        const LARGEST: f64 = 1e4;
        let length = |x: f64| (x / self.unit).clamp(-LARGEST, LARGEST) as f32;
        let area = |x: f64| (x / self.unit / self.unit).clamp(-LARGEST * LARGEST, LARGEST * LARGEST) as f32;
        [length(mean), area(variance), length(next_mean), area(next_variance)]
    }
}

/// The guess for one stage.
pub struct Guide<'g> {
    gauge: &'g Gauge,
    /// The outlook in the marking of reference, less the readings.
    origin: [f64; 4],
    /// What the drift keeps of an offset by this reading, and from there to the next.
    keeps: [f64; 2],
    has_reading: bool,
    ahead: Option<Ahead>,
}

#[derive(Clone, Copy)]
struct Ahead {
    /// From the next reading to the one after it.
    rise: f32,
    /// The size of a change that nothing so far explains.
    leap: f32,
}

impl<'g> Guide<'g> {
    pub fn new(
        gauge: &'g Gauge,
        keep: f64,
        reading: Option<f64>,
        ahead: Option<[f64; 2]>,
        stride: f64,
    ) -> Guide<'g> {
        let (reading, ahead) = (gauge.outlook.and(reading), gauge.outlook.and(ahead));
        let mut origin = gauge.outlook.unwrap_or([0.0, 1.0, 0.0, 1.0]);
        origin[0] -= reading.unwrap_or(origin[0]);
        origin[2] -= ahead.map_or(origin[2], |ahead| ahead[0]);
        let ahead = ahead.map(|[next, after]| {
            let [rise, _, leap, _] = gauge.scaled([after - next, 0.0, 2.0 * stride, 0.0]);
            Ahead { rise, leap: leap.max(1.0) }
        });
        let keeps = [if reading.is_some() { keep } else { 1.0 }, keep];
        Guide { gauge, origin, keeps, has_reading: reading.is_some(), ahead }
    }

    /// The outlook in the marking of reference, for a proxel with this offset.
    pub fn origin(&self, offset: Offset) -> Outlook {
        let [now, next] = [self.keeps[0], self.keeps[0] * self.keeps[1]];
        let added = [
            now * offset.mean,
            now * now * offset.variance,
            next * offset.mean,
            next * next * offset.variance,
        ];
        self.gauge.scaled(std::array::from_fn(|at| self.origin[at] + added[at]))
    }

    /// The score of an outlook after each of several shifts.
    #[inline]
    pub fn scores(&self, outlook: Outlook, shifts: &[[f32; LANES]; 4]) -> [f32; LANES] {
        let at = |item: usize, lane: usize| outlook[item] + shifts[item][lane];
        let mut scores = [1.0; LANES];
        if self.has_reading {
            scores = std::array::from_fn(|lane| bell(at(0, lane), at(1, lane)));
        }
        if let Some(ahead) = self.ahead {
            scores = std::array::from_fn(|lane| scores[lane] * ahead.score(at(2, lane), at(3, lane)));
        }
        scores
    }

    /// The score of the readings ahead alone, once this one has moved the offset by a `step`.
    pub fn promise(&self, outlook: Outlook, before: Offset, step: Offset, after: Offset) -> f64 {
        let Some(ahead) = self.ahead else { return 1.0 };
        let [kept, keep] = self.keeps;
        let moved = keep * (after.mean - kept * before.mean - step.mean);
        let narrowed = keep * keep * (after.variance - kept * kept * before.variance) - step.variance;
        let [_, _, mean, variance] = self.gauge.scaled([0.0, 0.0, moved, narrowed]);
        f64::from(ahead.score(outlook[2] + mean, outlook[3] + variance))
    }
}

impl Ahead {
    #[inline]
    fn score(self, miss: f32, variance: f32) -> f32 {
        let unexplained = self.leap / (self.leap * self.leap + miss * miss);
        bell(miss, variance)
            + LATE_SHARE * bell(miss - self.rise, 2.0 * variance)
            + UNEXPLAINED_SHARE * unexplained
    }
}

/// Like Student's density with four degrees of freedom, but without a power to take.
#[inline]
fn bell(miss: f32, variance: f32) -> f32 {
    /// Sums of differences can fall below the truth.
    const LEAST_VARIANCE: f32 = 0.1;
    let variance = if variance > LEAST_VARIANCE { variance } else { LEAST_VARIANCE };
    let spread = variance + 0.25 * miss * miss;
    variance * variance.sqrt() / (spread * spread)
}
