//! JSON that is written as it goes: a line for each field or item, with the values inside it kept compact.

use crate::trace::Clock;
use serde::{Serialize, Serializer};
use std::io::{self, Write};

/// An open object or array.
pub struct Json<'a> {
    out: &'a mut dyn Write,
    /// `None` keeps everything on one line.
    depth: Option<usize>,
    is_empty: bool,
}

impl Json<'_> {
    /// Writes one object, whose fields `fill` adds.
    pub fn document(out: &mut dyn Write, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        Json { out, depth: Some(0), is_empty: true }.enclose("{", "}", fill)?;
        writeln!(out)
    }

    /// The same on a single line.
    pub fn line(out: &mut dyn Write, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        Json { out, depth: None, is_empty: true }.enclose("{", "}", fill)?;
        writeln!(out)
    }

    /// Numbers that are not finite become `null`.
    pub fn field(&mut self, name: &str, value: impl Serialize) -> io::Result<()> {
        self.key(name)?;
        Ok(serde_json::to_writer(&mut self.out, &value)?)
    }

    /// A time in the log's own form. Unless that is model time, `now` gives the model time as well.
    pub fn time(&mut self, clock: &Clock, time: f64) -> io::Result<()> {
        self.field("time", Time(clock, time))?;
        if clock.is_plain() { Ok(()) } else { self.field("now", time) }
    }

    pub fn object(&mut self, name: &str, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        self.key(name)?;
        self.enclose("{", "}", fill)
    }

    pub fn array(&mut self, name: &str, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        self.key(name)?;
        self.enclose("[", "]", fill)
    }

    /// Adds an object to an array.
    pub fn item(&mut self, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        self.separate()?;
        self.enclose("{", "}", fill)
    }

    /// Adds an object to an array, on a single line.
    pub fn short_item(&mut self, fill: impl FnOnce(&mut Json) -> io::Result<()>) -> io::Result<()> {
        self.separate()?;
        Json { out: self.out, depth: None, is_empty: true }.enclose("{", "}", fill)
    }

    fn enclose(
        &mut self,
        open: &str,
        close: &str,
        fill: impl FnOnce(&mut Json) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.write_all(open.as_bytes())?;
        let mut inner = Json { out: self.out, depth: self.depth.map(|depth| depth + 1), is_empty: true };
        fill(&mut inner)?;
        if !inner.is_empty {
            self.break_line()?;
        }
        self.out.write_all(close.as_bytes())
    }

    fn key(&mut self, name: &str) -> io::Result<()> {
        self.separate()?;
        serde_json::to_writer(&mut self.out, name)?;
        self.out.write_all(if self.depth.is_some() { b": " } else { b":" })
    }

    fn separate(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        self.break_line()
    }

    fn break_line(&mut self) -> io::Result<()> {
        self.depth.map_or(Ok(()), |depth| write!(self.out, "\n{:1$}", "", 2 * depth))
    }
}

/// An object made of an iterator's pairs.
pub struct Map<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Map<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// A number or a stamp, as the log has it.
pub struct Time<'a>(pub &'a Clock, pub f64);

impl Serialize for Time<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.number(self.1) {
            Some(number) => serializer.serialize_f64(number),
            None => serializer.serialize_str(&self.0.show(self.1)),
        }
    }
}
