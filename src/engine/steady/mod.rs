//! The long-run distribution of markings and ages, for logs that start in mid-operation.
//!
//! Each independent [`part`] of the net is run unobserved until it has forgotten its start, and the results
//! are multiplied.

mod part;
mod population;

use super::{Grid, Settings, base_step};
use crate::diagnostic::Code;
use crate::ir::{Fault, Model};
use part::Part;
pub use population::{Member, Population};
use std::sync::{Arc, Mutex};

#[derive(Debug)]
pub struct LongRun {
    parts: Vec<Part>,
    settings: Settings,
    inputs: Vec<f64>,
    base: f64,
    /// For each fineness that has been asked for.
    populations: Mutex<Vec<(u32, Arc<Population>)>>,
}

impl LongRun {
    /// Fails if the net has none.
    pub fn find(model: &Model, settings: &Settings, inputs: &[f64]) -> Result<LongRun, Fault> {
        if model.can_die() {
            return Err(lacks_long_run(model, "dies out"));
        }
        let settings =
            Settings { step: settings.step, max_memory: settings.max_memory, ..Settings::default() };
        let base = settings.step.unwrap_or_else(|| {
            base_step(model, inputs, f64::INFINITY, true).min(16.0 * base_step(model, inputs, 0.0, true))
        });
        let mut long_run = LongRun {
            parts: Part::split(model),
            settings,
            inputs: inputs.to_vec(),
            base,
            populations: Mutex::default(),
        };
        let mut dead = 1.0;
        for part in &mut long_run.parts {
            let settled = part.settle(&long_run.settings, inputs, Grid { base, fineness: 2 })?;
            dead *= settled
                .ok_or_else(|| lacks_long_run(model, "grows without limit, or settles too slowly to tell"))?;
        }
        if dead > 1e-6 { Err(lacks_long_run(model, "dies out")) } else { Ok(long_run) }
    }

    /// The same runs for slightly other params, whose populations can be compared proxel by proxel.
    pub fn variants(&self, fineness: u32) -> Result<impl FnMut(&[f64]) -> Result<Population, Fault>, Fault> {
        let mut models: Vec<Model> = self.parts.iter().map(Part::gated).collect::<Result<_, _>>()?;
        let grid = Grid { base: self.base, fineness };
        Ok(move |params: &[f64]| {
            self.parts.iter().zip(&mut models).try_fold(Population::unit(), |whole, (part, model)| {
                model.set_params(params);
                Ok(whole.times(&part.run_gated(model, &self.settings, &self.inputs, grid)?))
            })
        })
    }

    /// One for each of the net's independent parts, in their order.
    pub fn by_part(&self, fineness: u32) -> impl Iterator<Item = Result<Population, Fault>> {
        let grid = Grid { base: self.base, fineness };
        self.parts.iter().map(move |part| part.run(&self.settings, &self.inputs, grid))
    }

    pub fn population(&self, fineness: u32) -> Result<Arc<Population>, Fault> {
        let known = || self.populations.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some((_, population)) = known().iter().find(|entry| entry.0 == fineness) {
            return Ok(population.clone());
        }
        let mut whole = Population::unit();
        for part in self.by_part(fineness) {
            whole = whole.times(&part?);
        }
        let whole = Arc::new(whole);
        known().push((fineness, whole.clone()));
        Ok(whole)
    }
}

/// For a net that `does` something which rules out a steady start.
pub fn lacks_long_run(model: &Model, does: &str) -> Fault {
    let fault = Fault::new(
        Code::Value,
        format!("`initial steady` needs a long-run distribution, but the net {does}"),
    );
    Fault {
        span: model.net().initial.start.map(|start| start.1),
        ..fault.help("use `initial fresh`, with `initial` choices and `initial age`")
    }
}
