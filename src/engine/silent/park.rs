//! Proxels in which nothing can fire unseen skip the cells, and wait for the row in one step.

use crate::engine::Label;
use crate::engine::proxels::{Buffers, Ledger, Marks, Mass, Origin, Pass, Ready, Slot, Weight};
use crate::ir::Fault;

/// Parked proxels are not pruned, so past this many the others stay on the grid.
const MOST_PARKED: usize = 200_000;

/// What is parked during one wait.
pub struct Lot<W> {
    pub until: f64,
    /// As it stood when the wait began. Parked weights keep the scale of that time.
    ledger: Ledger,
    weight: W,
    is_open: bool,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    pub(super) fn open_lot(&mut self, until: f64) -> Lot<W> {
        let parked = &mut self.buffers.layers[Slot::Parked as usize];
        parked.open(self.lattice.is_some(), parked.flows());
        // Marks cannot be collected while parked proxels hold some.
        let is_short =
            until - self.present.now < self.setting.launch.grid.cell() * Marks::MOST_IN_USE as f64 / 2.0;
        Lot {
            until,
            ledger: self.ledger,
            weight: W::ZERO,
            is_open: is_short && !self.mode.blind && self.setting.model.can_idle(),
        }
    }

    /// Returns whether it has parked the idle proxels, which the next cell must then leave out.
    pub(super) fn park(&mut self, lot: &mut Lot<W>) -> Result<bool, Fault> {
        let (scale, now, stamps) = (self.scale_since(lot), self.present.now, self.present.stamps);
        let Buffers { front, layers: [.., parked], readiness, survivals, .. } = &mut *self.buffers;
        if !lot.is_open || parked.flows() > MOST_PARKED {
            return Ok(false);
        }
        readiness.open(Default::default());
        survivals.fit(&self.present.marks);
        let stage = readiness.stage;
        for (node, proxel) in front.iter() {
            let state = proxel.key.state();
            self.setting.expand(state)?;
            let plan = self.setting.plan(state);
            if !plan.is_idle {
                continue;
            }
            let ready = readiness.get(state).unwrap_or_else(|| {
                plan.clocks
                    .iter()
                    .for_each(|&(clock, lane)| readiness.add_clock(clock, lane, survivals.offset(clock)));
                let exposure = plan.rate * stamps.pace * (lot.until - now);
                readiness.finish(state, Ready::new(W::from_ln(-exposure), W::ONE))
            });
            let mut stay = ready.stay;
            for clock in readiness.clocks(&ready).0 {
                let id = proxel.key.get(clock.lane);
                let entry = survivals.entry(clock, id);
                if entry.0 != stage {
                    let (law, mark) =
                        (self.setting.law(clock.transition as usize), self.present.marks.get(id));
                    let ln_stay =
                        law.ln_survival(mark, lot.until) - law.ln_lasting_so_far(mark, stamps.when(now));
                    *entry = (stage, if ln_stay.is_finite() { W::from_ln(ln_stay) } else { W::ZERO });
                }
                stay = stay * entry.1;
            }
            let mass = proxel.mass.times(stay).scaled(scale);
            if mass.full.exceeds(W::ZERO) {
                parked.add(proxel.key, mass, Origin { node, label: Label::WAIT, dwell: lot.until - now });
                lot.weight = lot.weight + mass.full;
            }
        }
        Ok(true)
    }

    /// Whether what is still on the grid is negligible beside what is parked. It then counts as dropped.
    pub(super) fn gives_way_to(&mut self, lot: &Lot<W>) -> bool {
        let weight = self.scale_since(lot).full;
        let gives_way = !self.is_grouped() && (self.floors(1.0, 0).full * lot.weight).exceeds(weight);
        if gives_way {
            self.ledger.dropped += (weight * lot.weight.recip()).to_f64();
            self.ledger.lossy = true;
        }
        gives_way
    }

    /// Joins the parked proxels and the front, if that got to the end. Returns whether the parked layer
    /// has to be sealed.
    pub(super) fn close_lot(&mut self, lot: &Lot<W>, front_arrived: bool) -> bool {
        if front_arrived && !lot.weight.exceeds(W::ZERO) {
            return false;
        }
        if front_arrived {
            self.gather(Slot::Parked, self.scale_since(lot));
        }
        (self.ledger.ln_weight, self.ledger.core_share) = (lot.ledger.ln_weight, lot.ledger.core_share);
        true
    }

    pub(super) fn has_parked(&self) -> bool {
        self.buffers.layers[Slot::Parked as usize].flows() > 0
    }

    fn scale_since(&self, lot: &Lot<W>) -> Mass<W> {
        let full = W::from_ln(self.ledger.ln_weight - lot.ledger.ln_weight);
        Mass {
            full,
            core: full * W::new(self.ledger.core_share / lot.ledger.core_share.max(f64::MIN_POSITIVE)),
        }
    }
}
