//! From one node to all that can happen next.

use super::blob::Linear;
use super::piece::{Piece, Pieces};
use super::plant::{NOW, UNTIL, may_be_silent};
use super::race::{Course, SAME_TIME, Stop};
use super::sigma::DEEPEST_SPLIT;
use super::timer::{Hazard, Phase};
use super::window::Source;
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::engine::failure::RESOLUTION_HELP;
use crate::law::{Delay, Law};
use crate::net::TransitionId;
use smallvec::{SmallVec, smallvec};

/// The exponential clocks that run, as one.
pub struct Background {
    pub rates: SmallVec<[(TransitionId, f64); 4]>,
    total: f64,
    /// `None` if none of them can fire between rows.
    hazard: Option<Hazard>,
}

/// Where the waits of some nodes end.
#[derive(Clone, Default)]
pub struct Endings {
    /// Just after a firing or a crossing.
    pub events: Vec<Piece>,
    /// At the time of the row, which is still to be read.
    pub arrivals: Vec<Piece>,
    /// The same, each with a timer whose `fixed` delay ends there, and weighed by the density of that.
    pub punctual: Vec<(Piece, usize)>,
}

impl Endings {
    pub fn append(&mut self, more: Endings) {
        self.events.extend(more.events);
        self.arrivals.extend(more.arrivals);
        self.punctual.extend(more.punctual);
    }

    pub fn pieces(&mut self) -> impl Iterator<Item = &mut Piece> {
        self.events.iter_mut().chain(&mut self.arrivals).chain(self.punctual.iter_mut().map(|end| &mut end.0))
    }
}

impl Work<'_> {
    /// Follows a node to its next event, or to the row. `has_event` says whether that row has a symbol.
    pub fn wait(&mut self, piece: Piece, row: f64, has_event: bool) -> Outcome<Endings> {
        let mut endings = Endings::default();
        if !self.ready_immediates(&piece).is_empty() {
            endings.events.extend(self.settle(piece, self.between_rows())?);
            return Ok(endings);
        }
        let background = self.background(&piece)?;
        let sources = self.sources(&piece, &background);
        let course = self.course(&piece, &sources, row);
        if has_event {
            self.punctual_endings(&piece, course, &background, &mut endings)?;
        }
        let mut finish = Vec::new();
        self.race(piece, course, &[], &mut finish)?;
        for (part, stop) in finish {
            let parts = self.narrowed_for(part, &sources, 0);
            let events = self.each(parts, |work, part| {
                let mut events = work.early_events(&part, &sources, &background)?;
                events.extend(work.reach(part, stop, &background, &mut endings.arrivals)?);
                Ok(events)
            })?;
            endings.events.extend(events);
        }
        Ok(endings)
    }

    /// The piece at each moment of its wait, which is about `usual` long and ends by `row`. Each moment weighs
    /// its length in that unit.
    pub fn interrupt(&mut self, piece: Piece, row: f64, usual: f64) -> Outcome {
        let background = self.background(&piece)?;
        let (sources, mut finish) = (self.sources(&piece, &background), Vec::new());
        // A further exponential clock finds those moments, once its own chance to have lasted is taken out.
        let rate = background.total + 0.02 / usual;
        let hazard = Law::exponential(rate).and_then(Delay::new).ok().map(Hazard::new);
        let Some(hazard) = hazard.filter(|_| self.ready_immediates(&piece).is_empty()) else {
            return Ok(Pieces::new());
        };
        let visitor = Source { hazard: &hazard, row: NOW };
        let all: SmallVec<[Source; 4]> = sources.iter().map(|source| source.0).chain([visitor]).collect();
        self.race(piece.clone(), self.course(&piece, &sources, row), &[], &mut finish)?;
        let times = finish
            .iter()
            .flat_map(|(part, _)| self.firing_times(part, visitor, &all, background.total - rate));
        let times: Pieces = times.map(|part| part.weighed(-(rate * usual).ln())).collect();
        self.each(times, |work, part| work.travel(part, None, 0))
    }

    fn course(&self, piece: &Piece, sources: &[(Source, Option<usize>)], row: f64) -> Course {
        let ends = sources.iter().map(|(source, _)| {
            let (start, age) = (piece.blob.mean()[source.row], piece.blob.difference(NOW, source.row));
            let sd = piece.blob.variance(source.row).sqrt();
            start + source.hazard.window(age.mean, self.grain.ln_tail)[1] + self.grain.reach * sd
        });
        Course { row, horizon: ends.fold(f64::INFINITY, f64::min).max(piece.now()), exempt: None }
    }

    pub fn background(&mut self, piece: &Piece) -> Outcome<Background> {
        let mut rates = SmallVec::<[(TransitionId, f64); 4]>::new();
        for &id in &piece.site.memoryless {
            self.centre(piece);
            let (transition, scope) =
                (&self.plant.net.transitions[id], self.points[0].scope(&piece.site.marking, &self.inputs));
            if let Some(delay) = transition.delay()
                && transition.guard.holds(&scope)
            {
                let name = &transition.name;
                let fault =
                    |error| self.fault(piece, Code::Value, name.span, format!("in `{name}`, {error}"));
                rates.extend(
                    delay
                        .delay(&scope)
                        .map_err(fault)?
                        .rate()
                        .filter(|&rate| rate > 0.0)
                        .map(|rate| (id, rate)),
                );
            }
        }
        let total = rates.iter().map(|rate| rate.1).sum();
        let delay = rates
            .iter()
            .any(|rate| self.may_go_unseen(rate.0))
            .then(|| Law::exponential(total).and_then(Delay::new));
        Ok(Background { rates, total, hazard: delay.and_then(Result::ok).map(Hazard::new) })
    }

    /// The clocks that can fire between rows, each with its timer unless it is the background.
    fn sources<'s>(
        &self,
        piece: &Piece,
        background: &'s Background,
    ) -> SmallVec<[(Source<'s>, Option<usize>); 4]>
    where
        Self: 's,
    {
        let timers =
            self.plant.timers.iter().zip(&piece.phases).enumerate().filter_map(|(index, (timer, &phase))| {
                let is_racing = matches!(phase, Phase::Running(_)) && self.may_go_unseen(timer.transition);
                Some((
                    Source { hazard: timer.hazard(phase).filter(|_| is_racing)?, row: timer.row },
                    Some(index),
                ))
            });
        timers.chain(background.hazard.iter().map(|hazard| (Source { hazard, row: NOW }, None))).collect()
    }

    fn may_go_unseen(&self, id: TransitionId) -> bool {
        self.blind || may_be_silent(&self.plant.net.transitions[id])
    }

    /// Splits a piece until the quadrature over each source's ages can see that source's law.
    fn narrowed_for(&mut self, piece: Piece, sources: &[(Source, Option<usize>)], depth: u32) -> Pieces {
        let wide =
            sources.iter().find_map(|(source, _)| Some((self.wide_age(&piece, *source)?, source.hazard)));
        let Some((age, hazard)) = wide.filter(|_| depth < DEEPEST_SPLIT) else { return smallvec![piece] };
        let excess = age.sd() / hazard.width;
        if !self.is_heavy(piece.ln_weight + 2.0 * excess.ln().clamp(0.0, 2.0)) {
            return smallvec![piece];
        }
        if excess < 3.0 {
            let parts = self.split(piece, &age.slopes);
            return parts.into_iter().flat_map(|part| self.narrowed_for(part, sources, depth + 1)).collect();
        }
        // Only the ages at which the law has its mass need narrow parts.
        let [first, last] = hazard.window(0.0, -5.0);
        let stretches =
            [([f64::NEG_INFINITY, first], 0.0), ([first, last], 3.0), ([last, f64::INFINITY], 2.0)];
        let parts = stretches.map(|(bounds, zoom)| self.cut_finely(piece.clone(), &age, bounds, zoom));
        parts.into_iter().flatten().filter(|part| self.keeps(part.ln_weight)).collect()
    }

    /// The firings of the sources before the stop.
    fn early_events(
        &mut self,
        piece: &Piece,
        sources: &[(Source, Option<usize>)],
        background: &Background,
    ) -> Outcome {
        let all: SmallVec<[Source; 4]> = sources.iter().map(|source| source.0).collect();
        let mut events = Pieces::new();
        for &(source, timer) in sources {
            let times = self.firing_times(piece, source, &all, timer.map_or(0.0, |_| background.total));
            let ready = self.each(times, |work, child| work.travel(child, None, 0))?;
            events.extend(self.each(ready, |work, child| match timer {
                Some(timer) => work.ring(child, timer, work.between_rows()),
                None => work.fire_any(child, &background.rates, -background.total.ln(), work.between_rows()),
            })?);
        }
        Ok(events)
    }

    /// Takes the piece to its stop with no firing on the way, and returns the events there.
    fn reach(
        &mut self,
        piece: Piece,
        stop: Stop,
        background: &Background,
        arrivals: &mut Vec<Piece>,
    ) -> Outcome {
        let piece = outlast(piece, background);
        // With no silent way out, a long quiet makes every piece light, and the row must still be reached.
        let is_escaping = self.sources(&piece, background).is_empty() || stop == Stop::Row;
        if stop == Stop::Horizon || !is_escaping && !self.keeps(piece.ln_weight) {
            self.pruned = true;
            return Ok(Pieces::new());
        }
        let parts = self.travel(piece, Some(stop), 0)?;
        self.each(parts, |work, part| match stop {
            Stop::Crossing { switch, rising } => work.cross(part, switch, rising),
            Stop::Due(timer) => work.ring(part, timer, work.between_rows()),
            Stop::Row | Stop::Horizon => {
                arrivals.push(part);
                Ok(Pieces::new())
            }
        })
    }

    /// A `fixed` delay can write the row if its start is uncertain, or if stamps are rounded.
    fn punctual_endings(
        &mut self,
        piece: &Piece,
        course: Course,
        background: &Background,
        endings: &mut Endings,
    ) -> Outcome<()> {
        for timer in 0..piece.phases.len() {
            let Some(miss) = self.due(piece, timer).map(|due| due.scaled(1.0, -course.row)) else { continue };
            let Some(piece) = self.punctual(piece.clone(), timer, &miss, course.row)? else { continue };
            let mut finish = Vec::new();
            self.race(piece, Course { exempt: Some(timer), ..course }, &[], &mut finish)?;
            let on_time =
                finish.into_iter().filter(|part| part.1 == Stop::Row).map(|part| outlast(part.0, background));
            let arrived = self.each(on_time, |work, part| work.travel(part, None, 0))?;
            endings.punctual.extend(arrived.into_iter().map(|part| (part, timer)));
        }
        Ok(())
    }

    /// The piece given that a delay ends at the row, weighed by the density of that.
    fn punctual(
        &mut self,
        mut piece: Piece,
        timer: usize,
        miss: &Linear,
        row: f64,
    ) -> Outcome<Option<Piece>> {
        let transition = &self.plant.net.transitions[self.plant.timers[timer].transition];
        let is_certain = miss.sd() <= SAME_TIME * row.abs();
        let ln_density = match self.plant.net.resolution {
            Some(step) if is_certain => ((1.0 - miss.mean.abs() / step).max(0.0) / step).ln(),
            None if is_certain => {
                let emits = transition.emissions.iter().any(|emission| emission.symbol.is_some());
                if !emits || miss.mean.abs() > 1e-9 * row.abs() {
                    return Ok(None);
                }
                let what =
                    format!("`{}` emits after a `fixed` delay, which has no density,", transition.name);
                let fault = self.fault(&piece, Code::Value, transition.name.span, what);
                return Err(Box::new(fault.help(RESOLUTION_HELP)));
            }
            step => {
                let blur = step.map_or(1e-6 * miss.sd(), |step| step / 6f64.sqrt());
                piece.blob.absorb(miss, blur.powi(-2)) + (crate::law::normal_density(0.0) / blur).ln()
            }
        };
        Ok(self.keeps(piece.ln_weight + ln_density).then(|| piece.weighed(ln_density)))
    }
}

/// Puts in the chance that no exponential clock fires before the stop.
fn outlast(piece: Piece, background: &Background) -> Piece {
    if background.total == 0.0 {
        return piece;
    }
    let duration = piece.blob.difference(UNTIL, NOW);
    piece.tilted(&duration, |duration| -background.total * duration.max(0.0))
}
