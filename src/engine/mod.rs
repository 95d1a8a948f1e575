//! The engines, and the passes over a log that drive them.
//!
//! An [`Engine`] supplies one thing: the weighted step from the proxels at one row to those at the next.
//! On request it writes that step down as a [`Lattice`]. Analyses see only lattices, never proxels.

mod backward;
mod beliefs;
mod care;
mod caution;
mod conversive;
mod discrete;
mod factorial;
mod failure;
mod forward;
mod hybrid;
mod lattice;
mod method;
mod progress;
mod proxels;
mod silent;
mod steady;
mod tracked;

use crate::ir::{Catalog, Fault};
use crate::net::Start;
use crate::trace::{Opening, Row};
pub use backward::{Visit, replay_backwards};
pub use beliefs::Beliefs;
pub use care::Care;
pub use conversive::Renewal;
pub use factorial::Preview;
pub use failure::{Failure, Impossible};
pub use forward::Forward;
pub use hybrid::{Meters, Terms, Thread, Trail, driving_leaves};
pub use lattice::{Label, Lattice, Link, Moments, Node};
pub use method::{Method, Settings};
pub use progress::Score;
pub use proxels::{ClockLaw, Mark};
pub use silent::markov::{
    Chain, Jump, Leap, MOST_LEAPING_STATES, SAMPLED_FIRING_PATHS, Summaries, Summary, Totals,
};
pub use silent::{base_step, delays, shortest_delay};
use std::any::Any;
use std::sync::Arc;
pub use steady::{LongRun, lacks_long_run};
pub use tracked::Tracked;

pub trait Engine: Send {
    /// Begins a trace. The lattice leads from the initial markings to the first proxels.
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault>;

    /// Moves on to the row. After an error the engine must be restored or started again.
    fn step(&mut self, row: Row, mode: Mode, lattice: Option<&mut Lattice>) -> Result<Step, Failure>;

    fn save(&mut self) -> Checkpoint;

    /// The steps that follow are, bit for bit, those that followed when the checkpoint was saved.
    fn restore(&mut self, checkpoint: &Checkpoint);

    /// The markings and moves that its lattices name.
    fn catalog(&self) -> &Catalog;

    /// The states that silent firings lead to from the proxels, if they are few and all clocks are exponential.
    fn chain(&mut self) -> Option<Arc<Chain>> {
        None
    }

    /// Adds the present one. Only an engine that has a chain does.
    fn tell_belief(&self, _beliefs: &mut Beliefs) {}

    /// Says, just after the start, that a backward pass will follow.
    fn keep_history(&mut self) {}

    /// An engine whose proxels are mostly dead ends keeps the others as it goes, and need not be replayed.
    fn has_history(&self) -> bool {
        false
    }

    /// Writes the lattice of a row, or of the start, from that history.
    fn recall(&mut self, _row: Option<usize>, _lattice: &mut Lattice) {}
}

/// What stays the same throughout a pass over one trace.
#[derive(Clone, Debug)]
pub struct Launch {
    pub opening: Opening,
    /// The inputs' values at time 0.
    pub inputs: Vec<f64>,
    pub grid: Grid,
    pub convergence: Convergence,
    pub firings: Firings,
    /// What they must show of the future, if that is more.
    pub future_firings: Firings,
    /// If lattices must show when clocks started: up to this many rows. Only the last of those must show it
    /// for its exits too.
    pub clocks_for: Option<usize>,
    /// Where to start from, unless it is fresh; or why the steady start that the model asks for cannot be had.
    pub steady: Option<Result<Arc<LongRun>, Fault>>,
    /// The hybrid engine finds the long run itself. Whether it is to start there, if there is one.
    pub prefers_steady: bool,
    /// The sums whose moments the hybrid engine is to compute.
    pub meters: Meters,
    /// The least care to take.
    pub care: Care,
    /// The index of the first row that lies in the future; `usize::MAX` if none does.
    pub future: usize,
    /// No finer grid is tried after a pass that took more work than this.
    pub most_work: f64,
    /// What the factorial engine may know of the rows in advance.
    pub preview: Arc<Preview>,
}

impl Default for Launch {
    fn default() -> Launch {
        let grid = Grid { base: 1.0, fineness: 1 };
        Launch {
            opening: Opening::AtZero,
            inputs: Vec::new(),
            grid,
            convergence: Convergence::Square,
            firings: Firings::Unneeded,
            future_firings: Firings::Unneeded,
            clocks_for: None,
            steady: None,
            prefers_steady: false,
            meters: Meters::default(),
            care: Care::USUAL,
            future: usize::MAX,
            most_work: f64::INFINITY,
            preview: Arc::default(),
        }
    }
}

impl Launch {
    #[inline]
    pub fn firings(&self, blind: bool) -> Firings {
        if blind { self.firings.max(self.future_firings) } else { self.firings }
    }
}

/// What lattices must show of the firings between rows, over which an engine may [leap](Leap).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Firings {
    /// Only the belief at the rows matters, and a leap has no links.
    Unneeded,
    /// A [`Summary`] of about this many numbers will do.
    Summed { width: usize },
    /// Each has a link, though the paths within a leap are only a sample.
    Sampled,
}

/// Time is cut into pieces no longer than `base`, and each piece into `fineness` equal cells.
/// The hybrid engine has no cells, and so an infinite `base`, but it heeds the fineness.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub base: f64,
    pub fineness: u32,
}

impl Grid {
    /// The widest cell.
    pub fn cell(self) -> f64 {
        self.base / f64::from(self.fineness)
    }
}

/// How errors fall as an engine works more finely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convergence {
    /// As the square of a grid's step, which extrapolation removes.
    Square,
    /// The same, but for a part that falls far more slowly. A density without bound causes that.
    Slow,
    /// With signs that change, so that there is nothing to extrapolate.
    Erratic,
    /// That of sampling, with room for the square of the fineness.
    Noisy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mode {
    pub care: Care,
    /// The row lies in the future, so the lack of events before it is no evidence.
    pub blind: bool,
}

/// What one row adds to the log-likelihood and to its error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    pub ln_weight: f64,
    /// The estimated error from pruning, which more care would reduce.
    pub error: f64,
    /// How much of that error the row may have.
    pub tolerance: f64,
    /// Present if there were too many proxels to keep, so that more care would not help.
    pub thinning: Option<Thinning>,
    /// Nothing was pruned, thinned or lost to underflow.
    pub lossless: bool,
    /// No state that could matter has been pruned, so a surprise is no reason to go back.
    pub keeps_every_state: bool,
    /// The lattice shows only a sample of the paths between its entries and exits.
    pub has_sampled_firings: bool,
    /// How many links were followed.
    pub work: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Thinning {
    /// By how much a second, much thinner sample of the proxels falls short of `ln_weight`.
    pub drift: f64,
    /// The variance that resampling added to the weights.
    pub variance: f64,
}

/// An engine's state between two rows.
pub struct Checkpoint {
    pub state: Box<dyn Any + Send + Sync>,
    pub bytes: usize,
}
