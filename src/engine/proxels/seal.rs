//! Turning a layer into the next front: normalising, pruning and, if there are still too many, thinning.

use super::{Marks, Mass, Pass, Proxel, Weight, thin};
use crate::diagnostic::Code;
use crate::engine::{Care, Node};
use crate::ir::Fault;
use crate::law::Random;

/// A stage pours into the first layer. The others gather over several stages.
#[derive(Clone, Copy)]
pub enum Slot {
    Next,
    End,
    Parked,
}

/// What a seal may drop. A share is the part of the row's error and work that the layer may take.
#[derive(Clone, Copy)]
pub enum Cut {
    /// Only what has no weight, because more evidence follows at the same instant.
    Nothing,
    /// What is light beside the rest of the layer.
    Light { share: f64 },
    /// What is light beside the [anchor](Pass::anchor), which weighs 1. The layer keeps its scale.
    Within { share: f64 },
}

/// A level of care, as factors.
#[derive(Clone, Copy)]
pub struct Beam<W> {
    care: Care,
    depth: W,
    marking: Option<Mass<W>>,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Returns the layer's weight before scaling. If that is zero, the front stays as it was.
    pub fn seal(&mut self, slot: Slot, cut: Cut, node: Node) -> Result<Option<Mass<W>>, Fault> {
        let layer = &mut self.buffers.layers[slot as usize];
        let (count, work) = (layer.proxels().len(), layer.work);
        self.ledger.work += work;
        let total = layer.proxels().iter().fold(Mass::ZERO, |total, proxel| total.plus(proxel.mass));
        if !total.full.is_usable() {
            return Ok(None);
        }
        let scale = match cut {
            Cut::Within { .. } => Mass::ONE,
            _ if total.core.is_usable() => {
                Mass { full: total.full.tidy().recip(), core: total.core.tidy().recip() }
            }
            _ => {
                layer.proxels().iter_mut().for_each(|proxel| proxel.mass.core = proxel.mass.full);
                Mass { full: total.full.tidy().recip(), core: total.full.tidy().recip() }
            }
        };
        let mut kept = self.prune(slot, cut, scale, count);
        if let Cut::Light { share } | Cut::Within { share } = cut {
            let room = self.room(share, work, count);
            if kept > room {
                kept = self.thin(slot, kept, room)?;
            }
        }
        if kept == 0 {
            return Ok(None);
        }
        self.adopt(slot, kept, node);
        Ok(Some(total))
    }

    /// Makes the front the measure for [`Cut::Within`].
    pub fn anchor(&mut self) {
        if self.is_grouped() {
            self.buffers.groups.clear();
            self.buffers.groups.add(&self.buffers.front.proxels, W::ONE, self.setting.space.catalog());
        }
    }

    /// The shares of the total below which weight and core are dropped, when about `count` proxels share it.
    #[inline]
    pub fn floors(&mut self, share: f64, count: usize) -> Mass<W> {
        let usual = self
            .setting
            .settings
            .beam
            .unwrap_or(self.ledger.pruning_tolerance(count) * share / count.max(100) as f64);
        let depth = self.beam().depth;
        Mass { full: W::new(usual) * depth, core: W::new(usual * self.ledger.core_gap) * depth }
    }

    pub fn is_grouped(&self) -> bool {
        !self.setting.model.mixes() || self.mode.care.marking_depth().is_some()
    }

    /// Frees the marks that are no longer held. If too many are, it thins the proxels.
    pub fn tidy_marks(&mut self) -> Result<(), Fault> {
        if self.present.marks.has_overflowed() {
            let message = "the paused clocks have too many different ages";
            return Err(Fault::new(Code::Limit, message).help("use `race age` on fewer transitions"));
        }
        if !self.present.marks.wants_collection() {
            return Ok(());
        }
        loop {
            self.present.marks.collect(&mut self.buffers.front.proxels, self.setting.lanes);
            if self.present.marks.count() <= Marks::MOST_IN_USE {
                return Ok(());
            }
            let count = self.buffers.front.proxels.len();
            self.pour_unchanged();
            let kept = self.prune(Slot::Next, Cut::Light { share: 0.0 }, Mass::ONE, count);
            let kept = self.thin(Slot::Next, kept, count * 2 / 3)?;
            self.adopt(Slot::Next, kept, self.node_now());
        }
    }

    fn beam(&mut self) -> Beam<W> {
        let care = self.mode.care;
        self.buffers.beam.take_if(|beam| beam.care != care);
        *self.buffers.beam.get_or_insert_with(|| {
            let marking = |depth: f64| Mass { full: W::from_ln(-depth), core: W::from_ln(-depth * 0.6) };
            Beam { care, depth: W::from_ln(-care.extra_depth()), marking: care.marking_depth().map(marking) }
        })
    }

    /// Scales the layer and moves the proxels that stay to its start. Returns how many they are.
    fn prune(&mut self, slot: Slot, cut: Cut, scale: Mass<W>, count: usize) -> usize {
        /// Among no more proxels than this, weighing the groups costs more than pruning saves.
        const FEW: usize = 8;
        let (floor, grouped) = match cut {
            Cut::Nothing => (Mass::ZERO, false),
            Cut::Light { .. } if count <= FEW && self.is_grouped() => (Mass::ZERO, false),
            Cut::Light { share } | Cut::Within { share } => (self.floors(share, count), self.is_grouped()),
        };
        let marking = grouped.then(|| self.beam().marking).flatten();
        let buffers = &mut *self.buffers;
        buffers.survivors.resize(buffers.survivors.len().max(count), 0);
        let (proxels, groups) = (buffers.layers[slot as usize].proxels(), &mut buffers.groups);

        let (kept, dropped) = if grouped {
            let catalog = self.setting.space.catalog();
            if !matches!(cut, Cut::Within { .. }) {
                groups.clear();
            }
            groups.add(proxels, scale.full, catalog);
            groups.set_floors(floor, marking, self.setting.model, catalog);
            compact(proxels, &mut buffers.survivors, scale, |proxel| groups.floor(proxel.key.state()))
        } else {
            compact(proxels, &mut buffers.survivors, scale, |_| floor)
        };
        self.ledger.dropped += dropped.to_f64();
        self.ledger.lossy |= dropped.is_usable();
        kept
    }

    /// How many proxels the work and the memory allow, after a stage that followed `work` links into `count`.
    fn room(&self, share: f64, work: u64, count: usize) -> usize {
        const LEAST: usize = 10_000;
        let (settings, allowance) = (&self.setting.settings, self.present.allowance(&self.ledger));
        if count < 100 {
            return LEAST;
        }
        let is_gathered = work > 64 * self.buffers.front.proxels.len() as u64;
        let fanout =
            if is_gathered { 2.0 } else { (work as f64 / self.buffers.front.proxels.len() as f64).max(2.0) };
        let by_memory = settings.max_memory as f64 / ((8 * size_of::<Proxel<N, W>>() + 256) as f64 * fanout);
        // The cells of a row are not equally crowded, so while there is plenty, each takes what it needs.
        let spare = if self.present.is_rich() { allowance - self.ledger.work as f64 } else { 0.0 };
        let by_work =
            if settings.exact { f64::INFINITY } else { (allowance * share).max(spare / 4.0) / fanout };
        (by_work.max(LEAST as f64).min(by_memory) as usize).max(100)
    }

    #[cold]
    fn thin(&mut self, slot: Slot, count: usize, room: usize) -> Result<usize, Fault> {
        if self.setting.settings.exact {
            let message =
                format!("`--exact` needs more than {room} proxels here, which is all that fits in memory");
            return Err(Fault::new(Code::Limit, message).help("leave out `--exact`, or raise `--max-memory`"));
        }
        let grouped = self.is_grouped();
        let buffers = &mut *self.buffers;
        let proxels = &mut buffers.layers[slot as usize].proxels()[..count];
        let boost =
            |proxel: &Proxel<N, W>| if grouped { buffers.groups.boost(proxel.key.state()) } else { W::ONE };
        self.present.thinnings += 1;
        let mut random = Random::new(0, self.present.thinnings);
        let (kept, variance) = thin::resample(proxels, &mut buffers.survivors, room, boost, &mut random);
        self.ledger.variance += variance;
        (self.ledger.thinned, self.ledger.lossy) = (true, true);
        Ok(kept)
    }

    fn adopt(&mut self, slot: Slot, kept: usize, node: Node) {
        let buffers = &mut *self.buffers;
        let proxels = buffers.layers[slot as usize].proxels();
        let count = proxels.len();
        buffers.front.proxels.clear();
        buffers.front.proxels.extend_from_slice(&proxels[..kept]);
        if let Some(lattice) = &mut self.lattice {
            buffers.front.first_node = lattice.nodes().len() as u32;
            let nodes = buffers.front.proxels.iter().map(|proxel| Node { state: proxel.key.state(), ..node });
            buffers.recorder.record(
                &buffers.layers[slot as usize].inflows,
                count,
                (nodes, &buffers.survivors[..kept]),
                lattice,
            );
        }
        self.show_clocks();
    }
}

/// Returns how many proxels are above their floor, and the weight of the others.
#[inline]
fn compact<const N: usize, W: Weight>(
    proxels: &mut [Proxel<N, W>],
    survivors: &mut [u32],
    scale: Mass<W>,
    floor: impl Fn(&Proxel<N, W>) -> Mass<W>,
) -> (usize, W) {
    let (mut kept, mut dropped) = (0, W::ZERO);
    for position in 0..proxels.len() {
        let proxel = proxels[position];
        let (mass, stays) = proxel.mass.scaled(scale).above(floor(&proxel), &mut dropped);
        (proxels[kept], survivors[kept]) = (Proxel { mass, ..proxel }, position as u32);
        kept += usize::from(stays);
    }
    (kept, dropped)
}
