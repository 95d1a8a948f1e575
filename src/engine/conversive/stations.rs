//! The automaton behind the [express](super::express) step.

use super::clocks::{ClockId, Clocks};
use crate::engine::Label;
use crate::engine::proxels::{Key, Mass, Setting};
use crate::ir::Fault;
use crate::net::SymbolId;
use foldhash::HashMap;
use hashbrown::HashTable;
use std::ops::Range;

/// Past this many stations or terms, the automaton is built anew.
const MOST: usize = 400_000;

pub struct Stations<const N: usize> {
    /// Each lane holds an age in rows, counted from 1. Station 0 takes the flows of terms that do not fire.
    keys: Vec<Key<N>>,
    ids: HashTable<u32>,
    pub places: Vec<Place>,
    /// By station and symbol, if there is more than one.
    routes: HashMap<(u32, u32), (u32, u32)>,
    pub terms: Vec<Term>,
    /// For each term.
    pub labels: Vec<Label>,
    pub clocks: Clocks,
}

/// All that a step needs of a station, in half a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Place {
    /// What has flowed in so far; zero between steps.
    pub mass: Mass<f64>,
    /// The symbol last seen here, and its terms.
    symbol: u32,
    route: (u32, u32),
    /// Its node while a step is recorded, and otherwise 0.
    pub node: u32,
}

/// A clock that must last until the row and, independently of that, a firing.
#[derive(Clone, Copy)]
pub struct Term {
    pub waits: ClockId,
    pub fires: ClockId,
    pub target: u32,
    pub factor: f64,
}

const UNSEEN: Place = Place { mass: Mass::ZERO, symbol: u32::MAX, route: (0, 0), node: 0 };

impl Place {
    #[inline]
    pub fn terms(&self) -> Range<usize> {
        self.route.0 as usize..self.route.1 as usize
    }
}

impl<const N: usize> Default for Stations<N> {
    fn default() -> Self {
        Stations {
            keys: vec![Key::new(0)],
            ids: HashTable::new(),
            places: vec![UNSEEN],
            routes: HashMap::default(),
            terms: Vec::new(),
            labels: Vec::new(),
            clocks: Clocks::default(),
        }
    }
}

impl<const N: usize> Stations<N> {
    pub fn is_full(&self) -> bool {
        self.keys.len() > MOST / 2 || self.terms.len() > MOST || self.clocks.is_full()
    }

    #[inline]
    pub fn key(&self, station: u32) -> Key<N> {
        self.keys[station as usize]
    }

    pub fn find(&mut self, key: Key<N>) -> u32 {
        // The table indexes with the low bits.
        let hash = |key: &Key<N>| key.digest() ^ (key.digest() >> 32);
        let entry = self.ids.entry(
            hash(&key),
            |&id| self.keys[id as usize] == key,
            |&id| hash(&self.keys[id as usize]),
        );
        let id = *entry.or_insert(self.keys.len() as u32).get();
        if id as usize == self.keys.len() {
            self.keys.push(key);
            self.places.push(UNSEEN);
        }
        id
    }

    /// Puts the terms for this symbol in the station's place, notes their clocks, and returns their number.
    #[inline]
    pub fn route(
        &mut self,
        station: u32,
        symbol: SymbolId,
        setting: &mut Setting<N>,
    ) -> Result<usize, Fault> {
        if self.places[station as usize].symbol != symbol as u32 {
            self.reroute(station, symbol, setting)?;
        }
        let terms = &self.terms[self.places[station as usize].terms()];
        terms.iter().for_each(|term| self.clocks.need(term.waits));
        Ok(terms.len())
    }

    #[inline(never)]
    fn reroute(&mut self, station: u32, symbol: SymbolId, setting: &mut Setting<N>) -> Result<(), Fault> {
        let place = self.places[station as usize];
        let route = match self.routes.get(&(station, symbol as u32)) {
            Some(&route) => route,
            None => self.lay(self.key(station), symbol, setting)?,
        };
        if setting.model.net().symbols.len() > 1 {
            self.routes.entry((station, symbol as u32)).or_insert(route);
        }
        self.places[station as usize] = Place { symbol: symbol as u32, route, ..place };
        Ok(())
    }

    fn lay(&mut self, key: Key<N>, symbol: SymbolId, setting: &mut Setting<N>) -> Result<(u32, u32), Fault> {
        setting.expand(key.state())?;
        let (plan, first) = (setting.plan(key.state()), self.terms.len());
        let mut clocks: smallvec::SmallVec<[ClockId; 8]> = plan
            .clocks
            .iter()
            .map(|&(transition, lane)| self.clocks.aging(transition, key.get(lane).into()))
            .collect();
        if plan.rate > 0.0 {
            clocks.push(self.clocks.exponential(plan.rate));
        }
        let older = plan.clocks.iter().fold(key, |key, &(_, lane)| key.with(lane, key.get(lane) + 1));
        for hop in plan.hops.iter().filter(|hop| hop.emitted.is_some_and(|emitted| emitted.symbol == symbol))
        {
            let target = self.find(older.patched(&hop.keep, &hop.target.marked(&hop.born, 1)));
            self.terms.push(Term { waits: 0, fires: clocks[hop.clock], target, factor: hop.factor });
            self.labels.push(hop.label);
        }
        if self.terms.len() > first {
            let idle = Term { waits: 0, fires: 0, target: 0, factor: 0.0 };
            self.terms.resize(self.terms.len().max(first + clocks.len()), idle);
            self.labels.resize(self.terms.len(), Label::WAIT);
            self.terms[first..].iter_mut().zip(clocks).for_each(|(term, clock)| term.waits = clock);
        }
        Ok((first as u32, self.terms.len() as u32))
    }
}
