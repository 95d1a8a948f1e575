//! `fixed` clocks that end in a cell.
//!
//! *Twins*, which started together, are not independent, as other clocks are taken to be: the shorter ends
//! first, and equal ones end at the same instant, in the order of writing. And a clock that started at a stamp
//! hands the time of its end on to those that it starts, so that a chain of them stays as sharp as the stamp.

use crate::engine::proxels::{
    Key, Layer, Mark, Marks, Proxel, Readiness, Ready, ReadyClock, Setting, Weight,
};

/// Whether a twin of this clock has to fire before it can.
#[cold]
pub fn must_wait<const N: usize>(
    position: usize,
    clocks: &[ReadyClock],
    key: Key<N>,
    setting: &Setting<N>,
    marks: &Marks,
) -> bool {
    let mut family = family(position, clocks, key, setting, marks);
    let own = family.clone().find(|twin| twin.1 == position);
    clocks[position].fires && own.is_some_and(|own| family.any(|twin| twin < own))
}

/// Follows the hops of each clock that hands on its end or has equal twins, which are then overdue.
#[cold]
pub fn follow<const N: usize, W: Weight>(
    readiness: &mut Readiness<N, W>,
    ready: &Ready<W>,
    (node, proxel): (u32, Proxel<N, W>),
    setting: &Setting<N>,
    marks: &mut Marks,
    layer: &mut Layer<N, W>,
) {
    let clocks = readiness.clocks(ready).0.to_vec();
    for (position, clock) in clocks.iter().enumerate() {
        let (law, mark) = (setting.law(clock.transition as usize), marks.get(proxel.key.get(clock.lane)));
        let Some(delay) = law.fixed().filter(|_| readiness.odds[position].exceeds(W::ZERO)) else { continue };
        let equal = family(position, &clocks, proxel.key, setting, marks)
            .filter(|twin| twin.0 == delay && twin.1 != position && clocks[twin.1].fires);
        let lanes: Vec<_> = equal.map(|twin| clocks[twin.1].lane).collect();
        let end = law.is_pinned(mark).then(|| marks.share(Mark::new(mark.at + delay, mark.spread)));
        if end.is_some() || !lanes.is_empty() {
            let overdue = |key: Key<N>, lane| key.with(lane, marks.share(Mark { outlived: 1, ..mark }));
            let key = lanes.into_iter().fold(proxel.key, overdue);
            readiness.set_born(ready, end, setting.lanes);
            readiness.follow_one(ready, position, (node, Proxel { key, ..proxel }), marks, layer);
            readiness.set_born(ready, None, setting.lanes);
        }
    }
}

/// The delay and position of each `fixed` clock that started in the same cell as this one.
fn family<const N: usize>(
    position: usize,
    clocks: &[ReadyClock],
    key: Key<N>,
    setting: &Setting<N>,
    marks: &Marks,
) -> impl Iterator<Item = (f64, usize)> + Clone {
    let mark = key.get(clocks[position].lane);
    let in_cell = marks.get(mark).spread > 0.0 || setting.resolution > 0.0;
    let together = clocks.iter().enumerate().filter(move |(_, other)| in_cell && key.get(other.lane) == mark);
    together.filter_map(|(index, other)| Some((setting.law(other.transition as usize).fixed()?, index)))
}
