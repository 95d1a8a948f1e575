//! Rows that are much closer than a cell.
//!
//! Each makes a cell of its own, and clocks that start in different ones would never merge. So once they are
//! a whole cell old, their starts are moved to the grid.

use crate::engine::Label;
use crate::engine::proxels::{Cut, Key, Lane, Mark, Marks, Mass, Origin, Pass, Slot, Weight};
use crate::ir::Fault;

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// For a wait until `end`. It does nothing unless that is short and a cell has passed since the last time.
    pub(super) fn regrid(&mut self, end: f64) -> Result<(), Fault> {
        let (now, cell) = (self.present.now, self.setting.launch.grid.cell());
        if end - now > cell / 2.0 || now < self.present.last_regrid + cell / 2.0 {
            return Ok(());
        }
        self.present.last_regrid = now;
        let (front, layer) = (&self.buffers.front, &mut self.buffers.layers[Slot::Next as usize]);
        layer.open(self.lattice.is_some(), front.proxels.len());
        let mut parts = Vec::new();
        for (node, proxel) in front.iter() {
            self.setting.expand(proxel.key.state())?;
            let lanes: smallvec::SmallVec<[Lane; 8]> =
                self.setting.plan(proxel.key.state()).clocks.iter().map(|clock| clock.1).collect();
            parts.push((proxel.key, proxel.mass));
            (0..lanes.len()).for_each(|first| {
                split(
                    &mut parts,
                    &lanes[first..],
                    now,
                    cell,
                    self.setting.resolution,
                    &mut self.present.marks,
                )
            });
            parts.drain(..).for_each(|(key, mass)| {
                layer.add(key, mass, Origin { node, label: Label::WAIT, dwell: 0.0 })
            });
        }
        let total = self.seal(Slot::Next, Cut::Light { share: 1.0 }, self.node_now())?;
        total.into_iter().for_each(|total| self.book(total));
        Ok(())
    }
}

/// Shares each part between the two cells nearest to the start in the first lane, which keeps the mean. Clocks
/// that started with it move with it.
fn split<const N: usize, W: Weight>(
    parts: &mut Vec<(Key<N>, Mass<W>)>,
    lanes: &[Lane],
    now: f64,
    cell: f64,
    resolution: f64,
    marks: &mut Marks,
) {
    let id = parts[0].0.get(lanes[0]);
    let mark = marks.get(id);
    let below = (mark.at / cell).floor();
    if mark.spread == 0.0
        || mark.spread == resolution
        || mark.spread > cell / 2.0
        || (below + 1.5) * cell > now
    {
        return;
    }
    let above = mark.at / cell - below;
    let targets = [(below, 1.0 - above), (below + 1.0, above)]
        .map(|(index, share)| (marks.share(Mark { at: index * cell, spread: cell, ..mark }), share));
    let moved = |&(key, mass): &(Key<N>, Mass<W>)| {
        targets.map(|(target, share)| {
            let together = lanes.iter().filter(|&&lane| key.get(lane) == id);
            (together.fold(key, |key, &lane| key.with(lane, target)), mass.times(W::new(share)))
        })
    };
    *parts = parts.iter().flat_map(moved).collect();
}
