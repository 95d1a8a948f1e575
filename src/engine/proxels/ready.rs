//! What a stage works out once for each state, and once for each clock and mark, rather than for each proxel.

use super::marks::Shares;
use super::{Hop, Key, Lane, Layer, MarkId, Marks, Mass, Moment, Origin, Proxel, Reflection, Weight};
use crate::engine::Label;
use crate::ir::StateId;
use crate::net::TransitionId;
use std::ops::Range;

/// The position among a proxel's odds that stands for any exponential clock, and always holds 1.
pub const EXPONENTIAL: u8 = u8::MAX;

/// A stage and a grain, and what they made of a mark.
type Mirrored = ((u64, u8), Shares);

pub struct Readiness<const N: usize, W> {
    /// Tells this stage's entries from those of earlier ones.
    pub stage: u64,
    moment: Moment,
    states: Vec<Ready<W>>,
    clocks: Vec<ReadyClock>,
    hops: Vec<ReadyHop<N, W>>,
    reflected: Vec<(Lane, Reflection)>,
    /// For each mark, what resuming and what pausing make of it.
    reflections: Vec<[Mirrored; 2]>,
    /// For each clock of the proxel at hand, the weight of its firing relative to the common factor.
    pub odds: Box<[W; 256]>,
    /// For each lane, the [grain](Reflection::grain) of its clock.
    pub grains: [u8; 256],
    /// Where the state that is being prepared begins.
    opened: (u32, u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Ready<W> {
    stage: u64,
    clocks: (u32, u32),
    hops: (u32, u32),
    /// The exponential clocks' part in the weight of no firing, and in that of any firing.
    pub stay: W,
    pub common: W,
    /// The odds that one of them fires.
    pub odds: f64,
    /// Whether two `fixed` clocks run, or one under a resolution.
    pub has_clockwork: bool,
    /// Whether the stage leaves the state's proxels out.
    pub is_skipped: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ReadyClock {
    pub transition: u32,
    /// Where its entries begin in a [`Memo`].
    pub offset: u32,
    pub lane: Lane,
    /// Whether it has a hop in this stage.
    pub fires: bool,
}

#[derive(Clone, Debug)]
struct ReadyHop<const N: usize, W> {
    keep: Key<N>,
    set: Key<N>,
    factor: W,
    dwell: f64,
    label: Label,
    reflected: Range<u32>,
    clock: u8,
}

impl<const N: usize, W: Weight> Readiness<N, W> {
    /// Begins a stage whose firings happen at this moment.
    #[inline]
    pub fn open(&mut self, moment: Moment) {
        (self.stage, self.moment, self.opened) = (self.stage + 1, moment, (0, 0));
        self.odds[usize::from(EXPONENTIAL)] = W::ONE;
        self.clocks.clear();
        self.hops.clear();
        self.reflected.clear();
    }

    #[inline]
    pub fn get(&self, state: StateId) -> Option<Ready<W>> {
        self.states.get(state as usize).filter(|ready| ready.stage == self.stage).copied()
    }

    /// Adds the next clock of the state's plan. All come before the hops.
    #[inline]
    pub fn add_clock(&mut self, transition: TransitionId, lane: Lane, offset: u32) {
        self.clocks.push(ReadyClock { transition: transition as u32, offset, lane, fires: false });
    }

    /// The factor takes the place of the hop's own.
    #[inline]
    pub fn add_hop(&mut self, hop: &Hop<N>, factor: W, dwell: f64) {
        let clock = self.clocks.get_mut(self.opened.0 as usize + hop.clock).map_or(EXPONENTIAL, |clock| {
            clock.fires = true;
            hop.clock as u8
        });
        let first = self.reflected.len() as u32;
        let reflection = |&(lane, pausing): &(Lane, bool)| {
            (lane, Reflection { pausing, grain: self.grains[lane.index()] })
        };
        self.reflected.extend(hop.reflected.iter().map(reflection));
        let (set, reflected) =
            (hop.target.marked(&hop.born, self.moment.born), first..self.reflected.len() as u32);
        self.hops.push(ReadyHop { keep: hop.keep, set, factor, dwell, label: hop.label, reflected, clock });
    }

    /// A hop that changes nothing.
    pub fn add_stay(&mut self, state: StateId, label: Label, factor: W, dwell: f64) {
        self.add_hop(&Hop::to(state, label), factor, dwell);
    }

    /// Files the clocks and hops added since the last call under this state.
    #[inline]
    pub fn finish(&mut self, state: StateId, ready: Ready<W>) -> Ready<W> {
        let (begin, end) = (self.opened, (self.clocks.len() as u32, self.hops.len() as u32));
        let ready = Ready { stage: self.stage, clocks: (begin.0, end.0), hops: (begin.1, end.1), ..ready };
        self.opened = end;
        if self.states.len() <= state as usize {
            self.states.resize(state as usize + 1, Ready::default());
        }
        self.states[state as usize] = ready;
        ready
    }

    /// The state's clocks, and room for their odds.
    #[inline]
    pub fn clocks(&mut self, ready: &Ready<W>) -> (&[ReadyClock], &mut [W; 256]) {
        (&self.clocks[ready.clocks.0 as usize..ready.clocks.1 as usize], &mut self.odds)
    }

    /// Like [`follow`](Readiness::follow) for the hops of one clock, whose odds are then zero.
    pub fn follow_one(
        &mut self,
        ready: &Ready<W>,
        clock: usize,
        source: (u32, Proxel<N, W>),
        marks: &mut Marks,
        layer: &mut Layer<N, W>,
    ) {
        let mut all = std::mem::replace(&mut *self.odds, [W::ZERO; 256]);
        self.odds[clock] = std::mem::replace(&mut all[clock], W::ZERO);
        self.follow(ready, source, marks, layer, |flow| !flow.exceeds(W::ZERO));
        *self.odds = all;
    }

    /// Makes the hops of a state give this mark to the clocks that they start, or the moment's own again.
    pub fn set_born(&mut self, ready: &Ready<W>, born: Option<MarkId>, lanes: usize) {
        let born = born.unwrap_or(self.moment.born);
        for ReadyHop { set, .. } in &mut self.hops[ready.hops.0 as usize..ready.hops.1 as usize] {
            let started = (0..lanes).map(Lane::new).filter(|&lane| set.get(lane) > 0);
            *set = started.fold(*set, |set, lane| set.with(lane, born));
        }
    }

    /// Pours a proxel along its state's hops, but for the flows that `skip` takes.
    #[inline(always)]
    pub fn follow(
        &mut self,
        ready: &Ready<W>,
        (node, proxel): (u32, Proxel<N, W>),
        marks: &mut Marks,
        layer: &mut Layer<N, W>,
        mut skip: impl FnMut(W) -> bool,
    ) {
        for hop in &self.hops[ready.hops.0 as usize..ready.hops.1 as usize] {
            let mass = proxel.mass.times(self.odds[usize::from(hop.clock)] * hop.factor);
            if skip(mass.full) {
                continue;
            }
            let (key, origin) = (
                proxel.key.patched(&hop.keep, &hop.set),
                Origin { node, label: hop.label, dwell: hop.dwell },
            );
            if hop.reflected.is_empty() {
                layer.add(key, mass, origin);
            } else {
                let lanes = &self.reflected[hop.reflected.start as usize..hop.reflected.end as usize];
                let mut mirror =
                    Mirror { stage: self.stage, moment: &self.moment, known: &mut self.reflections, marks };
                mirror.add(key, mass, origin, lanes, layer);
            }
        }
    }
}

impl<const N: usize, W: Weight> Default for Readiness<N, W> {
    fn default() -> Self {
        Readiness {
            stage: 0,
            moment: Moment::default(),
            states: Vec::new(),
            clocks: Vec::new(),
            hops: Vec::new(),
            reflected: Vec::new(),
            reflections: Vec::new(),
            odds: Box::new([W::ONE; 256]),
            grains: [1; 256],
            opened: (0, 0),
        }
    }
}

impl<W: Weight> Ready<W> {
    pub fn new(stay: W, common: W) -> Self {
        Ready { stay, common, ..Ready::default() }
    }
}

/// Pauses and resumes clocks.
struct Mirror<'a> {
    stage: u64,
    moment: &'a Moment,
    known: &'a mut Vec<[Mirrored; 2]>,
    marks: &'a mut Marks,
}

impl Mirror<'_> {
    #[inline(always)]
    fn add<const N: usize, W: Weight>(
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

/// An entry for each clock and mark.
#[derive(Debug, Default)]
pub struct Memo<T> {
    entries: Vec<T>,
    offsets: Vec<Option<u32>>,
    stride: usize,
}

impl<T: Clone + Default> Memo<T> {
    /// Makes room for these marks. Offsets from before are void.
    #[inline]
    pub fn fit(&mut self, marks: &Marks) {
        if marks.count() > self.stride {
            self.stride = (2 * marks.count()).next_power_of_two();
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.offsets.clear();
    }

    #[inline]
    pub fn offset(&mut self, transition: TransitionId) -> u32 {
        if self.offsets.len() <= transition {
            self.offsets.resize(transition + 1, None);
        }
        *self.offsets[transition].get_or_insert_with(|| {
            self.entries.resize(self.entries.len() + self.stride, T::default());
            (self.entries.len() - self.stride) as u32
        })
    }

    #[inline]
    pub fn entry(&mut self, clock: &ReadyClock, mark: MarkId) -> &mut T {
        &mut self.entries[clock.offset as usize + usize::from(mark)]
    }
}
