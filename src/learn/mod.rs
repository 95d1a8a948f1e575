//! From labelled examples to the text of a model.

pub mod appliances;
pub mod strokes;
