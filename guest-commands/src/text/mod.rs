//! Commands that filter and make text.

pub mod cat;
pub mod cut;
pub mod grep;
pub mod head;
pub mod seq;
pub mod sort;
pub mod tail;
pub mod tee;
pub mod tr;
pub mod uniq;
pub mod wc;
pub mod yes;
