//! Which of the stops that are sure to come is the first: the row, a `fixed` delay or a crossing.

use super::blob::Linear;
use super::piece::{Piece, Pieces};
use super::plant::{NOW, UNTIL};
use super::sigma::STEPS;
use super::timer::{Branch, Phase};
use super::work::{Outcome, Work};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// A switch's level reaches the upper or the lower end of its range.
    Crossing {
        switch: usize,
        rising: bool,
    },
    /// A timer's `fixed` delay ends.
    Due(usize),
    Row,
    /// By now some clock has all but surely fired.
    Horizon,
}

/// The stops of one wait.
#[derive(Clone, Copy, Debug)]
pub struct Course {
    pub row: f64,
    pub horizon: f64,
    /// A timer whose `fixed` delay is known to end with the row.
    pub exempt: Option<usize>,
}

type Rivals = SmallVec<[(Stop, Linear); 4]>;

/// A piece is cut for at most this many pairs of stops.
const MOST_CUTS: usize = 3;

/// Times that differ by less than this share are the same.
pub const SAME_TIME: f64 = 1e-12;

impl Work<'_> {
    /// Cuts a piece into parts that each have one first stop, whose time is then in their row `UNTIL`.
    /// The order within each `settled` pair of stops has been cut for already.
    pub fn race(
        &mut self,
        mut piece: Piece,
        course: Course,
        settled: &[[Stop; 2]],
        finish: &mut Vec<(Piece, Stop)>,
    ) -> Outcome<()> {
        let (rivals, first) = self.rivals(&piece, course)?;
        if settled.is_empty()
            && let Some((parts, pair)) = self.sort_creeping(&piece, &rivals)
        {
            return self.race_each(parts, course, &[pair], finish);
        }
        let (winner, time) = &rivals[first];
        let is_open =
            |rival: Stop| !settled.iter().any(|pair| pair.contains(&rival) && pair.contains(winner));
        let leads = rivals.iter().filter(|rival| rival.0 != Stop::Horizon && is_open(rival.0)).map(
            |(rival, later)| {
                let lead = later.minus(time);
                (lead.mean / lead.sd(), *rival, lead)
            },
        );
        let closest = leads.filter(|lead| lead.0.abs() < self.grain.reach).min_by(|a, b| a.0.total_cmp(&b.0));
        match closest {
            Some((score, rival, lead))
                if settled.len() < MOST_CUTS && self.keeps(piece.ln_weight - 0.5 * score * score - 5.0) =>
            {
                let settled = [settled, &[[*winner, rival]]].concat();
                let mut parts = self.cut(piece.clone(), &lead, [0.0, f64::INFINITY]);
                parts.extend(self.cut(piece, &lead, [f64::NEG_INFINITY, 0.0]));
                self.race_each(parts, course, &settled, finish)?;
            }
            _ => {
                piece.blob.set_row(UNTIL, time);
                finish.push((piece, *winner));
            }
        }
        Ok(())
    }

    fn race_each(
        &mut self,
        mut parts: Pieces,
        course: Course,
        settled: &[[Stop; 2]],
        finish: &mut Vec<(Piece, Stop)>,
    ) -> Outcome<()> {
        parts.retain(|part| self.keeps(part.ln_weight));
        self.each(parts, |work, part| work.race(part, course, settled, finish).map(|()| Pieces::new()))?;
        Ok(())
    }

    /// A blob spills a little over a threshold that its paths have not reached. If the level only creeps,
    /// that spill would have crossed in the distant past. So it is folded back, and the piece is cut into
    /// the part that crosses before any other stop and the rest. Also gives those two stops.
    fn sort_creeping(&mut self, piece: &Piece, rivals: &Rivals) -> Option<(Pieces, [Stop; 2])> {
        let (now, is_crossing) = (piece.blob.row(NOW), |stop| matches!(stop, Stop::Crossing { .. }));
        let others = rivals.iter().filter(|rival| !is_crossing(rival.0));
        let (next, until) = others.min_by(|a, b| a.1.mean.total_cmp(&b.1.mean))?;
        let time_left = until.mean - now.mean;
        let waits =
            rivals.iter().filter(|rival| is_crossing(rival.0)).map(|(stop, time)| (*stop, time.minus(&now)));
        let (crossing, wait) = waits.into_iter().find(|(_, wait)| {
            wait.sd() > time_left.max(3.0 * (now.sd() + until.sd())) && wait.mean.abs() < 4.0 * wait.sd()
        })?;
        let mut parts = Pieces::new();
        for [low, high] in [[0.0, time_left.max(0.0)], [time_left.max(0.0), f64::INFINITY]] {
            let mut mirrored = piece.clone();
            let sd = mirrored.blob.align(&wait.slopes, 0);
            mirrored.blob.narrow(0, -2.0 * wait.mean / sd, 1.0);
            let image = Linear { mean: -wait.mean, slopes: [sd][..].into() };
            parts.extend(self.cut(piece.clone(), &wait, [low, high]));
            parts.extend(self.cut(mirrored, &image, [low, high]));
        }
        Some((parts, [crossing, *next]))
    }

    /// The time at which a timer's `fixed` delay ends, if it runs one.
    pub fn due(&self, piece: &Piece, timer: usize) -> Option<Linear> {
        let (phase, timer) = (piece.phases[timer], &self.plant.timers[timer]);
        match (phase, timer.branch(phase)?) {
            (Phase::Running(_), Branch::Fixed(delay)) => Some(piece.blob.row(timer.row).scaled(1.0, *delay)),
            _ => None,
        }
    }

    /// The time of each stop, and the position of the one that the piece's mean meets first.
    fn rivals(&mut self, piece: &Piece, course: Course) -> Outcome<(Rivals, usize)> {
        let timers = (0..piece.phases.len()).filter(|&timer| Some(timer) != course.exempt);
        let mut rivals: Rivals =
            timers.filter_map(|timer| Some((Stop::Due(timer), self.due(piece, timer)?))).collect();
        rivals.extend(
            [(Stop::Row, course.row), (Stop::Horizon, course.horizon)]
                .map(|(stop, time)| (stop, Linear::certain(time))),
        );
        let earliest = rivals.iter().map(|rival| rival.1.mean).fold(f64::INFINITY, f64::min);
        let first = rivals
            .iter()
            .position(|rival| rival.1.mean <= earliest + SAME_TIME * earliest.abs())
            .unwrap_or(0);
        if piece.site.field.switches().is_empty() {
            return Ok((rivals, first));
        }
        self.centre(piece);
        let crossing = (self.solver.advance(
            &piece.site.field,
            &mut self.points[0],
            &self.inputs,
            earliest.max(piece.now()),
        ))
        .map_err(|trouble| self.troubled(piece, trouble))?;
        let (time, known) = (self.points[0].now, rivals.len());
        let crossing = crossing.map(|position| {
            let (index, switch) = &piece.site.field.switches()[position];
            let [low, high] = switch.range(self.points[0].values[*index]);
            let level = self.eval(&switch.level, piece, 0);
            Stop::Crossing { switch: *index, rising: high - level < level - low }
        });
        if piece.blob.rank() > 0 {
            rivals.extend(
                STEPS.into_iter().find_map(|step| self.crossings(piece, time, step)).into_iter().flatten(),
            );
        }
        let Some(crossing) = crossing else { return Ok((rivals, first)) };
        let linear = rivals[known..]
            .iter()
            .position(|rival| rival.0 == crossing)
            .map(|at| rivals.remove(known + at).1);
        // Where the level creeps up to its threshold, its speed there says little about the time.
        let wait = piece.blob.row(NOW).scaled(-1.0, time);
        let is_sound = |when: &Linear| when.sd() <= 0.2 * wait.mean + 2.0 * wait.sd();
        let when = linear.filter(|when| piece.site.field.is_straight() || is_sound(when));
        rivals.push((crossing, when.unwrap_or_else(|| self.crossing_by_search(piece, time))));
        let last = rivals.len() - 1;
        Ok((rivals, last))
    }

    /// Follows each sigma point to its own first crossing, though not for much longer than the mean took.
    fn crossing_by_search(&mut self, piece: &Piece, time: f64) -> Linear {
        let stencil = self.spread(piece, STEPS[0]);
        let limit = time + (time - piece.now()) + 3.0 * piece.blob.variance(NOW).sqrt();
        for point in &mut self.points[1..stencil.size()] {
            if self.solver.advance(&piece.site.field, point, &self.inputs, limit.max(point.now)).is_err() {
                point.now = time;
            }
        }
        self.points[0].now = time;
        stencil.fit(|point| self.points[point].now).map_or(Linear::certain(time), |fit| fit.linear)
    }

    /// When each switch changes, by its level's distance from a threshold at `time` and its speed there.
    fn crossings(&mut self, piece: &Piece, time: f64, step: f64) -> Option<Rivals> {
        let (stencil, field) = (self.spread(piece, step), &piece.site.field);
        let durations: SmallVec<[f64; 16]> = stencil.values(&piece.blob, NOW).map(|now| time - now).collect();
        self.solver.carry(field, &mut self.points[..stencil.size()], &self.inputs, &durations).ok()?;
        let levels = field.switches().iter().map(|(_, switch)| {
            Some((
                self.eval(&switch.level, piece, 0),
                stencil.fit(|point| self.eval(&switch.level, piece, point))?.linear,
            ))
        });
        let levels: SmallVec<[_; 2]> = levels.collect::<Option<_>>()?;
        let moment = moment(time, durations[0]);
        self.solver.nudge(field, &mut self.points[..1], &self.inputs, &[moment]);
        let times = field.switches().iter().zip(levels).filter_map(|((index, switch), (centre, level))| {
            let speed = (self.eval(&switch.level, piece, 0) - centre) / moment;
            let threshold = switch.range(self.points[0].values[*index])[usize::from(speed > 0.0)];
            let when = level.scaled(-1.0 / speed, time + threshold / speed);
            when.mean.is_finite().then_some((Stop::Crossing { switch: *index, rising: speed > 0.0 }, when))
        });
        Some(times.collect())
    }
}

/// A time that is short against a wait of this duration, but long against rounding.
pub fn moment(time: f64, duration: f64) -> f64 {
    1e-4 * duration.abs() + 1e-7 * time.abs().max(1.0)
}
