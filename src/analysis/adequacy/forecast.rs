//! Asking the filter what it expects of a row, by trying rows that did not happen.

use crate::analysis::posterior::Posterior;
use crate::analysis::{Analyst, Failure};
use crate::engine::{Engine, Lattice, Method, Mode};
use crate::expr::{Leaf, Scope};
use crate::ir::Catalog;
use crate::law::Random;
use crate::net::{ColumnId, Measurement, Net, SymbolId};
use crate::trace::{Opening, Row, Trace};

/// What was forecast for some rows of one trace.
#[derive(Clone, Debug, Default)]
pub struct Forecasts {
    /// For the stretch before a row: the events expected in it while none came, and whether one ended it.
    pub(super) waits: Vec<(f64, bool)>,
    /// The symbol that came, and the chance of each.
    pub(super) symbols: Vec<(SymbolId, Vec<f64>)>,
    /// The level of a measurement in its forecast.
    pub(super) cells: Vec<(ColumnId, f64)>,
    /// For every row, its share of the log-likelihood.
    pub(super) shares: Vec<f64>,
}

/// Which rows are forecast. Each takes several steps, so of a long log only some are.
pub struct Sampling {
    share: f64,
}

impl Sampling {
    pub fn new(net: &Net, method: Method, traces: &[&Trace]) -> Sampling {
        let steps = match method {
            Method::Conversive | Method::Markov => 3000,
            Method::Grid | Method::Hybrid | Method::Factorial => 1200,
        };
        let wanted = (steps / (2 + net.emitted().len())).max(200);
        Sampling { share: wanted as f64 / traces.iter().map(|trace| trace.rows.len()).sum::<usize>() as f64 }
    }
}

impl Analyst<'_> {
    /// `stream` tells the trace's random numbers from those of the others.
    pub(super) fn forecast(
        &mut self,
        trace: &Trace,
        sampling: &Sampling,
        stream: u64,
    ) -> Result<Forecasts, Failure> {
        let (net, job) = (self.model.net(), self.job(&trace.rows, trace.opening, usize::MAX));
        let mut engine = self.borrow_engine(false)?;
        let finenesses = job.first_finenesses();
        let fineness = finenesses[if job.method == Method::Hybrid { 0 } else { finenesses.len() / 2 }];
        let mut forward = job.begin(&mut *engine, fineness)?;
        forward.shares = Some(Vec::new());
        let mut prober = Prober {
            net,
            emitted: net.emitted(),
            blank: vec![f64::NAN; net.columns.len()],
            inputs: &job.launch.inputs,
            since: 0.0,
            random: Random::new(0, stream),
            forecasts: Forecasts::default(),
        };
        for (index, row) in trace.rows.iter().enumerate() {
            let is_given = index == 0 && trace.opening == Opening::AtFirstRow;
            if prober.random.uniform() < sampling.share && !is_given {
                let before = engine.save();
                prober.event(&mut *engine, row);
                engine.restore(&before);
                if row.measurements.iter().any(|cell| !cell.is_nan()) {
                    prober.cells(&mut *engine, row);
                    engine.restore(&before);
                }
            }
            forward.push(&mut *engine, row, None)?;
            (prober.inputs, prober.since) = (row.inputs, row.time);
        }
        self.return_engine(engine, false);
        Ok(Forecasts { shares: forward.shares.take().unwrap_or_default(), ..prober.forecasts })
    }
}

/// Its steps leave the engine in need of being restored.
struct Prober<'a> {
    net: &'a Net,
    emitted: Vec<SymbolId>,
    blank: Vec<f64>,
    /// The inputs and the time of the row before.
    inputs: &'a [f64],
    since: f64,
    random: Random,
    forecasts: Forecasts,
}

impl Prober<'_> {
    fn event(&mut self, engine: &mut dyn Engine, row: Row) {
        if self.emitted.is_empty() {
            return;
        }
        let unrounded = self.unrounded(row.time);
        let quiet = Row { symbol: None, measurements: &self.blank, inputs: self.inputs, ..row };
        let ln_weight = |engine: &mut dyn Engine, row| {
            engine.step(row, Mode::default(), None).map_or(f64::NEG_INFINITY, |step| step.ln_weight)
        };
        let came = row.symbol.filter(|symbol| self.emitted.contains(symbol));
        let ln_unrounded = unrounded.filter(|_| came.is_some()).map(|time| {
            let before = engine.save();
            let ln_quiet = ln_weight(engine, Row { time, ..quiet });
            engine.restore(&before);
            ln_quiet
        });
        let ln_quiet = ln_weight(engine, quiet);
        self.forecasts.waits.push((-ln_unrounded.unwrap_or(ln_quiet).min(0.0), came.is_some()));
        let Some(came) = came.filter(|_| self.emitted.len() > 1 && ln_quiet.is_finite()) else { return };
        let (waited, mut chances) = (engine.save(), vec![0.0; self.net.symbols.len()]);
        for &symbol in &self.emitted {
            engine.restore(&waited);
            chances[symbol] = ln_weight(engine, Row { symbol: Some(symbol), ..quiet }).exp();
        }
        let total: f64 = chances.iter().sum();
        if total.is_normal() {
            self.forecasts.symbols.push((came, chances.iter().map(|chance| chance / total).collect()));
        }
    }

    /// A random time behind a rounded stamp. The stamps themselves would give waits only a few levels.
    fn unrounded(&mut self, stamp: f64) -> Option<f64> {
        let half = self.net.resolution? / 2.0;
        let earliest = self.since.max(stamp - half);
        Some(earliest + self.random.uniform() * (stamp + half - earliest))
    }

    /// Each cell is forecast from the row's event, but not from its other cells.
    fn cells(&mut self, engine: &mut dyn Engine, row: Row) {
        let mut lattice = Lattice::default();
        if engine.step(Row { measurements: &self.blank, ..row }, Mode::default(), Some(&mut lattice)).is_err()
        {
            return;
        }
        let params = self.net.param_values();
        let ties: Vec<f64> = row.measurements.iter().map(|_| self.random.uniform()).collect();
        let mut levels = Levels { row, ties, sums: vec![(0.0, 0.0); row.measurements.len()] };
        let scope = Scope { params: &params, now: row.time, ..Scope::default() };
        self.observed(&lattice, engine.catalog(), Scope { inputs: row.inputs, ..scope }, &mut levels);
        self.carried(&lattice, engine.catalog(), Scope { inputs: self.inputs, ..scope }, &mut levels);
        let complete = levels.sums.iter().enumerate().filter(|(_, sum)| sum.1 > 0.99);
        self.forecasts.cells.extend(complete.map(|(column, (level, weight))| (column, level / weight)));
    }

    /// The `observe` columns. Uncertain vars are taken at five points each, one var at a time.
    fn observed(&self, lattice: &Lattice, catalog: &Catalog, scope: Scope, levels: &mut Levels) {
        let width = lattice.moments.len() / lattice.belief.len().max(1);
        for (exit, (node, &belief)) in lattice.exits().zip(&lattice.belief).enumerate() {
            let scope = Scope { marking: catalog.marking(lattice.nodes()[node].state), ..scope };
            let moments = &lattice.moments[exit * width..][..width];
            let mut vars: Vec<f64> = moments.iter().map(|moments| moments.mean).collect();
            for observed in self.net.observations.iter().filter(|observed| !observed.has_memory()) {
                let is_read = |var: &usize| observed.law.reads(&|leaf| leaf == Leaf::Var(*var));
                let read: Vec<usize> = (0..width.min(self.net.vars.len())).filter(is_read).collect();
                if read.is_empty() {
                    levels.add(observed, &scope, belief);
                }
                for &var in &read {
                    for (offset, weight) in GAUSS_HERMITE {
                        vars[var] += offset * (read.len() as f64).sqrt() * moments[var].sd;
                        levels.add(
                            observed,
                            &Scope { vars: &vars, ..scope },
                            belief * weight / read.len() as f64,
                        );
                        vars[var] = moments[var].mean;
                    }
                }
            }
        }
    }

    /// The `with` columns.
    fn carried(&self, lattice: &Lattice, catalog: &Catalog, scope: Scope, levels: &mut Levels) {
        let mut posterior = Posterior::default();
        posterior.spread(lattice, 1e-10);
        for flow in posterior.flows(lattice) {
            let moved = flow.label.moved().map(|id| catalog.get(id));
            let emitter = moved.and_then(|moved| moved.emitter(self.net, catalog.marking(moved.from)));
            let Some((emitter, marking)) = emitter else { continue };
            for measured in &self.net.transitions[emitter].measurements {
                levels.add(measured, &Scope { marking: &marking, ..scope }, flow.mass);
            }
        }
    }
}

const GAUSS_HERMITE: [(f64, f64); 5] = [
    (-2.856_970, 0.011_257),
    (-1.355_626, 0.222_076),
    (0.0, 0.533_334),
    (1.355_626, 0.222_076),
    (2.856_970, 0.011_257),
];

/// The levels of a row's cells in mixtures of laws.
struct Levels<'r> {
    row: Row<'r>,
    /// For each column, the share of a value's own mass that counts as below it.
    ties: Vec<f64>,
    /// For each column, the weighted sum of levels and the sum of weights.
    sums: Vec<(f64, f64)>,
}

impl Levels<'_> {
    /// A law that reads vars which the scope lacks is left out.
    fn add(&mut self, measured: &Measurement, scope: &Scope, weight: f64) {
        let (column, value) = (measured.column, self.row.measurements[measured.column]);
        if value.is_nan()
            || (scope.vars.is_empty() && measured.law.reads(&|leaf| matches!(leaf, Leaf::Var(_))))
        {
            return;
        }
        let Ok(law) = measured.law.law(scope) else { return };
        let below = law.cdf(value - 1e-9 * value.abs().max(1e-3));
        self.sums[column].0 += weight * (below + self.ties[column] * (law.cdf(value) - below));
        self.sums[column].1 += weight;
    }
}
