//! What a row says, once the pieces have reached its time.

use super::instant::Voice;
use super::piece::{Piece, Pieces};
use super::plant::NOW;
use super::pool::Totals;
use super::profile::profile;
use super::stamps::Moment;
use super::timer::{Hazard, Phase};
use super::wait::Endings;
use super::work::{Outcome, Work};
use crate::engine::conversive::rounded_exponential;
use crate::expr::Leaf;
use crate::law::{Delay, ln_sum};
use crate::net::{Start, Timing, TransitionId};
use crate::trace::Row;
use smallvec::smallvec;

#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Event,
    Measurements,
}

impl Work<'_> {
    /// Takes the nodes through a row that comes at any of these times, and gives what [`read_row`](Work::read_row) does.
    pub fn read_row_at_any(
        &mut self,
        nodes: &[Piece],
        row: Row,
        times: &[Moment],
    ) -> Outcome<(Vec<Piece>, f64)> {
        let (inputs, mut pieces) = (self.inputs.clone(), Vec::new());
        for &(time, ln_chance) in times {
            let earlier: Vec<Piece> = nodes.iter().filter(|node| node.now() <= time).cloned().collect();
            if !earlier.is_empty() {
                self.inputs.clone_from(&inputs);
                let endings = self.wait_for(earlier, Row { time, ..row })?;
                let read = self.read_row(endings, Row { time, ..row }, None)?.0;
                pieces.extend(read.into_iter().map(|piece| piece.weighed(ln_chance)));
            }
        }
        Ok((pieces, 0.0))
    }

    /// The row's event, its new inputs and its measurements, in that order.
    /// Also gives the logarithm of the weight that is not to be scored, if the event `opens` the trace.
    pub fn read_row(
        &mut self,
        endings: Endings,
        row: Row,
        opens: Option<Start>,
    ) -> Outcome<(Vec<Piece>, f64)> {
        let (mut pieces, mut ln_unscored) = (Pieces::from_vec(endings.arrivals), 0.0);
        if self.is_emitted(row) {
            self.enter(Stage::Event, &pieces);
            pieces = self.each(pieces, |work, piece| {
                if opens == Some(Start::Fresh) {
                    work.given_event(piece, row)
                } else {
                    work.event(piece, row)
                }
            })?;
            for (piece, timer) in endings.punctual {
                pieces.extend(self.each([piece], |work, piece| work.ring(piece, timer, Voice::Row(row)))?);
            }
            if opens.is_some() {
                let weights = pieces.iter().map(|piece| piece.clone().settled(self.plant).ln_weight);
                ln_unscored = ln_sum(weights);
                self.ln_whole = ln_unscored;
            }
        }
        for (id, transition) in self.plant.net.transitions.iter().enumerate() {
            if matches!(transition.timing, Timing::On(symbol) if row.symbol == Some(symbol)) {
                pieces = self.each(pieces, |work, piece| match work.is_enabled(&piece, id) {
                    true => work.fire_and_settle(piece, id, Voice::Untimed),
                    false => Ok(smallvec![piece]),
                })?;
            }
        }
        if row.inputs != self.inputs {
            let before = std::mem::replace(&mut self.inputs, row.inputs.to_vec());
            let changed = |leaf| matches!(leaf, Leaf::Input(input) if before[input] != row.inputs[input]);
            pieces =
                self.each(pieces, |work, piece| work.react(piece.clone(), Some(&piece.site), &changed))?;
        }
        // A sharp measurement leaves every piece light against the whole before it.
        self.ln_whole -= 3.0;
        self.enter(Stage::Measurements, &pieces);
        Ok((self.read_all(pieces, &self.plant.net.observations, row)?.into_vec(), ln_unscored))
    }

    /// Notes the heaviest piece, in case the stage turns out to allow nothing.
    fn enter(&mut self, stage: Stage, pieces: &[Piece]) {
        let possible = pieces.iter().filter(|piece| piece.ln_weight > f64::NEG_INFINITY);
        let heaviest = possible.max_by(|a, b| a.ln_weight.total_cmp(&b.ln_weight));
        self.furthest = heaviest.map(|piece| (stage, piece.clone())).or(self.furthest.take());
    }

    /// Pools pieces into nodes, heaviest first, and records those.
    pub fn merged(&mut self, mut pieces: Vec<Piece>, totals: &mut Totals) -> Vec<Piece> {
        pieces.iter_mut().filter(|_| !self.is_metered).for_each(|piece| self.reset_meters(piece));
        let nodes = self.pool(&pieces, totals).into_iter().map(|mut cluster| {
            if let Some(recorder) = &mut self.recorder {
                let members = cluster.members.iter().map(|&(piece, share)| (&pieces[piece], share));
                cluster.node.parent = recorder.add(&cluster.node, members, &mut self.sites.lock().catalog);
            } else if let Some(scout) = &mut self.scout {
                cluster.node.parent = scout.add(&cluster, &pieces);
            }
            cluster.node
        });
        nodes.collect()
    }

    pub fn is_evidence(&self, row: Row) -> bool {
        self.is_emitted(row) || row.measurements.iter().any(|cell| !cell.is_nan())
    }

    /// Whether the row has a symbol that a timed firing must explain.
    pub fn is_emitted(&self, row: Row) -> bool {
        row.symbol.is_some_and(|symbol| !self.plant.net.is_intervention(symbol))
    }

    /// Each running clock with a density ends at the row.
    fn event(&mut self, piece: Piece, row: Row) -> Outcome {
        let (rates, plant) = (self.background(&piece)?.rates, self.plant);
        let ln_rounding = self.ln_rounding(&piece, &rates);
        let mut results = self.fire_any(piece.clone(), &rates, ln_rounding, Voice::Row(row))?;
        for (index, (timer, &phase)) in plant.timers.iter().zip(&piece.phases).enumerate() {
            if let (Phase::Running(_), Some(hazard)) = (phase, timer.hazard(phase)) {
                let ending = self.ending_now(piece.clone(), index, hazard);
                results.extend(self.each(ending, |work, piece| work.ring(piece, index, Voice::Row(row)))?);
            }
        }
        Ok(results)
    }

    /// What rounded stamps do to the density of an event from these exponential clocks.
    fn ln_rounding(&mut self, piece: &Piece, rates: &[(TransitionId, f64)]) -> f64 {
        let Some(resolution) = self.plant.net.resolution else { return 0.0 };
        self.centre(piece);
        let emitting = rates.iter().flat_map(|&(id, rate)| {
            let heard = self.plant.net.transitions[id].emissions.iter().filter(|it| it.symbol.is_some());
            heard.map(move |emission| (rate, &emission.probability))
        });
        let rate: f64 = emitting.map(|(rate, chance)| rate * self.eval(chance, piece, 0).max(0.0)).sum();
        rounded_exponential(rate, self.gap, resolution).ln()
    }

    /// The event that opens a fresh trace has no time to be scored by: every enabled clock is as likely to end.
    fn given_event(&mut self, piece: Piece, row: Row) -> Outcome {
        let mut rates = self.background(&piece)?.rates;
        rates.iter_mut().for_each(|rate| rate.1 = 1.0);
        let mut results = self.fire_any(piece.clone(), &rates, 0.0, Voice::Row(row))?;
        for timer in (0..piece.phases.len()).filter(|&timer| matches!(piece.phases[timer], Phase::Running(_)))
        {
            results.extend(self.ring(piece.clone().survived(self.plant, timer), timer, Voice::Row(row))?);
        }
        Ok(results)
    }

    fn ending_now(&mut self, mut piece: Piece, timer: usize, hazard: &Hazard) -> Pieces {
        let age = self.plant.timers[timer].age(piece.phases[timer], &piece.blob);
        let ln_density = |age: f64| ln_stamped_density(&hazard.delay, age, self.plant.net.resolution);
        let sd = piece.blob.align(&age.slopes, 0);
        if sd == 0.0
            || !self.grain.is_wide(sd, hazard.width) && hazard.is_smooth_near(age.mean, self.grain.reach * sd)
        {
            let age = piece.blob.difference(NOW, self.plant.timers[timer].row);
            return smallvec![piece.tilted(&age, ln_density)];
        }
        let hints = hazard.delay.peaks().map(|(centre, width)| ((centre - age.mean) / sd, width / sd));
        let teeth = profile(
            |t| ln_density(age.mean + sd * t),
            &hints.collect::<Vec<_>>(),
            &self.grain,
            self.is_heavy(piece.ln_weight),
        );
        teeth.into_iter().map(|tooth| piece.clone().narrowed(0, tooth)).collect()
    }
}

/// The density of a delay between two stamps that may be rounded.
fn ln_stamped_density(delay: &Delay, age: f64, resolution: Option<f64>) -> f64 {
    let Some(step) = resolution else { return delay.ln_density(age) };
    let [before, at, after] = [age - step, age, age + step].map(|age| delay.mean_excess(age));
    let curvature = before - 2.0 * at + after;
    if curvature > 1e-9 * at {
        (curvature / (step * step)).ln()
    } else {
        delay.ln_density(age.max(0.5 * step))
    }
}
