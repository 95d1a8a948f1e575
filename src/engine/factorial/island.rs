//! Crowds that are sampled apart.
//!
//! Over a long log, all proxels of one crowd come to share their ancestors, so it knows only one version of
//! the past. Several small crowds know several, and together say how sure that past is.

use super::crowd::Crowd;
use super::drift::Offset;
use super::guide::Guide;
use super::heirs::Heirs;
use super::history::{Arrival, Stage};
use super::kernel::Kernels;
use super::meter::Meter;
use super::search::Search;
use crate::engine::{Step, Thinning};
use crate::ir::Fault;
use crate::law::Random;
use crate::trace::Row;

/// An island that has lately fallen this many nats behind another has lost track, and starts from that one.
const LOST: f64 = 100.0;
/// How much of an island's lead is left after a reading.
const MEMORY: f64 = 0.98;

#[derive(Clone)]
pub struct Island {
    pub crowd: Crowd,
    /// See [`Search::run`].
    sure_share: f64,
    /// By how many nats it has lately beaten the others.
    lead: f64,
}

/// What a stage is for every island.
pub struct Passage<'a> {
    pub kernels: &'a Kernels,
    pub meter: &'a Meter<'a>,
    pub guide: Guide<'a>,
    pub reading: Option<Row<'a>>,
    pub room: usize,
    pub records: bool,
}

/// An island after a stage.
#[derive(Clone)]
pub struct Landing {
    island: Island,
    /// Their sources are counted over all islands.
    arrivals: Vec<Arrival>,
    ln_weight: f64,
    work: u64,
}

impl Island {
    pub fn new(crowd: Crowd) -> Island {
        Island { crowd, sure_share: 0.0, lead: 0.0 }
    }

    /// `chosen` has each part's kernel for each proxel, and `first` is the number of proxels on earlier islands.
    /// `None` if no weight is left.
    pub fn cross(
        &self,
        passage: &Passage,
        chosen: &[u32],
        first: u32,
        mut random: Random,
    ) -> Result<Option<Landing>, Fault> {
        let (Passage { meter, guide, room, .. }, crowd) = (passage, &self.crowd);
        let slot = meter.guiding_drift().map(|drift| drift.0);
        let origin =
            |proxel| guide.origin(slot.map_or(Offset::default(), |slot| crowd.offsets_of(proxel)[slot]));
        let (mut search, mut sure_share) = (Search::new(passage.kernels, chosen, crowd), self.sure_share);
        let successors = search.run(guide, (0..crowd.len()).map(origin), *room, &mut sure_share, &mut random);

        let heirs = Heirs { crowd, search: &search, successors };
        let mut batch = heirs.batch(meter.totals());
        passage.reading.into_iter().try_for_each(|row| meter.read(row, &mut batch))?;
        Ok(heirs.settle(&batch, meter, guide, *room, random).map(|succession| Landing {
            arrivals: if passage.records { heirs.arrivals(&succession, first) } else { Vec::new() },
            ln_weight: succession.ln_weight,
            work: search.work + heirs.successors.len() as u64,
            island: Island { crowd: succession.crowd, sure_share, lead: self.lead + succession.ln_weight },
        }))
    }
}

/// Joins the landings. Returns the islands, what the stage adds to the row's step, and all arrivals, unless
/// no weight is left. By how much the islands together beat each alone shows what sampling loses.
pub fn gather(landings: Vec<Option<Landing>>) -> Option<(Vec<Island>, Step, Vec<Arrival>)> {
    let (alive, count) = (|| landings.iter().flatten(), landings.len() as f64);
    let best = alive().max_by(|a, b| a.island.lead.total_cmp(&b.island.lead))?;
    let largest = alive().map(|landing| landing.ln_weight).fold(f64::NEG_INFINITY, f64::max);
    let ln_weight =
        largest + (alive().map(|landing| (landing.ln_weight - largest).exp()).sum::<f64>() / count).ln();
    let shortfall =
        |landing: &Option<Landing>| landing.as_ref().map_or(LOST, |it| (ln_weight - it.ln_weight).min(LOST));
    let thinning = Thinning { drift: landings.iter().map(shortfall).sum::<f64>() / count, variance: 0.0 };
    let work = alive().map(|landing| landing.work).sum();
    let step = Step { ln_weight, work, thinning: (count > 1.0).then_some(thinning), ..Step::default() };

    let lead = best.island.lead;
    let is_fit = |landing: &Landing| landing.island.lead > lead - LOST;
    let rescue = (alive().filter(|landing| is_fit(landing)).count() < landings.len()).then(|| best.clone());
    let (mut islands, mut arrivals, mut first) = (Vec::new(), Vec::new(), 0);
    for landing in
        landings.into_iter().filter_map(|landing| landing.filter(is_fit).or_else(|| rescue.clone()))
    {
        arrivals.extend(
            landing.arrivals.into_iter().map(|arrival| Arrival { to: first + arrival.to, ..arrival }),
        );
        first += landing.island.crowd.len() as u32;
        islands.push(Island { lead: MEMORY * (landing.island.lead - lead), ..landing.island });
    }
    Some((islands, step, arrivals))
}

/// The proxels of all islands, each of which has the same weight.
pub fn stage(islands: &[Island], row: Option<usize>, time: f64, arrivals: Vec<Arrival>) -> Stage {
    let mut stage = Stage { row, time, arrivals, ..Stage::default() };
    for Island { crowd, .. } in islands {
        let total = crowd.weights.iter().sum::<f64>() * islands.len() as f64;
        stage.standings.extend(&crowd.standings);
        stage.weights.extend(crowd.weights.iter().map(|weight| weight / total));
    }
    stage
}
