//! Symbols, and the chance that a firing emits each.

use super::checker::{Checker, Lowered};
use super::scope::ScopeId;
use super::value::{Domain, SILENT, Sort, Value, balanced};
use crate::diagnostic::{Code, Diagnostic};
use crate::expr::{Binary, Expr};
use crate::net::{Distribution, Emission, SymbolId, Timing, Transition};
use crate::syntax::Expression;
use foldhash::{HashMap, HashSet};

impl<'a> Checker<'a> {
    /// What follows `emit`: a symbol, a choice, or a `case` over either.
    pub fn emissions(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Vec<Emission>> {
        let (value, span) = (self.evaluate(expression, scope)?, expression.span);
        if !matches!(&value, Value::Law(law) if law.sort == Sort::Symbol) && value.describe() != "a symbol" {
            let help = "`emit` takes a name that `symbol` declares; a number is logged by `emit Item with size ~ ...`";
            let mistake = self.mismatch(&value, span, "a symbol");
            return self.fail(if value.describe() == "an array" { mistake } else { mistake.help(help) });
        }
        let law = self.law_or_symbol(&value, span)?;
        self.require_of_state(&law.distribution, span)?;
        let symbols = self.symbols_of(&law.distribution);
        self.spend(symbols.len() * (1 + law.extent.size / 8))?;
        let emission = |symbol: f64| Emission {
            symbol: (symbol != SILENT).then_some(symbol as SymbolId),
            probability: chance_of(symbol, &law.distribution),
        };
        // A symbol stays even if a const gives it no chance, since a sensor may count it.
        let is_kept =
            |emission: &Emission| emission.symbol.is_some() || emission.probability.as_number() != Some(0.0);
        Ok(symbols.into_iter().map(emission).filter(is_kept).collect())
    }

    /// Those that it may give, in the order of writing.
    pub fn symbols_of(&self, distribution: &Distribution) -> Vec<f64> {
        let (mut symbols, mut seen) = (Vec::new(), HashSet::default());
        self.collect_symbols(distribution, &mut symbols);
        symbols.retain(|symbol| seen.insert(symbol.to_bits()));
        symbols
    }

    fn collect_symbols(&self, distribution: &Distribution, symbols: &mut Vec<f64>) {
        match distribution {
            Distribution::Mixture(parts) => {
                parts.iter().for_each(|(part, _)| self.collect_symbols(part, symbols))
            }
            Distribution::Case(arms) => arms.iter().for_each(|(_, arm)| self.collect_symbols(arm, symbols)),
            Distribution::Choice(outcomes) => {
                outcomes.iter().for_each(|(value, _)| self.collect_values(value, symbols))
            }
            _ => self.collect_values(distribution.exprs()[0], symbols),
        }
    }

    fn collect_values(&self, symbol: &Expr, symbols: &mut Vec<f64>) {
        match symbol {
            Expr::Number(symbol) => symbols.push(*symbol),
            Expr::If(parts) => parts[1..].iter().for_each(|part| self.collect_values(part, symbols)),
            _ => symbols.extend((0..self.net.symbols.len()).map(|symbol| symbol as f64)),
        }
    }

    /// One symbol that the log can hold.
    pub fn symbol(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<SymbolId> {
        let (value, span) = (self.evaluate(expression, scope)?, expression.span);
        let scalar = self.as_symbol(&value, span)?;
        match self.as_constant(&scalar, Domain::Any, span, "this symbol")? {
            SILENT => self.fail(
                Diagnostic::new(Code::Type, span, "`silent` never stands in a log")
                    .help("name a declared symbol"),
            ),
            symbol => Ok(symbol as SymbolId),
        }
    }

    pub fn check_spellings(&mut self) {
        let mut owners = HashMap::default();
        let mut mistakes = Vec::new();
        for symbol in &self.net.symbols {
            if let Some(first) = owners.insert(&symbol.spelling, &symbol.name) {
                let spelling = symbol
                    .spelling
                    .as_ref()
                    .map_or("every other spelling".to_owned(), |text| format!("\"{text}\""));
                let mistake = Diagnostic::new(
                    Code::Duplicate,
                    symbol.name.span,
                    format!("`{}` and `{first}` both stand for {spelling}", symbol.name),
                );
                mistakes.push(
                    mistake
                        .related(first.span, "the other one")
                        .help("give each its own spelling, or use one symbol for both"),
                );
            }
        }
        mistakes.into_iter().for_each(|mistake| _ = self.report(mistake));
    }

    /// What must hold among all the transitions that emit one symbol.
    pub fn check_emitters(&mut self) {
        let mut first: HashMap<SymbolId, &Transition> = HashMap::default();
        let mut mistakes = Vec::new();
        for transition in &self.net.transitions {
            for symbol in transition.symbols() {
                let first = first.entry(symbol).or_insert(transition);
                mistakes.extend(self.disagreement(symbol, first, transition));
            }
        }
        for &(event, span) in &self.events {
            let transition = &self.net.transitions[event.transition];
            if !transition.emissions.iter().any(|emission| emission.symbol == event.symbol) {
                let name = event.symbol.map_or("", |symbol| &self.net.symbols[symbol].name.text);
                let mistake =
                    Diagnostic::new(Code::Type, span, format!("`{}` never emits `{name}`", transition.name));
                mistakes.push(
                    mistake
                        .related(transition.name.span, "declared here")
                        .help("name a symbol from its `emit`"),
                );
            }
        }
        mistakes.into_iter().for_each(|mistake| _ = self.report(mistake));
    }

    fn disagreement(&self, symbol: SymbolId, first: &Transition, second: &Transition) -> Option<Diagnostic> {
        let symbol = &self.net.symbols[symbol].name;
        let is_intervention = |transition: &Transition| matches!(transition.timing, Timing::On(_));
        if is_intervention(first) != is_intervention(second) {
            let message = format!("`{symbol}` is both emitted by the model and given to it with `on`");
            let mistake = Diagnostic::new(Code::Clauses, second.name.span, message)
                .related(first.name.span, "its other use");
            return Some(
                mistake.help(
                    "use `on` for what is done from outside, and another symbol for what the model does",
                ),
            );
        }
        let (has, lacks, column) =
            [(first, second), (second, first)].into_iter().find_map(|(has, lacks)| {
                let shared = |column| lacks.measurements.iter().any(|other| other.column == column);
                has.measurements.iter().find(|one| !shared(one.column)).map(|one| (has, lacks, one))
            })?;
        let name = &self.net.columns[column.column].name;
        let message = format!(
            "`{}` emits `{symbol}` without `{name}`, but `{}` emits it with that column",
            lacks.name, has.name
        );
        let mistake =
            Diagnostic::new(Code::Columns, lacks.name.span, message).related(column.span, "declared here");
        Some(mistake.help(format!("add `with {name} ~ ...` to `{}`, or give it another symbol", lacks.name)))
    }
}

fn chance_of(symbol: f64, distribution: &Distribution) -> Expr {
    let total = |terms: Vec<Expr>| balanced(Binary::Add, &terms, 0.0);
    let times = |chance, weight: &Expr| Expr::binary(Binary::Mul, chance, weight.clone());
    match distribution {
        Distribution::Choice(outcomes) => {
            total(outcomes.iter().map(|(value, chance)| times(equals(symbol, value), chance)).collect())
        }
        Distribution::Mixture(parts) => {
            total(parts.iter().map(|(part, weight)| times(chance_of(symbol, part), weight)).collect())
        }
        Distribution::Case(arms) => {
            arms.iter().rev().fold(Expr::Number(0.0), |otherwise, (condition, arm)| {
                Expr::choose(condition.clone(), chance_of(symbol, arm), otherwise)
            })
        }
        _ => equals(symbol, distribution.exprs()[0]),
    }
}

fn equals(symbol: f64, value: &Expr) -> Expr {
    match value {
        Expr::If(parts) => {
            Expr::choose(parts[0].clone(), equals(symbol, &parts[1]), equals(symbol, &parts[2]))
        }
        _ => Expr::binary(Binary::Eq, value.clone(), Expr::Number(symbol)),
    }
}
