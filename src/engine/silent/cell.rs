//! One cell of the grid, to second order.
//!
//! A firing is placed in the middle of the cell, and others may follow it there, each *round* with what is
//! left of the clocks' chances. Over all rounds a clock that does not fire keeps exactly its survival.

use super::twins;
use crate::engine::proxels::{
    Buffers, ClockLaw, Cut, Mark, MarkId, Marks, Memo, Moment, Obstacle, Origin, Pass, Readiness, Ready,
    Setting, Slot, Weight,
};
use crate::engine::{Failure, Label, Node};
use crate::ir::{Fault, StateId};
use crate::trace::Row;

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
    /// The mark and the end of the cell for which the log survivals were last worked out.
    known: Option<(Mark, f64)>,
    before: f64,
    after: f64,
}

struct Round {
    number: u32,
    start: f64,
    end: f64,
    middle: Moment,
    blind: bool,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// `share` is the cell's part of the row's error and work.
    pub(super) fn cross_cell(&mut self, end: f64, share: f64, row: Row) -> Result<(), Failure> {
        let start = self.present.now;
        let node = Node { time: (start + end) / 2.0, spread: end - start, ..Node::default() };
        let middle = Moment { in_cell: true, ..self.instant(node.time, node.spread) };
        let least = if self.is_grouped() {
            W::ZERO
        } else {
            self.floor(share / 16.0, self.buffers.front.proxels.len())
        };
        self.anchor();
        self.buffers.layers[Slot::End as usize].open(self.lattice.is_some());
        for number in 0.. {
            self.race(&Round { number, start, end, middle, blind: self.mode.blind }, least)?;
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
        let total = total.ok_or_else(|| self.explain(Obstacle::Silence, row))?;
        self.book(total);
        Ok(self.tidy_marks()?)
    }

    /// Pours what stays into the end of the cell, and what fires, if more than `least`, into the next round.
    fn race(&mut self, round: &Round, least: W) -> Result<(), Fault> {
        let Buffers { front, layers: [next, end], readiness, odds: memo, .. } = &mut *self.buffers;
        let (setting, marks) = (&mut *self.setting, &mut self.present.marks);
        readiness.open(round.middle);
        memo.fit(marks);
        next.open(self.lattice.is_some());
        let dwell = (round.end - round.start) / if round.number == 0 { 1.0 } else { 2.0 };
        let (stage, mut dropped) = (readiness.stage, 0.0);
        for (node, proxel) in front.iter() {
            let ready = match readiness.get(proxel.key.state()) {
                Some(ready) => ready,
                None => round.prepare(setting, proxel.key.state(), readiness, memo)?,
            };
            let (mut stay, mut lead, mut total_odds) = (ready.stay, ready.common.to_f64(), ready.odds);
            let (clocks, odds) = readiness.clocks(&ready);
            for (position, (clock, odds)) in clocks.iter().zip(odds).enumerate() {
                let mark = proxel.key.get(clock.lane);
                if ready.has_twins && twins::must_wait(position, clocks, proxel.key, setting, marks) {
                    *odds = W::ZERO;
                    continue;
                }
                let entry = memo.entry(clock, mark);
                if entry.stage != stage {
                    entry.stage = stage;
                    round.fill(entry, setting.law(clock.transition as usize), mark, marks);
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
            if ready.has_twins {
                twins::follow(readiness, &ready, (node, firing), setting, marks, next);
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
        plan.clocks.iter().for_each(|&(clock, lane)| readiness.add_clock(clock, lane, memo.offset(clock)));
        // The exponential clocks race as one. Its mean survival until a firing is what is left for the next round.
        let mean_survival =
            |exposure: f64| if exposure > 0.0 { -(-exposure).exp_m1() / exposure } else { 1.0 };
        let exposure =
            (0..self.number).fold(plan.rate * (self.end - self.start), |left, _| -mean_survival(left).ln());
        let dwell = if self.number == 0 { (self.end - self.start) / 2.0 } else { 0.0 };
        for hop in plan.hops.iter().filter(|hop| self.blind || hop.emitted.is_none()) {
            let factor =
                if hop.clock == plan.clocks.len() { hop.factor / plan.rate * exposure } else { hop.factor };
            readiness.add_hop(hop, W::new(factor), dwell);
        }
        let mut ready = Ready::new(W::from_ln(-exposure), W::new(mean_survival(exposure)));
        ready.odds = exposure;
        ready.has_twins =
            plan.clocks.iter().filter(|clock| setting.law(clock.0).fixed().is_some()).count() > 1;
        Ok(readiness.finish(state, ready))
    }

    #[inline(never)]
    fn fill<W: Weight>(&self, entry: &mut Odds<W>, law: &ClockLaw, id: MarkId, marks: &Marks) {
        let (mark, is_newborn) = (marks.get(id), id == self.middle.born);
        if entry.known != Some((mark, self.end)) {
            entry.before = match entry.known {
                _ if is_newborn => 0.0,
                Some(known) if known == (mark, self.start) && mark.at != self.start => entry.after,
                _ => law.ln_survival_so_far(mark, self.start),
            };
            (entry.after, entry.known) = (law.ln_survival(mark, self.end), Some((mark, self.end)));
        }
        let ln_stay =
            if entry.after.is_finite() { (entry.after - entry.before).min(0.0) } else { f64::NEG_INFINITY };
        let (mut stay, mut fire) = (W::from_ln(ln_stay), W::new(-ln_stay.exp_m1()));
        if ln_stay == 0.0 && !W::UNDERFLOWS {
            // Far on the left the survival rounds to 1, while the density still has a logarithm.
            fire =
                W::from_ln(law.delay.ln_density(self.middle.time - mark.at)) * W::new(self.end - self.start);
        }
        let lead = |fire: W| 1.0 - fire.to_f64() / 2.0;
        for _ in u32::from(is_newborn)..self.number {
            let rest = 1.0 / lead(fire);
            (stay, fire) = (stay * W::new(rest), fire * W::new(rest / 2.0));
        }
        (entry.stay, entry.lead, entry.fire) = (stay, lead(fire), fire * W::new(1.0 / lead(fire)));
    }
}
