//! From a net to its state space: tangible markings, joined by edges with the immediates folded in.
//!
//! The space is built as it is reached, so it need not be finite. State numbers depend on the order of
//! discovery, and therefore never decide a sum, a tie or a draw.

mod affine;
mod catalog;
mod census;
mod chain;
mod class;
mod count;
mod counters;
mod factors;
mod fault;
mod lineage;
mod listing;
mod model;
mod parts;
mod reward;
mod rules;
mod space;

pub use affine::{Affine, summands};
pub use catalog::{Catalog, Firing, Move, MoveId, StateId};
pub use census::{Census, STATE_LIMIT};
pub use class::{Class, dynamics, steering};
pub use fault::Fault;
pub use listing::{ListedEdge, Listing, describe_marking, listing};
pub use model::Model;
pub use parts::Part;
pub use reward::Reward;
pub use space::{Change, Clock, Edge, Emitted, Space};
