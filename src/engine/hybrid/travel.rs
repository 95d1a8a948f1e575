//! Carrying a piece along the flow to its stop.

use super::blob::Linear;
use super::piece::Piece;
use super::plant::{NOW, UNTIL, VARS};
use super::race::{Stop, moment};
use super::sigma::{DEEPEST_SPLIT, Fit, STEPS, Stencil, write_fits};
use super::work::{Outcome, Work};
use crate::flow::Trouble;
use crate::ir::Fault;
use smallvec::{SmallVec, smallvec};

type Fits = SmallVec<[(usize, Fit); 3]>;
type Lanes = SmallVec<[f64; 16]>;

impl Work<'_> {
    /// Moves a piece from `NOW` to `UNTIL`, in parts if the flow bends it.
    pub fn travel(&mut self, mut piece: Piece, stop: Option<Stop>, depth: u32) -> Outcome {
        let attempt = |work: &mut Self, step| work.carry(&piece, stop, step);
        let fits = attempt(self, STEPS[0]).or_else(|trouble| match trouble.is_exhaustion() {
            true => Err(trouble),
            false => attempt(self, STEPS[1]).or_else(|_| attempt(self, STEPS[2])),
        });
        let fits = fits.map_err(|trouble| self.troubled(&piece, trouble))?;
        if let Some(column) = self.bent_column(&piece, &fits).filter(|_| depth < DEEPEST_SPLIT) {
            let parts = self.split_column(piece, column);
            return self.each(parts, |work, part| work.travel(part, stop, depth + 1));
        }
        piece.blob.set_row(NOW, &piece.blob.row(UNTIL));
        piece.blob.set_row(UNTIL, &Linear::default());
        write_fits(&mut piece.blob, &fits);
        Ok(smallvec![piece])
    }

    pub fn troubled(&self, piece: &Piece, trouble: Trouble) -> Box<Fault> {
        Box::new(trouble.explain(&self.plant.net, &piece.site.marking).into())
    }

    /// The rows that change, as functions of the blob.
    fn carry(&mut self, piece: &Piece, stop: Option<Stop>, step: f64) -> Result<Fits, Trouble> {
        let (stencil, field) = (self.spread(piece, step), &piece.site.field);
        let times = stencil.values(&piece.blob, UNTIL).zip(stencil.values(&piece.blob, NOW));
        let durations: Lanes = times.map(|(until, now)| until - now).collect();
        self.solver.carry(field, &mut self.points[..stencil.size()], &self.inputs, &durations)?;
        let mut fits = Fits::new();
        if let Some(Stop::Crossing { switch, rising }) = stop {
            self.pin(piece, &stencil, switch, rising, durations[0]);
            fits.extend(stencil.fit(|point| self.points[point].now).map(|fit| (NOW, fit)));
        }
        for var in field.moving_vars() {
            fits.extend(stencil.fit(|point| self.points[point].values[var]).map(|fit| (VARS + var, fit)));
        }
        Ok(fits)
    }

    /// Puts each sigma point just past the threshold, by one step of Newton's method.
    fn pin(&mut self, piece: &Piece, stencil: &Stencil, index: usize, rising: bool, duration: f64) {
        let (switch, field, size) = (self.plant.system.switch(index), &piece.site.field, stencil.size());
        let threshold = switch.range(self.points[0].values[index])[usize::from(rising)];
        let gaps = |work: &Self| {
            (0..size).map(|point| threshold - work.eval(&switch.level, piece, point)).collect::<Lanes>()
        };
        let (before, time) = (gaps(self), self.points[0].now);
        let moment = moment(time, duration);
        self.solver.nudge(field, &mut self.points[..size], &self.inputs, &Lanes::from_elem(moment, size));
        let (limit, beyond) =
            (moment + 2.0 * piece.blob.variance(UNTIL).sqrt(), 1e-13 * time.abs().max(100.0));
        let corrections =
            before.iter().zip(gaps(self)).map(|(before, after)| match moment * before / (before - after) {
                wait if !wait.is_finite() => -moment,
                wait => wait.clamp(-limit, limit) + beyond - moment,
            });
        let corrections: Lanes = corrections.collect();
        self.solver.nudge(field, &mut self.points[..size], &self.inputs, &corrections);
    }

    fn bent_column(&self, piece: &Piece, fits: &Fits) -> Option<usize> {
        if !self.is_heavy(piece.ln_weight) {
            return None;
        }
        fits.iter().filter(|(row, _)| self.plant.steering.contains(row)).find_map(|(row, fit)| {
            // A var that has decayed to nothing is all bend, but none of that matters.
            let change = (fit.linear.mean - piece.blob.mean()[*row]).abs();
            let (column, bend) = fit.worst_bend();
            self.grain
                .is_bent(bend, fit.linear.sd() + 0.01 * change, piece.ln_weight - self.ln_whole)
                .then_some(column)
        })
    }
}
