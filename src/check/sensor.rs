//! Sensors and the measures that they are made of.

use super::arguments::Call;
use super::checker::{Checker, Lowered, all};
use super::scope::ScopeId;
use super::unit::Dimension;
use super::value::{Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf};
use crate::net::{Event, Measure, Name, Sensor};
use crate::syntax::Expression;

impl<'a> Checker<'a> {
    pub fn measure(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let (measure, sort) = match call.name {
            "count" => {
                (self.of_events_or_condition(call, scope, Measure::Firings, Measure::Entries)?, Sort::Int)
            }
            "first" => (
                self.of_events_or_condition(call, scope, Measure::FirstFiring, Measure::FirstTrue)?,
                Sort::Real,
            ),
            "which" => {
                let values = self.some_arguments(call, scope)?;
                (
                    Measure::Which(all(values.iter().map(|(value, span)| self.as_transition(value, *span)))?),
                    Sort::Int,
                )
            }
            name => {
                let argument = self.only_argument(call)?;
                let x = if name == "duration" {
                    self.condition(argument, scope)?
                } else {
                    self.number(argument, scope)?
                };
                let sort = x.sort.max(Sort::Int);
                let x = self.of_state(x, argument.span)?;
                match name {
                    "final" => (Measure::Final(x), sort),
                    "peak" => (Measure::Peak(x), sort),
                    _ => (Measure::Integral(x), Sort::Real),
                }
            }
        };
        self.spend(4)?;
        self.measures.push(measure);
        Ok(Scalar::new(Expr::Leaf(Leaf::Measure(self.measures.len() - 1)), sort, Dimension::Unknown))
    }

    fn some_arguments(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Vec<(Value, Span)>> {
        if call.arguments.is_empty() {
            let mistake =
                Diagnostic::new(Code::Arguments, call.span, format!("`{}` has no arguments", call.name));
            return self.fail(mistake.help("name the transitions"));
        }
        self.flat_arguments(call, scope)
    }

    fn of_events_or_condition(
        &mut self,
        call: Call<'a>,
        scope: ScopeId,
        of_events: fn(Vec<Event>) -> Measure,
        of_condition: fn(Expr) -> Measure,
    ) -> Lowered<Measure> {
        let values = self.some_arguments(call, scope)?;
        if let [(value, span)] = &values[..]
            && value.as_scalar().is_some_and(|scalar| scalar.sort != Sort::Symbol)
        {
            let condition = self.as_condition(value, *span)?;
            return Ok(of_condition(self.of_state(condition, *span)?));
        }
        let events = all(values.iter().map(|(value, span)| match value {
            Value::Event(event) => Ok(*event),
            Value::Scalar(Scalar { sort: Sort::Symbol, .. }) => {
                let help =
                    format!("say whose it is, as in `{}(machine emits {})`", call.name, self.quote(*span));
                self.fail(self.mismatch(value, *span, "a transition").help(help))
            }
            _ => Ok(Event { transition: self.as_transition(value, *span)?, symbol: None }),
        }))?;
        Ok(of_events(events))
    }

    /// `transitions emits symbol`
    pub fn emits(
        &mut self,
        transitions: &'a Expression,
        symbol: &'a Expression,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let (value, id) = (self.evaluate(transitions, scope), self.symbol(symbol, scope));
        let (mut flat, symbol_id) = (Vec::new(), Some(id?));
        self.flatten(value?, transitions.span, &mut flat)?;
        let events = all(flat.iter().map(|(value, span)| {
            Ok(Event { transition: self.as_transition(value, *span)?, symbol: symbol_id })
        }))?;
        if let [event] = events[..] {
            self.events.push((event, symbol.span));
        }
        self.array(events.into_iter().map(Value::Event).collect())
    }

    /// Gives the sensor its own list of measures.
    pub fn lower_sensor(&mut self, name: Name, value: &Scalar, span: Span) -> Lowered<()> {
        let rule = "say how to read it over the trace: `final(x)`, `peak(x)`, `integral(x)`, `duration(c)` or `count(c)`";
        self.spend(value.extent.size)?;
        self.restrict(&value.expr, |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Measure(_)), span, rule)?;
        let mut used = Vec::new();
        value.expr.for_each_leaf(&mut |leaf| {
            used.extend(if let Leaf::Measure(at) = leaf { Some(at) } else { None })
        });
        used.sort_unstable();
        used.dedup();
        let measures: Vec<Measure> = used.iter().map(|&at| self.measures[at].clone()).collect();
        let own = |leaf| match leaf {
            Leaf::Measure(at) => used.binary_search(&at).ok().map(|own| Expr::Leaf(Leaf::Measure(own))),
            _ => None,
        };
        let formula = value.expr.substitute(&own);
        if measures.iter().any(|measure| matches!(measure, Measure::Which(_)))
            && !formula.children().is_empty()
        {
            let mistake = Diagnostic::new(
                Code::Type,
                span,
                "`which` gives a transition, and no number to compute with",
            );
            return self.fail(mistake.help("make it a sensor of its own"));
        }
        self.net.sensors.push(Sensor { name, measures, formula });
        Ok(())
    }
}
