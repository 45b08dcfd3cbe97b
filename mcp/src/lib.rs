//! Wardian over the Model Context Protocol.
