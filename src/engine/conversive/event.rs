//! Waiting for a row, and firing its event.

use super::{Curves, ROWS_WITHOUT_CURVES};
use crate::engine::proxels::{
    Buffers, ClockLaw, Cut, Mark, Memo, Obstacle, Pass, Readiness, Ready, ReadyClock, Setting, Slot, Weight,
};
use crate::engine::{Failure, Label};
use crate::ir::{Fault, StateId};
use crate::net::SymbolId;
use crate::trace::Row;

/// What one clock, started at one mark, does to a weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hazard<W> {
    stage: u64,
    /// The chance of outlasting the wait.
    survival: W,
    hazard: W,
    /// The last age that was looked up on a curve, and its survival: the next wait starts there.
    known: (f64, f64),
}

/// The stage's own facts.
struct Event<'r> {
    row: Row<'r>,
    symbol: Option<SymbolId>,
    since: f64,
    until: f64,
    /// The time since the last event.
    gap: f64,
    is_scored: bool,
    uses_curves: bool,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Lets no clock fire until the row, and then one that emits `symbol`, if there is one. If the event
    /// is not scored, the clocks that can emit it share it by their probability of doing so.
    pub fn event(
        &mut self,
        row: Row,
        symbol: Option<SymbolId>,
        is_scored: bool,
        cut: Cut,
    ) -> Result<(), Failure> {
        let (since, until) = (self.present.now, row.time.max(self.present.now));
        let uses_curves = self.present.rows >= ROWS_WITHOUT_CURVES
            && !self.mode.blind
            && !self.setting.methods[0].has_grid();
        let gap = row.time - self.present.last_event;
        self.pour_event(&Event { row, symbol, since, until, gap, is_scored, uses_curves })?;
        self.present.now = until;
        let Some(total) = self.seal(Slot::Next, cut, self.node_now())? else {
            return Err(self.explain(Obstacle::Event, Row { symbol, ..row }));
        };
        self.book(total);
        if symbol.is_some() {
            (self.present.last_event, self.present.last_instant) = (row.time, until);
        }
        Ok(())
    }

    fn pour_event(&mut self, event: &Event) -> Result<(), Fault> {
        let moment = self.instant(event.until, self.setting.resolution);
        let Buffers { front, layers: [layer, ..], readiness, hazards, .. } = &mut *self.buffers;
        let (setting, marks) = (&mut *self.setting, &mut self.present.marks);
        readiness.open(moment);
        hazards.fit(marks);
        layer.open(self.lattice.is_some(), layer.flows().min(8 * front.proxels.len()) * 2 / 3);
        let stage = readiness.stage;
        for (node, proxel) in front.iter() {
            let ready = match readiness.get(proxel.key.state()) {
                Some(ready) => ready,
                None => event.prepare(setting, proxel.key.state(), readiness, hazards)?,
            };
            let mut survival = ready.common;
            let (clocks, odds) = readiness.clocks(&ready);
            for (clock, odds) in clocks.iter().zip(odds) {
                let mark = proxel.key.get(clock.lane);
                let entry = hazards.entry(clock, mark);
                if entry.stage != stage {
                    entry.stage = stage;
                    event.fill(entry, clock, marks.get(mark), setting, self.curves)?;
                }
                survival = survival * entry.survival;
                *odds = entry.hazard;
            }
            readiness.follow(&ready, (node, proxel.times(survival)), marks, layer, |_| false);
        }
        Ok(())
    }
}

impl Event<'_> {
    #[inline(never)]
    fn prepare<const N: usize, W: Weight>(
        &self,
        setting: &mut Setting<N>,
        state: StateId,
        readiness: &mut Readiness<N, W>,
        hazards: &mut Memo<Hazard<W>>,
    ) -> Result<Ready<W>, Fault> {
        setting.expand(state)?;
        let (plan, wait) = (setting.plan(state), self.until - self.since);
        if self.is_scored {
            plan.clocks
                .iter()
                .for_each(|&(clock, lane)| readiness.add_clock(clock, lane, hazards.offset(clock)));
        }
        let rounding = rounded_exponential(plan.emitting_rate, self.gap, setting.resolution);
        for (hop, emitted) in plan.hops.iter().filter_map(|hop| Some((hop, hop.emitted?))) {
            if Some(emitted.symbol) != self.symbol {
                continue;
            }
            let mut factor = W::new(match self.is_scored {
                false => hop.probability,
                true if hop.clock == plan.clocks.len() => hop.factor * rounding,
                true => hop.factor,
            });
            if !self.row.measurements.is_empty() {
                factor = factor * W::from_ln(setting.ln_with(emitted, self.row)?);
            }
            readiness.add_hop(hop, factor, wait);
        }
        if self.symbol.is_none() {
            readiness.add_stay(state, Label::WAIT, W::ONE, wait);
        }
        let survival = if plan.rate == 0.0 { W::ONE } else { W::from_ln(-plan.rate * wait) };
        Ok(readiness.finish(state, Ready::new(survival, survival)))
    }

    #[inline(never)]
    fn fill<const N: usize, W: Weight>(
        &self,
        entry: &mut Hazard<W>,
        clock: &ReadyClock,
        mark: Mark,
        setting: &Setting<N>,
        curves: &mut Curves,
    ) -> Result<(), Fault> {
        let transition = clock.transition as usize;
        let law = setting.law(transition);
        let (from, to) = (self.since - mark.at, self.until - mark.at);
        if self.uses_curves
            && mark.spread == setting.resolution
            && !law.is_unusual(mark)
            && let curve = curves.of(transition, law)
            && let (Some(before), Some(spot)) = (curve.so_far(from, entry.known, law), curve.locate(to, law))
        {
            let [after, hazard] = curve.read(spot);
            (entry.survival, entry.hazard, entry.known) =
                (W::new(after / before), W::new(hazard), (to, after));
            return Ok(());
        }
        let (survival, hazard) = ln_hazard(law, mark, self.since, self.until);
        if clock.fires && (hazard == f64::INFINITY || law.atom_due(mark, law.stamp(self.until)).is_some()) {
            return Err(Pass::<N, W>::needs_resolution(setting.model.net(), transition));
        }
        (entry.survival, entry.hazard) = (W::from_ln(survival), W::from_ln(hazard));
        Ok(())
    }
}

/// The logs of a clock's chance to last from `since` to `until`, and of its hazard then.
pub fn ln_hazard(law: &ClockLaw, mark: Mark, since: f64, until: f64) -> (f64, f64) {
    let (after, density) = law.ln_survival_and_density(mark, until);
    let before = if since == until && mark.at != since { after } else { law.ln_survival_so_far(mark, since) };
    if after.is_finite() { (after - before, density - after) } else { (after, after) }
}

/// The density of an exponential delay between two rounded stamps, relative to that between exact ones.
#[inline]
pub fn rounded_exponential(rate: f64, gap: f64, resolution: f64) -> f64 {
    let (rate, gap) = (rate * resolution, gap / resolution);
    // The integral, up to `x`, of the distribution function; it is this less a straight line.
    let ramp = |x: f64| match rate * x.max(0.0) {
        small @ ..1e-3 => {
            small * small / 2.0 * (1.0 - small / 3.0 * (1.0 - small / 4.0 * (1.0 - small / 5.0)))
        }
        large => large + (-large).exp_m1(),
    };
    match (rate, gap) {
        (0.0, _) => 1.0,
        (_, 1.0..) => ((rate / 2.0).sinh() / (rate / 2.0)).powi(2).min(1e300),
        _ => (ramp(gap + 1.0) - 2.0 * ramp(gap)) / (rate * rate) * (rate * gap).exp().min(1e300),
    }
}
