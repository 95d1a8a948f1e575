//! From labelled examples to the text of a model.

pub mod appliances;
mod statistics;
pub mod strokes;
