//! The `expect` lines of a test, and the results that they can read.

use super::checker::{Checker, Lowered};
use super::scope::MODEL;
use super::unit::Dimension;
use super::value::{Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Binary, Expr, Leaf};
use crate::net::Measure;
use crate::syntax::{Expression, Form};

#[derive(Clone, Debug)]
pub struct Expectation {
    pub condition: Expr,
    pub span: Span,
}

/// A result that `expect` can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    States,
    Rows,
    LogLikelihood,
    /// Of the sensor at this position in the net.
    Sensor(usize, Statistic),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Mean,
    Sd,
    /// The ends of the interval.
    Low,
    High,
    /// The probability that a `first` does not happen.
    Never,
    /// The probability of this position in `which`.
    Chance(usize),
}

/// What can follow the name of a sensor that gives a number.
pub const STATISTICS: [(&str, Statistic); 5] = [
    ("mean", Statistic::Mean),
    ("sd", Statistic::Sd),
    ("low", Statistic::Low),
    ("high", Statistic::High),
    ("never", Statistic::Never),
];

/// The names that only `expect` knows.
pub const TOTALS: [(&str, Quantity); 3] =
    [("states", Quantity::States), ("rows", Quantity::Rows), ("log_likelihood", Quantity::LogLikelihood)];

impl<'a> Checker<'a> {
    pub fn expectation(&mut self, value: &'a Expression, range: Option<&'a Expression>) -> Lowered<Expr> {
        let (condition, span) = match range {
            None => (self.condition(value, MODEL)?.expr, value.span),
            Some(range) => {
                let [low, high] = self.range_ends(range)?;
                let [x, low, high] =
                    [value, low, high].map(|part| self.number(part, MODEL).map(|scalar| scalar.expr));
                let (above, below) =
                    (Expr::binary(Binary::Ge, x.clone()?, low?), Expr::binary(Binary::Le, x?, high?));
                (Expr::binary(Binary::And, above, below), value.span.to(range.span))
            }
        };
        let rule = "`expect` reads sensors; declare one such as `sensor at_end = final(x)`, and expect `at_end.mean`";
        self.restrict(&condition, |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Measure(_)), span, rule)?;
        Ok(condition)
    }

    /// Within `expect`, the result that the expression names, if it names one.
    pub fn quantity(&mut self, expression: &Expression) -> Option<Lowered<Value>> {
        self.quantities.as_ref()?;
        let quantity = match self.quantity_named(expression)? {
            Ok(quantity) => quantity,
            Err(mistake) => return Some(self.fail(*mistake)),
        };
        let words = self.full_name(expression);
        let quantities = self.quantities.as_mut()?;
        quantities.push((quantity, words));
        Some(Ok(Value::Scalar(Scalar::new(
            Expr::Leaf(Leaf::Measure(quantities.len() - 1)),
            Sort::Real,
            Dimension::Unknown,
        ))))
    }

    fn quantity_named(&mut self, expression: &Expression) -> Option<Result<Quantity, Box<Diagnostic>>> {
        let (base, field) = match &expression.form {
            Form::Member(base, field) => (&**base, Some(field)),
            Form::Name(_) | Form::Index(..) => (expression, None),
            _ => return None,
        };
        self.spend(self.net.sensors.len() / 8).ok()?;
        let named = |path| {
            let name = self.full_name(path);
            self.net.sensors.iter().position(|sensor| sensor.name.text == name)
        };
        if named(expression).is_some() {
            let text = self.quote(expression.span);
            let mistake = Diagnostic::new(
                Code::Type,
                expression.span,
                format!("`{text}` is a distribution, and not one number"),
            );
            return Some(Err(Box::new(mistake.replace_with(format!("{text}.mean")))));
        }
        let Some(field) = field else {
            return TOTALS
                .iter()
                .find(|(name, _)| *name == self.text(base.span))
                .map(|(_, total)| Ok(*total));
        };
        let sensor = named(base)?;
        let statistics = self.statistics(sensor);
        let found = statistics
            .iter()
            .find(|(name, _)| *name == field.text)
            .map(|(_, statistic)| Quantity::Sensor(sensor, *statistic));
        Some(found.ok_or_else(|| {
            let mistake =
                Diagnostic::new(Code::UnknownName, field.span, format!("a sensor has no `{}`", field.text));
            Box::new(
                mistake.help(format!("use {}", quoted_list(statistics.iter().map(|(name, _)| name), "or"))),
            )
        }))
    }

    fn statistics(&self, sensor: usize) -> Vec<(&str, Statistic)> {
        match &self.net.sensors[sensor].measures[..] {
            [Measure::Which(transitions)] => {
                let names =
                    transitions.iter().map(|&transition| self.net.transitions[transition].name.text.as_str());
                names.zip((0..).map(Statistic::Chance)).collect()
            }
            _ => STATISTICS.to_vec(),
        }
    }
}
