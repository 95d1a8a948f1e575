//! What one part can do within one cell of time.
//!
//! A firing is placed in the middle of its cell, and a few more may follow it there. A clock that starts in
//! a cell may have started anywhere in it, so its survival is averaged over the cell.

use crate::ir::{Change, Clock, Edge, Fault, MoveId, Space, StateId};
use crate::law::Delay;
use crate::net::TransitionId;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

const MOST_FIRINGS: usize = 4;
/// A further firing in a cell is put off to the next if its chance is less than this.
const NEGLIGIBLE: f64 = 1e-6;

/// A clock's age in ticks, give or take half its spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Age {
    pub transition: TransitionId,
    pub ticks: u64,
    pub spread: u32,
    pub runs: bool,
}

/// A marking with its ages, and how it was reached.
#[derive(Clone, Debug)]
pub struct Branch {
    pub marking: StateId,
    /// In the order of their transitions.
    pub ages: SmallVec<[Age; 1]>,
    pub moves: SmallVec<[MoveId; 2]>,
    pub chance: f64,
}

/// When in a cell something fires.
#[derive(Clone, Copy)]
pub struct Moment {
    /// The ticks until the end of the cell.
    left: u64,
    spread: u32,
}

impl Moment {
    pub const NOW: Moment = Moment { left: 0, spread: 0 };
}

impl Branch {
    pub fn running(&self) -> SmallVec<[TransitionId; 4]> {
        self.ages.iter().filter(|age| age.runs).map(|age| age.transition).collect()
    }

    /// Takes an edge. The ages are those at the end of the cell.
    pub fn along(&self, edge: &Edge, Moment { left, spread }: Moment) -> Branch {
        let mut next = self.clone();
        (next.marking, next.chance) = (edge.target, self.chance * edge.probability);
        next.moves.push(edge.label);
        for &(transition, change) in &edge.changes {
            let position = next.ages.iter().position(|age| age.transition == transition);
            let old = position.map(|position| next.ages.remove(position));
            next.ages.extend(match (change, old) {
                (Change::Stop, _) | (Change::Pause, None) => None,
                (Change::Pause, Some(old)) => {
                    Some(Age { ticks: old.ticks.saturating_sub(left), runs: false, ..old })
                }
                (Change::Resume, Some(old)) if old.runs => Some(old),
                (Change::Resume, Some(old)) => {
                    Some(Age { ticks: old.ticks + left, spread: spread.max(old.spread), runs: true, ..old })
                }
                (Change::Start | Change::Resume, _) => {
                    Some(Age { transition, ticks: left, spread, runs: true })
                }
            });
        }
        next.ages.sort_by_key(|age| age.transition);
        next
    }
}

/// The clocks of one part.
pub struct Clockwork<'m> {
    pub space: Space<'m>,
    pub tick: f64,
    delays: HashMap<TransitionId, Delay>,
    survivals: HashMap<(TransitionId, u64, u32), f64>,
    /// For each marking, under the space's present inputs.
    running: HashMap<StateId, Arc<[Clock]>>,
}

impl<'m> Clockwork<'m> {
    pub fn new(space: Space<'m>, tick: f64) -> Clockwork<'m> {
        let (delays, survivals, running) = Default::default();
        Clockwork { space, tick, delays, survivals, running }
    }

    pub fn set_inputs(&mut self, inputs: &[f64]) {
        if self.space.inputs() != inputs {
            self.space.set_inputs(inputs);
            self.running.clear();
        }
    }

    pub fn bytes(&self) -> usize {
        32 * self.survivals.capacity() + self.space.catalog().bytes()
    }

    /// Every way through a cell of this many ticks.
    pub fn cross(&mut self, mut start: Branch, width: u32) -> Result<Vec<Branch>, Fault> {
        start.ages.iter_mut().filter(|age| age.runs).for_each(|age| age.ticks += u64::from(width));
        let mut ends = Vec::new();
        self.follow(start, width, &mut ends)?;
        Ok(ends)
    }

    /// The chance that a clock lives to this age.
    pub fn survival(&mut self, age: Age, marking: StateId) -> Result<f64, Fault> {
        let key = (age.transition, age.ticks, age.spread);
        if let Some(&known) = self.survivals.get(&key) {
            return Ok(known);
        }
        let (middle, spread) = (age.ticks as f64 * self.tick, f64::from(age.spread) * self.tick);
        let delay = self.delay(age.transition, marking)?;
        let survival = match age.spread {
            0 => delay.ln_survival(middle * (1.0 + 1e-12)).exp(),
            _ => {
                (delay.mean_excess(middle - spread / 2.0) - delay.mean_excess(middle + spread / 2.0)) / spread
            }
        };
        Ok(*self.survivals.entry(key).or_insert(survival.clamp(0.0, 1.0)))
    }

    fn follow(&mut self, branch: Branch, width: u32, ends: &mut Vec<Branch>) -> Result<(), Fault> {
        let clocks = self.clocks(branch.marking)?;
        let risks = self.risks(&branch, &clocks, width)?;
        let risk = -risks.iter().map(|risk| (-risk).ln_1p()).sum::<f64>().exp_m1();
        let is_followed = match branch.moves.len() {
            0 => risk > 0.0,
            MOST_FIRINGS.. => false,
            _ => branch.chance * risk > NEGLIGIBLE,
        };
        if !is_followed {
            ends.push(branch);
            return Ok(());
        }
        // A clock comes first if it fires, and each other does not in the half of the cell before it.
        let leads: SmallVec<[f64; 4]> = risks.iter().map(|risk| risk / (1.0 - risk / 2.0)).collect();
        let scale = branch.chance * risk / leads.iter().sum::<f64>();
        for (clock, lead) in clocks.iter().zip(leads).filter(|entry| entry.1 > 0.0) {
            let fired = Branch { chance: scale * lead, ..branch.clone() };
            let moment = self.moment(&branch, clock.transition, width)?;
            clock.edges.iter().try_for_each(|edge| self.follow(fired.along(edge, moment), width, ends))?;
        }
        ends.extend((risk < 1.0).then(|| Branch { chance: branch.chance * (1.0 - risk), ..branch }));
        Ok(())
    }

    /// The middle of the cell, unless a `fixed` delay from a known instant ends in it.
    fn moment(&mut self, branch: &Branch, transition: TransitionId, width: u32) -> Result<Moment, Fault> {
        let middle = Moment { left: u64::from(width / 2), spread: width };
        let Some(age) = branch.ages.iter().find(|age| age.transition == transition && age.spread == 0) else {
            return Ok(middle);
        };
        let (tick, delay) = (self.tick, self.delay(transition, branch.marking)?);
        let [(length, 1.0)] = delay.atoms()[..] else { return Ok(middle) };
        Ok(Moment {
            left: age.ticks.saturating_sub((length / tick).round() as u64).min(width.into()),
            spread: 0,
        })
    }

    /// For each clock, the chance that it would fire in what is left of the cell.
    fn risks(&mut self, branch: &Branch, clocks: &[Clock], width: u32) -> Result<SmallVec<[f64; 4]>, Fault> {
        /// Rounding leaves this much of a risk that is zero or one.
        const ROUNDING: f64 = 1e-11;
        let (firings, mut risks) = (branch.moves.len() as f64, SmallVec::new());
        // Of the clocks that are sure to fire, the one that is due first.
        let mut due: Option<(f64, usize)> = None;
        for clock in clocks {
            let age = branch.ages.iter().find(|age| age.transition == clock.transition);
            let risk = match (clock.rate, age) {
                (None, Some(&age)) => self.aging_risk(age, branch.marking, width, firings)?,
                (rate, _) => exponential_risk(rate.unwrap_or(0.0) * f64::from(width) * self.tick, firings),
            };
            risks.push(if risk < ROUNDING && age.is_some() { 0.0 } else { risk });
            if let Some(age) = age.filter(|_| risk > 1.0 - ROUNDING) {
                let left = self.delay(age.transition, branch.marking)?.mean() - age.ticks as f64 * self.tick;
                due = due.filter(|due| due.0 <= left).or(Some((left, risks.len() - 1)));
                risks.last_mut().into_iter().for_each(|risk| *risk = 0.0);
            }
        }
        due.into_iter().for_each(|(_, clock)| risks[clock] = 1.0);
        Ok(risks)
    }

    fn aging_risk(&mut self, end: Age, marking: StateId, width: u32, firings: f64) -> Result<f64, Fault> {
        let Some(ticks) = end.ticks.checked_sub(u64::from(width)) else {
            return Ok((1.0 - self.survival(end, marking)?) * 2.0 / (firings + 1.0).max(2.0));
        };
        let before = self.survival(Age { ticks, ..end }, marking)?;
        let whole =
            if before > 1e-250 { (1.0 - self.survival(end, marking)? / before).max(0.0) } else { 1.0 };
        let left = 1.0 / (firings + 1.0);
        Ok(whole * left / (1.0 - whole * (1.0 - left)))
    }

    fn delay(&mut self, transition: TransitionId, marking: StateId) -> Result<&Delay, Fault> {
        if !self.delays.contains_key(&transition) {
            let delay = self.space.delay(transition, self.space.catalog().marking(marking))?;
            self.delays.insert(transition, delay);
        }
        Ok(&self.delays[&transition])
    }

    fn clocks(&mut self, marking: StateId) -> Result<Arc<[Clock]>, Fault> {
        if !self.running.contains_key(&marking) {
            self.running.insert(marking, self.space.expand(marking)?.into());
        }
        Ok(self.running[&marking].clone())
    }
}

/// `hazard` is that of the whole cell. After a firing, a uniform share of the cell is left.
fn exponential_risk(hazard: f64, firings: f64) -> f64 {
    let hazard = hazard * if firings > 1.0 { 2.0 / (firings + 1.0) } else { 1.0 };
    match hazard {
        _ if firings == 0.0 => -(-hazard).exp_m1(),
        ..1e-6 => hazard / 2.0,
        _ => 1.0 + (-hazard).exp_m1() / hazard,
    }
}
