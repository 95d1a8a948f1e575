//! Standing in for a law on a line by a row of overlapping normal teeth.
//!
//! Teeth with hard borders would add up to a rippled density, and a sharp measurement would see the
//! ripple. So each bit of mass is shared among neighbours, such that each tooth is nearly normal.

use crate::law::ln_normal_mass;

/// The places and weights of three-point Gauss-Legendre quadrature on a slab of length 1.
pub const LEGENDRE: [(f64, f64); 3] =
    [(0.112_701_665_379_258_3, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.887_298_334_620_741_7, 5.0 / 18.0)];

/// The places and weights of five-point Gauss-Hermite quadrature for a standard normal law.
pub const HERMITE: [(f64, f64); 5] = [
    (0.0, 8.0 / 15.0),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (-2.856_970_013_872_806, 0.011_257_411_327_720_7),
    (2.856_970_013_872_806, 0.011_257_411_327_720_7),
];

#[derive(Clone, Copy, Debug)]
pub struct Tooth {
    pub ln_mass: f64,
    pub mean: f64,
    pub sd: f64,
}

/// Whether a law ends abruptly at the first and at the last end of its comb.
#[derive(Clone, Copy, Debug)]
pub struct Edges(pub [bool; 2]);

/// A bit of a law's mass.
#[derive(Clone, Copy, Debug)]
pub struct Bit {
    /// How far along the comb it lies, from 0 to 1.
    pub along: f64,
    pub x: f64,
    pub mass: f64,
}

/// A tooth's mass, and its first and second moment. For precision, `x` should be measured from near the law.
pub type Sums = [f64; 3];

/// How each of a law's bits is shared among teeth.
#[derive(Clone, Debug)]
pub struct Comb {
    teeth: usize,
    /// For each bit: the first tooth that has a part of it, and the parts.
    parts: Vec<(usize, Band)>,
}

/// A bit is shared among this many neighbours at most.
const BAND: usize = 6;
type Band = [f64; BAND];

/// With few teeth, these cut the error fivefold. More would gain little.
const IMPROVEMENTS: usize = 7;

impl Comb {
    /// Begins with B-splines, and then makes the teeth more nearly normal.
    pub fn fit(bits: &[Bit], teeth: usize) -> Comb {
        // The ripple is 1.4% at degree 2, and five times less with each degree more. But teeth get wider
        // too, so only a fine comb gains from a high degree.
        let degree = [2, 9, 18, 28].iter().filter(|&&least| teeth >= least).count();
        let slabs = teeth - degree;
        let part = |bit: &Bit| {
            let position = bit.along * slabs as f64;
            let slab = (position as usize).min(slabs - 1);
            let (margin, mut band) =
                (slab.min((BAND - degree - 1) / 2), spline(position - slab as f64, degree));
            band.rotate_right(margin);
            (slab - margin, band)
        };
        let mut comb = Comb { teeth, parts: bits.iter().map(part).collect() };
        (0..if teeth > 1 { IMPROVEMENTS } else { 0 }).for_each(|_| comb.improve(bits));
        comb
    }

    /// The part of a standard normal law between two bounds. It is followed down to where its density
    /// has fallen as far as the whole law's has at `reach`, with about `density` teeth to a unit.
    pub fn of_normal([low, high]: [f64; 2], reach: f64, density: f64) -> impl Iterator<Item = Tooth> {
        let peak = 0f64.max(low).min(high);
        let limit = peak.hypot(reach);
        let (from, to) = (low.max(-limit), high.min(limit));
        let folds = (to - from) * (1.0 + 0.25 * peak.abs());
        let edges = Edges([from, to].map(|end| end * end < peak * peak + 6.0));
        let teeth = (density * (folds + 3.3 * edges.count())).floor().max(1.0) as usize;
        let bit = |(along, weight): (f64, f64)| {
            let (length, slope) = edges.grade(along);
            let x = from + length * (to - from) - peak;
            Bit { along, x, mass: weight * slope * (-0.5 * x * (x + 2.0 * peak)).exp() }
        };
        let bits: Vec<Bit> = legendre(teeth.max(folds.ceil() as usize).max(2)).map(bit).collect();
        let ln_scale = ln_normal_mass(low, high) - bits.iter().map(|bit| bit.mass).sum::<f64>().ln();
        Comb::teeth(&bits, teeth, peak, ln_scale)
    }

    /// Up to this many teeth, moved by `origin` and scaled by `exp(ln_scale)`.
    pub fn teeth(
        bits: &[Bit],
        teeth: usize,
        origin: f64,
        ln_scale: f64,
    ) -> impl Iterator<Item = Tooth> + use<> {
        let sums = Comb::fit(bits, teeth).sums(bits);
        sums.into_iter().filter_map(move |sums| Tooth::new(sums, origin, ln_scale))
    }

    /// The bits may be of another law than the comb was fitted to, if they lie at the same places along it.
    pub fn sums(&self, bits: &[Bit]) -> Vec<Sums> {
        let mut sums = vec![[0.0; 3]; self.teeth + BAND];
        for (bit, (first, band)) in bits.iter().zip(&self.parts) {
            let moments = [bit.mass, bit.mass * bit.x, bit.mass * bit.x * bit.x];
            for (sums, part) in sums[*first..][..BAND].iter_mut().zip(band) {
                *sums = [0, 1, 2].map(|power| sums[power] + part * moments[power]);
            }
        }
        sums.truncate(self.teeth);
        sums
    }

    /// A step of expectation-maximisation: each bit goes to the teeth in proportion to their densities there.
    fn improve(&mut self, bits: &[Bit]) {
        let mut bells = vec![[0.0; 3]; self.teeth + BAND];
        for (bell, [mass, first, second]) in bells.iter_mut().zip(self.sums(bits)) {
            let precision = (second / mass - (first / mass).powi(2)).recip();
            if precision.is_normal() && precision > 0.0 {
                *bell = [mass * precision.sqrt(), first / mass, precision];
            }
        }
        for (bit, (first, band)) in bits.iter().zip(&mut self.parts) {
            let bells = &bells[*first..][..BAND];
            let densities: Band = std::array::from_fn(|tooth| {
                let [height, mean, precision] = bells[tooth];
                height * bell_curve(precision * (bit.x - mean).powi(2))
            });
            let scale = densities.iter().sum::<f64>().recip();
            if scale.is_normal() {
                *band = densities.map(|density| scale * density);
            }
        }
    }
}

/// The places from 0 to 1, and the weights, of Gauss-Legendre quadrature over this many equal steps.
pub fn legendre(steps: usize) -> impl Iterator<Item = (f64, f64)> {
    (0..steps)
        .flat_map(move |step| LEGENDRE.map(|(place, weight)| ((step as f64 + place) / steps as f64, weight)))
}

/// Nearly `exp(-square / 2)`, in a few multiplications.
#[inline]
fn bell_curve(square: f64) -> f64 {
    (1.0 - square.min(200.0) / 1024.0).powi(512)
}

/// The B-splines of a degree that are not zero at this place within a slab.
#[inline]
fn spline(within: f64, degree: usize) -> Band {
    let mut values = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    for degree in 1..=degree {
        let (scale, mut before) = (1.0 / degree as f64, 0.0);
        for (index, value) in values[..=degree].iter_mut().enumerate() {
            let rise = scale * (within + (degree - index) as f64);
            let fall = scale * (index as f64 + 1.0 - within);
            (before, *value) = (*value, rise * before + fall * *value);
        }
    }
    values
}

impl Edges {
    pub fn count(self) -> f64 {
        f64::from(self.0[0]) + f64::from(self.0[1])
    }

    /// Maps a share of the way along a comb to a share of its length, and gives the map's slope.
    /// A normal tooth spills over an edge, so the teeth get narrow towards one.
    #[inline]
    pub fn grade(self, s: f64) -> (f64, f64) {
        match self.0 {
            [false, false] => (s, 1.0),
            [true, false] => (s * s * (2.0 - s), s * (4.0 - 3.0 * s)),
            [false, true] => (s * (1.0 + s - s * s), (1.0 - s) * (1.0 + 3.0 * s)),
            [true, true] => (s * s * (3.0 - 2.0 * s), 6.0 * s * (1.0 - s)),
        }
    }
}

impl Tooth {
    fn new([mass, first, second]: Sums, origin: f64, ln_scale: f64) -> Option<Tooth> {
        let mean = first / mass;
        let sd = (second / mass - mean * mean).max(0.0).sqrt();
        (mass > 0.0).then(|| Tooth { ln_mass: mass.ln() + ln_scale, mean: origin + mean, sd })
    }

    /// A standard normal law times a function that varies gently over it, given as its logarithm.
    pub fn tilted(ln_factor: impl Fn(f64) -> f64) -> Option<Tooth> {
        let values = HERMITE.map(|(t, _)| ln_factor(t));
        let top = values.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let [centre, left, right, ..] = values;
        let step = HERMITE[2].0;
        let (slope, curve) = ((right - left) / (2.0 * step), (left + right - 2.0 * centre) / (step * step));
        if slope.abs() > 2.0 && curve < 0.5 {
            // The product lies beyond the nodes. It is normal, if the function keeps its trend that far.
            let variance = 1.0 / (1.0 - curve);
            let mean = slope * variance;
            if (centre + mean * (slope + 0.5 * curve * mean) - ln_factor(mean)).abs() < 0.1 * slope.abs() {
                let ln_mass = ln_factor(mean) + 0.5 * (variance.ln() - mean * mean);
                return Some(Tooth { ln_mass, mean, sd: variance.sqrt() });
            }
        }
        let sums = HERMITE.iter().zip(values).fold([0.0; 3], |sums, (&(t, weight), value)| {
            let mass = weight * (value - top).exp();
            [sums[0] + mass, sums[1] + mass * t, sums[2] + mass * t * t]
        });
        Tooth::new(sums, 0.0, top)
    }
}
