//! The columns of `observe` and `with`.

use super::checker::{Checker, Lowered, all};
use super::demand::KEEP_IN_STATE;
use super::lower::said_twice;
use super::scope::{Binding, MODEL, Origin, ScopeId, indexed_name};
use super::value::{Domain, SILENT, Sort};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf};
use crate::net::{CellKind, Column, ColumnId, Distribution, Drift, Family, Measurement, Name, TransitionId};
use crate::syntax::{self, Body, Definition};

impl<'a> Checker<'a> {
    pub fn lower_observe(
        &mut self,
        written: &'a syntax::Measurement,
        drift: Option<&'a syntax::Drift>,
        doc: &str,
        scope: ScopeId,
    ) -> Lowered<()> {
        let measurement = self.measurement(written, Some(doc), scope);
        let drift = drift.map(|drift| self.drift(drift, scope)).transpose();
        let measurement = Measurement { drift: drift?, ..measurement? };
        if measurement.drift.is_some() && !matches!(measurement.law, Distribution::Family(Family::Normal, _))
        {
            let mistake =
                Diagnostic::new(Code::Type, written.law.span, "a reading that drifts must be `normal`");
            return self.fail(mistake.help("for outliers, give the drift a `mixture` of normal steps"));
        }
        self.net.observations.push(measurement);
        Ok(())
    }

    fn drift(&mut self, written: &'a syntax::Drift, scope: ScopeId) -> Lowered<Drift> {
        let (step, span) = (self.law(&written.step, scope)?.distribution.clone(), written.step.span);
        self.require_of_reading(&step, span)?;
        if step.bells().is_none() {
            let mistake =
                Diagnostic::new(Code::Type, span, "a drift's step must be `normal`, or a `mixture` of such");
            return self
                .fail(mistake.help("a `case` may stand in the arguments, as in `normal(0, case { ... })`"));
        }
        let Some(keep) = &written.keep else { return Ok(Drift { step, keep: Expr::TRUE }) };
        let share = self.number(keep, scope)?;
        self.require(&share, Domain::Probability, keep.span, "the share that a drift keeps")?;
        let rule = "`keep` can read consts and params";
        self.restrict(&share.expr, |leaf| matches!(leaf, Leaf::Param(_)), keep.span, rule)?;
        Ok(Drift { step, keep: share.expr })
    }

    /// An `observe` has a doc comment, and a column for each instance. A `with` column goes with its symbol,
    /// so instances share it.
    fn measurement(
        &mut self,
        written: &'a syntax::Measurement,
        observed: Option<&str>,
        scope: ScopeId,
    ) -> Lowered<Measurement> {
        let (word, span) = (&written.column.name, written.law.span);
        let prefix = if observed.is_some() { &*self.scopes[scope].prefix } else { "" };
        let text = format!("{prefix}{}", word.text);
        let text = indexed_name(&text, &self.indices(&written.column.indices, scope)?);
        let law = self.law(&written.law, scope);
        let name = Name { text, doc: observed.unwrap_or_default().to_owned(), span: word.span };
        // The column is made whatever became of its law, so that the `log` block can name it.
        let column =
            self.column(name, law.as_ref().map_or(Sort::Real, |law| law.sort).into(), observed.is_some());
        let (law, column) = (law?, column?);
        match observed {
            Some(_) => self.require_of_reading(&law.distribution, span)?,
            None => self.require_of_state(&law.distribution, span)?,
        }
        if law.sort == Sort::Symbol && self.symbols_of(&law.distribution).contains(&SILENT) {
            let mistake = Diagnostic::new(Code::Type, span, "a cell cannot hold `silent`");
            return self.fail(
                mistake.help("declare a symbol for that result; an empty cell means \"not measured\""),
            );
        }
        Ok(Measurement { column, law: law.distribution.clone(), drift: None, span: word.span.to(span) })
    }

    pub fn lower_with(
        &mut self,
        id: TransitionId,
        columns: &'a [syntax::Measurement],
        scope: ScopeId,
    ) -> Lowered<()> {
        let mut measurements = all(columns.iter().map(|column| self.measurement(column, None, scope)))?;
        measurements.sort_by_key(|measurement| measurement.column);
        if let Some([first, second]) = measurements.windows(2).find(|pair| pair[0].column == pair[1].column) {
            return self.fail(said_twice(
                &format!("`{}`", self.net.columns[first.column].name),
                second.span,
                first.span,
            ));
        }
        self.net.transitions[id].measurements = measurements;
        Ok(())
    }

    pub fn require_of_state(&mut self, distribution: &Distribution, span: Span) -> Lowered<()> {
        distribution.exprs().into_iter().try_for_each(|expr| self.require_present(expr, span))
    }

    fn require_of_reading(&mut self, distribution: &Distribution, span: Span) -> Lowered<()> {
        let allowed = |leaf| !matches!(leaf, Leaf::Measure(_));
        distribution
            .exprs()
            .into_iter()
            .try_for_each(|expr| self.restrict(expr, allowed, span, KEEP_IN_STATE))
    }

    fn column(&mut self, name: Name, kind: CellKind, observed: bool) -> Lowered<ColumnId> {
        self.spend(name.text.len() / 4 + name.doc.len() / 8)?;
        let Some(&(id, was_observed)) = self.columns.get(&name.text) else {
            return self.new_column(name, kind, observed);
        };
        let Column { name: first, kind: first_kind } = &self.net.columns[id];
        let (cause, help) = match (*first_kind, kind) {
            _ if observed || was_observed => {
                ("is described twice", "describe it once; `case` chooses among distributions")
            }
            (CellKind::Symbol, CellKind::Symbol) => return Ok(id),
            (CellKind::Symbol, _) | (_, CellKind::Symbol) => {
                ("holds both symbols and numbers", "keep to one kind, or use two columns")
            }
            (CellKind::Real, _) | (CellKind::Int, CellKind::Bool) => return Ok(id),
            _ => {
                self.net.columns[id].kind = kind;
                return Ok(id);
            }
        };
        let mistake =
            Diagnostic::new(Code::Columns, name.span, format!("the column `{name}` {cause}")).help(help);
        self.fail(if first.span == name.span {
            mistake
        } else {
            mistake.related(first.span, "first described here")
        })
    }

    fn new_column(&mut self, name: Name, kind: CellKind, observed: bool) -> Lowered<ColumnId> {
        if let Some(&Binding::Entity(entity)) = self.scopes.find(&name.text, MODEL)
            && let Origin::Definition(Definition { body: Body::Input(_), head, .. }) =
                self.scopes.entities[entity].origin
        {
            let mistake = Diagnostic::new(
                Code::Columns,
                name.span,
                format!("the column `{name}` is both measured and an input"),
            );
            return self.fail(
                mistake
                    .related(head.name.span, "the input")
                    .help("remove the `input`: a measured column needs no declaration"),
            );
        }
        self.columns.insert(name.text.clone(), (self.net.columns.len(), observed));
        self.net.columns.push(Column { name, kind });
        Ok(self.net.columns.len() - 1)
    }
}
