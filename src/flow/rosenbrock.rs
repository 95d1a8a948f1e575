//! A linearly implicit method of order 3 (Rodas3), whose steps stay long where a system is stiff.

use super::dormand_prince::{Stepper, worst_error};

/// For each stage: the multiples of the earlier stages that give its point, and that join its slope.
const STAGES: [([f64; 3], [f64; 3]); 4] = [
    ([0.0; 3], [0.0; 3]),
    ([0.0; 3], [4.0, 0.0, 0.0]),
    ([2.0, 0.0, 0.0], [1.0, -1.0, 0.0]),
    ([2.0, 0.0, 1.0], [1.0, -1.0, -8.0 / 3.0]),
];
const DIAGONAL: f64 = 0.5;

/// Like [`Stepper::attempt`]. The state holds this many independent points, component by component.
pub fn attempt(
    stepper: &mut Stepper,
    lanes: usize,
    length: f64,
    derivative: &mut impl FnMut(&[f64], &mut [f64]),
) -> (f64, usize) {
    let size = stepper.start.len();
    let systems = Systems::new(stepper, lanes, length, derivative);
    let (mut stages, mut point) = (Vec::<Vec<f64>>::new(), vec![0.0; size]);
    for (moves, joins) in STAGES {
        let sum = |weights: [f64; 3], at: usize| {
            stages.iter().zip(weights).map(|(stage, w)| w * stage[at]).sum::<f64>()
        };
        let mut stage = stepper.slope().to_vec();
        if moves != [0.0; 3] {
            point.iter_mut().enumerate().for_each(|(at, x)| *x = stepper.start[at] + sum(moves, at));
            derivative(&point, &mut stage);
        }
        stage.iter_mut().enumerate().for_each(|(at, slope)| *slope += sum(joins, at) / length);
        systems.solve(&mut stage);
        stages.push(stage);
    }
    // The last stage is both the last correction and the error of the point before it.
    point.iter_mut().zip(&stages[3]).for_each(|(x, change)| *x += change);
    stepper.jump(length, &point, derivative);
    worst_error(&stepper.start, &point, |at| stages[3][at])
}

/// For each lane, the inverse of `1 / (DIAGONAL · length) - Jacobian`.
struct Systems {
    size: usize,
    inverses: Vec<Vec<f64>>,
}

impl Systems {
    fn new(
        stepper: &Stepper,
        lanes: usize,
        length: f64,
        derivative: &mut impl FnMut(&[f64], &mut [f64]),
    ) -> Systems {
        let (start, size) = (&stepper.start, stepper.start.len() / lanes);
        let (mut matrices, mut slopes) = (vec![vec![0.0; size * size]; lanes], vec![0.0; start.len()]);
        for column in 0..size {
            let mut moved = start.clone();
            moved[column * lanes..][..lanes].iter_mut().for_each(|x| *x += 1e-8 * (x.abs() + 1e-3));
            derivative(&moved, &mut slopes);
            for (at, (slope, before)) in slopes.iter().zip(stepper.slope()).enumerate() {
                let (row, lane) = (at / lanes, at % lanes);
                let change = (slope - before) / (moved[column * lanes + lane] - start[column * lanes + lane]);
                matrices[lane][row * size + column] = f64::from(row == column) / (DIAGONAL * length) - change;
            }
        }
        Systems { size, inverses: matrices.into_iter().map(|matrix| invert(matrix, size)).collect() }
    }

    fn solve(&self, values: &mut [f64]) {
        let (given, lanes) = (values.to_vec(), self.inverses.len());
        for (at, value) in values.iter_mut().enumerate() {
            let weights = &self.inverses[at % lanes][at / lanes * self.size..][..self.size];
            *value = weights.iter().zip(given[at % lanes..].iter().step_by(lanes)).map(|(w, x)| w * x).sum();
        }
    }
}

/// Gauss-Jordan elimination. A pivot that is not positive means that something grows so fast that the step
/// could leap over its blow-up. The result is then not a number, which shortens the step.
fn invert(mut matrix: Vec<f64>, size: usize) -> Vec<f64> {
    let mut inverse: Vec<f64> = (0..size * size).map(|at| f64::from(at / size == at % size)).collect();
    for pivot in 0..size {
        let factors: Vec<f64> = (0..size).map(|row| matrix[row * size + pivot]).collect();
        let scale = if factors[pivot] > 0.0 { factors[pivot].recip() } else { f64::NAN };
        for cells in [&mut matrix, &mut inverse] {
            for column in 0..size {
                let unit = scale * cells[pivot * size + column];
                factors
                    .iter()
                    .enumerate()
                    .for_each(|(row, factor)| cells[row * size + column] -= factor * unit);
                cells[pivot * size + column] = unit;
            }
        }
    }
    inverse
}
