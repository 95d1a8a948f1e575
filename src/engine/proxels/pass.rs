//! One row's step in progress.

use super::groups::Groups;
use super::record::Recorder;
use super::seal::Beam;
use super::{Front, Layer, Mark, Marks, Mass, Memo, Moment, Readiness, Setting, Weight};
use crate::engine::conversive::{Curves, Hazard, ROWS_WITHOUT_CURVES};
use crate::engine::silent::markov::{Leaps, Stride};
use crate::engine::silent::{Ladders, Odds, Stamps};
use crate::engine::{Care, Lattice, Mode, Node, Step, Thinning};

/// How many links the rows of a trace may follow beyond their own share.
const MOST_CREDIT: f64 = 40_000_000.0;

pub struct Pass<'a, 'm, const N: usize, W: Weight> {
    pub setting: &'a mut Setting<'m, N>,
    pub present: &'a mut Present,
    pub curves: &'a mut Curves,
    pub buffers: &'a mut Buffers<N, W>,
    pub lattice: Option<&'a mut Lattice>,
    pub mode: Mode,
    pub ledger: Ledger,
}

/// All of an engine's state between two rows but the proxels.
#[derive(Clone, Debug)]
pub struct Present {
    pub now: f64,
    pub marks: Marks,
    pub rows: u64,
    /// The time of the latest event, or of the start.
    pub last_event: f64,
    /// The latest time at which something may have fired for certain.
    pub last_instant: f64,
    pub last_regrid: f64,
    pub stamps: Stamps,
    /// No less than the sum of the exponential rates in any state met lately.
    pub fastest: f64,
    pub stride: Stride,
    /// Work that earlier rows did not need.
    credit: f64,
    /// For how many more rows the last thinning still shows in the cores.
    echo: u32,
    pub thinnings: u64,
    /// What thinning added before the first row, until that row reports it.
    pub inherited_variance: Option<f64>,
    /// The first row at which the express step is worth trying.
    pub express_from: u64,
}

/// The proxels, and memory that is reused from stage to stage.
#[derive(Default)]
pub struct Buffers<const N: usize, W: Weight> {
    pub front: Front<N, W>,
    pub layers: [Layer<N, W>; 3],
    pub readiness: Readiness<N, W>,
    pub hazards: Memo<Hazard<W>>,
    pub odds: Memo<Odds<W>>,
    pub ladders: Ladders,
    pub leaps: Leaps<N, W>,
    /// The stage for which it was worked out, and a parked clock's chance of lasting until the row.
    pub survivals: Memo<(u64, W)>,
    pub(super) groups: Groups<W>,
    pub(super) beam: Option<Beam<W>>,
    /// For each proxel that outlives a seal, its position in the layer.
    pub(super) survivors: Vec<u32>,
    pub(super) recorder: Recorder<W>,
}

/// What the stages of a row add up to.
#[derive(Clone, Copy, Debug)]
pub struct Ledger {
    pub tolerance: f64,
    has_grid: bool,
    /// How much tighter the core's beam is.
    pub core_gap: f64,
    ln_core_gap: f64,
    /// About how many nats below the total the beam's floor lies.
    usual_depth: f64,
    pub ln_weight: f64,
    /// The share of the weight that the core kept.
    pub core_share: f64,
    pub dropped: f64,
    pub lossy: bool,
    pub thinned: bool,
    pub keeps_every_state: bool,
    pub has_sampled_firings: bool,
    pub variance: f64,
    pub work: u64,
}

impl Default for Present {
    fn default() -> Present {
        Present {
            now: 0.0,
            marks: Marks::default(),
            rows: 0,
            last_event: 0.0,
            last_instant: 0.0,
            last_regrid: 0.0,
            stamps: Stamps::default(),
            fastest: 0.0,
            stride: Stride::default(),
            credit: MOST_CREDIT,
            echo: 0,
            thinnings: 0,
            inherited_variance: None,
            express_from: ROWS_WITHOUT_CURVES,
        }
    }
}

impl Present {
    /// Whether the rows so far have left most of the credit.
    pub fn is_rich(&self) -> bool {
        self.credit > MOST_CREDIT / 2.0
    }

    /// How many links the next row may follow.
    pub fn allowance(&self, ledger: &Ledger) -> f64 {
        ledger.work_per_row() + self.credit / 24.0
    }
}

impl<const N: usize, W: Weight> Buffers<N, W> {
    pub fn adopt_laws(&mut self, setting: &Setting<N>) {
        let lanes =
            setting.model.lanes().iter().enumerate().filter_map(|(clock, lane)| Some((clock, (*lane)?)));
        lanes.for_each(|(clock, lane)| self.readiness.grains[lane] = setting.law(clock).grain);
        self.hazards.clear();
        self.odds.clear();
        self.ladders = Ladders::default();
    }
}

impl Ledger {
    /// How many links a row may follow without drawing on the credit.
    fn work_per_row(&self) -> f64 {
        if self.has_grid { 250_000.0 } else { 120_000.0 }
    }

    /// What pruning aims to lose. A grid needs most of the tolerance itself, and among few proxels a deep
    /// beam costs little.
    #[inline]
    pub fn pruning_tolerance(&self, proxels: usize) -> f64 {
        self.tolerance
            * if self.has_grid { (proxels as f64 / 4000.0).powi(2).clamp(0.01, 1.0) / 4.0 } else { 2.0 }
    }

    /// What the beam loses if the core loses this much.
    ///
    /// On a log that the model expects, losses are in proportion to the floor, and the core loses about what
    /// it drops. The more it loses beyond that, the more the log favours what was pruned, and then losses
    /// fall only as a power of the floor.
    #[inline]
    fn loss_beyond(&self, core_loss: f64, care: Care) -> f64 {
        const USUAL_LUCK: f64 = 30.0;
        let expected = core_loss / self.core_gap;
        let luck = expected / (USUAL_LUCK * self.dropped);
        if luck <= 1.0 || core_loss < self.tolerance.min(1e-6) {
            return expected;
        }
        let depth = self.usual_depth + care.extra_depth();
        let by_power = core_loss.min(1.0).powf(depth / (depth - self.ln_core_gap));
        expected * luck.min(by_power / expected).max(1.0).sqrt() + core_loss.powi(4).min(core_loss)
    }

    pub fn new(tolerance: f64, has_grid: bool) -> Ledger {
        let core_gap: f64 = if tolerance < 1e-6 { 1e4 } else { 1e2 };
        Ledger {
            tolerance,
            core_gap,
            ln_core_gap: core_gap.ln(),
            has_grid,
            usual_depth: (1e3 / tolerance.min(1e-2)).ln(),
            ln_weight: 0.0,
            core_share: 1.0,
            dropped: 0.0,
            lossy: false,
            thinned: false,
            keeps_every_state: false,
            has_sampled_firings: false,
            variance: 0.0,
            work: 0,
        }
    }
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// Adds the total of a normalised layer to the row's weight.
    #[inline]
    pub fn book(&mut self, total: Mass<W>) {
        self.ledger.ln_weight += total.full.ln();
        self.ledger.core_share *= (total.core * total.full.recip()).to_f64();
    }

    /// For firings right now, at a time that is known to within `spread`.
    #[inline]
    pub fn instant(&mut self, time: f64, spread: f64) -> Moment {
        Moment { born: self.present.marks.birth(Mark::new(time, spread)), ..self.moment(time) }
    }

    /// For firings in a cell. Clocks that start in a whole cell merge with resumed ones of the same age.
    pub fn middle(&mut self, time: f64, width: f64) -> Moment {
        let moment = Moment { in_cell: true, ..self.moment(time) };
        let whole = Mark::new(
            moment.origin + ((time - moment.origin) / moment.lattice).round() * moment.lattice,
            moment.lattice,
        );
        let is_whole = (whole.at - time).abs() + (whole.spread - width).abs() < 1e-6 * width;
        let marks = &mut self.present.marks;
        Moment {
            born: if is_whole { marks.share(whole) } else { marks.birth(Mark::new(time, width)) },
            ..moment
        }
    }

    #[inline]
    fn moment(&self, time: f64) -> Moment {
        let rounds = self.setting.methods[usize::from(self.mode.blind)].has_grid();
        let lattice = if rounds { self.setting.launch.grid.cell() } else { 0.0 };
        let is_rounded = self.setting.resolution > 0.0;
        Moment {
            time,
            in_cell: false,
            is_rounded,
            born: 0,
            lattice,
            origin: self.present.last_event + lattice / 2.0,
        }
    }

    pub fn node_now(&self) -> Node {
        Node { time: self.present.now, ..Node::default() }
    }

    pub fn open_lattice(&mut self) {
        let (node, front) = (self.node_now(), &mut self.buffers.front);
        front.first_node = 0;
        if let Some(lattice) = &mut self.lattice {
            lattice.open(front.proxels.iter().map(|proxel| Node { state: proxel.key.state(), ..node }));
        }
        self.show_clocks();
    }

    /// The front must be the nodes that the lattice got last.
    pub fn show_clocks(&mut self) {
        if let Some(lattice) = self.lattice.as_mut().filter(|_| self.setting.launch.clocks_for.is_some()) {
            let keys = self.buffers.front.proxels.iter().map(|proxel| proxel.key);
            let marks = (1..self.present.marks.count()).map(|id| self.present.marks.get(id as u16));
            super::show_clocks(lattice, self.setting.lanes, keys, marks);
        }
    }

    pub fn set_belief(&mut self) {
        if let Some(lattice) = &mut self.lattice {
            let weights = || self.buffers.front.proxels.iter().map(|proxel| proxel.mass.full.to_f64());
            let scale = 1.0 / weights().sum::<f64>();
            lattice.belief.extend(weights().map(|weight| weight * scale));
        }
    }

    /// Ends the row.
    pub fn close(&mut self) -> Step {
        if let Some(variance) = self.present.inherited_variance.take() {
            /// The first rows pick out few of the proxels, which magnifies their noise.
            const SELECTIVITY: f64 = 100.0;
            (self.ledger.thinned, self.ledger.variance) =
                (true, self.ledger.variance + SELECTIVITY * variance);
        }
        let (ledger, present) = (&self.ledger, &mut *self.present);
        present.rows += 1;
        present.credit =
            (present.credit + ledger.work_per_row() - ledger.work as f64).clamp(0.0, MOST_CREDIT);
        present.echo = if ledger.thinned { 64 } else { present.echo.saturating_sub(1) };
        let lost = 1.0 - ledger.core_share;
        let doubt = if lost.abs() < 1e-3 { lost } else { (-ledger.core_share.ln()).min(50.0) };
        let thinning = (present.echo > 0).then_some(Thinning { drift: doubt, variance: ledger.variance });
        let error = if thinning.is_some() { 0.0 } else { ledger.loss_beyond(doubt.abs(), self.mode.care) };
        Step {
            ln_weight: ledger.ln_weight,
            error: ledger.dropped.max(error),
            tolerance: if ledger.has_grid { ledger.tolerance / 2.0 } else { ledger.tolerance },
            thinning,
            lossless: !(W::UNDERFLOWS || ledger.lossy),
            keeps_every_state: ledger.keeps_every_state && !ledger.lossy,
            has_sampled_firings: ledger.has_sampled_firings,
            work: ledger.work,
        }
    }
}
