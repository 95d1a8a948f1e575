//! Drawing one path after another.

use super::clocks::{Clocks, is_by};
use super::parts::{independent_parts, places_read, vars_matter};
use super::{Fault, Firing, Plan, Sample, Walk, Witness};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Expr, Scope};
use crate::law::Random;
use crate::net::{Drift, Measurement, Name, Net, Start, SymbolId, Timing, TransitionId};
use crate::trace::{Row, Rows};
use smallvec::SmallVec;

/// Samples paths of one net. A path depends only on the plan and on the generator that it is given.
#[derive(Clone, Debug)]
pub struct Simulator<'a> {
    net: &'a Net,
    walk: Walk<'a>,
    clocks: Clocks<'a>,
    /// With their priorities and weights, the highest priority first.
    immediates: Vec<(TransitionId, i32, &'a Expr)>,
    random: Random,
    /// The symbol and the cells of the row that is being made.
    symbol: Option<SymbolId>,
    cells: Vec<f64>,
    /// For each column, the offset of its `drift`.
    offsets: Vec<f64>,
    /// The marking at the last `observe` reading.
    previous: Vec<u32>,
    rows_left: usize,
    last_row: Option<f64>,
    /// The line that the last row has in a file with a header.
    line: u32,
    patience: usize,
}

const MOST_IMMEDIATES: usize = 2_000_000;
const MOST_FIRINGS_BETWEEN_ROWS: usize = 20_000_000;
/// A warm-up lasts this many firings, and this many of the slowest delays while the firings allow.
const WARM_UP_FIRINGS: std::ops::Range<usize> = 5_000..1_000_000;
const WARM_UP_DELAYS: f64 = 100.0;

impl<'a> Simulator<'a> {
    pub fn new(net: &'a Net) -> Simulator<'a> {
        let mut immediates: Vec<_> = (net.transitions.iter().enumerate())
            .filter_map(|(id, transition)| match &transition.timing {
                Timing::Immediate { weight, priority } => Some((id, *priority, weight)),
                _ => None,
            })
            .collect();
        immediates.sort_by_key(|immediate| std::cmp::Reverse(immediate.1));
        Simulator {
            net,
            walk: Walk::new(net),
            clocks: Clocks::new(net),
            immediates,
            random: Random::new(0, 0),
            symbol: None,
            cells: vec![f64::NAN; net.columns.len()],
            offsets: vec![0.0; net.columns.len()],
            previous: Vec::new(),
            rows_left: 0,
            last_row: None,
            line: 1,
            patience: usize::MAX,
        }
    }

    /// One that ends a run after this many timed firings in a row have written nothing.
    pub(crate) fn with_patience(self, patience: usize) -> Simulator<'a> {
        Simulator { patience, ..self }
    }

    /// One run, kept in memory.
    pub fn sample(&mut self, plan: &Plan, random: Random) -> Result<Sample, Fault> {
        let mut sample = Sample { rows: Rows::new(self.net), ..Sample::default() };
        sample.sensors = self.run(plan, random, &mut sample)?;
        Ok(sample)
    }

    /// One run, in constant memory. It also ends when nothing more can happen. Returns the true value of
    /// each sensor.
    pub fn run(
        &mut self,
        plan: &Plan,
        random: Random,
        witness: &mut impl Witness,
    ) -> Result<Vec<f64>, Fault> {
        let mut script = plan.script.into_iter().flat_map(Rows::iter).peekable();
        self.random = random;
        self.start(script.peek().map_or(&[], |row| row.inputs), witness)?;
        (self.rows_left, self.last_row, self.line) = (plan.events.unwrap_or(usize::MAX), None, 1);
        self.offsets.fill(0.0);
        self.remember_marking();
        let until = plan.until.unwrap_or(f64::INFINITY);
        let every = plan.every.filter(|&every| every > 0.0 && !self.net.observations.is_empty());
        let mut readings = 1.0;
        loop {
            let cue = script.peek().map_or(f64::INFINITY, |row| row.time);
            let reading = every.map_or(f64::INFINITY, |every| multiple(readings, every));
            let stop = cue.min(reading).min(until);
            self.run_until(stop, witness)?;
            if self.rows_left == 0 || stop.is_infinite() {
                break;
            }
            if let Some(row) = script.next_if(|row| row.time <= stop) {
                self.play(row, witness)?;
            } else if is_by(reading, stop) {
                readings += 1.0;
                self.observe(self.net.observations.iter())?;
                self.write_row(witness);
            } else {
                if self.last_row != Some(until) {
                    self.write_row(witness);
                }
                break;
            }
        }
        Ok(self.walk.sensors())
    }

    fn start(&mut self, inputs: &[f64], witness: &mut impl Witness) -> Result<(), Fault> {
        let net = self.net;
        if let Some(input) = net.inputs.get(inputs.len()) {
            let message = format!("the input `{}` has no value to simulate with", input.name);
            return Err(Box::new(Diagnostic::new(Code::Value, input.name.span, message)));
        }
        let mut marking: Vec<u32> = net.places.iter().map(|place| place.tokens).collect();
        let mut vars = vec![0.0; net.vars.len()];
        self.walk.begin(0.0, &marking, &vars, inputs);
        for outcomes in &net.initial.choices {
            let name = Name { text: "initial".into(), ..Name::default() };
            let chosen = self.choose(outcomes.iter().map(|outcome| &outcome.probability), &name)?;
            for &(place, count) in &outcomes[chosen].gives {
                marking[place] = marking[place].saturating_add(count);
            }
        }
        for (index, var) in net.vars.iter().enumerate() {
            let law = var.start.law(&Scope { marking: &marking, vars: &vars, ..self.walk.state() });
            let fault =
                |error| self.walk.fault(Code::Value, var.name.span, format!("in `{}`, {error}", var.name));
            vars[index] = law.map_err(fault)?.sample(&mut self.random);
        }
        self.walk.begin(0.0, &marking, &vars, inputs);
        self.symbol = None;
        self.cells.fill(f64::NAN);
        self.clocks.clear();
        self.clocks.update_all(&self.walk, &mut self.random)?;
        match net.initial.start {
            Some((Start::Steady, span)) => self.warm_up(span)?,
            _ => self.settle(false, witness)?,
        }
        for (transition, age) in &net.initial.ages {
            self.clocks.set_age(*transition, age.eval(&self.walk.state()), &self.walk, &mut self.random)?;
        }
        Ok(())
    }

    /// Runs until the start is forgotten, and makes a random later instant time 0.
    fn warm_up(&mut self, span: Span) -> Result<(), Fault> {
        self.rows_left = usize::MAX;
        let (fresh, accounts) = (self.walk.state().marking.to_vec(), self.walk.state().vars.to_vec());
        self.settle(false, &mut ())?;
        let long_enough = self.stagger() + WARM_UP_DELAYS * self.clocks.slowest();
        for events in 0..WARM_UP_FIRINGS.end {
            if events >= WARM_UP_FIRINGS.start && self.walk.now() >= long_enough {
                break;
            }
            if !self.step(f64::INFINITY, &mut ())? {
                return Err(self.walk.fault(
                    Code::Value,
                    span,
                    "there is no steady state: the net dies out".into(),
                ));
            }
        }
        let start = self.walk.now() * (1.0 + self.random.uniform());
        self.run_until(start, &mut ())?;
        let state = self.walk.state();
        let (mut marking, inputs) = (state.marking.to_vec(), state.inputs.to_vec());
        // What only counts has no long run, and counts from time 0.
        let vars = if vars_matter(self.net) { state.vars.to_vec() } else { accounts };
        let counters = places_read(self.net).into_iter().enumerate().filter(|(_, is_read)| !is_read);
        counters.for_each(|(place, _)| marking[place] = fresh[place]);
        self.walk.begin(0.0, &marking, &vars, &inputs);
        self.clocks.rebase(start);
        Ok(())
    }

    /// Holds up each independent part for a time of its own, since clockwork that starts together would stay
    /// in step for ever. Returns the longest of these times.
    fn stagger(&mut self) -> f64 {
        let parts = independent_parts(self.net);
        let hold_up = |part: &Vec<TransitionId>| {
            let reach = WARM_UP_DELAYS / 2.0 * self.clocks.slowest_aging(part, &self.walk);
            // The sum of two draws is much more even over a cycle than one.
            let time = reach * (self.random.uniform() + self.random.uniform());
            self.clocks.postpone(part, time);
            time
        };
        parts.iter().map(hold_up).fold(0.0, f64::max)
    }

    fn run_until(&mut self, stop: f64, witness: &mut impl Witness) -> Result<(), Fault> {
        let (mut rows_left, mut silent) = (self.rows_left, 0);
        while self.rows_left > 0 && self.step(stop, witness)? {
            silent = if std::mem::replace(&mut rows_left, self.rows_left) == self.rows_left {
                silent + 1
            } else {
                0
            };
            if silent == self.patience {
                self.rows_left = 0;
            } else if silent > MOST_FIRINGS_BETWEEN_ROWS && stop.is_infinite() {
                let mut fault =
                    self.walk.fault(Code::Limit, Span::default(), format!("{silent} firings wrote no row"));
                fault.help = Some("give a time to stop at".into());
                return Err(fault);
            }
        }
        Ok(())
    }

    /// Goes to the next crossing or timed firing, if there is one by `stop`, and otherwise to `stop`.
    #[inline]
    fn step(&mut self, stop: f64, witness: &mut impl Witness) -> Result<bool, Fault> {
        let next = self.clocks.next().filter(|next| is_by(next.0, stop));
        let until = next.map_or(stop, |next| next.0.min(stop));
        if until > self.walk.now() {
            let crossed = self.walk.wait(until)?;
            self.clocks.after_waiting(&self.walk, &mut self.random)?;
            // A clock that ends at a crossing fires before the immediates that the crossing enables.
            let is_due = next.is_some_and(|next| self.walk.now() >= until && self.clocks.is_enabled(next.1));
            if !is_due {
                self.settle(false, witness)?;
                return Ok(crossed || next.is_some());
            }
        }
        let Some((_, transition)) = next else { return Ok(false) };
        self.walk.keep_pace()?;
        self.fire(transition, true, witness)?;
        self.settle(true, witness)?;
        if self.symbol.is_some() {
            self.write_row(witness);
        }
        Ok(true)
    }

    /// Plays a row of the script, and logs it if it has anything to say.
    fn play(&mut self, row: Row, witness: &mut impl Witness) -> Result<(), Fault> {
        for (id, transition) in self.net.transitions.iter().enumerate() {
            if matches!(transition.timing, Timing::On(symbol) if row.symbol == Some(symbol)) {
                self.symbol = row.symbol;
                if self.clocks.is_enabled(id) {
                    self.fire(id, false, witness)?;
                    self.settle(false, witness)?;
                }
            }
        }
        let has_news = row.inputs != self.walk.state().inputs;
        let has_first_inputs = self.last_row.is_none() && !row.inputs.is_empty();
        if has_news {
            self.walk.set_inputs(row.inputs);
            self.clocks.update_all(&self.walk, &mut self.random)?;
            self.settle(false, witness)?;
        }
        self.observe(
            self.net.observations.iter().filter(|reading| !row.measurements[reading.column].is_nan()),
        )?;
        if has_news
            || has_first_inputs
            || self.symbol.is_some()
            || self.cells.iter().any(|cell| !cell.is_nan())
        {
            self.write_row(witness);
        }
        Ok(())
    }

    /// Fires immediates until none is enabled.
    #[inline]
    fn settle(&mut self, may_emit: bool, witness: &mut impl Witness) -> Result<(), Fault> {
        let mut looping = Vec::new();
        for count in 0..MOST_IMMEDIATES {
            let Some(transition) = self.next_immediate()? else { return Ok(()) };
            self.fire(transition, may_emit, witness)?;
            if count + 1000 > MOST_IMMEDIATES && !looping.contains(&transition) {
                looping.push(transition);
            }
        }
        // On a threshold, each marking's flow may enable the immediate that leads to the other.
        if looping.iter().all(|&id| self.net.transitions[id].assignments.is_empty()) {
            self.walk.blame_crossing()?;
        }
        looping.sort_unstable();
        let names = quoted_list(looping.iter().map(|&id| &self.net.transitions[id].name), "and");
        let span = self.net.transitions[looping[0]].name.span;
        Err(self.walk.fault(Code::EndlessImmediates, span, format!("the loop of {names} is never left")))
    }

    #[inline]
    fn next_immediate(&mut self) -> Result<Option<TransitionId>, Fault> {
        let mut rivals: SmallVec<[(TransitionId, f64); 4]> = SmallVec::new();
        let mut highest = None;
        for &(id, priority, weight) in
            self.immediates.iter().filter(|immediate| self.clocks.is_enabled(immediate.0))
        {
            if *highest.get_or_insert(priority) > priority {
                break;
            }
            let (weight, name) = (weight.eval(&self.walk.state()), &self.net.transitions[id].name);
            if !(0.0..f64::INFINITY).contains(&weight) {
                return Err(self.walk.fault(
                    Code::Value,
                    name.span,
                    format!("the weight of `{name}` is {weight}"),
                ));
            }
            rivals.push((id, weight));
        }
        let chosen =
            if rivals.len() > 1 { self.random.pick(rivals.iter().map(|rival| rival.1)) } else { None };
        Ok(rivals.get(chosen.unwrap_or(0)).map(|rival| rival.0))
    }

    #[inline]
    fn fire(&mut self, id: TransitionId, may_emit: bool, witness: &mut impl Witness) -> Result<(), Fault> {
        let transition = &self.net.transitions[id];
        let name = &transition.name;
        let outcome = self.choose(transition.outcomes.iter().map(|outcome| &outcome.probability), name)?;
        let emission =
            self.choose(transition.emissions.iter().map(|emission| &emission.probability), name)?;
        let symbol = transition.emissions[emission].symbol;
        if symbol.is_some() {
            if !may_emit {
                let what = format!("`{name}` emits with no timed firing before it");
                return Err(self.walk.fault(Code::UntimedEmission, name.span, what));
            }
            if std::mem::replace(&mut self.symbol, symbol).is_some() {
                let what = format!("`{name}` emits a second symbol");
                return Err(self.walk.fault(Code::DoubleEmission, name.span, what));
            }
            self.measure(transition.measurements.iter())?;
        }
        let firing = Firing { time: self.walk.now(), transition: id, outcome, symbol };
        self.walk.fire(firing)?;
        witness.firing(firing, &self.walk.state());
        self.clocks.after_firing(id, &self.walk, &mut self.random)
    }

    #[inline]
    fn choose(
        &mut self,
        options: impl ExactSizeIterator<Item = &'a Expr>,
        owner: &Name,
    ) -> Result<usize, Fault> {
        if options.len() == 1 {
            return Ok(0);
        }
        let chances: SmallVec<[f64; 8]> = options.map(|chance| chance.eval(&self.walk.state())).collect();
        let is_sound =
            chances.iter().all(|&p| p >= -1e-9) && (chances.iter().sum::<f64>() - 1.0).abs() <= 1e-6;
        self.random.pick(chances.iter().copied()).filter(|_| is_sound).ok_or_else(|| {
            let what = format!("the probabilities of `{owner}` are {chances:?}");
            self.walk.fault(Code::Probabilities, owner.span, what)
        })
    }

    fn observe(&mut self, observations: impl Iterator<Item = &'a Measurement>) -> Result<(), Fault> {
        let mut observations = observations.peekable();
        if observations.peek().is_some() {
            self.measure(observations)?;
            self.remember_marking();
        }
        Ok(())
    }

    fn remember_marking(&mut self) {
        self.walk.state().marking.clone_into(&mut self.previous);
    }

    #[inline]
    fn measure(&mut self, measurements: impl Iterator<Item = &'a Measurement>) -> Result<(), Fault> {
        for Measurement { column, law, drift, span } in measurements {
            let (name, offset) = (&self.net.columns[*column].name, &mut self.offsets[*column]);
            let fault = |error| self.walk.fault(Code::Value, *span, format!("in `{name}`, {error}"));
            let scope = Scope { previous: &self.previous, ..self.walk.state() };
            if let Some(Drift { step, keep }) = drift {
                *offset =
                    keep.eval(&scope) * *offset + step.law(&scope).map_err(fault)?.sample(&mut self.random);
            }
            self.cells[*column] = *offset + law.law(&scope).map_err(fault)?.sample(&mut self.random);
        }
        Ok(())
    }

    #[inline]
    fn write_row(&mut self, witness: &mut impl Witness) {
        self.line = self.line.saturating_add(1);
        let state = self.walk.state();
        let time = self.net.resolution.map_or(state.now, |step| multiple((state.now / step).round(), step));
        let row = Row {
            time,
            symbol: self.symbol.take(),
            measurements: &self.cells,
            inputs: state.inputs,
            line: self.line,
        };
        self.rows_left = if witness.row(row, &state).is_break() { 0 } else { self.rows_left - 1 };
        self.last_row = Some(state.now);
        self.cells.fill(f64::NAN);
    }
}

/// `count * step`, such that three tenths are 0.3.
fn multiple(count: f64, step: f64) -> f64 {
    let per_unit = step.recip();
    if per_unit.fract() == 0.0 { count / per_unit } else { count * step }
}
