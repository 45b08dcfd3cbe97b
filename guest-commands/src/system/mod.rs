//! Commands about processes, time and the user.

pub mod env;
pub mod sleep;
