//! A shell's lasting state as portable records, and back.
//!
//! Values go as data and in pieces. They are never run as a script, so no limit on scripts applies to them, no
//! attribute changes them on the way, and neither direction needs room for a second copy.

mod declarations;
mod restore;
mod save;

pub use restore::Restorer;
pub(crate) use save::save;

/// About how many bytes of values go in one record.
const PIECE: usize = 64 << 10;
