//! Units of time, and the dimension that they give a number.

use super::checker::{Checker, Lowered, Reported};
use super::value::{Scalar, Sort};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::Expr;
use crate::net::TimeUnit;
use crate::syntax::Word;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    /// Written without a unit: it fits anywhere, and is a plain factor in a product.
    Bare,
    /// Of a quantity whose unit the model does not state, such as a var.
    Unknown,
    /// Time to this power, which is not 0.
    Time(i32),
}

impl Dimension {
    pub fn power(self, exponent: f64) -> Dimension {
        let Dimension::Time(power) = self else { return self };
        match f64::from(power) * exponent {
            0.0 => Dimension::Bare,
            power if power.fract() == 0.0 && power.abs() < 100.0 => Dimension::Time(power as i32),
            _ => Dimension::Unknown,
        }
    }

    pub fn times(self, other: Dimension) -> Dimension {
        match (self, other) {
            (Dimension::Bare, only) | (only, Dimension::Bare) => only,
            (Dimension::Time(a), Dimension::Time(b)) => Dimension::Time(a + b).power(1.0),
            _ => Dimension::Unknown,
        }
    }
}

pub fn describe_power(power: i32) -> String {
    match power {
        0 => "a plain number".to_owned(),
        1 => "a duration".to_owned(),
        -1 => "a rate".to_owned(),
        _ => format!("time to the power {power}"),
    }
}

impl Checker<'_> {
    pub fn time_unit(&mut self, word: &Word) -> Lowered<TimeUnit> {
        TimeUnit::named(&word.text).ok_or_else(|| {
            let names = TimeUnit::ALL.map(TimeUnit::name);
            let mistake =
                Diagnostic::new(Code::Unit, word.span, format!("`{}` is not a unit of time", word.text));
            self.report(mistake.help(format!("use {}", quoted_list(names, "or"))).suggest(&word.text, names))
        })
    }

    /// So many of a unit, in the model's unit.
    pub fn duration(&mut self, count: f64, unit: TimeUnit, span: Span) -> Lowered<Scalar> {
        let Some(model) = self.net.time_unit else { return Err(self.report_missing_unit(unit, span)) };
        Ok(Scalar::new(
            Expr::Number(count * unit.seconds() / model.seconds()),
            Sort::Real,
            Dimension::Time(1),
        ))
    }

    fn report_missing_unit(&mut self, unit: TimeUnit, span: Span) -> Reported {
        let name = unit.name();
        let message =
            format!("`{}` has a unit, but the model does not say what its times are in", self.quote(span));

        let mistake = Diagnostic::new(Code::Unit, span, message)
            .help(format!("add `time in {name}`, or whichever unit the log's times are in"))
            .edit(self.sources.top(), format!("time in {name}\n\n"));
        // One line mends them all, so only the first is reported.
        self.net.time_unit = Some(unit);
        self.report(mistake)
    }

    pub fn dimension_mistake(
        &self,
        scalar: &Scalar,
        power: i32,
        span: Span,
        what: &str,
    ) -> Option<Diagnostic> {
        let Dimension::Time(found) = scalar.dimension else { return None };
        (found != power).then(|| {
            let text = self.quote(span);
            let (wanted, is) = (describe_power(power), describe_power(found));
            let mistake =
                Diagnostic::new(Code::Unit, span, format!("{what} must be {wanted}, but `{text}` is {is}"));
            match power {
                _ if found == -power => mistake.replace_with(format!("1 / ({})", self.text(span))),
                0 if found > 0 => mistake.help("drop the unit, or divide by a duration"),
                0 => mistake.help("drop the unit, or multiply by a duration such as `1 h`"),
                _ => mistake.help("check the units of its factors"),
            }
        })
    }

    pub fn require_dimension(&mut self, scalar: &Scalar, power: i32, span: Span, what: &str) -> Lowered<()> {
        self.dimension_mistake(scalar, power, span, what).map_or(Ok(()), |mistake| self.fail(mistake))
    }

    /// The one dimension of numbers that are added, compared or chosen among.
    pub fn common_dimension<'s>(
        &mut self,
        terms: impl IntoIterator<Item = (&'s Scalar, Span)>,
    ) -> Lowered<Dimension> {
        let (mut common, mut source) = (Dimension::Bare, Span::default());
        for (term, span) in terms {
            match (common, term.dimension) {
                (Dimension::Time(a), Dimension::Time(b)) if a != b => {
                    let (first, second) = (self.quote(source), self.quote(span));
                    let message = format!(
                        "`{second}` is {}, but `{first}` is {}",
                        describe_power(b),
                        describe_power(a)
                    );
                    return self.fail(
                        Diagnostic::new(Code::Unit, span, message).help("give both the same kind of unit"),
                    );
                }
                (Dimension::Time(_), _) | (_, Dimension::Bare) => {}
                (_, dimension) => (common, source) = (dimension, span),
            }
        }
        Ok(common)
    }
}
