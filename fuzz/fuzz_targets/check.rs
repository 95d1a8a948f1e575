//! Any text gives a net or errors, and the errors can be shown.
#![no_main]

use vss::check::{Overrides, check};
use vss::diagnostic::Style;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // What follows a line `--set` is given as a setting.
    let mut parts = text.split("\n--set ");
    let model = parts.next().unwrap_or_default();
    let overrides = Overrides { settings: parts.map(String::from).collect(), scenario: None };
    let checked = check("model.vss", model, &|_| Ok("place imported".to_owned()), &overrides);
    assert_eq!(checked.net.is_none(), checked.diagnostics.iter().any(|one| one.is_error()));
    checked.files.render(&checked.diagnostics, Style::Plain);
    checked.files.render(&checked.diagnostics, Style::Short);
});
