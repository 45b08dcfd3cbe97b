//! What several commands share.

pub mod accounts;
pub mod color;
pub mod concatenated;
pub mod date;
pub mod decimal;
pub mod duration;
pub mod ignore;
pub mod launch;
pub mod lines;
pub mod mode;
pub mod number;
pub mod operands;
pub mod portion;
pub mod ranges;
pub mod resolve;
pub mod scan;
pub mod size;
pub mod tab_stops;
pub mod template;
pub mod version;
pub mod walk;
