//! How the distribution of a steady start changes with the params.

use super::terms::{Nudges, Slopes};
use crate::engine::{Launch, LongRun};
use crate::ir::{Fault, Model, dynamics};
use foldhash::HashMap;
use std::sync::Arc;

/// For each long run and grid, the slopes of the log chance of each of its proxels.
#[derive(Default)]
pub struct Origins(HashMap<(usize, u32), Vec<Slopes>>);

impl Origins {
    /// Works out those of a launch, unless an earlier one had the same start.
    pub fn learn(&mut self, launch: &Launch, model: &Model, nudges: &Nudges) -> Result<(), Fault> {
        let Some((key, long_run)) = identify(launch).filter(|(key, _)| !self.0.contains_key(key)) else {
            return Ok(());
        };
        let net = model.net();
        let choices = net.initial.choices.iter().flatten().map(|outcome| &outcome.probability);
        let (population, mut variant) = (long_run.population(key.1)?, long_run.variants(key.1)?);
        let weights = nudges.apply(net.transitions.iter().flat_map(dynamics).chain(choices), |params| {
            Some(variant(params).ok()?.weights_of(&population))
        });
        let slopes = |member: usize| weights.slopes(|weights| weights[member].ln()).collect();
        self.0.insert(key, (0..population.members.len()).map(slopes).collect());
        Ok(())
    }

    /// None unless they have been learnt.
    pub fn of(&self, launch: &Launch) -> &[Slopes] {
        identify(launch).and_then(|(key, _)| self.0.get(&key)).map_or(&[], Vec::as_slice)
    }
}

fn identify(launch: &Launch) -> Option<((usize, u32), &LongRun)> {
    let long_run = launch.steady.as_ref()?.as_ref().ok()?;
    Some(((Arc::as_ptr(long_run).addr(), launch.grid.fineness), long_run))
}
