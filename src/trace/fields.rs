//! Splitting one record into its fields.

use std::ops::Range;

/// Stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

/// Those that are rarer inside a cell come first.
pub const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', BLANKS];

/// The fields of a line, without quotes or padding.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    text: &'a [u8],
    fields: &'a Fields,
    pub line: u32,
}

impl<'a> Record<'a> {
    /// The field at `index`, which is empty past the end of a short line.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        match self.fields.spans.get(index) {
            Some(Span::Plain(range)) => self.text[range.clone()].trim_ascii(),
            Some(Span::Unquoted(range)) => self.fields.unquoted[range.clone()].trim_ascii(),
            None => &[],
        }
    }

    pub fn width(&self) -> usize {
        self.fields.spans.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.width()).map(|index| self.get(index))
    }
}

/// The fields of a single line; none if a quote in it is left open.
pub fn split_line(line: &[u8], separator: u8) -> Vec<Vec<u8>> {
    let (text, mut fields) = ([line, b"\n"].concat(), Fields::default());
    if fields.split(&text, separator).is_none() {
        return Vec::new();
    }
    fields.record(&text, 0).iter().map(<[u8]>::to_vec).collect()
}

#[derive(Default)]
pub struct Fields {
    spans: Vec<Span>,
    /// The contents of the quoted fields.
    unquoted: Vec<u8>,
    /// Line breaks inside quotes.
    pub inner_lines: u32,
}

enum Span {
    Plain(Range<usize>),
    Unquoted(Range<usize>),
}

impl Fields {
    /// The record that was split last, which `text` starts with.
    #[inline(always)]
    pub fn record<'a>(&'a self, text: &'a [u8], line: u32) -> Record<'a> {
        Record { text, fields: self, line }
    }

    /// Splits the record that `text` starts with and returns its length, or `None` if its end is not in `text`.
    #[inline(always)]
    pub fn split(&mut self, text: &[u8], separator: u8) -> Option<usize> {
        self.spans.clear();
        self.unquoted.clear();
        self.inner_lines = 0;
        let mut start = 0;
        loop {
            while matches!((*text.get(start)?, separator), (b' ', _) | (b'\t', BLANKS)) {
                start += 1;
            }
            let end = match text[start] {
                b'"' => self.quoted_field(text, start, separator)?,
                _ => {
                    let end = start + field_length(&text[start..], separator)?;
                    self.spans.push(Span::Plain(start..end));
                    end
                }
            };
            if matches!(text[end], b'\n' | b'\r') {
                return Some(end);
            }
            start = end + 1;
        }
    }

    /// Copies out the field whose opening quote is at `at`, and returns where it ends.
    fn quoted_field(&mut self, text: &[u8], mut at: usize, separator: u8) -> Option<usize> {
        let start = self.unquoted.len();
        loop {
            let piece = &text[at + 1..][..memchr::memchr(b'"', &text[at + 1..])?];
            self.unquoted.extend_from_slice(piece);
            self.inner_lines += line_breaks(piece);
            at += piece.len() + 2;
            if *text.get(at)? != b'"' {
                break;
            }
            self.unquoted.push(b'"');
        }
        let end = at + field_length(&text[at..], separator)?;
        self.unquoted.extend_from_slice(&text[at..end]);
        self.spans.push(Span::Unquoted(start..self.unquoted.len()));
        Some(end)
    }
}

#[inline(always)]
fn field_length(text: &[u8], separator: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    if separator == BLANKS {
        return word_length(text);
    }
    // Most fields are so short that testing eight bytes in a register beats a call to `memchr`.
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let zero_bytes = |byte: u8| {
            let difference = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let ends = zero_bytes(separator) | zero_bytes(b'\n') | zero_bytes(b'\r');
        if ends != 0 {
            return Some(8 * index + ends.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * words.len() + memchr::memchr3(separator, b'\n', b'\r', rest)?)
}

/// The length of a field among blanks.
fn word_length(text: &[u8]) -> Option<usize> {
    let word = |text: &[u8]| text.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    let length = word(text)?;
    // The blank between a date and its time of day does not part them.
    let is_date = text[..length].iter().filter(|byte| b"-/.".contains(byte)).count() == 2;
    if is_date && text[length] == b' ' {
        let next = &text[length + 1..][..word(&text[length + 1..])?];
        if next.contains(&b':') && next[0].is_ascii_digit() {
            return Some(length + 1 + next.len());
        }
    }
    Some(length)
}

fn line_breaks(text: &[u8]) -> u32 {
    let starts_break = |at: &usize| text[*at] == b'\r' || *at == 0 || text[at - 1] != b'\r';
    memchr::memchr2_iter(b'\n', b'\r', text).filter(starts_break).count() as u32
}
