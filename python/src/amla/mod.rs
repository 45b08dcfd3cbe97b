//! The decisions of `wardian.amla`. Amla's patterns and tokens differ from Wardian's; tests and budgets are the same.

mod gate;
mod pattern;
mod pca;

pub use gate::Gate;
pub use pattern::pattern_covers;
pub use pca::Pca;
