//! A delay's log-survival from a table, for callers that ask for very many ages.

use super::{Delay, PIECES_PER_WIDTH, Polynomial};
use std::sync::OnceLock;

const PIECES_PER_SHELF: usize = 32;
const SHELVES: usize = 64;

type Shelf = [OnceLock<Option<Polynomial<1>>>; PIECES_PER_SHELF];

/// Its pieces are fitted when they are first needed. Where one does not fit, the law itself answers.
/// The default has no pieces.
#[derive(Clone, Debug, Default)]
pub struct SurvivalTable {
    pieces_per_time: f64,
    shelves: Vec<OnceLock<Box<Shelf>>>,
}

impl SurvivalTable {
    pub fn new(delay: &Delay) -> SurvivalTable {
        let count = if delay.atoms().is_empty() { SHELVES } else { 0 };
        SurvivalTable {
            pieces_per_time: PIECES_PER_WIDTH / delay.width(),
            shelves: vec![OnceLock::new(); count],
        }
    }

    /// The delay must be the one that it was made for.
    #[inline]
    pub fn ln_survival(&self, delay: &Delay, age: f64) -> f64 {
        let position = age * self.pieces_per_time;
        let index = position as i32 as usize;
        let shelf = self.shelves.get(index / PIECES_PER_SHELF).filter(|_| age > 0.0);
        let piece = shelf.and_then(|shelf| {
            let exact = |x: f64| [delay.ln_survival((index as f64 + (x + 1.0) / 2.0) / self.pieces_per_time)];
            shelf.get_or_init(Box::default)[index % PIECES_PER_SHELF]
                .get_or_init(|| Polynomial::fit(exact))
                .as_ref()
        });
        piece.map_or_else(
            || delay.ln_survival(age),
            |piece| piece.at(2.0 * (position - index as f64) - 1.0)[0],
        )
    }
}

/// What has been fitted so far makes no difference.
impl PartialEq for SurvivalTable {
    fn eq(&self, other: &SurvivalTable) -> bool {
        self.pieces_per_time == other.pieces_per_time
    }
}
