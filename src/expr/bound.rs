//! Interval arithmetic that also tells how much a few samples can miss.
//!
//! A function is *calm* over a range that is short on its own scale: it has no sharp kink there, and its slope
//! changes by a modest factor. Sums, products and calm functions of calm values are calm, and samples show
//! all that they do. Anything else adds *doubt*.

use super::{Binary, Table, Unary};

/// What a value does along a stretch of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    pub low: f64,
    pub high: f64,
    /// How far it may be from a calm value.
    pub doubt: f64,
}

/// The factor by which a slope, a divisor or the base of a power may change and stay calm.
const CALM_RATIO: f64 = 4.0;
/// The same for the range of an exponent or an angle.
const CALM_WIDTH: f64 = 2.5;

impl Bound {
    pub const EMPTY: Bound = Bound { low: f64::INFINITY, high: f64::NEG_INFINITY, doubt: 0.0 };
    const UNKNOWN: Bound = Bound { low: f64::NEG_INFINITY, high: f64::INFINITY, doubt: f64::INFINITY };

    #[inline]
    pub fn at(value: f64) -> Bound {
        Bound { low: value, high: value, doubt: 0.0 }
    }

    /// A calm value between these two.
    #[inline]
    pub fn between(a: f64, b: f64) -> Bound {
        Bound { low: a.min(b), high: a.max(b), doubt: 0.0 }
    }

    #[inline]
    pub fn hull(self, other: Bound) -> Bound {
        let doubt = self.doubt.max(other.doubt);
        Bound { low: self.low.min(other.low), high: self.high.max(other.high), doubt }
    }

    #[inline]
    pub fn width(self) -> f64 {
        if self.high > self.low { self.high - self.low } else { 0.0 }
    }

    /// Narrowed by evenly spaced samples. They know what intervals forget, such as that `x - x` is zero.
    pub(super) fn narrowed(self, samples: &[f64]) -> Bound {
        if !samples.iter().all(|sample| sample.is_finite()) {
            return self;
        }
        let (bend, mut low, mut high) = (bend(samples), f64::INFINITY, f64::NEG_INFINITY);
        for pair in samples.windows(2) {
            let overshoot = (bend - (pair[1] - pair[0]).abs()).max(0.0) / 4.0 + 3.0 * self.doubt;
            low = low.min(pair[0].min(pair[1]) - overshoot);
            high = high.max(pair[0].max(pair[1]) + overshoot);
        }
        Bound { low: low.max(self.low), high: high.min(self.high), ..self }
    }

    #[inline]
    pub(super) fn unary(self, op: Unary) -> Bound {
        let ends = |bound: Bound| Bound::between(op.apply(bound.low), op.apply(bound.high));
        match op {
            Unary::Neg => self.negated(),
            Unary::Abs => {
                let larger = self.larger(self.negated(), self.plus(self));
                Bound { low: larger.low.max(0.0), ..larger }
            }
            Unary::Exp => {
                let image = ends(self);
                self.mapped(image, image.high, self.width() <= CALM_WIDTH)
            }
            Unary::Ln => self.mapped(ends(self.positive_part()), self.low.recip(), self.keeps_its_size()),
            Unary::Sqrt => {
                let image = ends(self.positive_part());
                self.mapped(image, 0.5 / image.low, self.keeps_its_size())
            }
            Unary::Sin => self.wave(ends(self), 0.25),
            Unary::Cos => self.wave(ends(self), 0.0),
            Unary::Not if self.width() > 0.0 => self.mapped(Bound::between(0.0, 1.0), 0.0, false),
            Unary::Not | Unary::Floor => self.mapped(ends(self), 0.0, false),
        }
    }

    /// `lead` bounds this value less the other.
    #[inline]
    pub(super) fn binary(self, op: Binary, other: Bound, lead: impl FnOnce() -> Bound) -> Bound {
        match op {
            Binary::Add => self.plus(other),
            Binary::Sub => self.minus(other),
            Binary::Mul => self.times(other),
            Binary::Div => self.times(other.reciprocal()),
            Binary::Max => self.larger(other, lead()),
            Binary::Min => self.negated().larger(other.negated(), lead().negated()).negated(),
            Binary::Pow if other.width() == 0.0 => self.power(other.low),
            Binary::Pow => self.unary(Unary::Ln).times(other).unary(Unary::Exp),
            _ if self.width() + other.width() == 0.0 => Bound::at(op.apply(self.low, other.low)),
            Binary::Rem => Bound { low: 0.0, high: other.size(), doubt: other.size() },
            _ => Bound { low: 0.0, high: 1.0, doubt: 1.0 },
        }
    }

    /// With this as the condition.
    pub(super) fn choose(self, then: Bound, otherwise: Bound) -> Bound {
        match self {
            _ if self.low > 0.0 || self.high < 0.0 => then,
            _ if self.width() == 0.0 => otherwise,
            _ => self.mapped(then.hull(otherwise), 0.0, false),
        }
    }

    pub(super) fn looked_up(self, table: &Table) -> Bound {
        /// Going through more points would cost more than a shorter stretch does.
        const MOST_POINTS: usize = 64;
        let points = &table.points;
        let first = points.partition_point(|point| point.0 <= self.low);
        let count = points[first..].iter().take(MOST_POINTS).take_while(|point| point.0 < self.high).count();
        if count == MOST_POINTS {
            return Bound::UNKNOWN;
        }
        let slope_before = |index: usize| match (points.get(index.wrapping_sub(1)), points.get(index)) {
            (Some(left), Some(right)) => (right.1 - left.1) / (right.0 - left.0),
            _ => 0.0,
        };
        let (inner, ends) = (&points[first..first + count], [self.low, self.high].map(|x| (x, table.at(x))));
        let (mut image, mut slopes) = (Bound::between(ends[0].1, ends[1].1), Bound::at(slope_before(first)));
        for (index, point) in inner.iter().enumerate() {
            image = image.hull(Bound::at(point.1));
            slopes = slopes.hull(Bound::at(slope_before(first + index + 1)));
        }
        let along = self.mapped(image, slopes.size(), true);
        // A bump takes three points.
        if count == 0 || count < 3 && slopes.keeps_its_size() {
            return along;
        }
        let middle = (self.low + self.high) / 2.0;
        let (height, slope) = (table.at(middle), slope_before(points.partition_point(|it| it.0 <= middle)));
        let off_line = inner.iter().chain(&ends).map(|(x, y)| (y - height - slope * (x - middle)).abs());
        let doubt = if middle.is_finite() { off_line.fold(0.0, f64::max) } else { f64::INFINITY };
        image.doubting(along.doubt + doubt)
    }

    #[inline]
    pub(super) fn minus(self, other: Bound) -> Bound {
        self.plus(other.negated())
    }

    #[inline]
    fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    #[inline]
    fn keeps_its_size(self) -> bool {
        self.high <= CALM_RATIO * self.low && self.low > 0.0
            || self.low >= CALM_RATIO * self.high && self.high < 0.0
    }

    /// No value is further from a constant than its range is wide.
    #[inline]
    fn doubting(self, doubt: f64) -> Bound {
        Bound { doubt: if doubt == 0.0 { 0.0 } else { doubt.min(self.width()) }, ..self }
    }

    /// The image under a function with this steepest slope.
    #[inline]
    fn mapped(self, image: Bound, steepest: f64, is_calm: bool) -> Bound {
        image.doubting(if is_calm { product(steepest.abs(), self.doubt) } else { f64::INFINITY })
    }

    #[inline]
    fn positive_part(self) -> Bound {
        Bound { low: self.low.max(0.0), high: self.high.max(0.0), ..self }
    }

    #[inline]
    fn negated(self) -> Bound {
        Bound { low: -self.high, high: -self.low, ..self }
    }

    #[inline]
    fn plus(self, other: Bound) -> Bound {
        // Infinities that cancel leave an open end.
        let (low, high) = (self.low + other.low, self.high + other.high);
        Bound {
            low: low.max(f64::NEG_INFINITY),
            high: high.min(f64::INFINITY),
            doubt: self.doubt + other.doubt,
        }
    }

    #[inline]
    fn times(self, other: Bound) -> Bound {
        let with = |factor| Bound::between(product(factor, other.low), product(factor, other.high));
        let doubt = product(self.size(), other.doubt) + product(other.size() + other.doubt, self.doubt);
        with(self.low).hull(with(self.high)).doubting(doubt)
    }

    #[inline]
    fn reciprocal(self) -> Bound {
        if self.low <= 0.0 && self.high >= 0.0 && self.width() > 0.0 {
            return Bound::UNKNOWN;
        }
        let image = Bound::between(self.low.recip(), self.high.recip());
        self.mapped(image, image.size().powi(2), self.keeps_its_size())
    }

    #[inline]
    fn larger(self, other: Bound, lead: Bound) -> Bound {
        match lead {
            _ if lead.low >= 0.0 => self,
            _ if lead.high <= 0.0 => other,
            _ => Bound::between(self.low.max(other.low), self.high.max(other.high))
                .doubting(self.doubt.max(other.doubt) + lead.high.min(-lead.low)),
        }
    }

    fn power(self, exponent: f64) -> Bound {
        if exponent < 0.0 {
            return self.power(-exponent).reciprocal();
        }
        let is_whole = exponent.fract() == 0.0;
        let base = if is_whole { self } else { self.positive_part() };
        let mut image = Bound::between(base.low.powf(exponent), base.high.powf(exponent));
        if base.low < 0.0 && base.high > 0.0 && exponent > 0.0 {
            image = image.hull(Bound::at(0.0));
        }
        let is_calm = is_whole && exponent <= 4.0 || self.keeps_its_size() && image.keeps_its_size();
        let slope = |x: f64| exponent * x.abs().powf(exponent - 1.0);
        let steepest = if self.doubt == 0.0 { 0.0 } else { slope(base.low).max(slope(base.high)) };
        self.mapped(image, steepest, is_calm)
    }

    /// For a wave with these values at the ends, whose crests come this share of a turn after zero.
    fn wave(self, ends: Bound, crest: f64) -> Bound {
        let turns = |angle: f64| angle / std::f64::consts::TAU - crest;
        let passes = |phase: f64| (turns(self.low) - phase).ceil() <= turns(self.high) - phase;
        let low = if passes(0.5) { -1.0 } else { ends.low };
        let high = if passes(0.0) { 1.0 } else { ends.high };
        self.mapped(Bound::between(low, high), 1.0, self.width() <= CALM_WIDTH)
    }
}

/// Whether a calm value with these evenly spaced samples only rises, or only falls.
pub fn is_monotone(samples: &[f64]) -> bool {
    let bend = bend(samples);
    samples.windows(2).all(|pair| (pair[1] - pair[0]).abs() >= bend)
}

/// The largest second difference.
fn bend(samples: &[f64]) -> f64 {
    samples.windows(3).map(|y| (y[0] - 2.0 * y[1] + y[2]).abs()).fold(0.0, f64::max)
}

/// In which zero beats infinity.
#[inline]
fn product(x: f64, y: f64) -> f64 {
    if x == 0.0 || y == 0.0 { 0.0 } else { x * y }
}
