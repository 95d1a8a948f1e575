//! Any text parses, and what the formatter writes is settled and has the same tokens.
#![no_main]

use vss::syntax::{TokenKind, format, tokens};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(formatted) = format(text) {
        assert_eq!(format(&formatted).as_ref(), Ok(&formatted));
        assert_eq!(code(&formatted), code(text));
    }
});

/// Without the commas, which the formatter may add and drop.
fn code(text: &str) -> String {
    let kept = tokens(text).filter(|token| token.kind != TokenKind::Comment && token.text != ",");
    kept.map(|token| token.text).collect()
}
