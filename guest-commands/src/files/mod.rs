//! Commands that list, make, move and change files.

pub mod chmod;
mod copier;
pub mod cp;
pub mod install;
pub mod ln;
pub mod ls;
pub mod mkdir;
pub mod mv;
mod placement;
pub mod rm;
pub mod rmdir;
pub mod touch;
