//! Commands that list, make, move and change files.

pub mod chmod;
pub mod chown;
mod copier;
pub mod cp;
pub mod dd;
pub mod df;
pub mod du;
pub mod file;
pub mod flock;
pub mod install;
pub mod link;
pub mod ln;
pub mod ls;
pub mod mkdir;
pub mod mkfifo;
pub mod mktemp;
pub mod mv;
mod placement;
pub mod rm;
pub mod rmdir;
pub mod shred;
pub mod stat;
pub mod sync;
pub mod touch;
pub mod tree;
pub mod truncate;
pub mod unlink;
