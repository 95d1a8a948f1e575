//! Goodness of fit: whether a log looks like one that the model could have written.
//!
//! Before a row is shown to the filter, the filter says what it expects there ([`forecast`]). If the model
//! is right, the level of each outcome in its forecast is uniform and independent of the others.

mod forecast;

use super::{Analyst, Settings};
use crate::engine::Method;
use crate::ir::Model;
use crate::net::{ColumnId, Net, SymbolId};
use crate::trace::Trace;
use forecast::{Forecasts, Sampling};
use rayon::prelude::*;

/// The chance of blaming a model that is right.
const FALSE_ALARM: f64 = 0.01;
/// Fewer forecasts than this are not tested.
const FEWEST: usize = 10;
const SURPRISES: usize = 3;
/// Forecasts need no more than this, per row.
const TOLERANCE: f64 = 1e-3;

#[derive(Clone, Debug, Default)]
pub struct Adequacy<'t> {
    pub checks: Vec<Check>,
    /// The least likely rows, worst first.
    pub surprises: Vec<Surprise<'t>>,
    /// The median of the rows' shares of the log-likelihood.
    pub usual_share: f64,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub aspect: Aspect,
    pub forecasts: usize,
    pub p_value: f64,
    /// Whether that is too small to be chance, given how many checks there are.
    pub fails: bool,
}

#[derive(Clone, Debug)]
pub enum Aspect {
    /// The waits between events.
    Timing(Levels),
    Column(ColumnId, Levels),
    Symbol {
        symbol: SymbolId,
        observed: f64,
        expected: f64,
    },
}

/// Where outcomes fell in their forecasts.
#[derive(Clone, Debug)]
pub struct Levels {
    /// The share that fell in each tenth.
    pub tenths: [f64; 10],
    /// Standard normal if the model is right. Positive for outcomes that are too high, and too scattered.
    pub shift: f64,
    pub scatter: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Surprise<'t> {
    pub trace: &'t Trace,
    pub row: usize,
    pub share: f64,
}

impl<'t> Adequacy<'t> {
    /// Traces that the model cannot have produced are left out.
    pub fn judge(model: &Model, traces: &[&'t Trace], settings: &Settings) -> Adequacy<'t> {
        let method = Method::choose(model, settings, false);
        let settings =
            Settings { tolerance: Some(method.tolerance(settings).max(TOLERANCE)), ..settings.clone() };
        let sampling = Sampling::new(model.net(), method, traces);
        let forecast = |analyst: &mut Analyst, (index, &trace): (usize, &&'t Trace)| {
            Some((trace, analyst.forecast(trace, &sampling, index as u64).ok()?))
        };
        let forecasts = traces.par_iter().enumerate().map_init(|| Analyst::new(model, &settings), forecast);
        Adequacy::of(model.net(), &forecasts.flatten().collect::<Vec<_>>())
    }

    fn of(net: &Net, traces: &[(&'t Trace, Forecasts)]) -> Adequacy<'t> {
        let all = || traces.iter().map(|trace| &trace.1);
        let timing = Check::of_levels(wait_levels(all()), Aspect::Timing);
        let symbols = (0..net.symbols.len()).filter_map(|symbol| {
            let chances = all().flat_map(|forecasts| &forecasts.symbols);
            Check::of_symbol(symbol, chances.map(|(came, chances)| (*came == symbol, chances[symbol])))
        });
        let columns = (0..net.columns.len()).filter_map(|column| {
            let cells = all().flat_map(|forecasts| &forecasts.cells).filter(|cell| cell.0 == column);
            Check::of_levels(cells.map(|cell| cell.1).collect(), |levels| Aspect::Column(column, levels))
        });
        let mut checks: Vec<Check> = timing.into_iter().chain(symbols).chain(columns).collect();
        let threshold = FALSE_ALARM / checks.len() as f64;
        checks.iter_mut().for_each(|check| check.fails = check.p_value < threshold);

        let rows = || {
            traces.iter().flat_map(|(trace, forecasts)| {
                let listed = trace.rows.iter().enumerate().filter(|(_, row)| row.line > 0);
                listed.map(|(row, _)| Surprise { trace, row, share: forecasts.shares[row] })
            })
        };
        let mut shares: Vec<f64> = rows().map(|row| row.share).collect();
        let (middle, last) = (shares.len() / 2, SURPRISES.min(shares.len()).checked_sub(1));
        let Some(last) = last else { return Adequacy { checks, ..Adequacy::default() } };
        let [usual_share, limit] =
            [middle, last].map(|rank| *shares.select_nth_unstable_by(rank, f64::total_cmp).1);
        let mut surprises: Vec<Surprise> = rows().filter(|row| row.share <= limit).collect();
        surprises.sort_by(|a, b| a.share.total_cmp(&b.share));
        surprises.truncate(SURPRISES);
        Adequacy { checks, surprises, usual_share }
    }
}

/// Counted in expected events, the stretches that were forecast join up to a Poisson process of rate 1.
fn wait_levels<'f>(traces: impl Iterator<Item = &'f Forecasts>) -> Vec<f64> {
    let mut exposure = 0.0;
    let level = |&(expected, ends_in_event): &(f64, bool)| {
        exposure += expected;
        ends_in_event.then(|| -(-std::mem::take(&mut exposure)).exp_m1())
    };
    traces.flat_map(|forecasts| &forecasts.waits).filter_map(level).collect()
}

impl Check {
    /// Neyman's smooth test, on four Legendre polynomials.
    fn of_levels(levels: Vec<f64>, aspect: impl FnOnce(Levels) -> Aspect) -> Option<Check> {
        let count = levels.len() as f64;
        let (mut tenths, mut scores) = ([0.0; 10], [0.0; 4]);
        for level in &levels {
            tenths[((10.0 * level) as usize).min(9)] += 1.0 / count;
            let x = 2.0 * level - 1.0;
            let (mut before, mut legendre) = (1.0, x);
            for (score, k) in scores.iter_mut().zip([1.0, 2.0, 3.0, 4.0]) {
                *score += legendre * ((2.0 * k + 1.0) / count).sqrt();
                (before, legendre) = (legendre, ((2.0 * k + 1.0) * x * legendre - k * before) / (k + 1.0));
            }
        }
        let half = scores.iter().map(|score| score * score).sum::<f64>() / 2.0;
        (levels.len() >= FEWEST).then(|| Check {
            aspect: aspect(Levels { tenths, shift: scores[0], scatter: scores[1] }),
            forecasts: levels.len(),
            p_value: (-half).exp() * (1.0 + half),
            fails: false,
        })
    }

    /// Takes, for each event, whether it had this symbol and the chance of that.
    fn of_symbol(symbol: SymbolId, events: impl Iterator<Item = (bool, f64)>) -> Option<Check> {
        let (mut forecasts, mut observed, mut expected, mut variance) = (0, 0.0, 0.0, 0.0);
        for (came, chance) in events {
            (forecasts, observed) = (forecasts + 1, observed + f64::from(came));
            (expected, variance) = (expected + chance, variance + chance * (1.0 - chance));
        }
        // With few surprises to expect, they are Poisson rather than normal.
        let excess = (observed - expected) * if 2.0 * expected < forecasts as f64 { 1.0 } else { -1.0 };
        let excess = excess.signum() * (excess.abs() - 0.5).max(0.0);
        let surprises = (variance + excess).max(f64::MIN_POSITIVE);
        let deviance = 2.0 * (surprises * (surprises / variance).ln() - (surprises - variance));
        (forecasts >= FEWEST && variance > 0.0).then(|| Check {
            aspect: Aspect::Symbol { symbol, observed, expected },
            forecasts,
            p_value: libm::erfc((deviance.max(0.0) / 2.0).sqrt()),
            fails: false,
        })
    }
}
