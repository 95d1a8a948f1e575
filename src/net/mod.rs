//! The flat net that checking produces: no components, loops, arrays or units, but every span.
//!
//! All times are in the model's unit.

mod distribution;
mod guard;
mod layout;
mod sensor;
mod stroke;
mod text;
mod transition;
mod unit;

use crate::diagnostic::Span;
use crate::expr::{Expr, Leaf};
pub use distribution::{Distribution, Family};
pub use guard::GuardArcs;
pub use layout::{Condition, Layout, SymbolSource, TimeForm};
pub use sensor::{Event, Measure, Sensor};
pub use stroke::{AXES, Feature, Resampling, Stroke, Typical};
pub use text::{number_text, significant};
pub use transition::{Emission, Outcome, Race, Timing, Tokens, Transition};
pub use unit::TimeUnit;

pub type ParamId = usize;
pub type SymbolId = usize;
pub type PlaceId = usize;
pub type VarId = usize;
pub type TransitionId = usize;
pub type ColumnId = usize;

/// A checked model. Lists are in the order of writing.
#[derive(Clone, Debug, Default)]
pub struct Net {
    pub doc: String,
    pub time_unit: Option<TimeUnit>,
    /// What the log's stamps are rounded to.
    pub resolution: Option<f64>,
    pub params: Vec<Param>,
    pub inputs: Vec<Input>,
    pub symbols: Vec<Symbol>,
    pub places: Vec<Place>,
    pub vars: Vec<Var>,
    pub transitions: Vec<Transition>,
    pub initial: Initial,
    /// The measured columns: those of `observe` and of `with`.
    pub columns: Vec<Column>,
    pub observations: Vec<Measurement>,
    /// The `let`s that have a number or a truth as their value, for `--show`.
    pub lets: Vec<Let>,
    pub sensors: Vec<Sensor>,
    pub scenarios: Vec<Scenario>,
    pub layout: Layout,
    /// The scale of scores, in a model of strokes that has one.
    pub typical: Option<Typical>,
}

impl Net {
    /// Whether it reads `hour` or `weekday`.
    pub fn reads_calendar(&self) -> bool {
        self.inputs.iter().any(|input| !matches!(input.source, InputSource::Column(_)))
    }

    /// Whether its logs have event rows.
    pub fn has_events(&self) -> bool {
        self.transitions.iter().any(|transition| transition.symbols().next().is_some())
    }

    /// The places that may hold a token at the start, some more than once.
    pub fn initially_marked(&self) -> impl Iterator<Item = PlaceId> {
        let chosen = self.initial.choices.iter().flatten().flat_map(|outcome| &outcome.gives);
        (0..self.places.len()).filter(|&place| self.places[place].tokens > 0).chain(chosen.map(|gift| gift.0))
    }

    /// Whether some transition fires `on` the symbol. A row with it is then given, and not scored.
    pub fn is_intervention(&self, symbol: SymbolId) -> bool {
        self.transitions.iter().any(|transition| matches!(transition.timing, Timing::On(on) if on == symbol))
    }

    /// The symbols that firings write, as opposed to those of interventions.
    pub fn emitted(&self) -> Vec<SymbolId> {
        let is_written = |&symbol: &SymbolId| {
            self.transitions
                .iter()
                .any(|transition| transition.emissions.iter().any(|it| it.symbol == Some(symbol)))
                && !self.is_intervention(symbol)
        };
        (0..self.symbols.len()).filter(is_written).collect()
    }

    pub fn param_values(&self) -> Vec<f64> {
        self.params.iter().map(|param| param.value).collect()
    }
}

/// What every declaration has.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// In full, as in `desk[1].busy`.
    pub text: String,
    pub doc: String,
    pub span: Span,
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.text)
    }
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Name,
    pub value: f64,
    /// What its type and its `in` clause allow; an open side is infinite.
    pub bounds: (f64, f64),
    /// Where the value is written.
    pub value_span: Span,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Name,
    pub source: InputSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputSource {
    Column(CellKind),
    Hour,
    Weekday,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Name,
    pub kind: CellKind,
}

/// What the cells of a column hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Real,
    Int,
    Bool,
    Symbol,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Name,
    /// How the log spells it, with `*` for any text; `None` for the symbol declared as `else`.
    pub spelling: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub name: Name,
    pub tokens: u32,
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: Name,
    /// `fixed` for a known start.
    pub start: Distribution,
    pub rate: Option<Expr>,
}

/// How a trace begins, beyond the places' own tokens.
#[derive(Clone, Debug, Default)]
pub struct Initial {
    /// Independent choices, each of which adds tokens once.
    pub choices: Vec<Vec<Outcome>>,
    pub start: Option<(Start, Span)>,
    pub ages: Vec<(TransitionId, Expr)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Fresh,
    Steady,
}

/// The law of a column's cell.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub column: ColumnId,
    pub law: Distribution,
    /// Only an `observe` can have one.
    pub drift: Option<Drift>,
    pub span: Span,
}

/// An offset that is added to each reading. It starts at zero, and at each reading becomes `keep` times
/// itself plus a step.
#[derive(Clone, Debug)]
pub struct Drift {
    /// A normal law or a mixture of such.
    pub step: Distribution,
    /// Reads only params.
    pub keep: Expr,
}

impl Measurement {
    /// Every expression in it.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let drift = self.drift.iter().flat_map(|drift| drift.step.exprs().into_iter().chain([&drift.keep]));
        self.law.exprs().into_iter().chain(drift)
    }

    pub fn reads_previous(&self) -> bool {
        self.exprs().any(|expr| expr.reads(&|leaf| matches!(leaf, Leaf::Previous(_))))
    }

    /// Whether a reading depends on more than the present state.
    pub fn has_memory(&self) -> bool {
        self.drift.is_some() || self.reads_previous()
    }
}

#[derive(Clone, Debug)]
pub struct Let {
    pub name: Name,
    pub value: Expr,
}

/// A scenario may change consts, so its net comes from checking the model again with it chosen.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub name: Name,
    /// Over all scenarios these sum to 1.
    pub prior: f64,
}
