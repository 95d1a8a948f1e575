//! The stages in which no time passes and no clock fires: interventions, new inputs and measurements.

use super::{Cut, Hop, Mass, Moment, Obstacle, Pass, Readiness, Ready, Setting, Slot, Weight};
use crate::engine::{Failure, Label, lacks_long_run};
use crate::ir::{Edge, Fault, StateId};
use crate::net::{Start, SymbolId};
use crate::trace::Row;
use foldhash::HashMap;

/// Adds the hops of one state.
pub type Prepare<'p, 'm, const N: usize, W> =
    dyn FnMut(&mut Setting<'m, N>, StateId, &mut Readiness<N, W>) -> Result<(), Fault> + 'p;

impl<'m, const N: usize, W: Weight> Pass<'_, 'm, N, W> {
    /// Fires the `on` transitions of the row's symbol.
    pub fn intervene(&mut self, symbol: SymbolId) -> Result<(), Fault> {
        let moment = self.instant(self.present.now, self.setting.resolution);
        self.present.last_instant = self.present.now;
        (0..self.setting.interventions[symbol].len()).try_for_each(|index| {
            let id = self.setting.interventions[symbol][index];
            self.follow_edges(moment, |setting, state| setting.space.intervene(state, id))
        })
    }

    pub fn change_inputs(&mut self, inputs: &[f64]) -> Result<(), Fault> {
        if !self.setting.is_steered_by(inputs) {
            self.setting.set_inputs(inputs);
            return Ok(());
        }
        let declares_steady = matches!(self.setting.model.net().initial.start, Some((Start::Steady, _)));
        if declares_steady
            && self
                .setting
                .model
                .dynamic_inputs()
                .any(|input| inputs[input] != self.setting.launch.inputs[input])
        {
            return Err(lacks_long_run(self.setting.model, "depends on an input that changes"));
        }
        let mut running = HashMap::default();
        for state in self.buffers.front.proxels.iter().map(|proxel| proxel.key.state()) {
            running.entry(state).or_insert_with(|| self.setting.space.running(state));
        }
        self.setting.set_inputs(inputs);
        self.setting.check_laws()?;
        (self.present.fastest, self.present.last_instant) = (0.0, self.present.now);
        let moment = self.instant(self.present.now, 0.0);
        self.follow_edges(moment, |setting, state| setting.space.settle(state, &running[&state]))
    }

    /// Weighs the proxels by the row's `observe` columns, and prunes them.
    pub fn observe(&mut self, row: Row) -> Result<(), Failure> {
        self.pour(Moment::default(), &mut |setting, state, readiness| {
            let ln_density = setting.ln_measured(&setting.model.net().observations, state, row)?;
            readiness.add_stay(state, Label::WAIT, W::from_ln(ln_density), 0.0);
            Ok(())
        })?;
        let total = self.seal(Slot::Next, Cut::Light { share: 1.0 }, self.node_now())?;
        let total = total.ok_or_else(|| self.explain(Obstacle::Measurement, row))?;
        self.book(total);
        Ok(())
    }

    /// Fills the next layer along hops that need no clock.
    pub fn pour(&mut self, moment: Moment, prepare: &mut Prepare<'_, 'm, N, W>) -> Result<(), Fault> {
        self.buffers.readiness.open(moment);
        self.pour_again(prepare)
    }

    /// The same with the hops of the stage before.
    pub fn pour_again(&mut self, prepare: &mut Prepare<'_, 'm, N, W>) -> Result<(), Fault> {
        let buffers = &mut *self.buffers;
        let (readiness, layer) = (&mut buffers.readiness, &mut buffers.layers[Slot::Next as usize]);
        layer.open(self.lattice.is_some(), buffers.front.proxels.len());
        for (node, &proxel) in buffers.front.iter() {
            let state = proxel.key.state();
            let ready = match readiness.get(state) {
                Some(ready) => ready,
                None => prepare(self.setting, state, readiness)
                    .map(|()| readiness.finish(state, Ready::default()))?,
            };
            readiness.follow(&ready, (node, proxel), &mut self.present.marks, layer, |_| false);
        }
        Ok(())
    }

    /// Copies the front into the next layer.
    pub(super) fn pour_unchanged(&mut self) {
        self.buffers.layers[Slot::Next as usize]
            .open(self.lattice.is_some(), self.buffers.front.proxels.len());
        self.gather(Slot::Next, Mass::ONE);
    }

    /// Adds the front, scaled, to a layer that is open.
    pub fn gather(&mut self, slot: Slot, scale: Mass<W>) {
        for (node, proxel) in self.buffers.front.iter() {
            let origin = super::Origin { node, label: Label::WAIT, dwell: 0.0 };
            self.buffers.layers[slot as usize].add(proxel.key, proxel.mass.scaled(scale), origin);
        }
    }

    pub(super) fn follow_edges(
        &mut self,
        moment: Moment,
        edges: impl Fn(&mut Setting<'m, N>, StateId) -> Result<Vec<Edge>, Fault>,
    ) -> Result<(), Fault> {
        self.pour(moment, &mut |setting, state, readiness| {
            for edge in edges(setting, state)? {
                readiness.add_hop(&Hop::new(&edge, setting.model.lanes()), W::new(edge.probability), 0.0);
            }
            Ok(())
        })?;
        let total = self.seal(Slot::Next, Cut::Nothing, self.node_now())?;
        self.book(total.expect("the edges' probabilities sum to 1"));
        Ok(())
    }
}
