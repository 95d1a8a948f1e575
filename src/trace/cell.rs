//! Single cells: numbers, truths, and text as it is compared.

use super::error::{Fault, quote};
use unicode_normalization::UnicodeNormalization;

/// Reads the numbers of one column, and sees to it that they agree on the decimal mark.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numbers {
    has_point: bool,
    has_comma: bool,
    /// Whether some comma cannot have been a thousands separator.
    comma_is_decimal: bool,
    /// The first cell like `1,234`, and its line.
    doubtful: Option<(String, u32)>,
}

impl Numbers {
    #[inline(always)]
    pub fn read(&mut self, cell: &[u8], line: u32) -> Result<f64, Fault> {
        match finite(cell) {
            Some(value) if !self.has_comma => {
                self.has_point = self.has_point || cell.contains(&b'.');
                Ok(value)
            }
            _ => self.read_any(cell, line),
        }
    }

    #[inline(never)]
    fn read_any(&mut self, cell: &[u8], line: u32) -> Result<f64, Fault> {
        let text = ungrouped(cell);
        let value = parse(&text).ok_or_else(|| Fault::new(format!("{} is not a number", quote(cell))))?;
        self.has_point |= text.contains('.');
        if let Some((whole, fraction)) = text.split_once(',') {
            let whole = whole.trim_start_matches(['-', '+']);
            self.has_comma = true;
            if fraction.len() != 3 || !(1..=3).contains(&whole.len()) || whole.starts_with('0') {
                self.comma_is_decimal = true;
            } else if self.doubtful.is_none() {
                self.doubtful = Some((quote(cell), line));
            }
        }
        if self.has_point && self.has_comma {
            let message = format!("{} and an earlier number disagree on the decimal mark", quote(cell));
            return Err(Fault::new(message).help(NO_THOUSANDS));
        }
        Ok(value)
    }

    /// Ends a file. Semicolons between the fields are themselves a sign of decimal commas.
    pub fn finish(&mut self, separator: u8) -> Result<(), Fault> {
        match std::mem::take(self) {
            Numbers { doubtful: Some((cell, line)), comma_is_decimal: false, .. } if separator != b';' => {
                let message = format!("the comma in {cell} may be a decimal mark or a thousands separator");
                Err(Fault::new(message).help(NO_THOUSANDS).at(line))
            }
            _ => Ok(()),
        }
    }
}

const NO_THOUSANDS: &str = "export the column with a decimal point and without thousands separators";

/// A finite number with either decimal mark.
pub fn number(cell: &[u8]) -> Option<f64> {
    parse(&ungrouped(cell))
}

fn parse(text: &str) -> Option<f64> {
    finite(text.replace(',', ".").as_bytes())
}

#[inline(always)]
fn finite(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| value.is_finite())
}

/// The cell in plain characters, without the marks that can only be grouping its thousands.
fn ungrouped(cell: &[u8]) -> String {
    let text = match str::from_utf8(cell) {
        Ok(text) if text.is_ascii() => text.to_string(),
        _ => fold(&String::from_utf8_lossy(cell)).replace('\u{2212}', "-"),
    };
    let (whole, fraction) = text.split_at(text.rfind(['.', ',']).unwrap_or(text.len()));
    let is_grouping = |mark: char| matches!(mark, ' ' | '\'' | '.' | ',') && !fraction.starts_with(mark);
    if whole.contains(is_grouping) && whole.split(is_grouping).skip(1).all(|group| group.len() == 3) {
        return whole.replace(is_grouping, "") + fraction;
    }
    text
}

/// Whether the cell starts like `8:05`, with no date.
pub fn is_time_of_day(cell: &[u8]) -> bool {
    cell.iter().find(|byte| !byte.is_ascii_digit()) == Some(&b':')
}

pub fn truth(cell: &[u8]) -> Option<bool> {
    let among = |words: [&str; 3]| words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
    among(["true", "yes", "on"]).then_some(true).or(among(["false", "no", "off"]).then_some(false))
}

/// Whether the cell says "not measured".
pub fn is_missing(cell: &[u8]) -> bool {
    ["", "NA", "N/A", "#N/A", "NaN", "null"].iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// As instruments show that they have no reading.
pub fn is_dashes(cell: &[u8]) -> bool {
    String::from_utf8_lossy(cell).chars().all(|c| matches!(c, '-' | '–' | '—'))
}

/// Whether the cell is `text` but for case and spacing, or the same number written another way.
pub fn says(cell: &[u8], text: &str) -> bool {
    let is_numeric = text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    cell.eq_ignore_ascii_case(text.as_bytes())
        || is_numeric && text.parse().is_ok_and(|value| number(cell) == Some(value))
        || !(cell.is_ascii() && text.is_ascii()) && fold(&String::from_utf8_lossy(cell)) == fold(text)
}

/// Text without the differences that a reader overlooks: case, spacing, and how an accent is encoded.
pub fn fold(text: &str) -> String {
    let plain: String = text.nfkc().filter(|&c| c != '\u{feff}').flat_map(char::to_lowercase).collect();
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn thousands_are_dropped_only_where_they_cannot_be_anything_else() {
        for cell in ["1,234.5", "1.234,5", "1 234,5", "1\u{a0}234.5", "1'234.5", "1234,5", "1.2345E3"] {
            assert_eq!(number(cell.as_bytes()), Some(1234.5), "{cell}");
        }
        for cell in ["1.2.3", "01.02.2024", "1 2", "12,34.5", "inf", "-", "."] {
            assert_eq!(number(cell.as_bytes()), None, "{cell}");
        }
    }

    proptest! {
        #[test]
        fn numbers_agree_with_the_standard_parser(cell in "[-+]?[0-9]{0,10}\\.?[0-9]{0,10}(e-?[0-9]{0,2})?") {
            prop_assert_eq!(finite(cell.as_bytes()), cell.parse().ok());
        }
    }
}
