//! The likeliest routes from one state to another within a gap, by a best-first search.

use super::gap::{Gap, Leg};
use smallvec::SmallVec;
use std::collections::BinaryHeap;

/// A search that takes more steps than this, beyond those for each route wanted, is given up.
const MOST_STEPS: usize = 2000;
/// A route is taken once nothing can be much likelier, which spares a search through many equals.
const EAGERNESS: f64 = 1.05;

#[derive(Clone)]
pub struct Route {
    /// Positions among the chain's jumps, first first.
    pub jumps: SmallVec<[u32; 4]>,
    pub chance: f64,
}

/// What has been found for one gap.
#[derive(Default)]
pub struct Router {
    count: usize,
    /// For each pair of states.
    routes: Vec<Option<Vec<Route>>>,
    /// For each last state, number of ticks so far and state: no route on from there has more chance.
    bounds: Vec<Vec<f64>>,
}

/// A route that may be begun or finished by one more jump. The bits of its promise order it.
type Lead = (u64, bool, usize, usize);

impl Router {
    /// About the `count` likeliest, best first. `shares` are factors for the chain's jumps.
    #[inline]
    pub fn routes(
        &mut self,
        gap: &Gap,
        (from, to): (usize, usize),
        count: usize,
        shares: &[f64],
    ) -> Option<&[Route]> {
        let size = gap.chain.states.len();
        if self.count != count {
            *self = Router { count, routes: vec![None; size * size], bounds: vec![Vec::new(); size] };
        }
        if self.routes[from * size + to].is_none() {
            self.routes[from * size + to] = self.search(gap, (from, to), shares);
        }
        self.routes[from * size + to].as_deref()
    }

    #[cold]
    fn search(&mut self, gap: &Gap, (from, to): (usize, usize), shares: &[f64]) -> Option<Vec<Route>> {
        let (size, jumps) = (gap.chain.states.len(), &gap.chain.jumps[..]);
        if self.bounds[to].is_empty() {
            self.bounds[to] = bounds(gap, to);
        }
        let (mut leads, mut found) = (BinaryHeap::<Lead>::new(), Vec::new());
        let mut begun = vec![(Route { jumps: SmallVec::new(), chance: 1.0 }, gap.leg(from), from)];
        found.extend(
            (from == to).then(|| Route { chance: gap.terms(&begun[0].1).sum(), ..begun[0].0.clone() }),
        );
        let longer = |(route, leg, _): &(Route, Leg, usize), jump: usize| {
            let (mut route, mut leg) = (route.clone(), leg.clone());
            route.jumps.push(jump as u32);
            route.chance *= shares[jump];
            gap.extend(&mut leg, &jumps[jump], jumps[jump].to);
            (route, leg, jumps[jump].to)
        };
        let finished = |(route, leg, _): (Route, Leg, usize)| Route {
            chance: route.chance * gap.terms(&leg).sum::<f64>(),
            ..route
        };
        while begun.len() < MOST_STEPS + 20 * self.count {
            let (latest, (route, leg, state)) = (begun.len() - 1, &begun[begun.len() - 1]);
            let leaving =
                jumps.partition_point(|it| it.from < *state)..jumps.partition_point(|it| it.from <= *state);
            for jump in leaving.filter(|_| leg.jumps + 1 < gap.most_jumps()) {
                let bounds = self.bounds[to][(leg.jumps + 1) * size + jumps[jump].to..].iter().step_by(size);
                let onward: f64 = leg.chances.iter().zip(bounds).map(|(chance, bound)| chance * bound).sum();
                let promise = route.chance * shares[jump] * gap.hop(&jumps[jump]) * onward;
                leads.extend((promise > 0.0).then_some((promise.to_bits(), false, latest, jump)));
                if jumps[jump].to == to {
                    let promise = EAGERNESS * finished(longer(&begun[latest], jump)).chance;
                    leads.push((promise.to_bits(), true, latest, jump));
                }
            }
            loop {
                match leads.pop().filter(|_| found.len() < self.count) {
                    Some((_, true, route, jump)) => found.push(finished(longer(&begun[route], jump))),
                    Some((_, false, route, jump)) => break begun.push(longer(&begun[route], jump)),
                    None => {
                        found.sort_by(|a, b| b.chance.total_cmp(&a.chance));
                        return Some(found);
                    }
                }
            }
        }
        None
    }
}

/// As if a route could choose each jump after seeing its tick.
fn bounds(gap: &Gap, last: usize) -> Vec<f64> {
    let size = gap.chain.states.len();
    let mut bounds = vec![0.0; (gap.poisson.len() + 1) * size];
    for (ticks, poisson) in gap.poisson.iter().enumerate().rev() {
        let (now, next) = bounds[ticks * size..].split_at_mut(size);
        for jumps in gap.chain.jumps.chunk_by(|a, b| a.from == b.from) {
            now[jumps[0].from] = gap.hop(&jumps[0]) / jumps[0].rate
                * jumps.iter().map(|jump| jump.rate * next[jump.to]).fold(0.0, f64::max);
        }
        (0..size).for_each(|state| now[state] += gap.stay(state) * next[state]);
        now[last] += poisson;
    }
    bounds
}
