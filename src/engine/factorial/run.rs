//! One pass over a trace: a row's stages, and a stage's steps.

use super::chain::{Chain, Occasion, Setting};
use super::crowd::Crowd;
use super::guide::{Gauge, Guide};
use super::history::{Arrival, History, Stage};
use super::island::{self, Island, Passage};
use super::kernel::Kernels;
use super::meter::Meter;
use super::pace::{ISLANDS, Pace};
use super::preview::Preview;
use crate::diagnostic::Code;
use crate::engine::{Failure, Impossible, Launch, Settings, Step, Thinning};
use crate::expr::{Leaf, Scope};
use crate::ir::{Fault, Model};
use crate::law::Random;
use crate::trace::Row;
use rayon::prelude::*;
use std::sync::Arc;

/// The start is sampled before any reading can guide it, and so gets this many times the room.
const ROOM_AT_START: usize = 32;
/// What a stage costs however few its proxels.
const STAGE_WORK: u64 = 500;
/// The error of the log-likelihood for each time that a part fires twice in a cell.
const CELL_ERROR: f64 = 0.1;
/// A search for the likeliest path favours each part's marking by its chance in the consensus, plus the floor,
/// to this power.
const PULL: f32 = 0.2;
const PULL_FLOOR: f32 = 0.05;

pub struct Run<'m> {
    model: &'m Model,
    preview: Arc<Preview>,
    pace: Pace,
    max_memory: usize,
    /// Whether new inputs can enable or disable a transition.
    inputs_switch: bool,
    meter: Meter<'m>,
    pub chains: Vec<Chain<'m>>,
    /// For each part, the standing that the gauge refers to.
    references: Vec<u32>,
    gauge: Gauge,
    kernels: Kernels,
    pub history: History,
    pub present: Present,
}

/// All that a checkpoint holds.
#[derive(Clone, Default)]
pub struct Present {
    islands: Vec<Island>,
    pub rows: usize,
    stages: u64,
    time: f64,
    inputs: Vec<f64>,
    follows_reading: bool,
    /// Whether there have been more proxels than room.
    was_crowded: bool,
}

impl Present {
    pub fn bytes(&self) -> usize {
        self.islands.iter().map(|island| island.crowd.bytes()).sum()
    }

    fn stage(&self, row: Option<usize>, arrivals: Vec<Arrival>) -> Stage {
        island::stage(&self.islands, row, self.time, arrivals)
    }
}

impl<'m> Run<'m> {
    pub fn start(model: &'m Model, settings: &Settings, launch: &Launch) -> Result<Run<'m>, Fault> {
        let parts = model.factors().expect("only a model with factors gets this engine");
        let fineness = launch.grid.fineness;
        let pace = Pace::new(model, settings, launch);
        let mut chains: Vec<Chain> =
            parts.iter().enumerate().map(|(index, part)| Chain::new(model, index, part, pace)).collect();
        let long_run = launch.steady.clone().transpose()?;
        let mut populations = long_run.iter().flat_map(|long_run| long_run.by_part(2 * fineness));
        let births =
            chains.iter_mut().map(|chain| chain.births(&launch.inputs, populations.next().transpose()?));
        let births: Vec<_> = births.collect::<Result<_, _>>()?;

        let (meter, Pace { islands, room, .. }) = (Meter::new(model, parts), pace);
        let born =
            |stream| Crowd::born(&births, meter.offsets(), ROOM_AT_START * room, &mut Random::new(0, stream));
        let islands = (0..islands as u64).map(|stream| Island::new(born(stream))).collect();
        let present = Present { islands, inputs: launch.inputs.clone(), ..Present::default() };
        let references: Vec<u32> = births.iter().map(|options| options[0].0).collect();
        let mut run = Run {
            model,
            preview: launch.preview.clone(),
            pace,
            max_memory: settings.max_memory,
            inputs_switch: model
                .net()
                .transitions
                .iter()
                .any(|it| it.condition().reads(&|leaf| matches!(leaf, Leaf::Input(_)))),
            gauge: gauge(&meter, &chains, &references, &launch.inputs),
            meter,
            chains,
            references,
            kernels: Kernels::default(),
            history: History::new(present.stage(None, Vec::new()), 1e-2 / room as f64),
            present,
        };
        run.stage(Occasion::Start, None, true)?;
        Ok(run)
    }

    pub fn step(&mut self, row: Row, is_shown: bool) -> Result<Step, Failure> {
        let records = is_shown || self.history.is_whole;
        if is_shown && !self.history.is_whole {
            self.history.restart(self.present.stage(None, Vec::new()));
        }
        let (occasions, mut step) =
            (self.occasions(row)?, Step { tolerance: f64::INFINITY, ..Step::default() });
        let cells = occasions.iter().filter(|occasion| matches!(occasion, Occasion::Cell(_))).count();
        let since = self.present.time;
        self.pull_to_consensus();
        for (index, &occasion) in occasions.iter().enumerate() {
            self.present.time = if index + 1 < cells {
                since + (row.time - since) * (index + 1) as f64 / cells as f64
            } else {
                row.time
            };
            if occasion == Occasion::Inputs {
                self.present.inputs.copy_from_slice(row.inputs);
            }
            let reading = (index + 1 == occasions.len() && self.meter.reads(row)).then_some(row);
            let stage = self.stage(occasion, reading, records)?.ok_or_else(|| self.lost(row))?;
            step = Step {
                ln_weight: step.ln_weight + stage.ln_weight,
                work: step.work + stage.work,
                error: step.error + stage.error,
                ..step
            };
            let drift = step.thinning.map_or(0.0, |thinning| thinning.drift);
            step.thinning = stage.thinning.map(|more| Thinning { drift: drift + more.drift, ..more });
        }
        self.present.inputs.copy_from_slice(row.inputs);
        self.present.rows += 1;
        Ok(step)
    }

    pub fn bytes(&self) -> usize {
        self.history.bytes() + self.chains.iter().map(|chain| chain.bytes().1).sum::<usize>()
    }

    pub fn out_of_memory(&self) -> Fault {
        let message = format!("the paths of {} independent parts do not fit in memory", self.chains.len());
        Fault::new(Code::Limit, message).help("split the log, or raise `--max-memory`")
    }

    /// A row's stages, of which there is at least one. The cells come first.
    fn occasions(&self, row: Row) -> Result<Vec<Occasion>, Failure> {
        let mut occasions: Vec<Occasion> =
            self.pace.cells(self.present.time, row.time)?.map(Occasion::Cell).collect();
        if let Some(symbol) = row.symbol {
            let net = self.model.net();
            if !net.is_intervention(symbol) {
                let cause = format!("no transition emits `{}`", net.symbols[symbol].name);
                let help = "add a transition that fires `on` it, or `ignore` it in the `log` block".into();
                return Err(Impossible { cause, help, proven: true, ..Impossible::default() }.into());
            }
            occasions.push(Occasion::Intervention(symbol));
        }
        if row.inputs != self.present.inputs && (self.inputs_switch || self.meter.reads_inputs) {
            occasions.push(Occasion::Inputs);
        }
        Ok(occasions)
    }

    /// Moves the parts, and then takes the row's readings if there is one. `None` if no weight is left.
    fn stage(
        &mut self,
        occasion: Occasion,
        reading: Option<Row>,
        records: bool,
    ) -> Result<Option<Step>, Fault> {
        let chosen = self.choose_kernels(occasion)?;
        let Run { present, meter, preview, kernels, .. } = self;
        let room = self.pace.room * if occasion == Occasion::Start { ROOM_AT_START / 4 } else { 1 };
        let (keep, ahead) = (
            meter.guiding_drift().map_or(0.0, |drift| drift.1),
            present.rows + usize::from(reading.is_some()),
        );
        let guiding = reading.and_then(|row| meter.guiding_reading(row));
        let guide = Guide::new(&self.gauge, keep, guiding, preview.ahead(ahead), preview.stride);
        let passage = Passage { kernels, meter, guide, reading, room, records };

        present.stages += 1;
        let cross = |(index, chosen): (usize, &Vec<u32>)| {
            let first: usize = present.islands[..index].iter().map(|island| island.crowd.len()).sum();
            let seed = (room * ISLANDS + index) as u64;
            present.islands[index].cross(&passage, chosen, first as u32, Random::new(seed, present.stages))
        };
        let landings: Vec<_> = chosen.par_iter().enumerate().map(cross).collect();
        let Some((islands, step, arrivals)) = island::gather(landings.into_iter().collect::<Result<_, _>>()?)
        else {
            return Ok(None);
        };
        present.was_crowded |= islands.iter().any(|island| 2 * island.crowd.len() > room);
        (present.islands, present.follows_reading) = (islands, reading.is_some());
        if records {
            let row = (occasion != Occasion::Start).then_some(present.rows);
            self.history.push(present.stage(row, arrivals), self.max_memory / 8);
        }
        // No finer grid will show the error of these cells, but it goes with the chance of two firings in one.
        let sample = chosen.iter().flat_map(|all| all.iter().take(self.chains.len()));
        let doubles: f64 = sample.map(|&kernel| self.kernels.kernels[kernel as usize].doubles).sum();
        let error = if self.model.is_vast() { CELL_ERROR * doubles / chosen.len() as f64 } else { 0.0 };
        Ok(Some(Step { error, work: step.work + STAGE_WORK, ..step }))
    }

    fn pull_to_consensus(&mut self) {
        let places = self.model.net().places.len().max(1);
        let last_row = self.present.rows.checked_sub(1);
        let Some(means) = last_row.and_then(|row| self.preview.consensus.chunks(places).nth(row)) else {
            return;
        };
        let pull = |standings: &[u32]| {
            let agreements =
                self.chains.iter().zip(standings).map(|(chain, &standing)| chain.agreement(standing, means));
            f64::from(PULL)
                * agreements
                    .map(|agreement| f64::from(agreement + PULL_FLOOR))
                    .product::<f64>()
                    .max(1e-300)
                    .ln()
        };
        self.present.islands.iter_mut().for_each(|island| island.crowd.favour(pull));
    }

    /// For each island and proxel, each part's kernel.
    fn choose_kernels(&mut self, occasion: Occasion) -> Result<Vec<Vec<u32>>, Fault> {
        let Run { present, meter, chains, kernels, .. } = self;
        if kernels.bytes() + chains.iter().map(|chain| chain.bytes().0).sum::<usize>() > self.max_memory / 16
        {
            *kernels = Kernels::default();
            chains.iter_mut().for_each(Chain::forget_kernels);
        }
        if meter.reads_inputs {
            self.gauge = gauge(meter, chains, &self.references, &present.inputs);
        }
        let follows_reading = present.follows_reading && meter.reads_previous;
        let setting =
            Setting { occasion, follows_reading, inputs: &present.inputs, meter, gauge: &self.gauge };
        let mut chosen: Vec<_> =
            present.islands.iter().map(|island| island.crowd.standings.clone()).collect();
        let parts = chains.len();
        for (part, chain) in chains.iter_mut().enumerate() {
            chain.enter(&setting);
            for standings in chosen.iter_mut().flat_map(|all| all.chunks_exact_mut(parts)) {
                standings[part] = chain.kernel(standings[part], &setting, kernels)?;
            }
        }
        Ok(chosen)
    }

    fn lost(&self, row: Row) -> Failure {
        let net = self.model.net();
        let read =
            net.observations.iter().filter(|observation| !row.measurements[observation.column].is_nan());
        let columns = crate::diagnostic::quoted_list(
            read.map(|observation| &net.columns[observation.column].name),
            "and",
        );
        let help = "give the reading a law without hard limits, such as `normal` or `student_t`";
        if self.present.was_crowded {
            let message =
                format!("none of the markings that could be followed explains {columns} in this row");
            return Fault::new(Code::Limit, message).help(help).into();
        }
        let cause = format!("no marking that the parts can be in explains {columns}");
        Impossible { cause, help: help.into(), ..Impossible::default() }.into()
    }
}

fn gauge(meter: &Meter, chains: &[Chain], references: &[u32], inputs: &[f64]) -> Gauge {
    let terms = chains.iter().zip(references).enumerate().map(|(part, (chain, &standing))| {
        meter.terms(part, &Scope { marking: chain.marking(standing), inputs, ..Scope::default() }).collect()
    });
    Gauge::new(meter, terms.collect(), inputs)
}
