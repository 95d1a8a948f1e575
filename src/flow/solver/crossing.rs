//! Finding where, within a step, a level first crosses a threshold.

use super::{Point, Solver};
use crate::flow::Field;
use crate::flow::field::Suspect;
use smallvec::SmallVec;

/// The shares of a step at which levels are always looked at.
pub(super) const MARKS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

impl Solver {
    /// The first crossing in the step just taken, as a share of it, and its switch. Updates the peaks.
    pub(super) fn scan(&mut self, field: &Field, point: &Point, inputs: &[f64]) -> Option<(f64, usize)> {
        let count = field.switches.len() + field.gauges;
        if count == 0 {
            return None;
        }
        let mut shares: SmallVec<[f64; 8]> =
            if field.straight { [0.0, 1.0][..].into() } else { MARKS[..].into() };
        self.look(field, point, inputs, &shares);
        if !field.straight {
            // A level may cross and come back between two marks, so look where it turns as well.
            shares.extend(
                (0..count).flat_map(|level| turning_points(field.levels.result(&self.levels, level))),
            );
            if shares.len() > MARKS.len() {
                shares.sort_by(f64::total_cmp);
                self.look(field, point, inputs, &shares);
            }
        }
        let brackets: SmallVec<[Bracket; 2]> = (field.switches.iter().enumerate())
            .filter_map(|(position, (index, switch))| {
                let levels = field.levels.result(&self.levels, position);
                Bracket::find(position, switch.range(point.values[*index]), &shares, levels)
            })
            .collect();
        let resting = self.resting(field, point).map(|switch| (0.0, switch));
        let roots =
            brackets.into_iter().map(|bracket| (self.narrow(field, point, inputs, bracket), bracket.switch));
        let crossing = roots.chain(resting).min_by(|a, b| a.0.total_cmp(&b.0));
        if field.gauges > 0 {
            shares
                .iter_mut()
                .for_each(|share| *share = share.min(crossing.map_or(1.0, |crossing| crossing.0)));
            self.look(field, point, inputs, &shares);
            for (gauge, peak) in self.peaks.iter_mut().enumerate() {
                let values = field.levels.result(&self.levels, field.switches.len() + gauge);
                *peak = values.iter().copied().fold(*peak, f64::max);
            }
        }
        crossing
    }

    /// A switch whose level has come to rest on a threshold, where it has another value. It was passed over if
    /// a second switch changed at that instant.
    fn resting(&self, field: &Field, point: &Point) -> Option<usize> {
        field.suspects.iter().find_map(|&suspect| {
            let Suspect::Level(position) = suspect else { return None };
            let ((index, switch), levels) =
                (&field.switches[position], field.levels.result(&self.levels, position));
            let (value, level) = (point.values[*index], levels[0]);
            let rests = switch.range(value).contains(&level) && levels.iter().all(|&other| other == level);
            (rests && switch.value_at(level) != value && !self.is_instant(0, 1.0)).then_some(position)
        })
    }

    /// Computes the levels at these shares of the step.
    fn look(&mut self, field: &Field, point: &Point, inputs: &[f64], shares: &[f64]) {
        self.probe.clear();
        for index in 0..field.moving.len() {
            self.probe.extend(shares.iter().map(|&share| self.stepper.at(index, share)));
        }
        field.levels.load(&mut self.levels, shares.len(), |leaf, _| point.scope(&[], inputs).get(leaf));
        field.levels.run(&mut self.levels, &self.probe);
    }

    /// The Illinois method. It returns the far end, so that the switch does change there.
    fn narrow(&mut self, field: &Field, point: &Point, inputs: &[f64], bracket: Bracket) -> f64 {
        let Bracket { mut inside, mut outside, .. } = bracket;
        if inside.1 < 0.0 {
            return inside.0;
        }
        let (mut last_was_outside, precision) = (None, (1e-4 * self.tolerance).max(1e-15));
        for _ in 0..100 {
            let (width, least) = (outside.0 - inside.0, precision * outside.0);
            if width <= 2.0 * least || outside.1 == 0.0 {
                break;
            }
            let secant = if inside.1 > 0.0 { inside.1 / (inside.1 - outside.1) } else { 0.1 };
            let share = inside.0 + (width * secant).max(least).min(width - least);
            self.look(field, point, inputs, &[share]);
            let margin =
                bracket.sign * (field.levels.result(&self.levels, bracket.switch)[0] - bracket.threshold);
            let is_outside = margin < 0.0 || margin == 0.0 && inside.1 > 0.0;
            let (moved, kept) =
                if is_outside { (&mut outside, &mut inside) } else { (&mut inside, &mut outside) };
            *moved = (share, margin);
            if last_was_outside.replace(is_outside) == Some(is_outside) {
                kept.1 *= 0.5;
            }
        }
        outside.0
    }
}

/// The vertices of the parabolas through each three neighbouring marks that lie among those marks.
fn turning_points(levels: &[f64]) -> impl Iterator<Item = f64> {
    levels.windows(3).zip(&MARKS[1..]).filter_map(|(y, middle)| {
        let offset = 0.5 * (y[0] - y[2]) / (y[0] - 2.0 * y[1] + y[2]);
        (offset.abs() < 1.0).then_some(middle + offset * MARKS[1])
    })
}

/// Two shares of a step, on either side of a crossing, each with the level's margin to the threshold.
#[derive(Clone, Copy)]
struct Bracket {
    switch: usize,
    threshold: f64,
    /// Makes the margin positive before the crossing.
    sign: f64,
    inside: (f64, f64),
    outside: (f64, f64),
}

impl Bracket {
    fn find(switch: usize, [low, high]: [f64; 2], shares: &[f64], levels: &[f64]) -> Option<Bracket> {
        (1..shares.len()).find_map(|after| {
            let (threshold, sign) = if levels[after] > levels[after - 1] { (high, -1.0) } else { (low, 1.0) };
            let [inside, outside] =
                [after - 1, after].map(|mark| (shares[mark], sign * (levels[mark] - threshold)));
            let leaves = outside.1 <= 0.0 && outside.1 < inside.1;
            leaves.then_some(Bracket { switch, threshold, sign, inside, outside })
        })
    }
}
