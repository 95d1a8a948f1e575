//! What happens at one instant: a firing, and the immediates that follow.

use super::piece::{Piece, Pieces};
use super::plant::{Site, VARS};
use super::sigma::write_fits;
use super::timer::Phase;
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::expr::{Binary, Expr, Leaf};
use crate::ir::Firing;
use crate::net::{Timing, Transition, TransitionId};
use crate::trace::Row;
use smallvec::{SmallVec, smallvec};

/// What the firings of an instant may write to the log.
#[derive(Clone, Copy, Debug)]
pub enum Voice<'r> {
    /// Nothing: a path that emits is ruled out.
    Silent,
    /// Anything, since nobody is listening.
    Unheard,
    /// This row's symbol and `with` columns.
    Row(Row<'r>),
    /// No timed firing began the instant, so to emit is a fault.
    Untimed,
}

/// The most firings, over all orders and outcomes, that may follow from one piece at one instant.
const MOST_IMMEDIATES: usize = 50_000;

impl Work<'_> {
    pub fn between_rows(&self) -> Voice<'static> {
        if self.blind { Voice::Unheard } else { Voice::Silent }
    }

    /// A timer ends. The chance of that is in the weight already.
    pub fn ring(&mut self, mut piece: Piece, timer: usize, voice: Voice) -> Outcome {
        piece.phases[timer] = Phase::Off;
        self.fire_and_settle(piece, self.plant.timers[timer].transition, voice)
    }

    /// One of these transitions fires, each with its rate times `exp(ln_scale)`.
    pub fn fire_any(
        &mut self,
        piece: Piece,
        rates: &[(TransitionId, f64)],
        ln_scale: f64,
        voice: Voice,
    ) -> Outcome {
        let mut results = Pieces::new();
        for &(id, rate) in rates {
            results.extend(self.fire_and_settle(piece.clone().weighed(rate.ln() + ln_scale), id, voice)?);
        }
        Ok(results)
    }

    pub fn fire_and_settle(&mut self, piece: Piece, id: TransitionId, voice: Voice) -> Outcome {
        let fired = self.fire(piece, id, voice)?;
        self.each(fired, |work, piece| work.settle(piece, voice))
    }

    /// Brings switches and clocks up to date after a change that no firing made, and fires the immediates.
    /// `before` is the site whose switches the piece holds.
    pub fn react(&mut self, piece: Piece, before: Option<&Site>, changed: &impl Fn(Leaf) -> bool) -> Outcome {
        let updated = self.update(piece, before, changed)?;
        self.each(updated, |work, piece| work.settle(piece, Voice::Untimed))
    }

    pub fn is_enabled(&mut self, piece: &Piece, id: TransitionId) -> bool {
        let transition = &self.plant.net.transitions[id];
        transition.has_tokens(&piece.site.marking)
            && transition.guard.as_number().map_or_else(
                || {
                    self.centre(piece);
                    self.eval(&transition.guard, piece, 0) != 0.0
                },
                |constant| constant != 0.0,
            )
    }

    /// Fires immediates until none is enabled. The ways round a loop with choices are too many to list, so
    /// between rows each lap is left for the next round, after the pieces have been merged.
    pub fn settle(&mut self, piece: Piece, voice: Voice) -> Outcome {
        let (mut open, mut tangible): (Pieces, Pieces) = (smallvec![piece], Pieces::new());
        let ln_floor = open[0].ln_weight + 2.0 * self.grain.ln_negligible;
        for count in 0.. {
            let Some(mut piece) = open.pop() else { break };
            let rivals = self.ready_immediates(&piece);
            let has_fired = |id: &TransitionId| piece.firings.iter().any(|firing| firing.transition == *id);
            let is_branching = open.len() + tangible.len() > 2;
            if self.may_defer && is_branching && !piece.has_emitted() && rivals.iter().any(has_fired) {
                tangible.push(piece);
            } else if rivals.is_empty() {
                self.count_entries(&mut piece);
                tangible.extend((!matches!(voice, Voice::Row(_)) || piece.has_emitted()).then_some(piece));
            } else if count > MOST_IMMEDIATES || piece.firings.len() > MOST_IMMEDIATES / 10 {
                let name = &self.plant.net.transitions[rivals[0]].name;
                let what = format!("`{name}` is among immediates that switch or fire endlessly");
                let fault = self.fault(&piece, Code::EndlessImmediates, name.span, what);
                return Err(Box::new(
                    fault.help("make sure that they come to an end, or fix their order with `priority`"),
                ));
            } else if piece.ln_weight < ln_floor && piece.firings.len() > 16 {
                self.pruned = true;
            } else {
                open.extend(self.fire_one_of(piece, &rivals, voice)?);
            }
        }
        Ok(tangible)
    }

    pub fn ready_immediates(&mut self, piece: &Piece) -> SmallVec<[TransitionId; 4]> {
        let (mut ready, mut highest) = (SmallVec::new(), i32::MIN);
        for &(id, priority) in &piece.site.immediates {
            if priority >= highest && self.is_enabled(piece, id) {
                ready.push(id);
                highest = priority;
            }
        }
        ready
    }

    fn fire_one_of(&mut self, piece: Piece, rivals: &[TransitionId], voice: Voice) -> Outcome {
        if let [only] = rivals {
            return self.fire(piece, *only, voice);
        }
        let plant = self.plant;
        let weight = |id: TransitionId| match &plant.net.transitions[id].timing {
            Timing::Immediate { weight, .. } => weight.clone(),
            _ => Expr::Number(0.0),
        };
        let total =
            rivals.iter().fold(Expr::Number(0.0), |sum, &id| Expr::binary(Binary::Add, sum, weight(id)));
        let switches: SmallVec<[usize; 4]> =
            rivals.iter().flat_map(|&id| &plant.switches[id]).copied().collect();
        let (pieces, mut results) = (self.decide_unwatched(piece, &switches)?, Pieces::new());
        for &id in rivals {
            let share = Expr::binary(Binary::Div, weight(id), total.clone());
            let chosen =
                self.each(pieces.iter().cloned(), |work, piece| work.weigh_by_chance(piece, &share, id))?;
            results.extend(self.each(chosen, |work, piece| work.fire(piece, id, voice))?);
        }
        Ok(results)
    }

    /// One firing, in each of its ways.
    fn fire(&mut self, piece: Piece, id: TransitionId, voice: Voice) -> Outcome {
        let transition = &self.plant.net.transitions[id];
        let mut ways = SmallVec::<[(Firing, Expr); 2]>::new();
        for emission in
            transition.emissions.iter().filter(|emission| emission.probability.as_number() != Some(0.0))
        {
            if !self.may_emit(&piece, transition, emission.symbol, voice)? {
                continue;
            }
            for (outcome, result) in transition.outcomes.iter().enumerate() {
                let chance =
                    Expr::binary(Binary::Mul, emission.probability.clone(), result.probability.clone());
                ways.push((Firing { transition: id, outcome, symbol: emission.symbol }, chance));
            }
        }
        let (mut pieces, mut results) =
            (self.decide_unwatched(piece, &self.plant.switches[id])?, Pieces::new());
        while let Some((firing, chance)) = ways.pop() {
            let taken = if ways.is_empty() { std::mem::take(&mut pieces) } else { pieces.clone() };
            let mut chosen = self.each(taken, |work, piece| work.weigh_by_chance(piece, &chance, id))?;
            if let (Voice::Row(row), Some(_)) = (voice, firing.symbol) {
                chosen = self.read_all(chosen, &transition.measurements, row)?;
            }
            let assigned = self.each(chosen, |work, piece| work.assign(piece, transition))?;
            results.extend(self.each(assigned, |work, piece| work.move_tokens(piece, firing))?);
        }
        Ok(results)
    }

    fn may_emit(
        &self,
        piece: &Piece,
        transition: &Transition,
        symbol: Option<usize>,
        voice: Voice,
    ) -> Outcome<bool> {
        let name = &transition.name;
        match voice {
            _ if symbol.is_none() => Ok(true),
            Voice::Untimed => {
                let what = format!("`{name}` emits with no timed firing before it");
                Err(self.fault(piece, Code::UntimedEmission, name.span, what))
            }
            _ if piece.has_emitted() => Err(self.fault(
                piece,
                Code::DoubleEmission,
                name.span,
                format!("`{name}` emits a second symbol"),
            )),
            Voice::Silent => Ok(false),
            Voice::Unheard => Ok(true),
            Voice::Row(row) => Ok(row.symbol == symbol),
        }
    }

    fn assign(&mut self, piece: Piece, transition: &Transition) -> Outcome {
        if transition.assignments.is_empty() {
            return Ok(smallvec![piece]);
        }
        let values: SmallVec<[&Expr; 4]> =
            transition.assignments.iter().map(|assignment| &assignment.1).collect();
        let parts = self.straighten(piece, &values, 0)?;
        self.each(parts, |work, mut part| {
            let mut fits = SmallVec::<[_; 2]>::new();
            for (var, value) in &transition.assignments {
                let Some(fit) = work.fit(value, &part) else {
                    let name = &work.plant.net.vars[*var].name;
                    let what = format!("`{name}` is set to {}", work.eval(value, &part, 0));
                    return Err(work.fault(&part, Code::Value, name.span, what));
                };
                fits.push((VARS + var, fit));
            }
            write_fits(&mut part.blob, &fits);
            Ok(smallvec![part])
        })
    }

    fn move_tokens(&mut self, mut piece: Piece, firing: Firing) -> Outcome {
        let (plant, transition) = (self.plant, &self.plant.net.transitions[firing.transition]);
        let mut marking = SmallVec::<[u32; 16]>::from_slice(&piece.site.marking);
        transition.move_tokens(firing.outcome, plant.model.counters(), &mut marking);
        let before = std::mem::replace(&mut piece.site, self.sites.lock().get(plant, &marking));
        piece.firings.push(firing);
        self.count_firing(&mut piece, firing);
        for timer in (0..plant.timers.len())
            .filter(|&timer| transition.resets.contains(&plant.timers[timer].transition))
        {
            piece = self.cancel(piece, timer);
        }
        let changed = |leaf| match leaf {
            Leaf::Var(var) => transition.assignments.iter().any(|assignment| assignment.0 == var),
            Leaf::Place(place) => marking[place] != before.marking[place],
            _ => false,
        };
        self.update(piece, Some(&before), &changed)
    }
}
