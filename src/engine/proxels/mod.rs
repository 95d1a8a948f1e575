//! What the conversive and the silent engine share: proxels whose clocks are known by when they started,
//! and the means to merge, prune and record them.
//!
//! A step is a series of stages. Each stage pours the current [`Front`] into a [`Layer`], where equal
//! proxels merge, and seals that layer into the next front.

mod clock;
mod groups;
mod instant;
mod key;
mod layer;
mod marks;
mod obstacle;
mod pass;
mod plan;
mod ready;
mod record;
mod seal;
mod setting;
mod start;
mod thin;
mod weight;

pub use clock::{ClockLaw, When};
pub use key::{Key, Lane};
pub use layer::{Front, Inflow, Layer, Mass, Origin, Proxel};
pub use marks::{Mark, MarkId, Marks, Moment, Reflection};
pub use obstacle::Obstacle;
pub use pass::{Buffers, Ledger, Pass, Present};
pub use plan::{Hop, Plan};
pub use ready::{EXPONENTIAL, Memo, Readiness, Ready, ReadyClock};
pub use record::show_clocks;
pub use seal::{Cut, Slot};
pub use setting::Setting;
pub use thin::{Comb, spacing};
pub use weight::{Weight, Wide};
