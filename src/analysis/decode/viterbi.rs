//! The one likeliest path, where every path is a sequence of its own.

use super::Sequence;
use super::trie::{EMPTY, Ending, Trie};
use crate::analysis::posterior::View;
use std::hint::select_unpredictable;

/// Weights are scaled up when the largest is below this.
const SMALL: f64 = 1e-30;

pub struct Viterbi {
    /// For each node, its best ending and that ending's weight.
    table: Vec<(u32, f64)>,
    /// The log of the factor that was taken out of the weights.
    ln_scale: f64,
    trie: Trie,
    pub(super) found: Option<Sequence>,
}

impl Default for Viterbi {
    fn default() -> Viterbi {
        Viterbi { table: Vec::new(), ln_scale: 0.0, trie: Trie::new(false), found: None }
    }
}

impl Viterbi {
    pub fn visit(&mut self, view: &View) {
        view.carry(&mut self.table, 1);
        for node in view.lattice.exits().filter(|_| view.is_latest) {
            self.table[node] = (EMPTY, view.mass(node));
        }
        for flow in view.flows() {
            let (rest, weight) = self.table[flow.to];
            // Making an ending that loses costs less than a branch on whether it does.
            let (ending, share) = Ending::along(&flow, view).map_or((rest, 1.0), |(ending, share)| {
                (self.trie.extend(ending.before(rest), weight), share)
            });
            let (weight, best) = (weight * view.true_share(&flow) * share, &mut self.table[flow.from]);
            *best = (select_unpredictable(weight > best.1, ending, best.0), weight.max(best.1));
        }
        self.table.truncate(view.lattice.entries().len());
        let largest = self.table.iter().map(|best| best.1).fold(0.0, f64::max);
        if view.is_earliest {
            let node = self.table.iter().position(|best| best.1 == largest).unwrap_or(0);
            self.found =
                Some(self.trie.sequence(view, node, self.table[node].0, self.ln_scale + largest.ln()));
        } else if largest < SMALL {
            self.table.iter_mut().for_each(|best| best.1 /= largest);
            self.ln_scale += largest.ln();
        }
        self.trie.collect(self.table.iter_mut().filter(|best| best.1 > 0.0).map(|best| &mut best.0));
    }
}
