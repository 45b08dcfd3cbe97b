//! Commands that pack and compress files.

pub mod compress;
mod deflate;
mod destination;
pub mod gzip;
pub mod tar;
pub mod zdiff;
pub mod zgrep;
pub mod zip;
