//! Pausing and resuming clocks, once for each mark in a stage.

use super::marks::Shares;
use super::{Key, Lane, Layer, MarkId, Marks, Mass, Moment, Origin, Reflection, Weight};

/// A stage and a grain, and what they made of a mark.
pub type Mirrored = ((u64, u8), Shares);

pub struct Mirror<'a> {
    pub stage: u64,
    pub moment: &'a Moment,
    pub known: &'a mut Vec<[Mirrored; 2]>,
    pub marks: &'a mut Marks,
}

impl Mirror<'_> {
    #[inline(always)]
    pub fn add<const N: usize, W: Weight>(
        &mut self,
        key: Key<N>,
        mass: Mass<W>,
        origin: Origin,
        lanes: &[(Lane, Reflection)],
        layer: &mut Layer<N, W>,
    ) {
        let [(lane, reflection)] = *lanes else { return self.add_many(key, mass, origin, lanes, layer) };
        let [(first, share), (second, rest)] = self.reflect(key.get(lane), reflection);
        layer.add(key.with(lane, first), mass.times(W::new(share)), origin);
        if rest > 0.0 {
            layer.add(key.with(lane, second), mass.times(W::new(rest)), origin);
        }
    }

    #[inline(never)]
    fn add_many<const N: usize, W: Weight>(
        &mut self,
        key: Key<N>,
        mass: Mass<W>,
        origin: Origin,
        lanes: &[(Lane, Reflection)],
        layer: &mut Layer<N, W>,
    ) {
        let (lane, reflection) = lanes[0];
        for (mark, share) in self.reflect(key.get(lane), reflection).into_iter().filter(|part| part.1 > 0.0) {
            self.add(key.with(lane, mark), mass.times(W::new(share)), origin, &lanes[1..], layer);
        }
    }

    #[inline]
    fn reflect(&mut self, mark: MarkId, reflection: Reflection) -> Shares {
        if self.known.len() <= usize::from(mark) {
            self.known.resize(self.marks.count(), Default::default());
        }
        let known = &mut self.known[usize::from(mark)][usize::from(reflection.pausing)];
        if known.0 != (self.stage, reflection.grain) {
            *known = ((self.stage, reflection.grain), self.marks.reflect(mark, self.moment, reflection));
        }
        known.1
    }
}
