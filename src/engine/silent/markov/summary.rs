//! What an analysis wants to know of all the paths within a leap, computed exactly.
//!
//! If the summary of a path follows from those of its legs, the matrix exponential can carry it along.

use super::{Chain, Matrix};
use crate::engine::Link;
use crate::engine::proxels::Wide;
use crate::ir::{Catalog, StateId};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};

/// A mean over some paths. The default is that of a path on which nothing happens.
pub trait Summary: Clone + Default {
    /// Lets paths that are made of these two independent legs have this share of it.
    fn blend(&mut self, legs: [&Self; 2], share: f64);
}

/// A wait that is crossed in one step. A [`LEAP`](crate::engine::Label::LEAP) link stands for all paths between its ends.
#[derive(Debug)]
pub struct Leap {
    pub chain: Arc<Chain>,
    pub span: f64,
    firings: OnceLock<Matrix<Wide, Totals>>,
}

/// The summaries of the latest leap that was met. A leap is made anew when the inputs change or the future begins.
#[derive(Default)]
pub struct Summaries<S>(Option<(Arc<Leap>, Matrix<Wide, S>)>);

/// Some sums along a path. Those that it lacks at its end are zero.
#[derive(Clone, Debug, Default)]
pub struct Totals(pub SmallVec<[f64; 8]>);

impl Leap {
    pub(super) fn new(chain: Arc<Chain>, span: f64) -> Leap {
        Leap { chain, span, firings: OnceLock::new() }
    }

    /// How often each transition is expected to fire between these ends.
    pub fn firings(&self, ends: [StateId; 2], catalog: &Catalog) -> &[f64] {
        let count = |_, link: Link| {
            let firings = link.label.moved().into_iter().flat_map(|moved| &catalog.get(moved).firings);
            firings.map(|firing| (firing.transition, 1.0)).collect()
        };
        &self.look_up(self.firings.get_or_init(|| self.chain.exponential(self.span, count).0), ends).0
    }

    #[inline]
    fn look_up<'m, S: Summary>(&self, matrix: &'m Matrix<Wide, S>, ends: [StateId; 2]) -> &'m S {
        let [from, to] = ends.map(|state| self.chain.position(state).expect("a leap stays in its chain"));
        matrix.summary(from, to)
    }
}

impl<S: Summary> Summaries<S> {
    /// That of the paths between two states. `summarise` gives that of a tick's link out of a state.
    #[inline]
    pub fn between(
        &mut self,
        leap: &Arc<Leap>,
        ends: [StateId; 2],
        summarise: impl FnMut(StateId, Link) -> S,
    ) -> &S {
        self.0.take_if(|known| !Arc::ptr_eq(&known.0, leap));
        let make = || (leap.clone(), leap.chain.exponential(leap.span, summarise).0);
        leap.look_up(&self.0.get_or_insert_with(make).1, ends)
    }
}

impl Summary for () {
    fn blend(&mut self, _: [&(); 2], _: f64) {}
}

impl Summary for Totals {
    fn blend(&mut self, legs: [&Totals; 2], share: f64) {
        self.0.resize(self.0.len().max(legs[0].0.len()).max(legs[1].0.len()), 0.0);
        self.0.iter_mut().for_each(|total| *total *= 1.0 - share);
        for leg in legs {
            self.0.iter_mut().zip(&leg.0).for_each(|(total, term)| *total += share * term);
        }
    }
}

/// Adds up terms, each with the position of its sum.
impl FromIterator<(usize, f64)> for Totals {
    fn from_iter<I: IntoIterator<Item = (usize, f64)>>(terms: I) -> Totals {
        let mut totals = SmallVec::new();
        for (position, term) in terms {
            totals.resize(totals.len().max(position + 1), 0.0);
            totals[position] += term;
        }
        Totals(totals)
    }
}
