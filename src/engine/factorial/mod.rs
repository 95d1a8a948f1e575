//! The engine for many independent parts under one measurement, whose joint markings are too many to list.
//!
//! A proxel says where each part stands. Time passes in cells, and for each part a [`kernel`] lists the ways
//! in which a cell can go. A proxel's successors are the usual way of every part with a few exceptions, and
//! the readings, this one and the next, choose which of them are tried ([`search`], [`guide`]). Those are
//! weighed exactly ([`meter`]) and resampled to a fixed number ([`heirs`]). The guide only decides where
//! the effort goes: whatever is sampled has its weight raised to match.

mod cell;
mod chain;
mod crowd;
mod drift;
mod guide;
mod heirs;
mod history;
mod island;
mod kernel;
mod meter;
mod naming;
mod pace;
mod preview;
mod run;
mod search;
mod sieve;
mod totals;

use super::{Checkpoint, Engine, Failure, Lattice, Launch, Mode, Settings, Step};
use crate::ir::{Catalog, Fault, Model};
use crate::net::Start;
use crate::trace::Row;
use naming::Namer;
pub use preview::Preview;
use run::{Present, Run};

/// While no backward pass is to follow, names are forgotten when they take more memory than this.
const MOST_NAME_BYTES: usize = 8 << 20;

pub struct Factorial<'m> {
    model: &'m Model,
    settings: Settings,
    run: Option<Run<'m>>,
    catalog: Catalog,
    keeps_names: bool,
}

impl<'m> Factorial<'m> {
    pub fn new(model: &'m Model, settings: &Settings) -> Factorial<'m> {
        let catalog = Catalog::new(model.net().places.len());
        Factorial { model, settings: settings.clone(), run: None, catalog, keeps_names: false }
    }

    fn run(&mut self) -> &mut Run<'m> {
        self.run.as_mut().expect("the engine has been started")
    }

    fn write(&mut self, row: Option<usize>, lattice: &mut Lattice) {
        let Some(run) = &self.run else { return };
        let mut namer = Namer { chains: &run.chains, catalog: &mut self.catalog };
        namer.write(run.history.stages_of(row), lattice);
    }

    fn forget_names(&mut self) {
        self.catalog = Catalog::new(self.model.net().places.len());
    }
}

impl Engine for Factorial<'_> {
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault> {
        self.run = Some(Run::start(self.model, &self.settings, launch)?);
        lattice.into_iter().for_each(|lattice| self.write(None, lattice));
        self.keeps_names = false;
        Ok(if launch.steady.is_some() { Start::Steady } else { Start::Fresh })
    }

    fn step(&mut self, row: Row, _: Mode, lattice: Option<&mut Lattice>) -> Result<Step, Failure> {
        let index = self.run().present.rows;
        let step = self.run().step(row, lattice.is_some())?;
        if self.catalog.bytes() > MOST_NAME_BYTES && !self.keeps_names {
            self.forget_names();
        }
        lattice.into_iter().for_each(|lattice| self.write(Some(index), lattice));
        if self.catalog.bytes() + self.run().bytes() > self.settings.max_memory {
            return Err(self.run().out_of_memory().into());
        }
        Ok(step)
    }

    fn save(&mut self) -> Checkpoint {
        let present = self.run().present.clone();
        Checkpoint { bytes: present.bytes(), state: Box::new(present) }
    }

    fn restore(&mut self, checkpoint: &Checkpoint) {
        let present: &Present = checkpoint.state.downcast_ref().expect("the checkpoint is this engine's");
        self.run().present.clone_from(present);
        self.run().history.is_whole = false;
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn keep_history(&mut self) {
        self.forget_names();
        (self.keeps_names, self.run().history.is_whole) = (true, true);
    }

    fn has_history(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.history.is_whole)
    }

    fn recall(&mut self, row: Option<usize>, lattice: &mut Lattice) {
        self.write(row, lattice);
    }
}
