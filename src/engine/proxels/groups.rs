//! Pruning within groups of states, so that no group is lost whole.

use super::{Mass, Proxel, Weight};
use crate::ir::{Catalog, Model, StateId};
use foldhash::HashMap;

/// The weight of each state and each lineage.
#[derive(Default)]
pub struct Groups<W> {
    states: Vec<Group<W>>,
    live: Vec<StateId>,
    lineages: Vec<W>,
    lineage_ids: HashMap<u64, u32>,
}

#[derive(Clone, Copy, Default)]
struct Group<W> {
    lineage: Option<u32>,
    is_live: bool,
    total: W,
    floor: Mass<W>,
    /// What its proxels' weights are multiplied by when they compete for room.
    boost: W,
}

impl<W: Weight> Groups<W> {
    pub fn clear(&mut self) {
        for state in self.live.drain(..) {
            let group = &mut self.states[state as usize];
            (group.is_live, group.total) = (false, W::ZERO);
        }
    }

    pub fn add<const N: usize>(&mut self, proxels: &[Proxel<N, W>], scale: W, catalog: &Catalog) {
        self.states.resize(self.states.len().max(catalog.states()), Group::default());
        for proxel in proxels {
            let group = &mut self.states[proxel.key.state() as usize];
            group.total = group.total + proxel.mass.full * scale;
            if !std::mem::replace(&mut group.is_live, true) {
                self.live.push(proxel.key.state());
            }
        }
    }

    /// Sets each state's floor from shares of its lineage's weight and, if given, of its own.
    pub fn set_floors(
        &mut self,
        of_lineage: Mass<W>,
        of_state: Option<Mass<W>>,
        model: &Model,
        catalog: &Catalog,
    ) {
        /// A group that is negligible so far gets about this many times less room than its fair share.
        const MODESTY: f64 = 30.0;
        let lineages = self.weigh_lineages(model, catalog);
        let rivals = W::new(MODESTY * if of_state.is_some() { self.live.len() } else { lineages } as f64);
        let least = |a: W, b: W| if a.exceeds(b) { b } else { a };
        for &state in &self.live {
            let group = &mut self.states[state as usize];
            let mut protected = self.lineages[group.lineage.unwrap_or(0) as usize].tidy();
            group.floor = of_lineage.times(protected);
            if let Some(of_state) = of_state {
                protected = group.total.tidy();
                let own = of_state.times(protected);
                group.floor =
                    Mass { full: least(own.full, group.floor.full), core: least(own.core, group.floor.core) };
            }
            group.boost = least(W::ONE, protected * rivals).recip();
        }
    }

    #[inline]
    pub fn floor(&self, state: StateId) -> Mass<W> {
        self.states[state as usize].floor
    }

    #[inline]
    pub fn boost(&self, state: StateId) -> W {
        self.states[state as usize].boost
    }

    /// Returns how many have any weight.
    fn weigh_lineages(&mut self, model: &Model, catalog: &Catalog) -> usize {
        for &state in &self.live {
            let lineage = *self.states[state as usize].lineage.get_or_insert_with(|| {
                let unused = self.lineage_ids.len() as u32;
                *self.lineage_ids.entry(model.lineage(catalog.marking(state))).or_insert(unused)
            });
            self.lineages.resize(self.lineage_ids.len(), W::ZERO);
            self.lineages[lineage as usize] = W::ZERO;
        }
        let mut count = 0;
        for group in self.live.iter().map(|&state| &self.states[state as usize]) {
            let total = &mut self.lineages[group.lineage.unwrap_or(0) as usize];
            count += usize::from(!total.is_usable() && group.total.is_usable());
            *total = *total + group.total;
        }
        count
    }
}
