//! One cell of the grid, to second order.
//!
//! A firing is placed in the middle of the cell, and others may follow it there, each *round* with what is
//! left of the clocks' chances. Over all rounds a clock that does not fire keeps exactly its survival.

use super::{Ladders, clockwork};
use crate::engine::proxels::{
    Buffers, ClockLaw, Cut, Mark, MarkId, Memo, Moment, Origin, Pass, Readiness, Ready, Setting, Slot,
    Weight, When,
};
use crate::engine::{Label, Node};
use crate::ir::{Fault, StateId};
use crate::net::TransitionId;

const MOST_ROUNDS: u32 = 100;

/// What one clock, started at one mark, does in one round.
#[derive(Clone, Copy, Debug, Default)]
pub struct Odds<W> {
    stage: u64,
    /// The chance that it does not fire.
    stay: W,
    /// The mean chance that it has not yet fired when another does.
    lead: f64,
    /// The chance that it fires, over `lead`.
    fire: W,
    /// The mark and the end of the cell that `chances` are for.
    known: Option<(Mark, When)>,
    /// Those of outlasting the whole cell, and of firing in it.
    chances: (W, W),
    /// The log survival at the end of that cell, if it was worked out.
    ln_survival: Option<f64>,
}

struct Round {
    number: u32,
    start: When,
    end: When,
    /// How long the cell is for an exponential clock.
    exposed: f64,
    middle: Moment,
    blind: bool,
    /// Whether the idle proxels have been parked.
    skips_idle: bool,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Returns whether any proxel gets to the end. `share` is the cell's part of the row's error and work.
    pub(super) fn cross_cell(&mut self, end: f64, share: f64, has_parked: bool) -> Result<bool, Fault> {
        let start = self.present.now;
        let node = Node { time: (start + end) / 2.0, spread: end - start, ..Node::default() };
        let stamps = self.present.stamps;
        let (from, to, exposed) = (stamps.when(start), stamps.when(end), stamps.pace * node.spread);
        let middle = self.middle(node.time, stamps.spread_of(start, end));
        let least = if self.is_grouped() {
            W::ZERO
        } else {
            self.floors(share / 4.0, self.buffers.front.proxels.len()).full
        };
        self.anchor();
        self.buffers.layers[Slot::End as usize]
            .open(self.lattice.is_some(), self.buffers.front.proxels.len() * 5 / 4);
        for number in 0.. {
            let skips_idle = has_parked && number == 0;
            self.race(
                &Round { number, start: from, end: to, exposed, middle, blind: self.mode.blind, skips_idle },
                least,
            )?;
            if number == MOST_ROUNDS {
                let unfinished = self.buffers.layers[Slot::Next as usize].proxels().iter();
                self.ledger.dropped += unfinished.map(|proxel| proxel.mass.full.to_f64()).sum::<f64>();
                self.ledger.lossy = true;
                break;
            }
            if self.seal(Slot::Next, Cut::Within { share }, node)?.is_none() {
                break;
            }
        }
        self.present.now = end;
        let total = self.seal(Slot::End, Cut::Light { share }, self.node_now())?;
        total.into_iter().for_each(|total| self.book(total));
        Ok(total.is_some())
    }

    /// Pours what stays into the end of the cell, and what fires, if more than `least`, into the next round.
    fn race(&mut self, round: &Round, least: W) -> Result<(), Fault> {
        let Buffers { front, layers: [next, end, _], readiness, odds: memo, ladders, .. } =
            &mut *self.buffers;
        let (setting, marks) = (&mut *self.setting, &mut self.present.marks);
        readiness.open(round.middle);
        memo.fit(marks);
        next.open(self.lattice.is_some(), front.proxels.len());
        let dwell = (round.end.time - round.start.time) / if round.number == 0 { 1.0 } else { 2.0 };
        let (stage, mut dropped) = (readiness.stage, 0.0);
        for (node, proxel) in front.iter() {
            let ready = match readiness.get(proxel.key.state()) {
                Some(ready) => ready,
                None => round.prepare(setting, proxel.key.state(), readiness, memo)?,
            };
            if ready.is_skipped {
                continue;
            }
            let (mut stay, mut lead, mut total_odds) = (ready.stay, ready.common.to_f64(), ready.odds);
            let (clocks, odds) = readiness.clocks(&ready);
            for (position, (clock, odds)) in clocks.iter().zip(odds).enumerate() {
                let mark = proxel.key.get(clock.lane);
                if ready.has_clockwork && clockwork::must_wait(position, clocks, proxel.key, setting, marks) {
                    *odds = W::ZERO;
                    continue;
                }
                let entry = memo.entry(clock, mark);
                if entry.stage != stage {
                    entry.stage = stage;
                    round.fill(entry, clock.transition as usize, (mark, marks.get(mark)), setting, ladders);
                }
                (stay, lead, *odds) = (stay * entry.stay, lead * entry.lead, entry.fire);
                total_odds += entry.fire.to_f64();
            }
            end.add(proxel.key, proxel.mass.times(stay), Origin { node, label: Label::WAIT, dwell });
            // With three clocks or more, the firings' chances miss their true sum in the third order.
            let leaves = 1.0 - stay.to_f64();
            let firing = proxel.times(W::new(if leaves > 1e-4 { leaves / total_odds } else { lead }));
            let skip = |flow: W| {
                let is_slight = !flow.exceeds(least);
                dropped += if is_slight { flow.to_f64() } else { 0.0 };
                is_slight
            };
            if ready.has_clockwork {
                clockwork::follow(readiness, &ready, (node, firing), setting, marks, next);
            }
            readiness.follow(&ready, (node, firing), marks, next, skip);
        }
        self.ledger.dropped += dropped;
        Ok(())
    }
}

impl Round {
    #[inline(never)]
    fn prepare<const N: usize, W: Weight>(
        &self,
        setting: &mut Setting<N>,
        state: StateId,
        readiness: &mut Readiness<N, W>,
        memo: &mut Memo<Odds<W>>,
    ) -> Result<Ready<W>, Fault> {
        setting.expand(state)?;
        let plan = setting.plan(state);
        if self.skips_idle && plan.is_idle {
            let mut ready = Ready::default();
            ready.is_skipped = true;
            return Ok(readiness.finish(state, ready));
        }
        plan.clocks.iter().for_each(|&(clock, lane)| readiness.add_clock(clock, lane, memo.offset(clock)));
        // The exponential clocks race as one. Its mean survival until a firing is what is left for the next round.
        let mean_survival =
            |exposure: f64| if exposure > 0.0 { -(-exposure).exp_m1() / exposure } else { 1.0 };
        let exposure = (0..self.number).fold(plan.rate * self.exposed, |left, _| -mean_survival(left).ln());
        let dwell = if self.number == 0 { (self.end.time - self.start.time) / 2.0 } else { 0.0 };
        for hop in plan.hops.iter().filter(|hop| self.blind || hop.emitted.is_none()) {
            let factor =
                if hop.clock == plan.clocks.len() { hop.factor / plan.rate * exposure } else { hop.factor };
            readiness.add_hop(hop, W::new(factor), dwell);
        }
        let mut ready = Ready::new(W::from_ln(-exposure), W::new(mean_survival(exposure)));
        ready.odds = exposure;
        let fixed = plan.clocks.iter().filter(|clock| setting.law(clock.0).fixed().is_some()).count();
        ready.has_clockwork = fixed > usize::from(setting.resolution == 0.0);
        Ok(readiness.finish(state, ready))
    }

    #[inline(never)]
    fn fill<const N: usize, W: Weight>(
        &self,
        entry: &mut Odds<W>,
        transition: TransitionId,
        (id, mark): (MarkId, Mark),
        setting: &Setting<N>,
        ladders: &mut Ladders,
    ) {
        let (law, is_newborn) = (setting.law(transition), id == self.middle.born);
        if entry.known != Some((mark, self.end)) {
            (entry.chances, entry.ln_survival) =
                match ladders.chances(transition, law, mark, [self.start, self.end], self.middle.lattice) {
                    Some((stay, fire)) => ((W::new(stay), W::new(fire)), None),
                    None => self.chances(entry, law, mark, is_newborn),
                };
            entry.known = Some((mark, self.end));
        }
        let (mut stay, mut fire) = entry.chances;
        let lead = |fire: W| 1.0 - fire.to_f64() / 2.0;
        for _ in u32::from(is_newborn)..self.number {
            let rest = 1.0 / lead(fire);
            (stay, fire) = (stay * W::new(rest), fire * W::new(rest / 2.0));
        }
        (entry.stay, entry.lead, entry.fire) = (stay, lead(fire), fire * W::new(1.0 / lead(fire)));
    }

    fn chances<W: Weight>(
        &self,
        entry: &Odds<W>,
        law: &ClockLaw,
        mark: Mark,
        is_newborn: bool,
    ) -> ((W, W), Option<f64>) {
        let before = match entry.ln_survival {
            _ if is_newborn => 0.0,
            Some(known) if entry.known == Some((mark, self.start)) && mark.at != self.start.time => known,
            _ => law.ln_lasting_so_far(mark, self.start),
        };
        let after = law.ln_lasting(mark, self.end);
        let ln_stay = if after.is_finite() { (after - before).min(0.0) } else { f64::NEG_INFINITY };
        let fire = if ln_stay == 0.0 && !W::UNDERFLOWS {
            // Far on the left the survival rounds to 1, while the density still has a logarithm.
            W::from_ln(law.delay.ln_density(self.middle.time - mark.at))
                * W::new(self.end.time - self.start.time)
        } else {
            W::new(-ln_stay.exp_m1())
        };
        ((W::from_ln(ln_stay), fire), Some(after))
    }
}
