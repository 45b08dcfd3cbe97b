//! Small text languages that several guest programs share. Everything works on bytes, with UTF-8 as a view.

pub mod cformat;
pub mod escape;
pub mod glob;
pub mod quote;
pub mod utf8;
