//! Names, orders and shows commits.

pub mod ancestry;
pub mod decorations;
pub mod graph;
pub mod placeholders;
pub mod pretty;
pub mod revision;
pub mod selection;
pub mod trailers;
pub mod walk;
