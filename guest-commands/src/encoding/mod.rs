//! Commands that encode, dump and checksum bytes.

pub mod od;
