//! Searching backwards for the likeliest sequences of jumps, with their times summed out.

use super::{Gaps, Piece};
use crate::analysis::decode::RESERVE;
use crate::analysis::decode::anchors::Anchors;
use crate::analysis::decode::trie::{EMPTY, Ending, Trie};

/// A state with this much less weight than the last ending wanted is passed over.
const NEGLIGIBLE: f64 = 1e-4;
/// An ending is followed if it may grow to this share of the weight of the last one wanted.
const PROMISING: f64 = 0.01;
/// How many more than are wanted a state keeps for their weight, and how many for their growth.
const EXTRA_ENDINGS: usize = 3;

pub struct Found {
    pub first: usize,
    /// Positions among the chain's jumps, first first.
    pub jumps: Vec<u32>,
    pub anchors: Anchors,
}

/// An ending, in the state that it begins in.
#[derive(Clone, Copy)]
struct Guess {
    ending: u32,
    state: usize,
    weight: f64,
    /// For how many rows it has been followed, and what the latest has added from shorter endings.
    age: f64,
    growth: f64,
}

impl Piece<'_> {
    /// A single jump from one of its pins to the other.
    pub(super) fn guess(&self) -> Option<Found> {
        let ((first, last), jumps) = (self.first.zip(self.last)?, &self.trellis.chain.jumps);
        let leaving = jumps.partition_point(|jump| jump.from < first)..jumps.len();
        let jump =
            leaving.take_while(|&jump| jumps[jump].from == first).find(|&jump| jumps[jump].to == last)?;
        Some(Found { first, jumps: vec![jump as u32], anchors: Anchors::new(std::iter::empty()) })
    }

    /// The `top` likeliest, and a `reserve` while that may prove them. `None` if the search cannot be made.
    pub(super) fn search(&self, gaps: &mut Gaps, top: usize, reserve: usize) -> Option<Vec<Found>> {
        let (trellis, shares, last) =
            (self.trellis, &self.trellis.shares[..], self.last_states().into_iter());
        let mut guesses: Vec<Guess> = last
            .map(|(state, weight)| Guess { ending: EMPTY, state, weight, age: 1.0, growth: 0.0 })
            .collect();
        let (mut trie, mut wanted, mut usual) = (Trie::new(true), top + reserve, self.usual);
        let (mut earlier, mut before, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for row in self.rows().rev() {
            let Some((gap, router)) = gaps.before(row, trellis, &mut usual) else { continue };
            // A reserve that is too light to prove anything is of no use.
            let total: f64 = guesses.iter().map(|guess| guess.weight).sum();
            wanted = if total < 0.5 { top } else { wanted };
            weights.extend(guesses.iter().map(|guess| guess.weight));
            let scale = if total < 1e-30 { 0.25 / total } else { 1.0 };
            let floor = scale * NEGLIGIBLE * take_ranked(&mut weights, wanted).max(1e-20 * total);
            before.clear();
            before.extend(trellis.before(row));
            for guess in &mut guesses {
                guess.weight *= scale / gap.forecast(&before, guess.state)?;
            }
            let mass =
                |from| guesses.iter().map(|it| it.weight * gap.chances_into(it.state)[from]).sum::<f64>();
            before.retain(|&(from, belief)| belief * mass(from) > floor);
            for &(from, belief) in &before {
                for guess in &guesses {
                    let routes = router.routes(gap, (from, guess.state), top + RESERVE, shares)?;
                    weights
                        .extend(routes.iter().take(wanted).map(|route| belief * guess.weight * route.chance));
                }
                let (rival, first) = (take_ranked(&mut weights, wanted), earlier.len());
                for guess in &guesses {
                    for route in router.routes(gap, (from, guess.state), top + RESERVE, shares)? {
                        let weight = belief * guess.weight * route.chance;
                        let is_heavier_twin = |other: &Guess| {
                            other.state == guess.state
                                && other.weight > guess.weight
                                && trie.are_twins(guess.ending, other.ending)
                        };
                        let new = if route.jumps.is_empty() {
                            Guess { weight, age: guess.age + 1.0, growth: 0.0, ..*guess }
                        } else if weight * guess.age > PROMISING * rival
                            && !guesses.iter().any(is_heavier_twin)
                        {
                            let longer = |rest, &jump| {
                                trie.extend(Ending::of(jump, row).before(rest), weight / (scale * total))
                            };
                            let ending = route.jumps.iter().rev().fold(guess.ending, longer);
                            Guess { ending, state: from, weight, age: 1.0, growth: weight }
                        } else {
                            continue;
                        };
                        add(&mut earlier, first, new);
                    }
                }
                keep_best(&mut earlier, first, wanted, before.len() > 1);
            }
            std::mem::swap(&mut guesses, &mut earlier);
            earlier.clear();
            trie.collect(guesses.iter_mut().map(|guess| &mut guess.ending));
        }
        guesses.retain(|guess| self.first.is_none_or(|pinned| guess.state == pinned));
        guesses.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let found = |guess: &Guess| {
            let moves: Vec<_> = trie.moves(guess.ending).collect();
            let anchors = Anchors::new(moves.iter().rev().map(|moved| moved.1));
            Found { first: guess.state, jumps: moves.iter().map(|moved| moved.0).collect(), anchors }
        };
        (!guesses.is_empty()).then(|| guesses.iter().take(wanted).map(found).collect())
    }
}

/// Empties the list, and gives the weight that has this rank in it, counted from 1, or zero.
#[inline]
fn take_ranked(weights: &mut Vec<f64>, rank: usize) -> f64 {
    let ranked = match rank {
        1 => weights.iter().copied().fold(0.0, f64::max),
        _ if rank > weights.len() => 0.0,
        _ => *weights.select_nth_unstable_by(rank - 1, |a, b| b.total_cmp(a)).1,
    };
    weights.clear();
    ranked
}

/// The guesses from `first` on are those of one state.
#[inline]
fn add(guesses: &mut Vec<Guess>, first: usize, new: Guess) {
    match guesses[first..].iter_mut().find(|same| same.ending == new.ending) {
        Some(same) => {
            (same.weight, same.growth) = (same.weight + new.weight, same.growth + new.growth);
            same.age = same.age.max(new.age);
        }
        None => guesses.push(new),
    }
}

/// A lighter ending can catch up only by growing, now or while other states have weight to give it.
#[inline]
fn keep_best(guesses: &mut Vec<Guess>, first: usize, wanted: usize, may_grow: bool) {
    if guesses.len() <= first + wanted {
        return;
    }
    let own = &mut guesses[first..];
    own.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let least = if may_grow { PROMISING * own[wanted - 1].weight } else { f64::INFINITY };
    let heavy = wanted + own[wanted..].iter().take(EXTRA_ENDINGS).take_while(|it| it.weight > least).count();
    own[heavy..].sort_by(|a, b| b.growth.total_cmp(&a.growth));
    let growing = own[heavy..].iter().take(EXTRA_ENDINGS).take_while(|it| it.growth > 0.0).count();
    guesses.truncate(first + heavy + growing);
}
