//! Text to tree. Parsing never fails: what it cannot read is reported, skipped and marked as damaged.

mod declaration;
mod expression;
mod failure;
mod format;
mod grammar;
mod keyword;
mod mistake;
mod token;
mod tree;
mod walk;

use crate::diagnostic::{Code, Diagnostic, FileId, Span};
pub use format::{format, format_around_mistakes};
pub(crate) use grammar::too_deep;
use grammar::{Builder, Grammar, Rule};
pub use keyword::{DECLARATIONS, RESERVED, keywords};
use pest::Parser;
pub use token::{Token, TokenKind, tokens};
pub use tree::*;
pub use walk::Part;

/// How deep brackets and operators may nest. Every walk over the tree recurses, and relies on this.
pub const MAX_NESTING: usize = 64;
/// The size of a model file, in bytes.
pub const MAX_FILE_SIZE: usize = 16 << 20;

/// Reads a model file.
pub fn parse(file: FileId, text: &str) -> Tree {
    match Builder::new(file, text) {
        Ok(builder) => builder.file(),
        Err(refusal) => Tree {
            mistakes: vec![*refusal],
            damaged: vec![Span::new(file, 0..text.len())],
            ..Tree::default()
        },
    }
}

/// Whether the text could be declared as a name.
pub fn is_name(text: &str) -> bool {
    Grammar::parse(Rule::name, text).is_ok_and(|pairs| pairs.as_str() == text)
}

/// Reads `name = value`.
pub fn parse_setting(file: FileId, text: &str) -> Result<Setting, Box<Diagnostic>> {
    let mut builder = Builder::new(file, text)?;
    let Ok(mut pairs) = Grammar::parse(Rule::lone_setting, text) else {
        let mistake = Diagnostic::new(Code::Setting, Span::new(file, 0..text.len()), "this is not a setting");
        return Err(Box::new(
            mistake.help("write a name, `=` and a value, as in `p=0.1` or `service=12min`"),
        ));
    };
    let whole = pairs.next().and_then(|whole| whole.into_inner().next());
    let setting = builder.setting(whole.expect("the rule holds a setting"));
    builder.tree.mistakes.pop().map_or(Ok(setting), |mistake| Err(Box::new(mistake)))
}
