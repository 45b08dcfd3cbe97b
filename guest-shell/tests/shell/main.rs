//! Tests of the crate through its public interface.

mod check;
mod runs;
mod sandbox;
mod syntax;
