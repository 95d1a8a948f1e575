//! Keeping a piece's switches true to its vars: at a crossing, after a jump, and before they are read.

use super::piece::{Piece, Pieces};
use super::plant::Site;
use super::sigma::Fit;
use super::work::{Outcome, Work};
use crate::diagnostic::{Code, Span};
use crate::expr::Leaf;
use smallvec::{SmallVec, smallvec};

impl Work<'_> {
    /// A switch changes, and with it any other on the same threshold.
    pub fn cross(&mut self, mut piece: Piece, index: usize, rising: bool) -> Outcome {
        let (crossed, first) = (self.plant.system.switch(index), self.plant.net.vars.len());
        let threshold = crossed.range(piece.switches[index - first])[usize::from(rising)];
        let (site, mut changed) = (piece.site.clone(), SmallVec::<[Leaf; 4]>::new());
        for (index, switch) in
            site.field.switches().iter().filter(|(_, switch)| switch.level == crossed.level)
        {
            piece.switches[index - first] =
                switch.value_at(if rising { threshold.next_up() } else { threshold.next_down() });
            changed.push(Leaf::Var(*index));
        }
        self.react(piece, Some(&site), &|leaf| changed.contains(&leaf))
    }

    /// Decides the switches that are newly watched or whose level has jumped, and then sets the clocks.
    pub fn update(
        &mut self,
        piece: Piece,
        before: Option<&Site>,
        changed: &impl Fn(Leaf) -> bool,
    ) -> Outcome {
        let mut stale = SmallVec::<[usize; 4]>::new();
        for (index, switch) in piece.site.field.switches() {
            let has_jumped = switch
                .level
                .reads(&|leaf| changed(leaf) || matches!(leaf, Leaf::Var(v) if stale.contains(&v)));
            if has_jumped || !before.is_some_and(|site| site.field.watches(*index)) {
                stale.push(*index);
            }
        }
        let decided = self.decide(piece, &stale)?;
        self.each(decided, |work, piece| Ok(work.set_clocks(piece)))
    }

    /// No crossing keeps a switch up to date unless the marking watches it, so it is decided when it is read.
    pub fn decide_unwatched(&mut self, piece: Piece, switches: &[usize]) -> Outcome {
        let unwatched = switches.iter().copied().filter(|&index| !piece.site.field.watches(index));
        let unwatched: SmallVec<[usize; 4]> = unwatched.collect();
        self.decide(piece, &unwatched)
    }

    /// Gives these switches their values, cutting the piece where it lies across a threshold.
    fn decide(&mut self, piece: Piece, switches: &[usize]) -> Outcome {
        switches.iter().try_fold(smallvec![piece], |pieces: Pieces, &index| {
            let level = &self.plant.system.switch(index).level;
            let pieces = self.each(pieces, |work, piece| work.straighten(piece, &[level], 0))?;
            self.each(pieces, |work, piece| work.decide_one(piece, index))
        })
    }

    fn decide_one(&mut self, mut piece: Piece, index: usize) -> Outcome {
        const MOST_VALUES: f64 = 500.0;
        let (switch, slot) = (self.plant.system.switch(index), index - self.plant.net.vars.len());
        let Some(Fit { linear: level, .. }) = self.fit(&switch.level, &piece) else {
            let what = "a condition on the vars is not a number".into();
            return Err(self.fault(&piece, Code::Value, Span::default(), what));
        };
        let [least, most] =
            [-1.0, 1.0].map(|side| switch.value_at(level.mean + side * self.grain.reach * level.sd()));
        if least == most || most - least > MOST_VALUES {
            piece.switches[slot] = switch.value_at(level.mean);
            if switch.range(piece.switches[slot]).contains(&level.mean) {
                self.centre(&piece);
                self.solver.set_switches(&piece.site.field, &mut self.points[0], &self.inputs);
                piece.switches[slot] = self.points[0].values[index];
            }
            return Ok(smallvec![piece]);
        }
        let mut parts = Pieces::new();
        for value in (0..=(most - least) as usize).map(|count| least + count as f64) {
            piece.switches[slot] = value;
            parts.extend(self.cut(piece.clone(), &level, switch.range(value)));
        }
        Ok(parts)
    }
}
