//! The automaton behind the [express](super::express) step.

use super::express::Hazard;
use crate::engine::Label;
use crate::engine::proxels::{Key, Mass, Setting};
use crate::ir::Fault;
use crate::net::{SymbolId, TransitionId};
use foldhash::HashMap;
use hashbrown::HashTable;
use std::ops::Range;

/// Past this many stations or terms, the automaton is built anew.
const MOST: usize = 400_000;

pub struct Stations<const N: usize> {
    /// Each lane holds an age in rows, counted from 1. Station 0 takes the flows of terms that do not fire.
    keys: Vec<Key<N>>,
    ids: HashTable<u32>,
    places: Vec<Place>,
    /// By station and symbol, if there is more than one.
    routes: HashMap<(u32, u32), (u32, u32)>,
    terms: Vec<Term>,
    clocks: Vec<Clock>,
    clock_ids: HashMap<(u64, usize), u32>,
    hazards: Vec<Hazard>,
    /// For each clock, whether a route of this step waits for it.
    needed: Vec<bool>,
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
    /// Among the stations that a recorded step has reached.
    pub position: u32,
}

/// A clock that must last until the row and, independently of that, a firing.
#[derive(Clone, Copy)]
pub struct Term {
    pub waits: u32,
    pub fires: u32,
    pub target: u32,
    pub label: Label,
    pub factor: f64,
}

#[derive(Clone, Copy)]
pub enum Clock {
    /// All of a state's exponential clocks.
    Exponential { rate: f64 },
    /// `younger` is the same clock a row before.
    Aging { transition: TransitionId, age: usize, younger: u32 },
}

const UNSEEN: Place = Place { mass: Mass::ZERO, symbol: u32::MAX, route: (0, 0), position: 0 };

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
            clocks: vec![Clock::Exponential { rate: 0.0 }],
            clock_ids: HashMap::default(),
            hazards: vec![Hazard::default()],
            needed: vec![false],
        }
    }
}

impl<const N: usize> Stations<N> {
    pub fn is_full(&self) -> bool {
        self.keys.len() > MOST / 2 || self.terms.len() > MOST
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
        terms.iter().for_each(|term| self.needed[term.waits as usize] = true);
        Ok(terms.len())
    }

    /// Visits each clock that has been noted since the last call.
    #[inline]
    pub fn for_each_needed(&mut self, mut visit: impl FnMut(usize, &[Clock], &mut [Hazard])) {
        for (first, flags) in (0..).step_by(64).zip(self.needed.chunks_mut(64)) {
            let mut bits =
                flags.iter_mut().rev().fold(0_u64, |bits, flag| bits << 1 | u64::from(std::mem::take(flag)));
            while bits != 0 {
                visit(first + bits.trailing_zeros() as usize, &self.clocks, &mut self.hazards);
                bits &= bits - 1;
            }
        }
    }

    #[inline]
    pub fn parts(&mut self) -> (&mut [Place], &[Term], &[Hazard]) {
        (&mut self.places, &self.terms, &self.hazards)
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
        let mut clocks: smallvec::SmallVec<[u32; 8]> = plan
            .clocks
            .iter()
            .map(|&(transition, lane)| self.aging(transition, key.get(lane).into()))
            .collect();
        if plan.rate > 0.0 {
            clocks.push(self.clock((plan.rate.to_bits(), 0), |_| Clock::Exponential { rate: plan.rate }));
        }
        let older = plan.clocks.iter().fold(key, |key, &(_, lane)| key.with(lane, key.get(lane) + 1));
        for hop in plan.hops.iter().filter(|hop| hop.emitted.is_some_and(|emitted| emitted.symbol == symbol))
        {
            let target = self.find(older.patched(&hop.keep, &hop.target.marked(&hop.born, 1)));
            self.terms.push(Term {
                waits: 0,
                fires: clocks[hop.clock],
                target,
                label: hop.label,
                factor: hop.factor,
            });
        }
        if self.terms.len() > first {
            let idle = Term { waits: 0, fires: 0, target: 0, label: Label::WAIT, factor: 0.0 };
            self.terms.resize(self.terms.len().max(first + clocks.len()), idle);
            self.terms[first..].iter_mut().zip(clocks).for_each(|(term, clock)| term.waits = clock);
        }
        Ok((first as u32, self.terms.len() as u32))
    }

    fn aging(&mut self, transition: TransitionId, age: usize) -> u32 {
        self.clock((transition as u64, age), |known| Clock::Aging {
            transition,
            age,
            younger: known.get(&(transition as u64, age - 1)).copied().filter(|_| age > 1).unwrap_or(0),
        })
    }

    fn clock(
        &mut self,
        identity: (u64, usize),
        make: impl FnOnce(&HashMap<(u64, usize), u32>) -> Clock,
    ) -> u32 {
        self.clock_ids.get(&identity).copied().unwrap_or_else(|| {
            self.clocks.push(make(&self.clock_ids));
            self.hazards.push(Hazard::default());
            self.needed.push(false);
            *self.clock_ids.entry(identity).or_insert(self.clocks.len() as u32 - 1)
        })
    }
}
