//! Lengths of time such as `0.5` and `2m`.

use guest_toolkit::prelude::*;

use super::{number, operands::curly};
use std::time::Duration;

/// Longer than any run, and short enough to add to a clock.
const FOREVER: f64 = 1e9;

pub fn parse(text: &[u8]) -> Result<Duration> {
    let seconds = number::float_prefix(text).filter(|(count, _)| *count >= 0.0).and_then(|(count, unit)| {
        Some(
            count
                * [1.0, 1.0, 60.0, 3600.0, 86400.0]
                    [["", "s", "m", "h", "d"].iter().position(|known| known.as_bytes() == unit)?],
        )
    });
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(FOREVER)).ok());
    duration.ok_or_else(|| Error::Usage(format!("invalid time interval {}", curly(text))))
}
