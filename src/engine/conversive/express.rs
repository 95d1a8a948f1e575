//! The conversive step without hashing, for long logs of plain events.
//!
//! If clocks are known by their age in rows, a proxel's successors are the same whenever it occurs. So each
//! proxel that has occurred is a *station* of an automaton that is built as it is needed, and a step only
//! multiplies and adds. A row that does not fit takes the general stage, which this one must agree with.

use super::Curves;
use super::clocks::Wait;
use super::stations::Stations;
use crate::engine::proxels::{Key, Lane, Mark, Mass, Pass, Proxel, Setting, Weight, show_clocks};
use crate::engine::{Lattice, Link, Node};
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
    /// One for each term of the step.
    reached: Vec<Reached>,
    /// For each term of a step that is recorded.
    flows: Vec<Flow>,
    /// The greatest age that the step met.
    oldest: usize,
    step: u64,
}

/// A term's target. The first term that leads to a station gets all that has flowed in there.
#[derive(Clone, Copy, Default)]
struct Reached {
    station: u32,
    stays: bool,
    mass: Mass<f64>,
}

#[derive(Clone, Copy, Default)]
struct Flow {
    /// A position in the front.
    from: u32,
    term: u32,
    weight: f64,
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
        if setting.launch.clocks_for.is_some() {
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

    /// Sums the flows into each station, and returns their total.
    #[inline(never)]
    fn pour<const RECORDS: bool>(&mut self, work: usize) -> Mass<f64> {
        self.reached.resize(work, Reached::default());
        self.flows.resize(if RECORDS { work } else { 0 }, Flow::default());
        let (places, terms, hazards) =
            (&mut self.stations.places[..], &self.stations.terms[..], self.stations.clocks.hazards());
        let (mut reached, mut flows) = (self.reached.iter_mut(), self.flows.iter_mut());
        let mut total = Mass::ZERO;
        for (from, &(station, mass)) in (0..).zip(&self.front) {
            let route = places[station as usize].terms();
            let (first, terms) = (route.start as u32, &terms[route]);
            let mass = mass.times(terms.iter().map(|term| hazards[usize::from(term.waits)][0]).product());
            for (index, (term, reached)) in terms.iter().zip(&mut reached).enumerate() {
                let flow = mass.times(hazards[usize::from(term.fires)][1] * term.factor);
                let target = &mut places[term.target as usize].mass;
                *target = target.plus(flow);
                (reached.station, total) = (term.target, total.plus(flow));
                if RECORDS && let Some(noted) = flows.next() {
                    *noted = Flow { from, term: first + index as u32, weight: flow.full };
                }
            }
        }
        total
    }

    /// Takes each station's sum, scaled, and notes whether it is above the floor. Returns the weight below it.
    ///
    /// Nothing here is written to a place that depends on a weight, which would make each round wait for the last.
    #[inline(never)]
    fn weigh(&mut self, scale: Mass<f64>, floor: Mass<f64>) -> f64 {
        let (places, mut dropped) = (&mut self.stations.places[..], 0.0);
        for reached in &mut self.reached {
            let sum = std::mem::take(&mut places[reached.station as usize].mass);
            (reached.mass, reached.stays) = sum.scaled(scale).above(floor, &mut dropped);
        }
        dropped
    }

    fn nodes(&self, time: f64) -> impl Iterator<Item = Node> {
        let state = |station| self.stations.key(station).state();
        self.front.iter().map(move |&(station, _)| Node { state: state(station), time, ..Node::default() })
    }

    /// Adds the new front, which holds the step's flows times `scale`, to the lattice.
    #[inline(never)]
    fn record(&mut self, wait: &Wait, scale: f64, lattice: &mut Lattice) {
        // Between steps a station's mass is free to hold the factor that turns a flow into a share.
        for (node, &(station, mass)) in (lattice.nodes().len() as u32..).zip(&self.front) {
            let place = &mut self.stations.places[station as usize];
            (place.node, place.mass.full) = (node, scale / mass.full);
        }
        let (places, labels) = (&self.stations.places[..], &self.stations.labels[..]);
        let dwell = wait.until - wait.since;
        let links = self.flows.iter().zip(&self.reached).map(|(flow, &Reached { station, .. })| {
            let (target, label) = (&places[station as usize], labels[flow.term as usize]);
            (Link { from: flow.from, label, share: flow.weight * target.mass.full, dwell }, target.node)
        });
        lattice.extend(self.nodes(wait.until), links);
        for &(station, _) in &self.front {
            let place = &mut self.stations.places[station as usize];
            (place.node, place.mass.full) = (0, 0.0);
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
        let records = self.lattice.is_some();
        let Some(total) = work
            .map(|work| if records { express.pour::<true>(work) } else { express.pour::<false>(work) })
            .filter(|total| total.full.is_usable() && total.core.is_usable())
        else {
            // The sums must not be left in the stations.
            if work.is_some() {
                express.weigh(Mass::ONE, Mass::ZERO);
            }
            self.alight(express);
            self.present.express_from = self.present.rows + 64;
            return Ok(false);
        };
        if let Some(lattice) = &mut self.lattice {
            lattice.open(express.nodes(since));
            express.show_clocks(self.setting, lattice);
        }
        (self.present.now, self.present.last_event, self.present.last_instant) = (time, time, time);
        express.births.truncate(express.oldest);
        express.births.push_front(Mark::new(time, self.setting.resolution));
        self.ledger.work += express.reached.len() as u64;
        self.book(total);
        let dropped = self.collect(express, total);
        if let Some(lattice) = &mut self.lattice {
            express.record(&wait, total.full.recip(), lattice);
            if self.setting.launch.clocks_for == Some(self.present.rows as usize + 1) {
                express.show_clocks(self.setting, lattice);
            }
            let scale = 1.0 / (1.0 - dropped);
            lattice.belief.extend(express.front.iter().map(|(_, mass)| mass.full * scale));
        }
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

    /// Makes the stations reached, but for the light ones, the new front. Returns the weight of those.
    #[inline(never)]
    fn collect(&mut self, express: &mut Express<N>, total: Mass<f64>) -> f64 {
        let count = express.reached.len();
        let (floor, scale) =
            (self.floors(1.0, count * 2 / 3), Mass { full: total.full.recip(), core: total.core.recip() });
        let dropped = express.weigh(scale, floor);
        express.front.resize(count, (0, Mass::ZERO));
        let (front, mut kept) = (&mut express.front[..], 0);
        for &Reached { station, stays, mass } in &express.reached {
            front[kept] = (station, mass);
            kept += usize::from(stays);
        }
        express.front.truncate(kept);
        self.ledger.dropped += dropped;
        dropped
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
