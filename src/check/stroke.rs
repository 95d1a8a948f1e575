//! The lines of the `log` block that are about strokes.

use super::checker::{Checker, Lowered, all};
use super::scope::MODEL;
use super::value::Domain;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::net::{AXES, CellKind, Feature, InputSource, Resampling, Stroke, SymbolSource, Typical};
use crate::syntax::{Expression, StrokeLine, Word};

/// What these lines have said so far.
#[derive(Default)]
pub struct StrokeLines {
    /// Where the first of them stands.
    first: Option<Span>,
    headers: Option<Vec<String>>,
    resampling: Resampling,
}

impl<'a> Checker<'a> {
    /// Gives the line's keyword.
    pub fn lower_stroke_line(
        &mut self,
        line: &'a StrokeLine,
        span: Span,
        lines: &mut StrokeLines,
    ) -> Lowered<&'static str> {
        lines.first.get_or_insert(span);
        let resampling = &mut lines.resampling;
        Ok(match line {
            StrokeLine::Coordinates(headers) => {
                lines.headers = Some(self.coordinates(headers, span)?);
                "stroke"
            }
            StrokeLine::Resample { pieces, timing } => {
                resampling.pieces = self.pieces(pieces)?;
                if let Some(timing) = timing {
                    resampling.timing = self.constant(timing, MODEL, Domain::Probability, 0, "`timing`")?;
                }
                "resample"
            }
            StrokeLine::Pauses(longest) => {
                resampling.pauses = Some(self.constant(longest, MODEL, Domain::Positive, 0, "`pauses`")?);
                "pauses"
            }
            StrokeLine::Normalise(words) => {
                all(words.iter().map(|word| self.normalise(word, resampling)))?;
                "normalise"
            }
            StrokeLine::Typical { log_likelihood, spread } => {
                self.net.typical = Some(Typical {
                    log_likelihood: self.constant(log_likelihood, MODEL, Domain::Any, 0, "`typical`")?,
                    spread: self.constant(spread, MODEL, Domain::Positive, 0, "`spread`")?,
                });
                "typical"
            }
        })
    }

    /// To be called if each line was right by itself.
    pub fn finish_stroke(&mut self, StrokeLines { first, headers, resampling }: StrokeLines) -> Lowered<()> {
        let Some(span) = first else { return Ok(()) };
        let lacks = |what: &str, line: &str| {
            Diagnostic::new(Code::Clauses, span, format!("the `log` block does not say {what}"))
                .help(format!("add a line such as `{line}`"))
        };
        let Some(headers) = headers else {
            return self.fail(lacks("which columns hold the stroke", "stroke \"x\", \"y\""));
        };
        if resampling.pieces == 0 {
            return self.fail(lacks("into how many pieces a stroke is cut", "resample 16"));
        }
        if self.net.has_events() && !matches!(self.net.layout.symbol, Some(SymbolSource::EveryRow(_))) {
            return self.fail(lacks("which event ends a piece of the stroke", "every row Point"));
        }
        self.require_features(headers.len(), span)?;
        self.net.layout.stroke = Some(Stroke { headers, resampling });
        Ok(())
    }

    fn coordinates(&mut self, headers: &[Word], span: Span) -> Lowered<Vec<String>> {
        if !(2..=AXES.len()).contains(&headers.len()) {
            let message = format!("a stroke has two or three coordinates, not {}", headers.len());
            return self.fail(Diagnostic::new(Code::Arguments, span, message));
        }
        Ok(headers.iter().map(|header| header.text.clone()).collect())
    }

    fn pieces(&mut self, count: &'a Expression) -> Lowered<usize> {
        let pieces = self.constant(count, MODEL, Domain::Counting, 0, "the number of pieces")? as usize;
        if !Resampling::PIECES.contains(&pieces) {
            let (fewest, most) = Resampling::PIECES.into_inner();
            let message = format!("a stroke can be cut into {fewest} to {most} pieces, not {pieces}");
            return self.fail(Diagnostic::new(Code::Value, count.span, message));
        }
        Ok(pieces)
    }

    fn normalise(&mut self, word: &Word, resampling: &mut Resampling) -> Lowered<()> {
        match word.text.as_str() {
            "position" => resampling.normalises_position = true,
            "size" => resampling.normalises_size = true,
            other => {
                let message = format!("a stroke's `{other}` cannot be normalised");
                let mistake = Diagnostic::new(Code::UnknownName, word.span, message);
                return self.fail(mistake.help("name its `position`, its `size`, or both"));
            }
        }
        Ok(())
    }

    /// A stroke's rows hold nothing else.
    fn require_features(&mut self, axes: usize, span: Span) -> Lowered<()> {
        let columns = self.net.columns.iter().map(|column| (&column.name, column.kind == CellKind::Real));
        let inputs = self.net.inputs.iter();
        let inputs = inputs.map(|input| (&input.name, input.source == InputSource::Column(CellKind::Real)));
        let stranger = columns
            .chain(inputs)
            .find(|(name, is_real)| !is_real || Feature::named(&name.text, axes).is_none());
        let Some((name, _)) = stranger else { return Ok(()) };
        let message = format!("`{name}` is not one of the real numbers that a stroke gives");
        let features = Feature::all(axes).map(|feature| format!("`{}`", feature.name()));
        let mistake = Diagnostic::new(Code::Columns, name.span, message)
            .related(span, "the log holds strokes")
            .help(format!("they are {}", features.collect::<Vec<_>>().join(", ")));
        self.fail(mistake)
    }
}
