//! The law of a clock whose start is known only to within a cell or a rounded stamp.

use super::Mark;
use crate::law::{Delay, SurvivalTable, ln_add, ln_sum};

#[derive(Clone, Debug, PartialEq)]
pub struct ClockLaw {
    pub delay: Delay,
    /// The width to which stamps are rounded.
    pub blur: f64,
    /// The ages at which the survival function is not smooth on the scale of a cell.
    pub features: Vec<f64>,
    /// Whether it changes much within a cell or a stamp.
    pub is_narrow: bool,
    /// In cells, how finely its age must be kept over a pause.
    pub grain: u8,
    /// Whether the rounding of a pause can matter: its stamps are coarse, or its survival has an edge.
    feels_drift: bool,
    /// How much wider than a resolution the window of a stamp is taken to be.
    overlap: f64,
    /// Positions in `-1..1` and weights.
    rule: &'static [(f64, f64)],
    table: SurvivalTable,
}

/// A time that is known only to within `blur`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct When {
    pub time: f64,
    pub blur: f64,
}

/// Each pause and each resumption adds the rounding of a stamp to a clock's age, and their number is not kept.
/// So the range of that age is widened by so many resolutions with these chances, to give it long tails.
const DRIFTS: [(f64, f64); 3] = [(0.0, 0.9), (4.0, 0.098), (32.0, 0.002)];
const MIDPOINT: &[(f64, f64)] = &[(0.0, 1.0)];
const GAUSS: &[(f64, f64)] = &[
    (-0.906_179_845_938_664, 0.118_463_442_528_094_54),
    (-0.538_469_310_105_683_1, 0.239_314_335_249_683_23),
    (0.0, 0.284_444_444_444_444_46),
    (0.538_469_310_105_683_1, 0.239_314_335_249_683_23),
    (0.906_179_845_938_664, 0.118_463_442_528_094_54),
];

impl ClockLaw {
    /// `cell` is the widest cell, or zero without a grid.
    pub fn new(delay: Delay, blur: f64, cell: f64) -> ClockLaw {
        const LANDMARKS: [f64; 7] = [1e-9, 1e-3, 0.16, 0.5, 0.84, 1.0 - 1e-3, 1.0 - 1e-9];
        // The usual cell is just three widths, where a slope by differences must not meet a change of rule.
        let is_narrow = 3.003 * delay.width() < cell.max(3.0 * blur);
        let mut features = delay.breaks();
        features.extend(delay.atoms().iter().map(|atom| atom.0));
        if is_narrow {
            features.extend(LANDMARKS.map(|level| delay.quantile(level)));
        }
        features.sort_by(f64::total_cmp);
        features.dedup();
        // On a grid, the midpoint rule's error cancels part of that from rounding times to cells. But it
        // overlooks the spread that coarse stamps add.
        let shows_stamps = blur > 0.0 && (cell == 0.0 || 20.0 * blur > delay.width());
        let rule = if is_narrow || shows_stamps { GAUSS } else { MIDPOINT };
        let feels_drift = 20.0 * blur > delay.width() || features.iter().any(|&age| age > 0.0);
        // A `fixed` delay that ends just between two stamps may be rounded to either. On a grid, its chance of
        // lasting until the later one must outlive pruning.
        let overlap = match (delay.atoms(), cell) {
            ([], _) => 1.0,
            (_, 0.0) => 1.0 + 1e-10,
            _ => 1.0 + 2e-6,
        };
        // Each pause adds a little variance to the age. A wide law hides that of a pause in every cell.
        let is_smooth =
            cell > 0.0 && features.iter().all(|&age| age <= 0.0) && delay.ln_density(0.0) < f64::INFINITY;
        let grain =
            if is_smooth { (2.5 * delay.width() / (delay.mean() * cell).sqrt()).max(1.0) as u8 } else { 1 };
        ClockLaw {
            delay,
            blur,
            features,
            is_narrow,
            grain,
            feels_drift,
            overlap,
            rule,
            table: Default::default(),
        }
    }

    /// For a law that will be asked for very many ages.
    pub fn tabulated(self) -> ClockLaw {
        ClockLaw { table: SurvivalTable::new(&self.delay), ..self }
    }

    /// Its value, if it is a `fixed` delay.
    pub fn fixed(&self) -> Option<f64> {
        matches!(self.delay.atoms(), [(_, 1.0)]).then(|| self.delay.atoms()[0].0)
    }

    /// The time of a row.
    #[inline]
    pub fn stamp(&self, time: f64) -> When {
        When { time, blur: self.blur }
    }

    /// Whether the clock started at a known instant or at a stamp, and not somewhere in a cell.
    pub fn is_pinned(&self, mark: Mark) -> bool {
        (mark.spread == 0.0 || mark.spread == self.blur) && !mark.has_drifted
    }

    /// Whether the mark says more than its time and its spread.
    #[inline]
    pub fn is_unusual(&self, mark: Mark) -> bool {
        mark.outlived > 0 || (mark.has_drifted && self.feels_drift)
    }

    /// The position among the `fixed` parts of the one that ends at this very time, give or take rounding.
    #[inline]
    pub fn atom_due(&self, mark: Mark, When { time, blur }: When) -> Option<usize> {
        let slack = 1e-13 * time.abs().max(mark.at.abs());
        let due = |atom: &(f64, f64)| (time - mark.at - atom.0).abs() <= slack;
        self.delay
            .atoms()
            .iter()
            .position(due)
            .filter(|_| mark.spread == 0.0 && blur == 0.0 && !mark.has_drifted)
    }

    /// The probability that a clock which has come as far as this `fixed` part ends there.
    pub fn atom_chance(&self, atom: usize) -> f64 {
        let (age, mass) = self.delay.atoms()[atom];
        mass / (mass + self.delay.ln_survival(age).exp())
    }

    /// The log probability of lasting until a row at `time`.
    #[inline]
    pub fn ln_survival(&self, mark: Mark, time: f64) -> f64 {
        self.ln_lasting(mark, self.stamp(time))
    }

    /// The same at the start of a wait.
    #[inline]
    pub fn ln_survival_so_far(&self, mark: Mark, time: f64) -> f64 {
        self.ln_lasting_so_far(mark, self.stamp(time))
    }

    /// The log probability of lasting until then, and past a `fixed` part that ends then only if the mark
    /// says so.
    #[inline]
    pub fn ln_lasting(&self, mark: Mark, when: When) -> f64 {
        match self.atom_due(mark, when) {
            Some(atom) => {
                let (age, mass) = self.delay.atoms()[atom];
                let pending = if mark.outlived as usize > atom { f64::NEG_INFINITY } else { mass.ln() };
                ln_add(self.delay.ln_survival(age), pending)
            }
            None if mark.outlived > 0 && self.fixed().is_some() => f64::NEG_INFINITY,
            None if when.blur == 0.0 => self.drifted(when.time - mark.at, mark.spread, mark),
            None => {
                let (offsets, window) = ([-mark.spread / 2.0, mark.spread / 2.0], when.blur * self.overlap);
                self.average(when.time - mark.at, window, &offsets, |age| {
                    self.drifted(age, mark.spread, mark)
                })
            }
        }
    }

    /// The same at the start of a cell. A clock that has just started is sure to be running.
    #[inline]
    pub fn ln_lasting_so_far(&self, mark: Mark, when: When) -> f64 {
        if mark.at == when.time && mark.outlived == 0 { 0.0 } else { self.ln_lasting(mark, when) }
    }

    /// The log density of firing at `time`.
    #[inline]
    pub fn ln_density(&self, mark: Mark, time: f64) -> f64 {
        match (mark.spread, self.blur) {
            (0.0, 0.0) => self.delay.ln_density(time - mark.at),
            _ => self.ln_survival_and_density(mark, time).1,
        }
    }

    /// The log survival until `time`, and the log density of firing then.
    pub fn ln_survival_and_density(&self, mark: Mark, time: f64) -> (f64, f64) {
        let age = time - mark.at;
        let fall = |width: f64, spread: f64| {
            let (before, after) = (
                self.drifted(age - width / 2.0, spread, mark),
                self.drifted(age + width / 2.0, spread, mark),
            );
            let fallen = -(after - before).exp_m1();
            // Far on the left the survival rounds to 1, while the density still has a logarithm. It is read
            // inside the range, which may just touch a bounded law.
            if fallen > 0.0 {
                before + (fallen / width).ln()
            } else {
                self.delay.ln_density(age + 0.499 * (width + spread))
            }
        };
        match (mark.spread, self.blur) {
            (0.0, 0.0) => match self.delay.ln_survival_and_density(age) {
                both if both.0.is_finite() && self.delay.atoms().is_empty() => both,
                (_, density) => (self.ln_survival(mark, time), density),
            },
            (spread, 0.0) => (self.ln_survival(mark, time), fall(spread, 0.0)),
            (spread, blur) => (self.ln_survival(mark, time), fall(blur * self.overlap, spread)),
        }
    }

    #[inline]
    fn drifted(&self, age: f64, spread: f64, mark: Mark) -> f64 {
        if !(mark.has_drifted && self.feels_drift) {
            return self.smeared(age, spread);
        }
        let part = |(reach, chance): (f64, f64)| chance.ln() + self.smeared(age, spread + reach * self.blur);
        ln_sum(DRIFTS.map(part).into_iter()).min(0.0)
    }

    #[inline]
    fn smeared(&self, age: f64, spread: f64) -> f64 {
        if spread > 0.0 {
            return self.average(age, spread, &[0.0], |age| self.table.ln_survival(&self.delay, age));
        }
        // At the very end of a bounded law the clock can still fire, so it must keep a trace of weight.
        Some(self.delay.ln_survival(age))
            .filter(|ln| ln.is_finite())
            .unwrap_or_else(|| self.delay.ln_density(age) - 70.0)
    }

    /// The log of the mean of `exp(ln_falling)` over a range of ages, which is split at the features
    /// moved by each offset. It stays accurate in both tails.
    #[inline]
    fn average(&self, centre: f64, width: f64, offsets: &[f64], ln_falling: impl Fn(f64) -> f64) -> f64 {
        let (low, high) = (centre - width / 2.0, centre + width / 2.0);
        let next_feature = |after: f64| {
            let shifted = offsets.iter().filter_map(|offset| {
                let index = self.features.partition_point(|feature| feature + offset <= after);
                self.features.get(index).map(|feature| feature + offset)
            });
            shifted.fold(high, f64::min)
        };
        if low >= high || (self.rule.len() == 1 && next_feature(low) == high) {
            return ln_falling(centre);
        }
        let (mut start, mut largest, mut shortfall) = (low, None, 0.0);
        while start < high {
            let end = next_feature(start);
            for (position, weight) in self.rule {
                let value = ln_falling((start + end) / 2.0 + position * (end - start) / 2.0);
                shortfall += weight * (end - start) * (value - *largest.get_or_insert(value)).exp_m1();
            }
            start = end;
        }
        match largest {
            Some(largest) if largest.is_finite() => largest + (shortfall / (high - low)).max(-1.0).ln_1p(),
            _ => f64::NEG_INFINITY,
        }
    }
}
