//! Running commands.
//!
//! A `last` argument says that the process has nothing more to do afterwards, so a program may take it over
//! instead of being forked. Simple commands run inside their list's future; each compound command boxes one.

mod children;
mod compound;
mod conditional;
mod external;
mod function;
mod list;
mod redirect;
mod script;
mod simple;
mod trace;
mod traps;

pub use children::Substitution;
pub use script::Origin;
