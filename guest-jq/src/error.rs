//! The ways in which evaluation stops early.
use crate::value::Value;

/// Why a filter stopped before producing all its outputs.
#[derive(Debug)]
pub enum Stop {
    /// An error that `try` can catch.
    Error(Value),
    /// `break`, on its way to the label with this number.
    Break(u32),
    /// `halt` or `halt_error`, with the exit status.
    Halt(i32),
    /// The host failed, and keeps the reason.
    Host,
}

pub type Result<T> = std::result::Result<T, Stop>;

impl Stop {
    #[cold]
    pub fn message(text: impl AsRef<str>) -> Self {
        Stop::Error(Value::from(text.as_ref()))
    }

    /// What `catch` receives. As in jq, it also catches a `break`.
    pub(crate) fn into_caught(self) -> Result<Value> {
        match self {
            Stop::Error(error) => Ok(error),
            Stop::Break(label) => Ok(Value::object([("__jq", (f64::from(label) - 1.0).into())])),
            other => Err(other),
        }
    }

    /// An error of the form `number (1) has no keys`.
    #[cold]
    pub(crate) fn about(value: &Value, complaint: &str) -> Self {
        Stop::message(format!("{} {complaint}", value.describe()))
    }

    #[cold]
    pub(crate) fn about_pair(left: &Value, right: &Value, complaint: &str) -> Self {
        Stop::message(format!("{} and {} {complaint}", left.describe(), right.describe()))
    }
}

/// Fails where one more level of recursion might overflow the stack.
#[inline]
pub(crate) fn check_stack() -> Result<()> {
    if guest_kernel::stack::is_low() {
        return Err(Stop::message("nesting is too deep for the stack limit"));
    }
    Ok(())
}

/// Like [`check_stack`], for an operation that jq stops at a fixed depth.
pub(crate) fn check_depth(depth: usize, operation: &str) -> Result<()> {
    if depth > crate::json::MAX_DEPTH { Err(Stop::message(format!("{operation} too deep"))) } else { check_stack() }
}
