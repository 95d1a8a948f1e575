//! The path sampler, and the sensors' values on a given path.
//!
//! It reads the net directly and shares nothing with the state space, so it can check the engines.

mod clocks;
mod parts;
mod sampler;
mod tally;
mod walk;

pub use sampler::Simulator;
pub use walk::Walk;

use crate::diagnostic::Diagnostic;
use crate::expr::Scope;
use crate::net::{SymbolId, TransitionId};
use crate::trace::{Row, Rows};
use std::ops::ControlFlow;

/// Why a run could not go on.
pub type Fault = Box<Diagnostic>;

/// How long to run, and what to log beside the events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan<'a> {
    /// Stop at this time, with a last row that marks it.
    pub until: Option<f64>,
    /// Stop after this many rows.
    pub events: Option<usize>,
    /// Read the `observe` columns at the multiples of this time.
    pub every: Option<f64>,
    /// Rows whose inputs and interventions are played, and whose filled `observe` cells are read anew.
    /// One row at time 0 gives constant inputs. A net with inputs needs at least that.
    pub script: Option<&'a Rows>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Firing {
    pub time: f64,
    pub transition: TransitionId,
    /// A position in the transition's outcomes.
    pub outcome: usize,
    pub symbol: Option<SymbolId>,
}

/// Is told of a run as it unfolds. A scope's vars begin with those of the net.
pub trait Witness {
    /// A row of the log, and the true state there. `Break` ends the run.
    fn row(&mut self, row: Row, state: &Scope) -> ControlFlow<()>;

    /// A firing, and the state just after it.
    fn firing(&mut self, _firing: Firing, _state: &Scope) {}
}

/// A whole run in memory.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub rows: Rows,
    /// The true marking and vars at each row.
    pub states: Vec<(Vec<u32>, Vec<f64>)>,
    pub firings: Vec<Firing>,
    /// The true value of each sensor.
    pub sensors: Vec<f64>,
}

/// Hears nothing.
impl Witness for () {
    fn row(&mut self, _: Row, _: &Scope) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl Witness for Rows {
    fn row(&mut self, row: Row, _: &Scope) -> ControlFlow<()> {
        self.push(row);
        ControlFlow::Continue(())
    }
}

impl Witness for Sample {
    fn row(&mut self, row: Row, state: &Scope) -> ControlFlow<()> {
        self.states.push((state.marking.to_vec(), state.vars.to_vec()));
        self.rows.row(row, state)
    }

    fn firing(&mut self, firing: Firing, _: &Scope) {
        self.firings.push(firing);
    }
}
