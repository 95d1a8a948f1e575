//! The `log` block.

use super::checker::{Checker, Lowered};
use super::lower::said_twice;
use super::scope::MODEL;
use super::stroke::StrokeLines;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::net::{Condition, SymbolSource, TimeForm};
use crate::syntax::{Expression, LogLine, Statement};
use foldhash::HashMap;

impl<'a> Checker<'a> {
    pub fn lower_layout(&mut self) {
        let mut given: HashMap<String, Span> = HashMap::default();
        let mut stroke = StrokeLines::default();
        for (statement, _) in self.sources.statements() {
            let Statement::Log(lines) = statement else { continue };
            for (line, span) in lines {
                if let Ok(Some(subject)) =
                    self.within(*span, MODEL, |this| this.lower_log_line(line, *span, &mut stroke))
                    && let Some(first) = given.insert(subject.clone(), *span)
                {
                    self.report(said_twice(&subject, *span, first));
                }
            }
        }
        if self.diagnostics.is_empty() {
            _ = self.finish_stroke(stroke);
        }
    }

    /// Gives what the line settles, if only one line may.
    fn lower_log_line(
        &mut self,
        line: &'a LogLine,
        span: Span,
        stroke: &mut StrokeLines,
    ) -> Lowered<Option<String>> {
        let subject = match line {
            LogLine::Time { header, epoch, gaps } => {
                self.net.layout.time = header.as_ref().map(|header| header.text.clone());
                self.net.layout.time_form = match epoch {
                    Some(unit) => TimeForm::Epoch(self.time_unit(unit)?),
                    None if *gaps => TimeForm::Gaps,
                    None => TimeForm::Plain,
                };
                "time"
            }
            LogLine::Symbol(header) => {
                self.net.layout.symbol = Some(SymbolSource::Header(header.text.clone()));
                "symbol"
            }
            LogLine::EveryRow(symbol) => {
                self.net.layout.symbol = Some(SymbolSource::EveryRow(self.symbol(symbol, MODEL)?));
                "symbol"
            }
            LogLine::By(header) => {
                self.net.layout.by = Some(header.text.clone());
                "by"
            }
            LogLine::Stroke(line) => self.lower_stroke_line(line, span, stroke)?,
            LogLine::Header(column, header) => {
                let name = self.column_name(column)?;
                self.net.layout.headers.push((name.clone(), header.text.clone()));
                return Ok(Some(format!("the header of `{name}`")));
            }
            LogLine::Where { header, equal, text } => {
                self.net.layout.conditions.push(Condition {
                    header: header.text.clone(),
                    text: text.text.clone(),
                    equal: *equal,
                });
                return Ok(None);
            }
            LogLine::Ignore(spellings) => {
                self.net.layout.ignored.extend(spellings.iter().map(|spelling| spelling.text.clone()));
                return Ok(None);
            }
        };
        Ok(Some(format!("the log's `{subject}`")))
    }

    fn column_name(&mut self, column: &Expression) -> Lowered<String> {
        let name = self.full_name(column);
        self.spend(self.net.inputs.len() / 16)?;
        let inputs = self.net.inputs.iter().map(|input| input.name.text.as_str());
        if self.columns.contains_key(&name) || inputs.clone().any(|input| input == name) {
            return Ok(name);
        }
        let mistake =
            Diagnostic::new(Code::UnknownName, column.span, format!("the model has no column `{name}`"));
        let mistake = match name.as_str() {
            "time" | "symbol" | "by" => mistake.help(format!("leave out the `=`, as in `{name} \"Header\"`")),
            _ => mistake.help("name a column of `observe` or `with`, or an `input`").suggest(
                &name,
                self.net.columns.iter().map(|column| column.name.text.as_str()).chain(inputs),
            ),
        };
        self.spend(self.net.columns.len())?;
        self.fail(mistake)
    }
}
