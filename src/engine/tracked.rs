//! Following counters and rewards, which are not part of the state, by their mean and spread in each proxel.

use super::{
    Checkpoint, Engine, Failure, Firings, Label, Lattice, Launch, Link, Mode, Moments, Step, Summaries,
    Summary,
};
use crate::expr::{Leaf, Scope};
use crate::ir::{Catalog, Fault, Model, Reward, StateId};
use crate::net::Start;
use crate::trace::Row;

/// An engine whose lattices have [moments](Lattice::moments) for each var and each counter. Those of a var
/// are the inner engine's if it has any. Otherwise its rate must read only the marking and inputs, and
/// firings must change it linearly.
pub struct Tracked<'m> {
    inner: Box<dyn Engine + 'm>,
    model: &'m Model,
    params: Vec<f64>,
    /// The vars that are followed here, and the counters.
    quantities: Vec<Option<Reward>>,
    /// For each node and quantity, the mean and the variance.
    values: Vec<[f64; 2]>,
    /// For each node, the shares of the links that its values hold so far.
    arrived: Vec<f64>,
    inputs: Vec<f64>,
    /// For each quantity.
    leaps: Vec<Summaries<Change>>,
    spare: Lattice,
}

/// A quantity is multiplied by a random factor, and a random offset is added.
#[derive(Clone, Copy)]
struct Change {
    /// The means of the two, their variances, and their covariance.
    means: [f64; 2],
    variances: [f64; 2],
    covariance: f64,
}

type Saved = (Checkpoint, Vec<[f64; 2]>, Vec<f64>);

impl<'m> Tracked<'m> {
    /// The engine itself, if there is nothing to follow.
    pub fn around(inner: Box<dyn Engine + 'm>, model: &'m Model) -> Box<dyn Engine + 'm> {
        let net = model.net();
        let vars = (0..net.vars.len()).map(|var| Reward::var(model, var));
        let counters = (0..net.places.len())
            .filter(|&place| model.counters()[place])
            .map(|place| Some(Reward::counter(place)));
        let quantities: Vec<_> = vars.chain(counters).collect();
        if quantities.is_empty() {
            return inner;
        }
        let (values, arrived, inputs, spare) = Default::default();
        Box::new(Tracked {
            inner,
            model,
            params: net.param_values(),
            leaps: quantities.iter().map(|_| Summaries::default()).collect(),
            quantities,
            values,
            arrived,
            inputs,
            spare,
        })
    }

    fn scope<'a>(&'a self, marking: &'a [u32]) -> Scope<'a> {
        Scope { params: &self.params, marking, inputs: &self.inputs, ..Scope::default() }
    }

    fn initial(&self, quantity: Option<&Reward>, marking: &[u32]) -> [f64; 2] {
        match quantity.map(|reward| reward.leaf) {
            Some(Leaf::Place(place)) => [f64::from(self.model.net().places[place].tokens), 0.0],
            Some(Leaf::Var(var)) => {
                let law = self.model.net().vars[var].start.law(&self.scope(marking));
                law.map_or([f64::NAN; 2], |law| [law.mean(), law.sd().powi(2)])
            }
            _ => [f64::NAN; 2],
        }
    }

    fn propagate(&mut self, lattice: &mut Lattice) {
        let (width, mut leaps) = (self.quantities.len(), std::mem::take(&mut self.leaps));
        self.values.resize(lattice.nodes().len() * width, [0.0; 2]);
        self.arrived.clear();
        self.arrived.resize(lattice.nodes().len(), 0.0);
        for (link, &target) in lattice.links().iter().zip(lattice.targets()).filter(|it| it.0.share > 0.0) {
            self.arrived[target as usize] += link.share;
            let part = link.share / self.arrived[target as usize];
            for (index, quantity) in self.quantities.iter().enumerate() {
                let before = self.values[link.from as usize * width + index];
                let ends = [link.from, target].map(|node| lattice.nodes()[node as usize].state);
                let new = quantity.as_ref().map_or(before, |reward| {
                    let along = |state, link| self.along(state, link, reward);
                    match lattice.leap_of(link.label) {
                        Some(leap) => leaps[index].between(leap, ends, along).apply(before),
                        None => along(ends[0], *link).apply(before),
                    }
                });
                let [mean, variance] = &mut self.values[target as usize * width + index];
                let offset = new[0] - *mean;
                *variance = (1.0 - part) * (*variance + part * offset * offset) + part * new[1];
                *mean += part * offset;
            }
        }
        self.leaps = leaps;
        self.values.drain(..lattice.exits().start * width);
        let (inner, vars) = (std::mem::take(&mut lattice.moments), self.model.net().vars.len());
        lattice.moments.extend(self.values.iter().enumerate().map(|(at, &[mean, variance])| {
            let own = Moments { mean, sd: variance.max(0.0).sqrt() };
            let is_inner = at % width < vars;
            inner.get(at / width * vars + at % width).copied().filter(|_| is_inner).unwrap_or(own)
        }));
    }

    #[inline]
    fn along(&self, state: StateId, link: Link, reward: &Reward) -> Change {
        let catalog = self.inner.catalog();
        let gain = link.dwell * reward.rate.eval(&self.scope(catalog.marking(state)));
        let effect = |moved| reward.effect(catalog.get(moved), self.model, catalog, &self.inputs);
        let (factor, offset) = link.label.moved().map_or((1.0, 0.0), effect);
        let variance = if link.label == Label::TICK { -gain * gain } else { 0.0 };
        Change { means: [factor, factor * gain + offset], variances: [0.0, variance], covariance: 0.0 }
    }
}

impl Change {
    /// Takes and gives a mean and a variance.
    #[inline]
    fn apply(&self, [mean, variance]: [f64; 2]) -> [f64; 2] {
        let Change { means: [factor, offset], variances, covariance } = *self;
        let own = mean * (variances[0] * mean + 2.0 * covariance) + variances[1];
        [factor * mean + offset, (factor * factor + variances[0]) * variance + own]
    }
}

impl Default for Change {
    fn default() -> Change {
        Change { means: [1.0, 0.0], variances: [0.0; 2], covariance: 0.0 }
    }
}

impl Summary for Change {
    fn blend(&mut self, [first, later]: [&Change; 2], share: f64) {
        let scaling =
            Change { means: [later.means[0], 0.0], variances: [later.variances[0], 0.0], covariance: 0.0 };
        let factor = scaling.apply([first.means[0], first.variances[0]]);
        let offset = later.apply([first.means[1], first.variances[1]]);
        let covariance = (later.means[0].powi(2) + later.variances[0]) * first.covariance
            + first.means[0] * (later.variances[0] * first.means[1] + later.covariance);
        let apart = [factor[0] - self.means[0], offset[0] - self.means[1]];
        let pooled = |own: f64, new: f64, apart: f64| (1.0 - share) * (own + share * apart) + share * new;
        self.covariance = pooled(self.covariance, covariance, apart[0] * apart[1]);
        for (part, new) in [factor, offset].into_iter().enumerate() {
            self.variances[part] = pooled(self.variances[part], new[1], apart[part] * apart[part]);
            self.means[part] += share * apart[part];
        }
    }
}

impl Engine for Tracked<'_> {
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault> {
        let mut spare = std::mem::take(&mut self.spare);
        let lattice = lattice.unwrap_or(&mut spare);
        let firings = launch.firings.max(Firings::Summed { width: 5 * self.quantities.len() });
        let start = self.inner.start(&Launch { firings, ..launch.clone() }, Some(lattice))?;
        self.inputs.clone_from(&launch.inputs);
        let markings =
            lattice.nodes()[lattice.entries()].iter().map(|node| self.inner.catalog().marking(node.state));
        let values = markings.flat_map(|marking| {
            self.quantities.iter().map(|quantity| self.initial(quantity.as_ref(), marking))
        });
        self.values = values.collect();
        self.propagate(lattice);
        self.spare = spare;
        Ok(start)
    }

    fn step(&mut self, row: Row, mode: Mode, lattice: Option<&mut Lattice>) -> Result<Step, Failure> {
        let mut spare = std::mem::take(&mut self.spare);
        let lattice = lattice.unwrap_or(&mut spare);
        let step = self.inner.step(row, mode, Some(lattice))?;
        self.propagate(lattice);
        self.inputs.copy_from_slice(row.inputs);
        self.spare = spare;
        Ok(step)
    }

    fn save(&mut self) -> Checkpoint {
        let saved: Saved = (self.inner.save(), self.values.clone(), self.inputs.clone());
        Checkpoint { bytes: saved.0.bytes + size_of_val(&saved.1[..]), state: Box::new(saved) }
    }

    fn restore(&mut self, checkpoint: &Checkpoint) {
        let (inner, values, inputs): &Saved =
            checkpoint.state.downcast_ref().expect("the checkpoint is this engine's");
        self.inner.restore(inner);
        self.values.clone_from(values);
        self.inputs.clone_from(inputs);
    }

    fn keep_history(&mut self) {
        self.inner.keep_history();
    }

    fn catalog(&self) -> &Catalog {
        self.inner.catalog()
    }
}
