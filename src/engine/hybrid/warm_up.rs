//! The long-run distribution, for logs that start in mid-operation.
//!
//! The net goes from event to event, with the time set back to 0 after each, until more events make no
//! difference. The average over time is then that over the waits which follow.

use super::blob::Linear;
use super::piece::{Piece, Pieces};
use super::plant::NOW;
use super::pool::Totals;
use super::timer::Phase;
use super::wait::Endings;
use super::work::{Outcome, Work};
use crate::engine::{Moments, lacks_long_run};
use crate::expr::Scope;
use crate::trace::Row;

/// Nodes just after an event.
#[derive(Clone)]
pub struct Warm {
    nodes: Vec<Piece>,
    /// How many rounds of events they have been through, and the mean wait of the last.
    rounds: usize,
    wait: f64,
    /// A net that waits this long is taken to wait for ever.
    ever: f64,
}

/// Half as many rounds again may change the mean or the spread of a place or a var by this share of that spread.
const SETTLED: f64 = 0.06;
/// How many pieces are pooled before the search is given up.
const MOST_EFFORT: u64 = 100_000;
/// This share of the weight sits out each round, so that a periodic net does not stay in step.
const LAGGING: f64 = 0.25;

impl Work<'_> {
    /// Fails if the net has no long-run distribution.
    pub fn warm_up(&mut self, nodes: Vec<Piece>) -> Outcome<Warm> {
        if self.plant.depends_on_time() {
            return Err(lacks_long_run(self.plant.model, "depends on `now`").into());
        }
        let mut warm = Warm { ever: 1e7 * self.slowest_delay(&nodes[0]), nodes, rounds: 0, wait: 0.0 };
        let mut before = self.summary(&warm.nodes);
        while self.effort < MOST_EFFORT {
            (0..(warm.rounds / 2).max(6)).try_for_each(|_| self.go_round(&mut warm))?;
            let after = self.summary(&warm.nodes);
            if before.iter().zip(&after).all(|(before, after)| is_settled(before, after)) {
                return Ok(warm);
            }
            before = after;
        }
        Err(lacks_long_run(self.plant.model, "grows without limit, or settles too slowly to tell").into())
    }

    /// The nodes at a random time. Some more rounds first replace the errors of a coarser warm-up.
    pub fn time_average(&mut self, mut warm: Warm) -> Outcome<Vec<Piece>> {
        (0..(warm.rounds / 2).min(16)).try_for_each(|_| self.go_round(&mut warm))?;
        self.ln_whole = 0.0;
        let samples = self.each(warm.nodes, |work, node| work.interrupt(node, warm.ever, warm.wait))?;
        Ok(self.rebased(samples))
    }

    fn go_round(&mut self, warm: &mut Warm) -> Outcome<()> {
        let (totals, mut endings) = (Totals::of(&warm.nodes, self.plant), Endings::default());
        self.round(warm.nodes.clone(), &totals, Row { time: warm.ever, ..Row::default() }, &mut endings)?;
        let is_dead = |piece: &Piece| piece.site.is_dead;
        if Totals::of(&endings.arrivals, self.plant).whole() > -4.0 || endings.events.iter().any(is_dead) {
            return Err(lacks_long_run(self.plant.model, "dies out").into());
        }
        warm.wait =
            endings.events.iter().map(|piece| piece.ln_importance(self.plant).exp() * piece.now()).sum();
        let lagging = warm.nodes.drain(..).map(|node| node.weighed(LAGGING.ln()));
        let pieces =
            endings.events.into_iter().map(|piece| piece.weighed((1.0 - LAGGING).ln())).chain(lagging);
        (warm.nodes, warm.rounds) = (self.rebased(pieces.collect()), warm.rounds + 1);
        Ok(())
    }

    /// Nodes of weight 1 in all, each with its present as time 0.
    fn rebased(&mut self, mut pieces: Pieces) -> Vec<Piece> {
        for piece in &mut pieces {
            for (timer, phase) in self.plant.timers.iter().zip(piece.phases.clone()) {
                if let Phase::Running(_) = phase {
                    piece.blob.set_row(timer.row, &piece.blob.difference(timer.row, NOW));
                }
            }
            piece.blob.set_row(NOW, &Linear::default());
        }
        let mut totals = Totals::default();
        let nodes = self.merged(pieces.into_vec(), &mut totals);
        nodes.into_iter().map(|node| node.weighed(-totals.whole())).collect()
    }

    /// One unit of time if there is none.
    fn slowest_delay(&self, node: &Piece) -> f64 {
        let scope = Scope { marking: &node.site.marking, inputs: &self.inputs, ..Scope::default() };
        let means = self.plant.net.transitions.iter().filter_map(|transition| {
            Some(transition.delay()?.delay(&scope).ok()?.mean()).filter(|mean| mean.is_normal())
        });
        means.reduce(f64::max).unwrap_or(1.0)
    }

    /// The moments of each place, and of each var that is no reward.
    fn summary(&self, nodes: &[Piece]) -> Vec<Moments> {
        let weights: Vec<f64> = nodes.iter().map(|node| node.ln_importance(self.plant).exp()).collect();
        let moments = |value: &dyn Fn(&Piece) -> (f64, f64)| {
            let mean_of = |f: &dyn Fn((f64, f64)) -> f64| {
                nodes.iter().zip(&weights).map(|(node, weight)| weight * f(value(node))).sum::<f64>()
                    / weights.iter().sum::<f64>()
            };
            let mean = mean_of(&|(mean, _)| mean);
            Moments { mean, sd: mean_of(&|(own, variance)| variance + (own - mean).powi(2)).sqrt() }
        };
        // A place that is seldom marked, or seldom empty, need not be known to a share of its small spread.
        let place = |place: usize| moments(&|node| (f64::from(node.site.marking[place]), 0.1));
        let var = |row: usize| moments(&|node| (node.blob.mean()[row], node.blob.variance(row)));
        let vars = self.plant.vars().filter(|row| !self.plant.rewards.contains(row));
        (0..self.plant.net.places.len()).map(place).chain(vars.map(var)).collect()
    }
}

fn is_settled(before: &Moments, after: &Moments) -> bool {
    (after.mean - before.mean).hypot(after.sd - before.sd)
        <= SETTLED * after.sd + 1e-4 * after.mean.abs() + 1e-9
}
