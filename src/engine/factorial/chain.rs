//! One part: where it can stand, and its kernels, built as they are reached.

use super::cell::{Age, Branch, Clockwork, Moment};
use super::guide::Gauge;
use super::kernel::{Kernels, Way};
use super::meter::Meter;
use super::pace::Pace;
use crate::diagnostic::Code;
use crate::engine::steady::Population;
use crate::expr::{Leaf, Scope};
use crate::ir::{Fault, Model, Move, MoveId, Part, StateId, dynamics};
use crate::net::{Race, SymbolId};
use foldhash::HashMap;
use indexmap::IndexSet;
use smallvec::SmallVec;

const UNKNOWN: u32 = u32::MAX;

/// Each distinct item has a number, which it keeps.
type Numbering<T> = IndexSet<T, foldhash::fast::RandomState>;

/// What makes the parts move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Occasion {
    /// A cell of this many ticks.
    Cell(u32),
    /// The clocks start, after any immediates.
    Start,
    /// The inputs may have changed.
    Inputs,
    Intervention(SymbolId),
}

/// All that a stage's kernels depend on.
pub struct Setting<'a> {
    pub occasion: Occasion,
    /// Whether the stage before ended in a reading.
    pub follows_reading: bool,
    pub inputs: &'a [f64],
    pub meter: &'a Meter<'a>,
    pub gauge: &'a Gauge,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Standing {
    marking: StateId,
    /// The marking at the reading before, if the meter looks back.
    previous: StateId,
    ages: SmallVec<[Age; 1]>,
}

pub struct Chain<'m> {
    index: usize,
    part: &'m Part,
    pace: Pace,
    clockwork: Clockwork<'m>,
    /// The inputs that its transitions read.
    inputs: Vec<usize>,
    standings: Numbering<Standing>,
    deeds: Numbering<SmallVec<[MoveId; 2]>>,
    /// The occasion, whether it follows a reading, and the bits of the inputs that matter.
    conditions: Numbering<(Occasion, bool, Vec<u64>)>,
    tables: Vec<Table>,
    /// The one that is in use.
    table: usize,
}

#[derive(Default)]
struct Table {
    /// For each standing.
    kernels: Vec<u32>,
    /// By marking and previous marking.
    looks: HashMap<(StateId, StateId), u32>,
}

impl<'m> Chain<'m> {
    pub fn new(model: &'m Model, index: usize, part: &'m Part, pace: Pace) -> Chain<'m> {
        let net = model.net();
        let exprs = || part.transitions.iter().flat_map(|&id| dynamics(&net.transitions[id]));
        let is_read = |&input: &usize| exprs().any(|expr| expr.reads(&|leaf| leaf == Leaf::Input(input)));
        let mut deeds = Numbering::default();
        deeds.insert(SmallVec::new());
        Chain {
            index,
            part,
            pace,
            clockwork: Clockwork::new(model.space().within(part), pace.tick),
            inputs: (0..net.inputs.len()).filter(is_read).collect(),
            standings: Numbering::default(),
            deeds,
            conditions: Numbering::default(),
            tables: Vec::new(),
            table: 0,
        }
    }

    /// Where it can stand before anything has fired, with the chances.
    pub fn births(&mut self, inputs: &[f64], steady: Option<Population>) -> Result<Vec<(u32, f64)>, Fault> {
        self.clockwork.set_inputs(inputs);
        let born = match steady {
            Some(population) => self.long_run(&population),
            None => self
                .clockwork
                .space
                .initial()?
                .into_iter()
                .map(|(marking, chance)| (marking, SmallVec::new(), chance))
                .collect(),
        };
        let standing = |(marking, ages, chance)| {
            (self.standings.insert_full(Standing { marking, previous: marking, ages }).0 as u32, chance)
        };
        Ok(born.into_iter().map(standing).collect())
    }

    /// Gets ready to give the kernels of a stage.
    pub fn enter(&mut self, setting: &Setting) {
        let matters = |(input, _): &(usize, &f64)| setting.meter.reads_inputs || self.inputs.contains(input);
        let bits = setting.inputs.iter().enumerate().filter(matters).map(|(_, value)| value.to_bits());
        self.table =
            self.conditions.insert_full((setting.occasion, setting.follows_reading, bits.collect())).0;
        self.tables.resize_with(self.conditions.len(), Table::default);
    }

    #[inline]
    pub fn kernel(&mut self, standing: u32, setting: &Setting, kernels: &mut Kernels) -> Result<u32, Fault> {
        match self.tables[self.table].kernels.get(standing as usize) {
            Some(&kernel) if kernel != UNKNOWN => Ok(kernel),
            _ => self.build(standing, setting, kernels),
        }
    }

    pub fn forget_kernels(&mut self) {
        (self.tables, self.conditions) = Default::default();
    }

    /// Only its own places have tokens.
    pub fn marking(&self, standing: u32) -> &[u32] {
        self.clockwork.space.catalog().marking(self.standings[standing as usize].marking)
    }

    /// Writes its own places into a marking of the whole.
    pub fn mark(&self, standing: u32, whole: &mut [u32]) {
        let own = self.marking(standing);
        self.part.places.iter().for_each(|&place| whole[place] = own[place]);
    }

    /// For a part with one token, the chance that it is where this standing has it, given the places' means.
    pub fn agreement(&self, standing: u32, means: &[f32]) -> f32 {
        let own = self.marking(standing);
        let distance: f32 =
            self.part.places.iter().map(|&place| (own[place] as f32 - means[place]).abs()).sum();
        (1.0 - distance / 2.0).max(0.0)
    }

    pub fn moves(&self, deeds: u32) -> impl Iterator<Item = &Move> {
        self.deeds[deeds as usize].iter().map(|&moved| self.clockwork.space.catalog().get(moved))
    }

    /// What its kernels take besides the kernels themselves, and what else it takes.
    pub fn bytes(&self) -> (usize, usize) {
        let tables = self.tables.iter().map(|table| size_of::<Table>() + size_of_val(&table.kernels[..]));
        (tables.sum(), self.clockwork.bytes() + 2 * self.standings.len() * size_of::<Standing>())
    }

    #[cold]
    fn build(&mut self, id: u32, setting: &Setting, kernels: &mut Kernels) -> Result<u32, Fault> {
        self.clockwork.set_inputs(setting.inputs);
        let Standing { marking, previous, ages } = self.standings[id as usize].clone();
        let previous = if setting.follows_reading { marking } else { previous };
        let looks_back = setting.meter.reads_previous && setting.occasion != Occasion::Start;
        let start = Branch { marking, ages, moves: SmallVec::new(), chance: 1.0 };
        let (mut ways, mut doubles) = (Vec::new(), 0.0);
        for Branch { marking, ages, mut moves, chance } in self.branches(start, setting.occasion)? {
            moves.retain(|moved| !self.clockwork.space.catalog().get(*moved).firings.is_empty());
            doubles += if moves.len() > 1 { chance } else { 0.0 };
            let previous = if looks_back { previous } else { marking };
            ways.push(Way {
                weight: chance,
                part: self.index as u32,
                to: self.standings.insert_full(Standing { marking, previous, ages }).0 as u32,
                look: self.look(marking, previous, setting, kernels),
                deeds: self.deeds.insert_full(moves).0 as u32,
            });
        }
        let table = &mut self.tables[self.table].kernels;
        table.resize(table.len().max(id as usize + 1), UNKNOWN);
        table[id as usize] = kernels.add(ways, doubles);
        Ok(table[id as usize])
    }

    fn branches(&mut self, start: Branch, occasion: Occasion) -> Result<Vec<Branch>, Fault> {
        let space = &mut self.clockwork.space;
        match occasion {
            Occasion::Cell(0) => Ok(vec![start]),
            Occasion::Cell(width) => self.clockwork.cross(start, width),
            Occasion::Start | Occasion::Inputs => {
                let edges = space.settle(start.marking, &start.running())?;
                let settled = edges.iter().map(|edge| start.along(edge, Moment::NOW));
                settled
                    .map(|branch| if occasion == Occasion::Start { self.aged(branch) } else { Ok(branch) })
                    .collect()
            }
            Occasion::Intervention(symbol) => {
                let mut branches = vec![start];
                for (transition, _) in space.interventions().to_vec().into_iter().filter(|on| on.1 == symbol)
                {
                    for branch in std::mem::take(&mut branches) {
                        branches.extend(
                            space
                                .intervene(branch.marking, transition)?
                                .iter()
                                .map(|edge| branch.along(edge, Moment::NOW)),
                        );
                    }
                }
                Ok(branches)
            }
        }
    }

    /// With the ages of the `initial age` lines.
    fn aged(&mut self, mut branch: Branch) -> Result<Branch, Fault> {
        let net = self.clockwork.space.net();
        for &(transition, ref age) in &net.initial.ages {
            let Clockwork { space, tick, .. } = &self.clockwork;
            let (age, runs) =
                (age.eval(&space.scope(branch.marking)), branch.running().contains(&transition));
            if !(runs || space.has_clock(transition) && space.aging(transition) == Some(Race::Age)) {
                continue;
            }
            let aged = Age { transition, ticks: (age / tick).round() as u64, spread: 0, runs };
            if !(age >= 0.0 && self.clockwork.survival(aged, branch.marking)? > 0.0) {
                let clock = &net.transitions[transition];
                return Err(Fault::new(Code::Value, clock.unreachable_age(age)).at(clock.name.span));
            }
            branch.ages.retain(|other| other.transition != transition);
            branch.ages.push(aged);
        }
        branch.ages.sort_by_key(|age| age.transition);
        Ok(branch)
    }

    fn look(&mut self, marking: StateId, previous: StateId, setting: &Setting, kernels: &mut Kernels) -> u32 {
        let (space, Setting { meter, gauge, inputs, .. }) = (&self.clockwork.space, setting);
        *self.tables[self.table].looks.entry((marking, previous)).or_insert_with(|| {
            let [terms, settled] = [previous, marking].map(|previous| -> Vec<f64> {
                let scope = Scope { previous: space.catalog().marking(previous), ..space.scope(marking) };
                meter.terms(self.index, &scope).collect()
            });
            kernels.add_look(gauge.effect(meter, self.index, &terms, &settled, inputs), &terms)
        })
    }

    /// Each member's ages are spread over the engine's own cells, so that they recur.
    fn long_run(&mut self, population: &Population) -> Vec<(StateId, SmallVec<[Age; 1]>, f64)> {
        let (space, mut born) = (&mut self.clockwork.space, Vec::new());
        let (cell, spread) = (self.pace.cell(), self.pace.ticks_per_cell);
        for member in &population.members {
            let mut tokens = vec![0; space.net().places.len()];
            member.tokens.iter().for_each(|&(place, count)| tokens[place] = count);
            let marking = space.state(&tokens);
            let running = space.running(marking);
            let widest = member.clocks.iter().map(|clock| clock.1.spread).fold(cell, f64::max);
            let slices = (widest / cell).ceil().min(64.0);
            for slice in 0..slices as u32 {
                let ages = member.clocks.iter().map(|&(transition, mark)| {
                    let age = mark.at.abs() + mark.spread * ((f64::from(slice) + 0.5) / slices - 0.5);
                    let ticks = (age / cell) as u64 * u64::from(spread) + u64::from(spread / 2);
                    Age { transition, ticks, spread, runs: running.contains(&transition) }
                });
                born.push((marking, ages.collect(), member.weight / slices));
            }
        }
        born
    }
}
