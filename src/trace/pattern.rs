//! The `strptime` pattern that a calendar stamp is written in.

use super::DateOrder;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub text: String,
    /// Whether it rests on the given order of day and month.
    pub assumes_order: bool,
    pub has_date: bool,
    /// Whether it ends in a name for UTC.
    pub is_utc: bool,
}

impl Pattern {
    /// Judges by the shape of the stamp alone, so parsing with the result may still fail.
    pub fn of(stamp: &str, order: DateOrder) -> Option<Pattern> {
        let clock_start = match stamp.find(':') {
            Some(colon) => stamp[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len(),
            None => stamp.len(),
        };
        let (date, clock) = stamp.split_at(clock_start);
        let day = date.trim_end_matches(['T', 't', ' ', ',', '_']);
        let (day_pattern, assumes_order) = date_pattern(day, order)?;
        let (clock_pattern, is_utc) = clock_pattern(clock)?;
        let text = format!("{day_pattern}{}{clock_pattern}", &date[day.len()..]);
        (!text.is_empty()).then_some(Pattern { text, assumes_order, has_date: !day.is_empty(), is_utc })
    }

    pub fn iso() -> Pattern {
        Pattern { text: "%Y-%m-%dT%H:%M:%S%.f".into(), assumes_order: false, has_date: true, is_utc: false }
    }
}

/// The pattern, and whether `order` decided it.
fn date_pattern(date: &str, order: DateOrder) -> Option<(String, bool)> {
    let is_gap = |c: char| "-/., ".contains(c);
    let words: Vec<&str> = date.split(is_gap).filter(|word| !word.is_empty()).collect();
    let is_name = |word: &str| word.chars().all(char::is_alphabetic);
    let name = |word: &str, short, long| if word.len() == 3 { short } else { long };
    let month = |word: &str| if is_name(word) { name(word, "%b", "%B") } else { "%m" };
    let year = |word: &str| if word.len() == 2 { "%y" } else { "%Y" };
    let (weekday, parts) = match words[..] {
        [first, _, _, _] if is_name(first) => (Some(name(first, "%a", "%A")), &words[1..]),
        _ => (None, &words[..]),
    };
    let (directives, assumes_order) = match *parts {
        [] => return Some((String::new(), false)),
        [m, _, y] if is_name(m) => ([month(m), "%d", year(y)], false),
        [y, m, _] if y.len() == 4 => (["%Y", month(m), "%d"], false),
        [_, m, y] if is_name(m) || date.contains('.') => (["%d", month(m), year(y)], false),
        // In `24-01-02` even the year may be at either end.
        [_, _, y] if y.len() != 4 && !date.contains('/') => return None,
        [_, _, y] if order == DateOrder::DayFirst => (["%d", "%m", year(y)], true),
        [_, _, y] => (["%m", "%d", year(y)], true),
        _ => return None,
    };
    let (mut pattern, mut rest) = (String::new(), date);
    for (word, directive) in words.iter().zip(weekday.into_iter().chain(directives)) {
        let (gap, after) = rest.split_once(word)?;
        pattern.extend([gap, directive]);
        rest = after;
    }
    Some((pattern + rest, assumes_order))
}

/// The pattern, and whether it names UTC.
fn clock_pattern(clock: &str) -> Option<(String, bool)> {
    let suffix = clock.trim_start_matches(|c: char| c.is_ascii_digit() || ":.,".contains(c));
    let digits = &clock[..clock.len() - suffix.len()];
    let after_hour = match digits.matches(':').count() {
        0 => return Some((String::new(), false)),
        1 => ":%M",
        2 if digits.contains(',') => ":%M:%S,%f",
        2 => ":%M:%S%.f",
        _ => return None,
    };
    let (mut hour, mut ending, mut is_utc) = ("%H", Vec::new(), false);
    for word in suffix.split(' ') {
        ending.push(match word.to_ascii_uppercase().as_str() {
            "" => "",
            "AM" | "PM" => {
                hour = "%I";
                "%p"
            }
            "Z" | "UTC" | "GMT" => {
                is_utc = true;
                word
            }
            offset if !offset.starts_with(['+', '-']) => return None,
            offset if offset.contains(':') => "%:z",
            offset if offset.len() == 3 => "%:::z",
            _ => "%z",
        });
    }
    Some((format!("{hour}{after_hour}{}", ending.join(" ")), is_utc))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shape_of_a_stamp_gives_its_pattern() {
        for (stamp, pattern) in [
            ("2024-01-31T08:05:00.25+01:00", "%Y-%m-%dT%H:%M:%S%.f%:z"),
            ("2024/01/31 08:05", "%Y/%m/%d %H:%M"),
            ("31.01.24", "%d.%m.%y"),
            ("1/31/2024 8:05:00 PM", "%m/%d/%Y %I:%M:%S%.f %p"),
            ("Wed, 31 Jan 2024 08:05:00 GMT", "%a, %d %b %Y %H:%M:%S%.f GMT"),
            ("January 31, 2024", "%B %d, %Y"),
            ("08:05:00,250", "%H:%M:%S,%f"),
        ] {
            assert_eq!(Pattern::of(stamp, DateOrder::MonthFirst).unwrap().text, pattern);
        }
        for text in ["", "Total", "12.5", "24-01-02", "2024-01-31 08:05 CET"] {
            assert_eq!(Pattern::of(text, DateOrder::MonthFirst), None, "{text}");
        }
    }
}
