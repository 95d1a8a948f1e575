//! Waiting by uniformisation.
//!
//! A Poisson process ticks faster than any state is left. At each tick the net fires or stays, so the
//! proxels at the row are a Poisson mixture of those after 0, 1, 2, ... ticks.

use super::chain::HEADROOM;
use crate::diagnostic::Code;
use crate::engine::proxels::{Cut, Mass, Moment, Obstacle, Pass, Slot, Weight};
use crate::engine::{Failure, Label, Node};
use crate::ir::Fault;
use crate::trace::Row;

/// The most ticks to expect in one stretch: the chance of none must not underflow.
const LONGEST_STRETCH: f64 = 256.0;
const MOST_TICKS: f64 = 2e7;

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Lets silent transitions fire until the row. Returns whether it has taken the row's readings too.
    #[inline]
    pub fn wait_in_jumps(&mut self, row: Row) -> Result<bool, Failure> {
        let end = self.end_of_wait(self.present.now, row);
        while self.present.now < end {
            let span = end - self.present.now;
            let rate = (HEADROOM * self.present.fastest).max(0.25 / span);
            if self.should_leap(end, rate * span) {
                let has_only_readings =
                    row.symbol.is_none() && row.inputs.iter().eq(self.setting.space.inputs());
                let leapt = self.leap(end, has_only_readings.then_some(row.measurements));
                return leapt.ok_or_else(|| self.explain(Obstacle::Silence, row));
            }
            if rate * span > MOST_TICKS {
                let message =
                    format!("following every firing before this row takes more than {MOST_TICKS} steps");
                return Err(Fault::new(Code::Limit, message)
                    .help("make the fastest transitions `immediate`")
                    .into());
            }
            let stretches = (rate * span / LONGEST_STRETCH).ceil();
            let until = if stretches > 1.0 { self.present.now + span / stretches } else { end };
            let (front, ledger) = (self.buffers.front.clone(), self.ledger);
            let nodes = self.lattice.as_ref().map_or(0, |lattice| lattice.nodes().len());
            if !self.try_stretch(until, rate, 1.0 / stretches, row)? {
                (self.buffers.front, self.ledger) = (front, ledger);
                self.lattice.iter_mut().for_each(|lattice| lattice.truncate(nodes));
            }
        }
        Ok(false)
    }

    /// Fails, having raised `fastest`, if it meets a state that is too fast for the ticks.
    #[inline(never)]
    fn try_stretch(&mut self, until: f64, rate: f64, share: f64, row: Row) -> Result<bool, Failure> {
        let (start, blind) = (self.present.now, self.mode.blind);
        let expected = rate * (until - start);
        let share = share / (expected + 10.0);
        let floor = self.floors(share, 0);
        let (mut poisson, mut scale) = (W::from_ln(-expected), Mass::<W>::ONE);
        let (mut gathered, mut fastest) = (W::ZERO, 0.0_f64);
        self.buffers.layers[Slot::End as usize]
            .open(self.lattice.is_some(), self.buffers.front.proxels.len());
        self.buffers.readiness.open(Moment::default());
        for ticks in 1.. {
            self.gather(Slot::End, scale.times(poisson));
            gathered = gathered + scale.full * poisson;
            poisson = (poisson * W::new(expected / f64::from(ticks))).tidy();
            // Past the mode the Poisson terms fall faster than a geometric series.
            let rest = scale.full * poisson * W::new(1.0 / (1.0 - expected / f64::from(ticks + 1)).max(1e-3));
            let is_endless = f64::from(ticks) > 2.0 * expected + 1000.0;
            if f64::from(ticks) > expected && (!rest.exceeds(floor.full * gathered) || is_endless) {
                self.ledger.dropped += (rest * gathered.recip()).to_f64();
                self.ledger.lossy = true;
                break;
            }
            if f64::from(ticks) > expected && !rest.exceeds(floor.core * gathered) {
                scale.core = W::ZERO;
            }
            self.pour_again(&mut |setting, state, readiness| {
                setting.expand(state)?;
                let plan = setting.plan(state);
                fastest = fastest.max(plan.rate);
                let hops = plan.hops.iter().filter(|hop| blind || hop.emitted.is_none());
                hops.for_each(|hop| readiness.add_hop(hop, W::new(hop.factor / rate), 0.0));
                readiness.add_stay(
                    state,
                    Label::TICK,
                    W::new((1.0 - plan.rate / rate).max(0.0)),
                    1.0 / (rate - plan.rate),
                );
                Ok(())
            })?;
            if fastest * HEADROOM > rate {
                self.present.fastest = fastest.max(1.25 * self.present.fastest);
                return Ok(false);
            }
            let Some(total) =
                self.seal(Slot::Next, Cut::Light { share }, Node { ticks, time: start, ..Node::default() })?
            else {
                break;
            };
            scale = Mass { full: (scale.full * total.full).tidy(), core: (scale.core * total.core).tidy() };
        }
        self.present.now = until;
        let total = self.seal(Slot::End, Cut::Light { share }, self.node_now())?;
        let total = total.ok_or_else(|| self.explain(Obstacle::Silence, row))?;
        self.book(total);
        Ok(true)
    }
}
