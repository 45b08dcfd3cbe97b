//! What a parent and its worker say to each other.
//!
//! A frame is two 64-bit little-endian lengths, a message of the first length, and data of the second.

use serde::{Deserialize, Serialize};

use crate::instance::config::Compiler;
use crate::instance::{Stacks, Fault, Surprises, Terms};

pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");
pub(super) const HEADER: usize = 16;

/// The worker ends each with [`Reply::Done`] or [`Reply::Failed`].
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// Confine yourself. The data is the guest's WebAssembly; if there is none, its native code is
    /// in the file that is your standard output. This stays first, so that every release reads it.
    Prepare {
        release: String,
        /// The parent's, since the worker loads its code, and only one of the two may be a debug build.
        compiler: Compiler,
    },
    Instantiate,
    /// The data is an image.
    Restore,
    /// The data is a step, and that of the reply is a report.
    Step(Terms),
    /// The data is a program's native code, or else its WebAssembly.
    Provide {
        name: String,
        is_native: bool,
    },
    TakeImage,
    /// The data answers a question.
    Answer,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Failed(Fault),
    Done {
        stacks: Stacks,
        surprises: Surprises,
    },
    /// The guest has worked for one more tick.
    Tick,
    AskClock {
        monotonic: bool,
    },
    AskRandom,
    AskGrowth {
        from: u64,
        to: u64,
    },
}

/// The start of a frame, and the rest. Short data goes with the start, to save a system call.
pub(super) fn encode<'a>(message: &impl Serialize, data: &'a [u8]) -> (Vec<u8>, &'a [u8]) {
    let message = wardian_protocol::encode(message);
    let (near, far) = data.split_at(data.len().min(4096));
    let lengths = [message.len(), data.len()].map(|length| (length as u64).to_le_bytes());
    ([lengths.as_flattened(), &message, near].concat(), far)
}

/// The lengths of the message and of the data.
pub(super) fn lengths(header: [u8; HEADER]) -> (u64, u64) {
    let both = u128::from_le_bytes(header);
    (both as u64, (both >> 64) as u64)
}
