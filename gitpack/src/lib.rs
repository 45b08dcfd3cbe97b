//! Reads git's packed and loose objects.
//!
//! The sandbox's git reads repositories with this, and the host finds in them what a mount must withhold. A script may
//! have written the files, so anything malformed gives `None`, and [`Limits`] bound time and memory.

mod blocks;
mod id;
mod limits;
mod object;
mod pack;

pub use blocks::{Blocks, Source};
pub use id::Id;
pub use limits::Limits;
pub use object::{Kind, Object};
pub use pack::{Pack, apply_delta, take_offset};
