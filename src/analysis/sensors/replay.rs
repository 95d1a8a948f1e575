//! Running a sampled path forwards with its vars, for the measures that a lattice cannot give.

use crate::ir::{Catalog, Fault, Firing, MoveId};
use crate::simulate::{self, Walk};
use crate::trace::Rows;
use smallvec::SmallVec;

/// What was drawn for a path, last first.
#[derive(Default)]
pub struct Script {
    pub moves: Vec<(f64, MoveId)>,
    /// The vars, if nodes are not points: the time, how many moves come later, and the values.
    pub pins: Vec<(f64, usize, SmallVec<[f64; 2]>)>,
}

/// A path on its way forwards, with how many of its moves and pins are still to come.
pub struct Replay<'a, 'n> {
    walk: &'a mut Walk<'n>,
    script: &'a Script,
    catalog: &'a Catalog,
    rows: &'a Rows,
    moves: usize,
    pins: usize,
}

impl<'a, 'n> Replay<'a, 'n> {
    /// The walk must stand at the path's start.
    pub fn new(walk: &'a mut Walk<'n>, script: &'a Script, catalog: &'a Catalog, rows: &'a Rows) -> Self {
        Replay { walk, script, catalog, rows, moves: script.moves.len(), pins: script.pins.len() }
    }

    /// Leaves the walk with the measures of this span alone.
    pub fn run_over(mut self, (start, end): (f64, f64)) -> Result<(), Fault> {
        if start > 0.0 {
            self.run(self.script.moves.iter().filter(|moved| moved.0 > start).count(), start)?;
            let state = self.walk.state();
            let (marking, vars, inputs) =
                (state.marking.to_vec(), state.vars.to_vec(), state.inputs.to_vec());
            self.walk.begin(start, &marking, &vars, &inputs);
        }
        self.run(0, end)
    }

    /// Goes on to a time after which this many moves are left.
    fn run(&mut self, moves_left: usize, end: f64) -> Result<(), Fault> {
        for (time, left, vars) in self.script.pins[..self.pins].iter().rev().take_while(|pin| pin.0 <= end) {
            self.fire_until(*left, *time)?;
            self.walk.set_vars(vars);
            self.pins -= 1;
        }
        self.fire_until(moves_left, end)
    }

    fn fire_until(&mut self, moves_left: usize, end: f64) -> Result<(), Fault> {
        let moves = &self.script.moves[moves_left..std::mem::replace(&mut self.moves, moves_left)];
        let firings = moves.iter().rev().flat_map(|&(time, moved)| {
            let timed = move |&Firing { transition, outcome, symbol }| simulate::Firing {
                time,
                transition,
                outcome,
                symbol,
            };
            self.catalog.get(moved).firings.iter().map(timed)
        });
        Ok(self.walk.replay(firings, self.rows, end)?)
    }
}
