//! Commands that find and call the tools the host granted.
