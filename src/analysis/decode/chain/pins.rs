//! Cutting a long log into pieces that can be decoded apart.
//!
//! A *pin* is a row whose state the whole log leaves in no doubt. What happened before it is independent of what
//! happened after it. Between most pins nothing is likely to have happened, and there is nothing to search for.

use super::gap::Gap;
use super::{Gaps, Piece, Trellis};

/// The most probability that the other states may have at a pin. Only the pins beside a jump take any from its path.
const DOUBT: f64 = 1e-5;
/// A state with less probability is not followed further back.
const NEGLIGIBLE: f64 = 1e-3 * DOUBT;

pub struct Cut<'a> {
    /// Last first. The earliest begins at the start, even if it has no rows.
    pub pieces: Vec<Piece<'a>>,
    /// That of staying put between the pieces.
    pub ln_probability: f64,
}

impl Trellis<'_> {
    /// `None` if underflow may have spoilt the beliefs.
    pub(super) fn cut(&self, gaps: &mut Gaps) -> Option<Cut<'_>> {
        let (mut cut, mut piece) = (Cut { pieces: Vec::new(), ln_probability: 0.0 }, self.whole());
        // The chance of staying put from the row to the end of the piece, and that between the later pieces.
        let (mut stay, mut stays) = (0.0, 1.0);
        let (mut posterior, mut later, mut usual) = (piece.last_states().to_vec(), Vec::new(), 0.0);
        for row in (0..self.times.len()).rev() {
            let Some((gap, _)) = gaps.before(row, self, &mut usual) else { continue };
            let (kept, lasted) = piece.last.map_or((0.0, 0.0), |state| self.persistence(row, gap, state));
            stay *= lasted;
            if piece.end != row + 1 || kept <= 1.0 - DOUBT {
                std::mem::swap(&mut posterior, &mut later);
                self.step_back(row, gap, &later, &mut posterior)?;
            }
            let Some(&(pinned, _)) = posterior.iter().find(|entry| entry.1 > 1.0 - DOUBT) else { continue };
            if stay > 0.5 {
                stays *= stay;
            } else {
                cut.pieces.push(Piece { start: row, first: Some(pinned), ..piece });
            }
            if stays < 1e-200 {
                cut.ln_probability += std::mem::replace(&mut stays, 1.0_f64).ln();
            }
            (piece, stay) = (Piece { end: row, last: Some(pinned), usual, ..piece }, 1.0);
            posterior.clear();
            posterior.push((pinned, 1.0));
        }
        cut.ln_probability += stays.ln();
        cut.pieces.push(piece);
        Some(cut)
    }

    /// Given a state at a row: the probability that it held before the gap too, and that it held throughout.
    #[inline]
    fn persistence(&self, row: usize, gap: &Gap, state: usize) -> (f64, f64) {
        let chances = gap.chances_into(state);
        let (mut own, mut forecast) = (0.0, f64::MIN_POSITIVE);
        for (from, belief) in self.before(row) {
            own += belief * f64::from(u8::from(from == state));
            forecast += belief * chances[from];
        }
        (own / forecast * chances[state], own / forecast * gap.lasting[state])
    }

    /// From the posterior at a row to that before its gap.
    fn step_back(
        &self,
        row: usize,
        gap: &Gap,
        later: &[(usize, f64)],
        earlier: &mut Vec<(usize, f64)>,
    ) -> Option<()> {
        earlier.clear();
        earlier.extend(self.before(row));
        let prospect = |&(to, weight): &(usize, f64)| Some((to, weight / gap.forecast(earlier, to)?));
        let prospects: smallvec::SmallVec<[_; 8]> = later.iter().map(prospect).collect::<Option<_>>()?;
        earlier.retain_mut(|(from, weight)| {
            *weight *=
                prospects.iter().map(|&(to, prospect)| prospect * gap.chances_into(to)[*from]).sum::<f64>();
            *weight > NEGLIGIBLE
        });
        Some(())
    }
}
