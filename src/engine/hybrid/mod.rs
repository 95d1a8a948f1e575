//! The engine for models whose vars steer the net or are measured.
//!
//! The posterior is a mixture. Each [piece](piece) is one discrete situation with a normal law, a
//! [blob](blob), over the time, the vars and the starts of the clocks. From a node, [`wait`] finds all that
//! can happen next: [`race`] orders the stops that are sure to come, [`window`] spreads a random firing
//! over a [comb](comb) of times, [`travel`] follows the flow, and [`instant`] fires, after which
//! [`switches`] and [`clocks`] catch up. Then [`pool`] merges what has come to lie close together into the
//! next nodes. At the row, [`reading`] weighs each piece by the measurements and moves it towards them. If
//! the way there takes many [`rounds`], a [`scout`] first finds out which pieces matter.
//!
//! Nothing is sampled. All errors fall as the [grain](grain) gets finer.

mod ages;
mod blob;
mod clocks;
mod comb;
mod grain;
mod hindsight;
mod influence;
mod instant;
mod meter;
mod partition;
mod piece;
mod plant;
mod pool;
mod profile;
mod race;
mod reading;
mod rounds;
mod row;
mod scout;
mod sigma;
mod stamps;
mod start;
mod switches;
mod timer;
mod trail;
mod travel;
mod wait;
mod warm_up;
mod window;
mod work;

pub use hindsight::{Hindsight, Thread};
pub use influence::driving_leaves;
pub use meter::{Meters, Terms};
pub use trail::Trail;

use super::silent::is_news;
use super::{Care, Checkpoint, Engine, Failure, Impossible, Lattice, Launch, Mode, Step, lacks_long_run};
use crate::diagnostic::quoted_list;
use crate::flow::situation;
use crate::ir::{Catalog, Fault, Model};
use crate::law::ln_sum;
use crate::net::Start;
use crate::trace::{Opening, Row};
use foldhash::HashMap;
use grain::Grain;
use piece::Piece;
use plant::Plant;
use pool::Totals;
use row::Stage;
use trail::Recorder;
use warm_up::Warm;
use work::{Outcome, Sites, Work};

pub struct Hybrid<'m> {
    plant: Plant<'m>,
    sites: Sites,
    fineness: u32,
    /// The time at which the meters are read.
    end: f64,
    has_future: bool,
    cloud: Cloud,
    long_run: Option<LongRun>,
}

/// The state between two rows.
#[derive(Clone, Default)]
struct Cloud {
    /// Their true weights sum to 1.
    nodes: Vec<Piece>,
    inputs: Vec<f64>,
    /// The latest time at which the last row was taken to come, and the stamp of the last event.
    now: f64,
    last_event: f64,
    /// How the trace started, if the next row's event opens it and so is not scored.
    opens: Option<Start>,
}

/// What has been found of the long run under some inputs.
struct LongRun {
    inputs: Vec<f64>,
    warm: Outcome<Warm>,
    /// The pieces to start from, for each fineness that was asked for.
    starts: HashMap<u32, Vec<Piece>>,
}

/// A piece costs about as much time and memory as this many of another engine's links.
const LINKS_PER_PIECE: u64 = 10;

impl<'m> Hybrid<'m> {
    pub fn new(model: &'m Model) -> Hybrid<'m> {
        Hybrid::metering(model, &[])
    }

    fn metering(model: &'m Model, sums: &[Terms]) -> Hybrid<'m> {
        let (plant, sites) = (Plant::new(model, sums), Sites::new(model.net().places.len()));
        Hybrid {
            plant,
            sites,
            fineness: 1,
            end: 0.0,
            has_future: false,
            cloud: Cloud::default(),
            long_run: None,
        }
    }

    fn work(&mut self, fineness: u32, care: Care) -> Work<'_> {
        Work::new(&self.plant, self.sites.shared(), Grain::new(fineness, care), self.cloud.inputs.clone())
    }

    /// The pieces to begin with, and the start that they stand for.
    fn first_pieces(&mut self, launch: &Launch) -> Outcome<(Vec<Piece>, Start)> {
        let markings = self.plant.prepare(&launch.inputs)?;
        let is_asked = matches!(self.plant.net.initial.start, Some((Start::Steady, _)));
        match launch.prefers_steady.then(|| self.steady_pieces(&markings)) {
            Some(Ok(pieces)) => Ok((pieces, Start::Steady)),
            Some(Err(fault)) if is_asked => Err(fault),
            None if is_asked => Err(lacks_long_run(self.plant.model, "depends on inputs that change").into()),
            _ => Ok((self.work(self.fineness, launch.care).fresh(&markings)?, Start::Fresh)),
        }
    }

    fn steady_pieces(&mut self, markings: &[(Vec<u32>, f64)]) -> Outcome<Vec<Piece>> {
        let known = self.long_run.take().filter(|known| known.inputs == self.cloud.inputs);
        let mut long_run = known.unwrap_or_else(|| {
            let mut work = self.work(1, Care::USUAL);
            let warm = work.fresh(markings).and_then(|fresh| work.age(fresh));
            LongRun { inputs: work.inputs, warm, starts: HashMap::default() }
        });
        let pieces = match long_run.starts.get(&self.fineness) {
            Some(pieces) => Ok(pieces.clone()),
            None => long_run.warm.clone().and_then(|warm| self.work(self.fineness, Care::USUAL).steady(warm)),
        };
        long_run.starts.extend(pieces.iter().map(|pieces| (self.fineness, pieces.clone())));
        self.long_run = Some(long_run);
        pieces
    }

    /// A step in which `read` takes the nodes through the row. The cloud gets new nodes only if it succeeds.
    fn try_step(
        &mut self,
        mut nodes: Vec<Piece>,
        (row, mode): (Row, Mode),
        lattice: Option<&mut Lattice>,
        read: impl FnOnce(&mut Work, Vec<Piece>) -> Outcome<(Vec<Piece>, f64)>,
    ) -> Result<Step, Failure> {
        let is_end = row.time >= self.end;
        let mut work = Work {
            blind: mode.blind,
            gap: row.time - self.cloud.last_event,
            is_metered: mode.blind || !self.has_future,
            recorder: lattice.map(Recorder::new),
            ..self.work(self.fineness, mode.care)
        };
        work.recorder.iter_mut().for_each(|recorder| recorder.open(&mut nodes));
        let (pieces, ln_unscored) = read(&mut work, nodes).map_err(Failure::Fault)?;
        let (nodes, ln_total) = work.conclude(pieces, is_end).map_err(Failure::Fault)?;
        if !ln_total.is_finite() {
            return Err(work.passed.take().map_or_else(|| work.impossible(row).into(), Failure::Fault));
        }
        // Most of the error shows only when finenesses are compared, and more care would not lessen it.
        let step = Step {
            has_sampled_firings: false,
            keeps_every_state: false,
            ln_weight: ln_total - ln_unscored,
            error: work.lost.min(1.0),
            tolerance: 1.0,
            thinning: None,
            lossless: !work.pruned,
            work: LINKS_PER_PIECE * work.effort,
        };
        let is_event = work.is_emitted(row);
        drop(work);
        self.cloud.nodes = nodes;
        self.cloud.inputs.copy_from_slice(row.inputs);
        if is_event {
            self.cloud.last_event = row.time;
        }
        Ok(step)
    }
}

impl Engine for Hybrid<'_> {
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault> {
        if self.plant.sums != launch.meters.sums {
            *self = Hybrid::metering(self.plant.model, &launch.meters.sums);
        }
        (self.fineness, self.end) = (launch.grid.fineness, launch.meters.end);
        self.has_future = (1..usize::MAX).contains(&launch.future);
        self.cloud = Cloud { inputs: launch.inputs.clone(), ..Cloud::default() };
        let (pieces, start) = self.first_pieces(launch).map_err(|fault| *fault)?;
        let nodes = {
            let mut work = Work {
                is_metered: !self.has_future,
                recorder: lattice.map(Recorder::new),
                ..self.work(self.fineness, launch.care)
            };
            let begun = work.begin(pieces, start);
            begun
                .and_then(|pieces| work.conclude(pieces, launch.meters.end == 0.0))
                .map_err(|fault| *fault)?
                .0
        };
        (self.cloud.nodes, self.cloud.opens) =
            (nodes, (launch.opening == Opening::AtFirstRow).then_some(start));
        Ok(start)
    }

    fn step(&mut self, row: Row, mode: Mode, mut lattice: Option<&mut Lattice>) -> Result<Step, Failure> {
        let (nodes, opens) = (std::mem::take(&mut self.cloud.nodes), self.cloud.opens.take());
        let (now, may_move) = (self.cloud.now, opens.is_none() && is_news(row, &self.cloud.inputs));
        let time = if may_move { stamps::usual_time(&self.plant, now, row.time) } else { row.time.max(now) };
        let spare =
            self.plant.net.resolution.filter(|_| may_move).map(|resolution| (nodes.clone(), resolution));
        self.cloud.now = time;
        let usual = self.try_step(nodes, (row, mode), lattice.as_deref_mut(), |work, nodes| {
            let endings = work.wait_for(nodes, Row { time, ..row })?;
            work.read_row(endings, Row { time, ..row }, opens)
        });
        let (Err(Failure::Impossible(_)), Some((nodes, resolution))) = (&usual, spare) else { return usual };
        let times = stamps::other_times(time, resolution);
        let other = self
            .try_step(nodes, (row, mode), lattice, |work, nodes| work.read_row_at_any(&nodes, row, &times));
        self.cloud.now = self.cloud.nodes.iter().map(|node| node.now()).fold(now, f64::max);
        other.or(usual)
    }

    fn save(&mut self) -> Checkpoint {
        let bytes = self.cloud.nodes.iter().map(|node| size_of_val(&**node) + node.blob.bytes()).sum();
        Checkpoint { state: Box::new(self.cloud.clone()), bytes }
    }

    fn restore(&mut self, checkpoint: &Checkpoint) {
        self.cloud.clone_from(checkpoint.state.downcast_ref().expect("the checkpoint is this engine's"));
    }

    fn catalog(&self) -> &Catalog {
        &self.sites.catalog
    }
}

impl Work<'_> {
    /// The last nodes of a step, scaled to a weight of 1, and the logarithm of the weight that they had.
    fn conclude(&mut self, pieces: Vec<Piece>, is_end: bool) -> Outcome<(Vec<Piece>, f64)> {
        let mut nodes = self.merged(pieces, &mut Totals::default());
        let settled: Vec<Piece> = nodes.iter().map(|node| node.tracked().settled(self.plant)).collect();
        let ln_total = ln_sum(settled.iter().map(|node| node.ln_weight));
        nodes.iter_mut().for_each(|node| node.ln_weight -= ln_total);
        self.ln_whole = ln_total;
        let meters = if is_end && self.recorder.is_some() { self.read_meters(&settled)? } else { Vec::new() };
        if let Some(recorder) = &mut self.recorder {
            recorder.close(self.plant, &settled, ln_total, meters);
        }
        Ok((nodes, ln_total))
    }

    fn impossible(&self, row: Row) -> Impossible {
        let net = &self.plant.net;
        let filled = net.columns.iter().zip(row.measurements).filter(|cell| !cell.1.is_nan());
        let cells = quoted_list(filled.map(|(column, value)| format!("{} = {value}", column.name)), "and");
        let (cause, help) = match (&self.furthest, row.symbol) {
            (Some((Stage::Event, _)), Some(symbol)) => (
                format!("no transition can emit `{}` at this time", net.symbols[symbol].name),
                "check the guards and delays of the transitions that emit it",
            ),
            (Some((Stage::Measurements, _)), _) if !cells.is_empty() => (
                format!("no path comes close enough to {cells}"),
                "widen the noise, or give it tails with `normal`, `student_t` or a `mixture` for outliers",
            ),
            _ => (
                "every path would have written a row before this time".into(),
                "if the log can miss events, give `silent` a share in their `emit`",
            ),
        };
        let mut could = Vec::new();
        if let Some((_, piece)) = &self.furthest {
            could.push(format!("a likely path is {}", situation(net, &piece.site.marking, row.time)));
            let vars = self.plant.model.net().vars.iter().zip(&piece.blob.mean()[self.plant.vars()]);
            could.extend(vars.map(|(var, &mean)| format!("on it, `{}` is about {}", var.name, mean as f32)));
        }
        let (proven, may_lack_time) = (!self.pruned, net.resolution.is_none());
        Impossible { cause, help: help.into(), could, proven, may_lack_time, ..Impossible::default() }
    }
}
