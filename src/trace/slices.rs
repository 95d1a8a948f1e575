//! Parsing a block of text on several cores.
//!
//! Each core takes a slice, as if it began with a record and nothing above it had changed how the log is read.
//! That is nearly always so, and it is checked afterwards. From where it fails, one parser goes on alone.

use super::error::Fault;
use super::parser::Parser;
use super::records::Cursor;
use rayon::prelude::*;

/// In bytes: enough to outweigh handing it over.
const SLICE: usize = 1 << 19;
const MOST_SLICES: usize = 8;

/// How much text keeps the cores busy.
pub fn block_size() -> usize {
    SLICE * rayon::current_num_threads().min(MOST_SLICES)
}

/// Parses all whole records from the cursor on.
pub fn parse(parser: &mut Parser, text: &[u8], cursor: &mut Cursor) -> Result<(), Fault> {
    cursor.skip_line_feed(text);
    let (start, lines_before, ends) = (cursor.position, cursor.line, slice_ends(text, cursor.position));
    if let Some(pattern) = (ends.len() > 1).then(|| parser.fork()).flatten() {
        let attempt = |slice: &[usize]| {
            let lines = memchr::memchr_iter(b'\n', &text[start..slice[0]]).count() as u32;
            let place = (slice[0], lines_before.saturating_add(lines));
            let (mut fork, mut cursor) = (pattern.fork()?, Cursor::at(place.0, place.1));
            parse_alone(&mut fork, &text[..slice[1]], &mut cursor).ok()?;
            fork.reads_like(&pattern).then_some((place, fork, cursor))
        };
        let (first, others): (_, Vec<_>) = rayon::join(
            || parse_alone(parser, &text[..ends[0]], cursor),
            || ends.par_windows(2).map(attempt).collect(),
        );
        first?;
        for (place, fork, end) in others.into_iter().flatten() {
            if place == (cursor.position, cursor.line) && parser.reads_like(&pattern) {
                parser.absorb(fork);
                *cursor = end;
            }
        }
    }
    parse_alone(parser, text, cursor)
}

#[inline(never)]
fn parse_alone(parser: &mut Parser, text: &[u8], cursor: &mut Cursor) -> Result<(), Fault> {
    while let Some(record) = cursor.next(text, parser.header.separator) {
        parser.parse(record)?;
    }
    Ok(())
}

/// Each is just after a line feed.
fn slice_ends(text: &[u8], start: usize) -> Vec<usize> {
    let count = (text.len() - start).min(block_size()) / SLICE;
    let end = |slice: usize| {
        memchr::memrchr(b'\n', &text[start..start + (text.len() - start) * slice / count])
            .map(|feed| start + feed + 1)
    };
    (1..=count).filter_map(end).collect()
}
