//! A checked model, and the conversion between its spans and an editor's positions.

use crate::check::{Checked, Index, Named};
use crate::diagnostic::{FileId, Span};
use gen_lsp_types::{Location, Position, Range, Uri};
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};
use std::sync::Arc;

pub struct Analysis {
    pub checked: Checked,
    /// For each file.
    lines: Vec<LineIndex>,
    uris: Vec<Option<Uri>>,
}

impl Analysis {
    pub fn new(checked: Checked, uri_of: impl Fn(&str) -> Option<Uri>) -> Analysis {
        let uris: Vec<_> = checked.files.names().map(uri_of).collect();
        let lines = (0..uris.len()).map(|file| LineIndex::new(checked.files.text(file))).collect();
        Analysis { checked, lines, uris }
    }

    pub fn range(&self, span: Span) -> Range {
        let lines = &self.lines[span.file];
        let position = |offset: usize| {
            let wide = lines
                .try_line_col(TextSize::new(offset as u32))
                .and_then(|at| lines.to_wide(WideEncoding::Utf16, at));
            wide.map_or_else(Position::default, |at| Position::new(at.line, at.col))
        };
        Range::new(position(span.start), position(span.end))
    }

    pub fn uri(&self, file: FileId) -> Option<&Uri> {
        self.uris[file].as_ref()
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        Some(Location { uri: self.uri(span.file)?.clone(), range: self.range(span) })
    }
}

/// One file of a model.
#[derive(Clone)]
pub struct Document {
    pub analysis: Arc<Analysis>,
    pub file: FileId,
}

impl Document {
    pub fn text(&self) -> &str {
        self.analysis.checked.files.text(self.file)
    }

    pub fn index(&self) -> &Index {
        &self.analysis.checked.index
    }

    /// The empty span at a position.
    pub fn point(&self, position: Position) -> Span {
        let offset = offset_in(self.text(), &self.analysis.lines[self.file], position);
        Span::new(self.file, offset..offset)
    }

    /// The declared name that touches a position, and its span there.
    pub fn name_at(&self, position: Position) -> Option<(&Named, Span)> {
        let point = self.point(position);
        let (span, name) = self.index().mentions().find(|(span, _)| span.contains(point))?;
        Some((&self.index().names[name], span))
    }
}

/// A position past the end of its line, or of the text, is that end.
pub fn offset_in(text: &str, lines: &LineIndex, position: Position) -> usize {
    let Some(line) = lines.line(position.line) else { return text.len() };
    let content = text[line].trim_end_matches(['\r', '\n']);
    let wide = WideLineCol { line: position.line, col: position.character.min(content.len() as u32) };
    let column = lines.to_utf8(WideEncoding::Utf16, wide).map_or(0, |at| at.col as usize).min(content.len());
    usize::from(line.start()) + (0..=column).rfind(|&at| content.is_char_boundary(at)).unwrap_or(0)
}
