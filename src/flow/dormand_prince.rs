//! The explicit Runge-Kutta pair of orders 5 and 4 by Dormand and Prince, with dense output.

use crate::expr::Bound;

const STAGES: [[f64; 6]; 6] = [
    [1.0 / 5.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [3.0 / 40.0, 9.0 / 40.0, 0.0, 0.0, 0.0, 0.0],
    [44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0, 0.0, 0.0, 0.0],
    [19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0, 0.0, 0.0],
    [9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0, 0.0],
    [35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
const ERROR: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339_200.0, 22.0 / 525.0, -1.0 / 40.0];
/// What the interpolant adds to the cubic through the ends of a step.
const BULGE: [f64; 7] = [
    -12_715_105_075.0 / 11_282_082_432.0,
    0.0,
    87_487_479_700.0 / 32_700_410_799.0,
    -10_690_763_975.0 / 1_880_347_072.0,
    701_980_252_875.0 / 199_316_789_632.0,
    -1_453_857_185.0 / 822_651_844.0,
    69_997_945.0 / 29_380_423.0,
];

/// One step of an autonomous system, from `start` to `end`.
#[derive(Clone, Debug, Default)]
pub struct Stepper {
    pub start: Vec<f64>,
    pub end: Vec<f64>,
    pub length: f64,
    slopes: [Vec<f64>; 7],
    method: Method,
}

/// How a step was found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Method {
    #[default]
    Tangent,
    Own,
    Other,
}

impl Stepper {
    /// Takes the slope at `start`, which the caller has filled.
    #[inline]
    pub fn begin(&mut self, derivative: &mut impl FnMut(&[f64], &mut [f64])) {
        self.end.resize(self.start.len(), 0.0);
        self.slopes[0].resize(self.start.len(), 0.0);
        derivative(&self.start, &mut self.slopes[0]);
    }

    pub fn slope(&self) -> &[f64] {
        &self.slopes[0]
    }

    pub fn end_slope(&self, index: usize) -> f64 {
        self.slopes[if self.method == Method::Tangent { 0 } else { 6 }][index]
    }

    /// A step along the first slope.
    #[inline]
    pub fn go_straight(&mut self, length: f64) {
        (self.length, self.method) = (length, Method::Tangent);
        for ((end, start), slope) in self.end.iter_mut().zip(&self.start).zip(&self.slopes[0]) {
            *end = start + length * slope;
        }
    }

    /// Tries a step. Returns the largest error relative to its component's size, and that component.
    #[inline]
    pub fn attempt(&mut self, length: f64, derivative: &mut impl FnMut(&[f64], &mut [f64])) -> (f64, usize) {
        (self.length, self.method) = (length, Method::Own);
        self.stage::<1>(derivative);
        self.stage::<2>(derivative);
        self.stage::<3>(derivative);
        self.stage::<4>(derivative);
        self.stage::<5>(derivative);
        self.stage::<6>(derivative);
        worst_error(&self.start, &self.end, |index| length * self.combine(&ERROR, index))
    }

    /// Takes a step that another method has found. Within it, everything moves in a straight line.
    pub fn jump(&mut self, length: f64, end: &[f64], derivative: &mut impl FnMut(&[f64], &mut [f64])) {
        (self.length, self.method) = (length, Method::Other);
        self.end.copy_from_slice(end);
        self.slopes[6].resize(end.len(), 0.0);
        derivative(end, &mut self.slopes[6]);
    }

    /// Makes the end of an attempt the start of the next.
    pub fn accept(&mut self) {
        std::mem::swap(&mut self.start, &mut self.end);
        self.slopes.swap(0, 6);
    }

    /// A component at this share of the step.
    #[inline]
    pub fn at(&self, index: usize, share: f64) -> f64 {
        if share == 1.0 {
            return self.end[index];
        }
        let (start, rest) = (self.start[index], 1.0 - share);
        if self.method != Method::Own {
            return start + share * (self.end[index] - start);
        }
        let [change, early, late, bulge] = self.interpolant(index);
        start + share * (change + rest * (early + share * (late + rest * bulge)))
    }

    /// Where these components stay during the step.
    #[inline]
    pub fn range(&self, indices: std::ops::Range<usize>) -> Bound {
        indices.fold(Bound::EMPTY, |range, index| {
            let (ends, mut overshoot) = (Bound::between(self.start[index], self.end[index]), 0.0);
            if self.method == Method::Own {
                let [change, early, late, bulge] = self.interpolant(index);
                let bend = early.abs().max((early + late).abs()) + bulge.abs() / 4.0;
                overshoot = (bend - change.abs()).max(0.0) / 4.0;
            }
            range.hull(Bound { low: ends.low - overshoot, high: ends.high + overshoot, ..ends })
        })
    }

    #[inline]
    fn interpolant(&self, index: usize) -> [f64; 4] {
        let change = self.end[index] - self.start[index];
        let early = self.length * self.slopes[0][index] - change;
        let late = change - self.length * self.slopes[6][index] - early;
        [change, early, late, self.length * self.combine(&BULGE, index)]
    }

    #[inline]
    fn stage<const N: usize>(&mut self, derivative: &mut impl FnMut(&[f64], &mut [f64])) {
        let size = self.start.len();
        let slopes: [&[f64]; N] = std::array::from_fn(|stage| &self.slopes[stage][..size]);
        for (index, (end, start)) in self.end[..size].iter_mut().zip(&self.start).enumerate() {
            let slope: f64 = (0..N).map(|stage| STAGES[N - 1][stage] * slopes[stage][index]).sum();
            *end = start + self.length * slope;
        }
        self.slopes[N].resize(size, 0.0);
        derivative(&self.end, &mut self.slopes[N]);
    }

    #[inline]
    fn combine(&self, weights: &[f64; 7], index: usize) -> f64 {
        weights.iter().zip(&self.slopes).map(|(weight, slope)| weight * slope[index]).sum()
    }
}

/// The largest error of a step relative to its component's size, and that component.
#[inline]
pub fn worst_error(start: &[f64], end: &[f64], error: impl Fn(usize) -> f64) -> (f64, usize) {
    let mut worst = (0.0, 0);
    for (index, (start, end)) in start.iter().zip(end).enumerate() {
        let error = error(index).abs() / (start.abs().max(end.abs()) + 1e-9);
        if !(error + end).is_finite() {
            return (f64::INFINITY, index);
        }
        if error > worst.0 {
            worst = (error, index);
        }
    }
    worst
}
