//! Whether a log begins far later than its model could have stayed quiet.

use crate::expr::Scope;
use crate::law::Random;
use crate::net::Net;
use crate::simulate::{Plan, Simulator, Witness};
use crate::trace::{Row, Rows};
use std::ops::ControlFlow;

const RUNS: u64 = 1000;
/// A model that fires more often than this before its first event is not judged.
const MOST_FIRINGS: usize = 50_000;
/// How many times longer than in any run the wait must be.
const FAR: f64 = 8.0;

/// The longest wait for a first event in many simulated runs, if the log's `first` row comes far later still.
/// For a log that fits its model the first run or two settle it.
pub fn longest_wait(net: &Net, first: Row) -> Option<f64> {
    if first.time <= 0.0 || !net.has_events() {
        return None;
    }
    let mut script = Rows::new(net);
    script.push_bare(0.0, first.inputs);
    let plan = Plan { until: Some(first.time / FAR), script: Some(&script), ..Plan::default() };
    let mut simulator = Simulator::new(net).with_patience(MOST_FIRINGS);
    (0..RUNS).try_fold(0.0, |longest: f64, run| {
        let mut event = FirstEvent(None);
        simulator.run(&plan, Random::new(0, run), &mut event).ok()?;
        Some(longest.max(event.0?))
    })
}

struct FirstEvent(Option<f64>);

impl Witness for FirstEvent {
    fn row(&mut self, row: Row, state: &Scope) -> ControlFlow<()> {
        self.0 = row.symbol.map(|_| state.now);
        if self.0.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
