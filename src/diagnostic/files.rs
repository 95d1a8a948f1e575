//! The table of loaded files, and diagnostics as text.

use super::{Diagnostic, FileId, Span};
use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};
use codespan_reporting::files::{Files as _, SimpleFile, SimpleFiles};
use codespan_reporting::{diagnostic as short, term};
use std::ops::Range;

/// The sources that spans point into. The main file is number 0.
#[derive(Clone, Debug, Default)]
pub struct Files {
    table: SimpleFiles<String, String>,
}

/// How diagnostics are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// With the lines they point at.
    Plain,
    /// The same in a terminal's colours.
    Color,
    /// One line each, for tools.
    Short,
}

/// A longer line is not quoted: nobody could find the mark under it.
const LONGEST_QUOTED_LINE: usize = 1000;

impl Files {
    pub fn add(&mut self, name: &str, text: &str) -> FileId {
        self.table.add(name.to_owned(), text.to_owned())
    }

    pub fn name(&self, file: FileId) -> &str {
        self.file(file).name()
    }

    /// In the order of their numbers.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|file| self.table.get(file).ok()).map(|file| file.name().as_str())
    }

    pub fn text(&self, file: FileId) -> &str {
        self.file(file).source()
    }

    pub fn snippet(&self, span: Span) -> &str {
        &self.text(span.file)[span.range()]
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self.file(span.file).line_index((), span.start).map_or(1, |index| index + 1)
    }

    /// Every diagnostic's text ends with a line break.
    pub fn render(&self, diagnostics: &[Diagnostic], style: Style) -> String {
        let render = |diagnostic: &Diagnostic| match style {
            Style::Plain | Style::Color if self.is_quotable(diagnostic) => {
                self.quoted(diagnostic, style == Style::Color)
            }
            _ => self.one_line(diagnostic),
        };
        diagnostics.iter().map(render).collect()
    }

    fn file(&self, file: FileId) -> &SimpleFile<String, String> {
        self.table.get(file).expect("spans point into the files that they were made from")
    }

    fn is_quotable(&self, diagnostic: &Diagnostic) -> bool {
        spans(diagnostic).all(|span| {
            let line = self.file(span.file).line_range((), self.line(span) - 1);
            line.is_ok_and(|line| line.len() <= LONGEST_QUOTED_LINE)
        })
    }

    fn quoted(&self, diagnostic: &Diagnostic, color: bool) -> String {
        let (word, tint) =
            if diagnostic.is_error() { ("error", Color::Red) } else { ("warning", Color::Yellow) };
        let heading = format!("{word}[{}]", diagnostic.code);
        let kind = ReportKind::Custom(&heading, tint);
        let mut report = Report::build(kind, self.first_line(diagnostic.span))
            .with_config(Config::new().with_index_type(IndexType::Byte).with_color(color))
            .with_message(&diagnostic.message);
        report.with_helps(&diagnostic.help);
        let related = diagnostic.related.iter().map(|(span, remark)| (*span, remark.as_str(), Color::Blue));
        let mut marks: Vec<_> = related.chain([(diagnostic.span, "here", tint)]).collect();
        marks.sort_by_key(|mark| mark.0);
        for (span, remark, color) in marks {
            report.add_label(Label::new(self.first_line(span)).with_message(remark).with_color(color));
        }
        let sources = spans(diagnostic).map(|span| (self.name(span.file).to_owned(), self.text(span.file)));
        let mut bytes = Vec::new();
        report.finish().write(ariadne::sources(sources), &mut bytes).expect("writing to memory succeeds");
        let text = String::from_utf8_lossy(&bytes);
        // ariadne colours a custom heading whatever its configuration says.
        let body = text.split_once('\n').map_or("", |(_, body)| body);
        let text =
            if color { text.to_string() } else { format!("{heading}: {}\n{body}", diagnostic.message) };
        text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    /// The part of a span that gets marked.
    fn first_line(&self, span: Span) -> (String, Range<usize>) {
        let length = self.snippet(span).lines().next().map_or(0, str::len);
        (self.name(span.file).to_owned(), span.start..span.start + length)
    }

    fn one_line(&self, diagnostic: &Diagnostic) -> String {
        let message = match &diagnostic.help {
            Some(help) => format!("{}; {help}", diagnostic.message),
            None => diagnostic.message.clone(),
        };
        let severity = if diagnostic.is_error() { short::Severity::Error } else { short::Severity::Warning };
        let line = short::Diagnostic::new(severity)
            .with_code(diagnostic.code)
            .with_message(message.replace(['\r', '\n'], " "))
            .with_label(short::Label::primary(diagnostic.span.file, diagnostic.span.range()));
        let config = term::Config { display_style: term::DisplayStyle::Short, ..term::Config::default() };
        term::emit_into_string(&config, &self.table, &line).expect("spans lie within their files")
    }
}

fn spans(diagnostic: &Diagnostic) -> impl Iterator<Item = Span> {
    std::iter::once(diagnostic.span).chain(diagnostic.related.iter().map(|(span, _)| *span))
}
