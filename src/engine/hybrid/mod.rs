//! The engine for models whose vars steer the net or are measured.
//!
//! The posterior is a mixture. Each [piece](piece) is one discrete situation with a normal law, a
//! [blob](blob), over the time, the vars and the starts of the clocks. From a node, [`wait`] finds all
//! that can happen next: [`race`] orders the stops that are sure to come, [`window`] spreads a random
//! firing over a [comb](comb) of times, [`travel`] follows the flow, and [`instant`] fires. Then
//! [`pool`] merges what has come to lie close together into the next nodes. At the row, [`reading`]
//! weighs each piece by the measurements and moves it towards them.
//!
//! Nothing is sampled. All errors fall as the [grain](grain) gets finer.

mod ages;
mod blob;
mod comb;
mod grain;
mod hindsight;
mod instant;
mod piece;
mod plant;
mod pool;
mod profile;
mod race;
mod reading;
mod row;
mod sigma;
mod start;
mod timer;
mod trail;
mod travel;
mod wait;
mod window;
mod work;

pub use hindsight::{Hindsight, Thread};
pub use trail::Trail;

use super::{Checkpoint, Engine, Failure, Impossible, Lattice, Launch, Mode, Step};
use crate::diagnostic::quoted_list;
use crate::flow::situation;
use crate::ir::{Catalog, Fault, Model};
use crate::law::ln_add;
use crate::net::Start;
use crate::trace::{Opening, Row};
use grain::Grain;
use piece::Piece;
use plant::Plant;
use pool::Leaders;
use row::Stage;
use trail::Recorder;
use work::{Sites, Work};

pub struct Hybrid<'m> {
    plant: Plant<'m>,
    sites: Sites,
    fineness: u32,
    cloud: Cloud,
}

/// The state between two rows.
#[derive(Clone, Default)]
struct Cloud {
    /// Their true weights sum to 1.
    nodes: Vec<Piece>,
    inputs: Vec<f64>,
    /// Whether the next row's event opens the trace, and so is not scored.
    opens: bool,
}

/// A piece costs about as much time and memory as this many of another engine's links.
const LINKS_PER_PIECE: u64 = 10;

impl<'m> Hybrid<'m> {
    pub fn new(model: &'m Model) -> Hybrid<'m> {
        let sites = Sites::new(model.net().places.len());
        Hybrid { plant: Plant::new(model), sites, fineness: 1, cloud: Cloud::default() }
    }

    fn work<'a>(&'a mut self, mode: Mode, lattice: Option<&'a mut Lattice>) -> Work<'a> {
        let grain = Grain::new(self.fineness, mode.care);
        Work::new(
            &self.plant,
            &mut self.sites,
            grain,
            self.cloud.inputs.clone(),
            mode.blind,
            lattice.map(Recorder::new),
        )
    }
}

impl Engine for Hybrid<'_> {
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault> {
        let markings = self.plant.prepare(&launch.inputs)?;
        let start = self.plant.net.initial.start.map_or(Start::Fresh, |start| start.0);
        self.fineness = launch.grid.fineness;
        self.cloud = Cloud {
            nodes: Vec::new(),
            inputs: launch.inputs.clone(),
            opens: launch.opening == Opening::AtFirstRow,
        };
        let mut work = self.work(Mode { care: launch.care, blind: false }, lattice);
        let pieces = work.begin(&markings, start).map_err(|fault| *fault)?;
        self.cloud.nodes = work.conclude(pieces).0;
        Ok(start)
    }

    fn step(&mut self, row: Row, mode: Mode, lattice: Option<&mut Lattice>) -> Result<Step, Failure> {
        let (mut nodes, opens) =
            (std::mem::take(&mut self.cloud.nodes), std::mem::take(&mut self.cloud.opens));
        let mut work = self.work(mode, lattice);
        work.recorder.iter_mut().for_each(|recorder| recorder.open(&mut nodes));
        let endings = work.wait_for(nodes, row).map_err(Failure::Fault)?;
        let (pieces, ln_unscored) = work.read_row(endings, row, opens).map_err(Failure::Fault)?;
        let (nodes, ln_total) = work.conclude(pieces);
        if !ln_total.is_finite() {
            return Err(work.passed.take().map_or_else(|| work.impossible(row).into(), Failure::Fault));
        }
        // Most of the error shows only when finenesses are compared, and more care would not lessen it.
        let step = Step {
            has_sampled_firings: false,
            ln_weight: ln_total - ln_unscored,
            error: work.lost.min(1.0),
            tolerance: 1.0,
            thinning: None,
            lossless: !work.pruned,
            work: LINKS_PER_PIECE * work.effort,
        };
        self.cloud.nodes = nodes;
        self.cloud.inputs.copy_from_slice(row.inputs);
        Ok(step)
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
    fn conclude(&mut self, pieces: Vec<Piece>) -> (Vec<Piece>, f64) {
        let mut nodes = self.merged(pieces, &mut Leaders::default());
        let settled: Vec<Piece> = nodes.iter().map(|node| node.tracked().settled(self.plant)).collect();
        let ln_total = settled.iter().map(|node| node.ln_weight).fold(f64::NEG_INFINITY, ln_add);
        nodes.iter_mut().for_each(|node| node.ln_weight -= ln_total);
        self.recorder.iter_mut().for_each(|recorder| recorder.close(self.plant, &settled, ln_total));
        (nodes, ln_total)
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
            let vars = net.vars.iter().zip(&piece.blob.mean()[self.plant.vars()]);
            could.extend(vars.map(|(var, &mean)| format!("on it, `{}` is about {}", var.name, mean as f32)));
        }
        Impossible { cause, help: help.into(), could, proven: !self.pruned, ..Impossible::default() }
    }
}
