//! The conversive step without hashing, for long logs of plain events.
//!
//! If clocks are known by their age in rows, a proxel's successors are the same whenever it occurs. So each
//! proxel that has occurred is a *station* of an automaton that is built as it is needed, and a step only
//! multiplies and adds. A row that does not fit takes the general stage, which this one must agree with.

use super::Curves;
use super::clocks::Wait;
use super::stations::Stations;
use crate::engine::proxels::{
    Inflow, Key, Lane, Mark, Mass, Origin, Pass, Proxel, Setting, Weight, show_clocks,
};
use crate::engine::{Lattice, Node};
use crate::ir::Fault;
use crate::net::SymbolId;
use std::collections::VecDeque;

/// Past these, proxels recur too seldom for the automaton to pay.
const MOST_PROXELS: usize = 8000;
const OLDEST_AGE: usize = 1000;

#[derive(Default)]
pub struct Express<const N: usize> {
    stations: Stations<N>,
    /// Empty while the proxels are in the general front.
    front: Vec<(u32, Mass<f64>)>,
    /// When the clocks of each age started, youngest first.
    births: VecDeque<Mark>,
    /// For each term of the step, its target and what has flowed in there.
    reached: Vec<(u32, Mass<f64>)>,
    /// The greatest age that the step met.
    oldest: usize,
    step: u64,
}

/// The proxels, with ages in their lanes, and the births that the ages stand for.
pub type Riders<const N: usize> = (Vec<Proxel<N, f64>>, VecDeque<Mark>);

impl<const N: usize> Express<N> {
    pub fn is_running(&self) -> bool {
        !self.front.is_empty()
    }

    pub fn save(&self) -> Riders<N> {
        let proxels =
            self.front.iter().map(|&(station, mass)| Proxel { key: self.stations.key(station), mass });
        (proxels.collect(), self.births.clone())
    }

    pub fn restore(&mut self, (proxels, births): &Riders<N>) {
        self.front = proxels.iter().map(|proxel| (self.stations.find(proxel.key), proxel.mass)).collect();
        self.births.clone_from(births);
    }

    /// The front must be the nodes that the lattice got last.
    fn show_clocks(&self, setting: &Setting<N>, lattice: &mut Lattice) {
        if setting.launch.clocks {
            let keys = self.front.iter().map(|&(station, _)| self.stations.key(station));
            show_clocks(lattice, setting.lanes, keys, self.births.iter().copied());
        }
    }

    /// Finds the hazards that the proxels need. Returns the number of their terms, or `None` if a clock is too old.
    #[inline(never)]
    fn prepare(
        &mut self,
        wait: &Wait,
        setting: &mut Setting<N>,
        curves: &mut Curves,
    ) -> Result<Option<usize>, Fault> {
        let mut work = 0;
        for &(station, _) in &self.front {
            work += self.stations.route(station, wait.symbol, setting)?;
        }
        self.oldest = self.stations.clocks.work_out(wait, &self.births, setting, curves);
        Ok((self.oldest <= OLDEST_AGE).then_some(work))
    }

    /// Sums the flows into each station, and then moves each sum to the first term that led there.
    ///
    /// No loop here writes to a place that depends on a weight, which would make each round wait for the last.
    #[inline(never)]
    fn pour(&mut self, work: usize) -> Mass<f64> {
        self.reached.resize(work, (0, Mass::ZERO));
        let (places, terms, hazards) =
            (&mut self.stations.places[..], &self.stations.terms[..], self.stations.clocks.hazards());
        let mut reached = self.reached.iter_mut();
        for &(station, mass) in &self.front {
            let terms = &terms[places[station as usize].terms()];
            let mass = mass.times(terms.iter().map(|term| hazards[usize::from(term.waits)][0]).product());
            for (term, reached) in terms.iter().zip(&mut reached) {
                let target = &mut places[term.target as usize].mass;
                *target = target.plus(mass.times(hazards[usize::from(term.fires)][1] * term.factor));
                reached.0 = term.target;
            }
        }
        self.reached.iter_mut().fold(Mass::ZERO, |total, (station, mass)| {
            *mass = std::mem::take(&mut places[*station as usize].mass);
            total.plus(*mass)
        })
    }

    /// The flows of the step just poured, into positions among the stations reached.
    fn inflows(&mut self, dwell: f64, inflows: &mut Vec<Inflow<f64>>) {
        let Stations { places, terms, labels, clocks, .. } = &mut self.stations;
        let hazards = clocks.hazards();
        for (position, &(station, _)) in self.reached.iter().enumerate().rev() {
            places[station as usize].position = position as u32;
        }
        inflows.clear();
        for (node, &(station, mass)) in (0..).zip(&self.front) {
            let route = places[station as usize].terms();
            let (terms, labels) = (&terms[route.clone()], &labels[route]);
            let survival: f64 = terms.iter().map(|term| hazards[usize::from(term.waits)][0]).product();
            inflows.extend(terms.iter().zip(labels).map(|(term, &label)| Inflow {
                origin: Origin { node, label, dwell },
                target: places[term.target as usize].position,
                weight: mass.full * survival * (hazards[usize::from(term.fires)][1] * term.factor),
            }));
        }
    }
}

impl<const N: usize> Pass<'_, '_, N, f64> {
    /// Takes the event, unless the row does not fit. The proxels are then in the general front.
    pub fn express(&mut self, express: &mut Express<N>, symbol: SymbolId, time: f64) -> Result<bool, Fault> {
        if !express.is_running() && !self.board(express) {
            return Ok(false);
        }
        if express.stations.is_full() {
            let riders = express.save();
            express.stations = Stations::default();
            express.restore(&riders);
        }
        express.step += 1;
        let (since, gap) = (self.present.now, time - self.present.last_event);
        let wait = Wait { step: express.step, symbol, since, until: time, gap };
        let work = if express.front.len() <= MOST_PROXELS {
            express.prepare(&wait, self.setting, self.curves)?
        } else {
            None
        };
        let Some(total) = work
            .map(|work| express.pour(work))
            .filter(|total| total.full.is_usable() && total.core.is_usable())
        else {
            self.alight(express);
            self.present.express_from = self.present.rows + 64;
            return Ok(false);
        };
        if let Some(lattice) = &mut self.lattice {
            let state = |station| express.stations.key(station).state();
            lattice.open(express.front.iter().map(|&(station, _)| Node {
                state: state(station),
                time: since,
                ..Node::default()
            }));
            express.show_clocks(self.setting, lattice);
            express.inflows(time - since, &mut self.buffers.layers[0].inflows);
        }
        (self.present.now, self.present.last_event, self.present.last_instant) = (time, time, time);
        express.births.truncate(express.oldest);
        express.births.push_front(Mark::new(time, self.setting.resolution));
        self.ledger.work += express.reached.len() as u64;
        self.book(total);
        self.collect(express, total);
        Ok(true)
    }

    /// Hands the proxels back to the general front.
    pub fn alight(&mut self, express: &mut Express<N>) {
        let (proxels, births) = express.save();
        express.front.clear();
        self.present.marks = Default::default();
        let marks: Vec<_> = births.iter().map(|&mark| self.present.marks.share(mark)).collect();
        let marked = proxels
            .into_iter()
            .map(|proxel| relabelled(proxel, self.setting.lanes, |age| marks[usize::from(age) - 1]));
        self.buffers.front.proxels.extend(marked);
    }

    fn board(&mut self, express: &mut Express<N>) -> bool {
        if self.buffers.front.proxels.len() > MOST_PROXELS / 2 {
            return false;
        }
        let marks = &mut self.present.marks;
        marks.collect(&mut self.buffers.front.proxels, self.setting.lanes);
        let mut ids: Vec<u16> = (1..marks.count() as u16).collect();
        ids.sort_by(|&a, &b| marks.get(b).at.total_cmp(&marks.get(a).at));
        let mut ages = vec![0; marks.count()];
        (1..).zip(&ids).for_each(|(age, &id)| ages[usize::from(id)] = age);
        let aged = self
            .buffers
            .front
            .proxels
            .drain(..)
            .map(|proxel| relabelled(proxel, self.setting.lanes, |id| ages[usize::from(id)]));
        express.restore(&(aged.collect(), ids.iter().map(|&id| marks.get(id)).collect()));
        true
    }

    /// Makes the stations reached, but for the light ones, the new front.
    #[inline(never)]
    fn collect(&mut self, express: &mut Express<N>, total: Mass<f64>) {
        let count = express.reached.len();
        let (floor, scale) =
            (self.floors(1.0, count * 2 / 3), Mass { full: total.full.recip(), core: total.core.recip() });
        let survivors = self.buffers.survivors_for(count);
        express.front.resize(count, (0, Mass::ZERO));
        let front = &mut express.front[..];
        let (mut kept, mut dropped) = (0, 0.0);
        for (position, &(station, mass)) in (0..).zip(&express.reached) {
            let (mass, stays) = mass.scaled(scale).above(floor, &mut dropped);
            (front[kept], survivors[kept]) = ((station, mass), position);
            kept += usize::from(stays);
        }
        express.front.truncate(kept);
        self.ledger.dropped += dropped;
        let node = self.node_now();
        if let Some(lattice) = &mut self.lattice {
            let nodes = express
                .front
                .iter()
                .map(|&(station, _)| Node { state: express.stations.key(station).state(), ..node });
            let buffers = &mut *self.buffers;
            buffers.recorder.record(
                &buffers.layers[0].inflows,
                count,
                nodes.zip(&buffers.survivors),
                lattice,
            );
            express.show_clocks(self.setting, lattice);
            lattice.belief.extend(express.front.iter().map(|(_, mass)| mass.full / (1.0 - dropped)));
        }
    }
}

fn relabelled<const N: usize>(
    proxel: Proxel<N, f64>,
    lanes: usize,
    label: impl Fn(u16) -> u16,
) -> Proxel<N, f64> {
    let held = (0..lanes).map(Lane::new).filter(|&lane| proxel.key.get(lane) > 0);
    Proxel { key: held.fold(proxel.key, |key: Key<N>, lane| key.with(lane, label(key.get(lane)))), ..proxel }
}
