//! The `observe` columns, as functions of sums over the parts.

use super::drift::{Density, Drifting, Offset};
use super::preview::guiding;
use super::totals::Totals;
use crate::diagnostic::Code;
use crate::expr::{Expr, Leaf, Registers, Scope};
use crate::ir::{Fault, Model, Part};
use crate::net::{Distribution, Measurement};
use crate::trace::Row;

pub struct Meter<'m> {
    model: &'m Model,
    /// For each total, each part's term.
    terms: Vec<Vec<Expr>>,
    /// One for each `observe`.
    dials: Vec<Dial<'m>>,
    /// The dial that guides the search.
    guiding: Option<usize>,
    pub reads_previous: bool,
    pub reads_inputs: bool,
}

/// Its laws read the totals as vars.
struct Dial<'m> {
    observation: &'m Measurement,
    law: Distribution,
    drift: Option<Drift>,
}

struct Drift {
    step: Distribution,
    compiled: Drifting,
    /// Its position among a proxel's offsets.
    slot: usize,
}

/// Proxels that are to be weighed. The lists have the same number of items for each.
pub struct Batch {
    pub totals: Vec<f64>,
    pub offsets: Vec<Offset>,
    pub densities: Vec<Density>,
    /// The law of the last step of the guiding column's drift.
    pub steps: Vec<Offset>,
}

impl<'m> Meter<'m> {
    pub fn new(model: &'m Model, parts: &[Part]) -> Meter<'m> {
        let net = model.net();
        let (mut totals, mut drifts) = (Totals::new(net.places.len(), parts), 0);
        let mut rewrite = |law: &Distribution| law.map(&mut |expr| totals.rewrite(&model.bind(expr)));
        let dials = net.observations.iter().map(|observation| {
            let law = rewrite(&observation.law);
            let drift = observation.drift.as_ref().map(|drift| {
                drifts += 1;
                let (step, keep) = (rewrite(&drift.step), model.bind(&drift.keep).eval(&Scope::default()));
                Drift { compiled: Drifting::new(&law, &step, keep), step, slot: drifts - 1 }
            });
            Dial { observation, law, drift }
        });
        let is_input = |leaf| matches!(leaf, Leaf::Input(_));
        Meter {
            model,
            dials: dials.collect(),
            terms: totals.terms,
            guiding: guiding(net).map(|guiding| guiding.0),
            reads_previous: net.observations.iter().any(Measurement::reads_previous),
            reads_inputs: net
                .observations
                .iter()
                .flat_map(Measurement::exprs)
                .any(|expr| expr.reads(&is_input)),
        }
    }

    pub fn totals(&self) -> usize {
        self.terms.len()
    }

    pub fn offsets(&self) -> usize {
        self.dials.iter().filter(|dial| dial.drift.is_some()).count()
    }

    /// What a part adds to each total.
    pub fn terms(&self, part: usize, scope: &Scope) -> impl Iterator<Item = f64> {
        self.terms.iter().map(move |total| total[part].eval(scope))
    }

    pub fn reads(&self, row: Row) -> bool {
        self.dials.iter().any(|dial| !row.measurements[dial.observation.column].is_nan())
    }

    pub fn guiding_reading(&self, row: Row) -> Option<f64> {
        Some(row.measurements[self.dials[self.guiding?].observation.column]).filter(|cell| !cell.is_nan())
    }

    /// The slot of the guiding column's offset, and the share of it that is kept.
    pub fn guiding_drift(&self) -> Option<(usize, f64)> {
        self.dials[self.guiding?].drift.as_ref().map(|drift| (drift.slot, drift.compiled.keep))
    }

    /// Roughly the mean and variance of a guiding reading, and of the next if nothing fires before it, leaving
    /// out the offset so far. `settled` are the totals at that next reading.
    pub fn outlook(&self, totals: &[f64], settled: &[f64], inputs: &[f64]) -> Option<[f64; 4]> {
        let dial = &self.dials[self.guiding?];
        let moments = |vars: &[f64]| {
            let scope = Scope { vars, inputs, ..Scope::default() };
            let (centre, width) = dial.law.law(&scope).ok()?.peaks().next()?;
            let step = dial.drift.as_ref().map(|drift| drift.step.law(&scope)).transpose().ok()?;
            // The first of a mixture stands for it, since the guide has heavy tails of its own.
            let step =
                step.and_then(|step| step.peaks().next()).map_or([0.0; 2], |(mean, sd)| [mean, sd * sd]);
            Some(([centre + step[0], width * width + step[1]], step))
        };
        let ((now, step), (next, _)) = (moments(totals)?, moments(settled)?);
        let keep = self.guiding_drift().map_or(0.0, |drift| drift.1);
        Some([now[0], now[1], next[0] + keep * step[0], next[1] + step[1]])
    }

    /// Multiplies each density by that of the row's readings, and updates the offsets.
    pub fn read(&self, row: Row, batch: &mut Batch) -> Result<(), Fault> {
        const LANES: usize = 64;
        let (width, slots, model) = (self.totals(), self.offsets(), self.model);
        let mut registers = Registers::default();
        let Batch { totals, offsets, densities, steps } = batch;
        let scope = |at: usize| Scope {
            vars: &totals[at * width..][..width],
            inputs: row.inputs,
            ..Scope::default()
        };
        for (index, Dial { observation, law, drift }) in self.dials.iter().enumerate() {
            let reading = row.measurements[observation.column];
            let fault = |cause: String| {
                let name = &model.net().columns[observation.column].name;
                Fault::new(Code::Value, format!("in `{name}`, {cause}")).at(observation.span)
            };
            let valid =
                |law: &Distribution, at| law.law(&scope(at)).map_err(|error| fault(error.to_string()));
            for (at, density) in densities.iter_mut().enumerate().filter(|_| !reading.is_nan()) {
                let Some(Drift { step, compiled, slot }) = drift else {
                    density.exponent += valid(law, at)?.ln_density(reading);
                    continue;
                };
                if at % LANES == 0 {
                    compiled.prepare(
                        &mut registers,
                        LANES.min(steps.len() - at),
                        |lane| scope(at + lane).vars,
                        &scope(at),
                    );
                }
                let offset = &mut offsets[at * slots + *slot];
                let Some(update) = compiled.update(&registers, at % LANES, *offset, reading) else {
                    valid(law, at).and(valid(step, at))?;
                    return Err(fault("the drift is too large to compute with".into()));
                };
                density.factor *= update.density.factor;
                density.exponent += update.density.exponent;
                *offset = update.offset;
                if self.guiding == Some(index) {
                    steps[at] = update.step;
                }
            }
        }
        Ok(())
    }
}
