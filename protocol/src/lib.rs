//! The versioned messages between Wardian's guest and its host.
