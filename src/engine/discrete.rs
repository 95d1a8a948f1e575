//! The engine for models without vars: it puts a row's stages in order, and picks the size of keys and
//! the kind of weight.

use super::conversive::{Curves, Express, MOST_TRANSITIONS, Riders};
use super::proxels::{Buffers, Cut, Key, Ledger, Mass, Pass, Present, Proxel, Setting, Weight, Wide};
use super::steady::Member;
use super::{
    Beliefs, Care, Chain, Checkpoint, Engine, Failure, Lattice, Launch, MOST_LEAPING_STATES, Method, Mode,
    Settings, Step,
};
use crate::diagnostic::{Code, quoted_list};
use crate::ir::{Catalog, Fault, Model};
use crate::net::Start;
use crate::trace::{Opening, Row};
use std::sync::Arc;

pub fn engine<'m>(model: &'m Model, settings: &Settings) -> Result<Box<dyn Populated + 'm>, Fault> {
    match model.lane_count() {
        lanes if lanes <= Key::<2>::LANES => Ok(Box::new(Discrete::<2>::new(model, settings))),
        lanes if lanes <= Key::<5>::LANES => Ok(Box::new(Discrete::<5>::new(model, settings))),
        lanes if lanes <= Key::<64>::LANES => Ok(Box::new(Discrete::<64>::new(model, settings))),
        lanes => {
            let clocks = model.net().transitions.iter().zip(model.lanes()).filter(|clock| clock.1.is_some());
            let names = quoted_list(clocks.map(|clock| &clock.0.name), "and");
            let message = format!(
                "{lanes} clocks with an age may run at once, and {} is the most: {names}",
                Key::<64>::LANES
            );
            Err(Fault::new(Code::Limit, message).help("make some delays exponential, or split the model"))
        }
    }
}

/// An engine that can show its proxels.
pub trait Populated: Engine {
    /// After a step into the future.
    fn members(&mut self) -> Vec<Member>;
}

struct Discrete<'m, const N: usize> {
    setting: Setting<'m, N>,
    present: Present,
    curves: Curves,
    /// The proxels are in one of these.
    plain: Buffers<N, f64>,
    wide: Buffers<N, Wide>,
    is_wide: bool,
    /// Or they ride here, in a model that allows it. It is made when first tried, as its tables are large.
    express: Option<Express<N>>,
    allows_express: bool,
    /// Blank ones, for the rows of the log and for the future.
    ledgers: [Ledger; 2],
}

struct Saved<const N: usize> {
    present: Present,
    inputs: Vec<f64>,
    plain: Vec<Proxel<N, f64>>,
    wide: Vec<Proxel<N, Wide>>,
    riders: Riders<N>,
}

/// Runs the same code on a pass with either kind of weight.
macro_rules! with_pass {
    ($engine:ident, $mode:expr, $lattice:expr, |$pass:ident| $body:expr) => {{
        let Discrete { setting, present, curves, plain, wide, is_wide, ledgers, .. } = $engine;
        let ledger = ledgers[usize::from($mode.blind)];
        if *is_wide {
            let mut $pass =
                Pass { setting, present, curves, buffers: wide, lattice: $lattice, mode: $mode, ledger };
            $body
        } else {
            let mut $pass =
                Pass { setting, present, curves, buffers: plain, lattice: $lattice, mode: $mode, ledger };
            $body
        }
    }};
}

impl<'m, const N: usize> Discrete<'m, N> {
    fn new(model: &'m Model, settings: &Settings) -> Self {
        let setting = Setting::new(model, settings);
        Discrete {
            ledgers: setting.methods.map(|method| Ledger::new(method.tolerance(settings), method.has_grid())),
            setting,
            present: Present::default(),
            curves: Curves::default(),
            plain: Buffers::default(),
            wide: Buffers::default(),
            is_wide: false,
            express: None,
            allows_express: false,
        }
    }

    /// Whether events are all that the log can hold, and no clock pauses or ends at a known instant.
    fn is_plain(&self) -> bool {
        let (model, net) = (self.setting.model, self.setting.model.net());
        self.setting.methods[0] == Method::Conversive
            && model.mixes()
            && self.setting.laws().count() <= MOST_TRANSITIONS
            && !model.can_pause()
            && net.columns.is_empty()
            && net.inputs.is_empty()
            && self.setting.laws().all(|law| law.delay.atoms().is_empty())
    }

    /// If it does not take the row, it leaves the proxels in the general front.
    #[inline]
    fn try_express(
        &mut self,
        row: Row,
        mode: Mode,
        lattice: Option<&mut Lattice>,
    ) -> Result<Option<Step>, Fault> {
        if N > 2 || !self.allows_express || self.present.rows < self.present.express_from || self.is_wide {
            return Ok(None);
        }
        let Discrete { setting, present, curves, plain: buffers, express, ledgers, .. } = self;
        let express = express.get_or_insert_with(Express::default);
        let symbol = row.symbol.filter(|_| row.time > present.now && mode.care < Care::WARY && !mode.blind);
        let mut pass = Pass { setting, present, curves, buffers, lattice, mode, ledger: ledgers[0] };
        match symbol {
            Some(symbol) => return Ok(pass.express(express, symbol, row.time)?.then(|| pass.close())),
            None if express.is_running() => pass.alight(express),
            None => {}
        }
        pass.present.express_from = pass.present.rows + 4;
        Ok(None)
    }

    /// Groups of states are pruned apart, and can then differ by more than a float can hold.
    fn choose_weights(&mut self, care: Care) {
        let is_wide = care >= Care::WARY || !self.setting.model.mixes();
        match (std::mem::replace(&mut self.is_wide, is_wide), is_wide) {
            (false, true) => convert(&mut self.plain.front.proxels, &mut self.wide.front.proxels),
            (true, false) => convert(&mut self.wide.front.proxels, &mut self.plain.front.proxels),
            _ => {}
        }
    }
}

impl<const N: usize> Populated for Discrete<'_, N> {
    fn members(&mut self) -> Vec<Member> {
        if self.is_wide {
            self.wide.front.members(&self.setting, &self.present)
        } else {
            self.plain.front.members(&self.setting, &self.present)
        }
    }
}

impl<const N: usize> Engine for Discrete<'_, N> {
    fn start(&mut self, launch: &Launch, lattice: Option<&mut Lattice>) -> Result<Start, Fault> {
        if self.setting.begin(launch)? {
            (self.curves, self.express) = Default::default();
            self.plain.adopt_laws(&self.setting);
            self.wide.adopt_laws(&self.setting);
        }
        let mode = Mode::default();
        self.choose_weights(mode.care);
        self.present = Present::default();
        self.express.iter_mut().for_each(|express| express.restore(&Riders::default()));
        self.allows_express = self.is_plain();
        let population =
            launch.steady.clone().map(|long_run| long_run?.population(launch.grid.fineness)).transpose()?;
        with_pass!(self, mode, lattice, |pass| pass.start(population.as_deref()))?;
        Ok(if population.is_some() { Start::Steady } else { Start::Fresh })
    }

    fn step(&mut self, row: Row, mode: Mode, mut lattice: Option<&mut Lattice>) -> Result<Step, Failure> {
        if let Some(step) = self.try_express(row, mode, lattice.as_deref_mut())? {
            return Ok(step);
        }
        self.choose_weights(mode.care);
        with_pass!(self, mode, lattice, |pass| pass.row(row))
    }

    fn save(&mut self) -> Checkpoint {
        let saved = Saved {
            present: self.present.clone(),
            inputs: self.setting.space.inputs().to_vec(),
            plain: self.plain.front.proxels.clone(),
            wide: self.wide.front.proxels.clone(),
            riders: self.express.as_ref().map(Express::save).unwrap_or_default(),
        };
        let proxels =
            size_of_val(&saved.plain[..]) + size_of_val(&saved.wide[..]) + size_of_val(&saved.riders.0[..]);
        Checkpoint {
            bytes: size_of_val(&saved) + proxels + saved.present.marks.bytes(),
            state: Box::new(saved),
        }
    }

    fn restore(&mut self, checkpoint: &Checkpoint) {
        let saved: &Saved<N> = checkpoint.state.downcast_ref().expect("the checkpoint is this engine's");
        self.present.clone_from(&saved.present);
        self.setting.set_inputs(&saved.inputs);
        self.plain.front.proxels.clone_from(&saved.plain);
        self.wide.front.proxels.clone_from(&saved.wide);
        if self.express.is_some() || !saved.riders.0.is_empty() {
            self.express.get_or_insert_with(Express::default).restore(&saved.riders);
        }
        self.is_wide = !saved.wide.is_empty();
    }

    fn catalog(&self) -> &Catalog {
        self.setting.space.catalog()
    }

    fn tell_belief(&self, beliefs: &mut Beliefs) {
        if self.is_wide {
            beliefs.push(self.wide.front.belief())
        } else {
            beliefs.push(self.plain.front.belief())
        }
    }

    fn chain(&mut self) -> Option<Arc<Chain>> {
        let (is_markov, mode) = (self.setting.methods[0] == Method::Markov, Mode::default());
        is_markov.then(|| with_pass!(self, mode, None, |pass| pass.chain(MOST_LEAPING_STATES)))?
    }
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    fn row(&mut self, row: Row) -> Result<Step, Failure> {
        let observations = &self.setting.model.net().observations;
        let is_observed =
            observations.iter().any(|observation| !row.measurements[observation.column].is_nan());
        let intervention = row.symbol.filter(|&symbol| !self.setting.interventions[symbol].is_empty());
        let symbol = row.symbol.filter(|_| intervention.is_none());
        let is_given =
            self.present.rows == 0 && self.setting.launch.opening == Opening::AtFirstRow && symbol.is_some();
        self.open_lattice();
        let method = self.setting.methods[usize::from(self.mode.blind)];
        match method {
            Method::Grid => self.wait_in_cells(row)?,
            Method::Markov if self.wait_in_jumps(row)? => {
                self.set_belief();
                return Ok(self.close());
            }
            _ => {}
        }
        if symbol.is_some() || method == Method::Conversive {
            let cut = if is_observed { Cut::Nothing } else { Cut::Light { share: 1.0 } };
            // In the long run, that an event comes now tells which clocks were due.
            self.event(row, symbol, !is_given || self.setting.launch.steady.is_some(), cut)?;
        }
        if is_given {
            self.ledger.ln_weight = 0.0;
        }
        if let Some(symbol) = intervention {
            self.intervene(symbol)?;
        }
        if !row.inputs.is_empty() {
            self.change_inputs(row.inputs)?;
        }
        if is_observed {
            self.observe(row)?;
        }
        self.tidy_marks()?;
        self.set_belief();
        Ok(self.close())
    }
}

fn convert<const N: usize, A: Weight, B: Weight>(from: &mut Vec<Proxel<N, A>>, to: &mut Vec<Proxel<N, B>>) {
    let weight = |weight: A| B::from_wide(weight.to_wide());
    let mass = |mass: Mass<A>| Mass { full: weight(mass.full), core: weight(mass.core) };
    to.extend(from.drain(..).map(|proxel| Proxel { key: proxel.key, mass: mass(proxel.mass) }));
}
