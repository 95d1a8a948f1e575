//! The file of a model's snapshots, and what it means for two snapshots to agree.
//!
//! A line that ends in `±accuracy` holds numbers after its last colon. Every other word must be the same.

use std::collections::BTreeMap;
use std::fmt;

const HEADER: &str = "vss snapshots, format 1";
const SECTION: &str = "== ";

/// Each snapshot's text, by its title.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshots(pub BTreeMap<String, String>);

impl Snapshots {
    /// `None` if the text is of another format.
    pub fn parse(text: &str) -> Option<Snapshots> {
        let mut lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        lines.next().filter(|&first| first == HEADER)?;
        let mut sections: Vec<(String, String)> = Vec::new();
        for line in lines {
            match line.strip_prefix(SECTION) {
                Some(title) => sections.push((title.to_owned(), String::new())),
                None => sections.last_mut()?.1.extend([line, "\n"]),
            }
        }
        Some(Snapshots(sections.into_iter().collect()))
    }
}

impl fmt::Display for Snapshots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        self.0.iter().try_for_each(|(title, text)| write!(f, "\n{SECTION}{title}\n{text}"))
    }
}

/// A line of numbers, written with the digits that their accuracy supports.
pub(super) fn line(label: &str, numbers: &[f64], accuracy: f64) -> String {
    // The floor keeps the last bits of a sum out of the file.
    let largest = numbers.iter().filter(|x| x.is_finite()).fold(0.0_f64, |largest, x| largest.max(x.abs()));
    let accuracy = accuracy.max(1e-9 * largest).max(1e-9);
    let power = (accuracy.log10() + 1e-9).floor();
    let accuracy = (accuracy / 10_f64.powf(power) - 1e-6).ceil() * 10_f64.powf(power);
    let decimals = (-power).max(0.0) as usize;
    let shown = |x: f64| {
        format!(" {:.decimals$}", if x.abs() < 0.5 * 10_f64.powi(-(decimals as i32)) { 0.0 } else { x })
    };
    format!("{label}:{} ±{accuracy:.decimals$}\n", numbers.iter().copied().map(shown).collect::<String>())
}

/// A diff of the lines that disagree, or `None` if none does.
pub fn difference(old: &str, new: &str) -> Option<String> {
    let mut kept = old.lines();
    let mut new_or_same = |line| kept.next().filter(|old| agree(old, line)).unwrap_or(line);
    let new: String = new.lines().flat_map(|line| [new_or_same(line), "\n"]).collect();
    (new != old).then(|| diff(("snapshot", old), ("now", &new)))
}

/// A unified diff of two texts, each with its name.
pub fn diff((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let mut options = diffy::DiffOptions::new();
    options.set_original_filename(old_name.to_owned()).set_modified_filename(new_name.to_owned());
    options.create_patch(old, new).to_string()
}

/// Either may be off by its accuracy.
fn agree(old: &str, new: &str) -> bool {
    let (Some((old_label, old, old_accuracy)), Some((new_label, new, new_accuracy))) =
        (split(old), split(new))
    else {
        return false;
    };
    let is_near =
        |(x, y): (&f64, &f64)| x.total_cmp(y).is_eq() || (x - y).abs() <= old_accuracy + new_accuracy;
    old_label == new_label && old.len() == new.len() && old.iter().zip(&new).all(is_near)
}

fn split(line: &str) -> Option<(&str, Vec<f64>, f64)> {
    let (label, rest) = line.rsplit_once(':')?;
    let (numbers, accuracy) = rest.split_once('±')?;
    Some((
        label,
        numbers.split_whitespace().map(|x| x.parse().ok()).collect::<Option<_>>()?,
        accuracy.parse().ok()?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_follow_the_accuracy() {
        assert_eq!(line("x", &[1.23456, -0.0001], 0.0021), "x: 1.235 0.000 ±0.003\n");
        assert_eq!(line("x", &[1234.4], 20.0), "x: 1234 ±20\n");
        assert_eq!(line("x", &[0.5], 1e-6), "x: 0.500000 ±0.000001\n");
    }

    #[test]
    fn numbers_agree_within_their_accuracies_and_words_exactly() {
        let old = "rows 3\nat 1.5: 1.00 NaN ±0.02\n";
        assert_eq!(difference(old, "rows 3\nat 1.5: 1.024 NaN ±0.005\n"), None);
        for new in [
            "rows 3\nat 1.5: 1.03 NaN ±0.005\n",
            "rows 3\nat 1.51: 1.00 NaN ±0.02\n",
            "rows 4\nat 1.5: 1.00 NaN ±0.02\n",
            "rows 3\n",
        ] {
            assert!(difference(old, new).is_some(), "{new}");
        }
    }

    #[test]
    fn a_file_reads_back_whatever_its_line_ends() {
        let snapshots =
            Snapshots([("a: ir".into(), "x\n  y\n".into()), ("b: run".into(), "z\n".into())].into());
        assert_eq!(Snapshots::parse(&snapshots.to_string().replace('\n', "\r\n")), Some(snapshots));
        assert_eq!(Snapshots::parse("vss snapshots, format 2\n"), None);
    }
}
