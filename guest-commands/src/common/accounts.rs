//! The two accounts: `user` and `root`. Each has a group of the same name and number.

use guest_kernel::{ROOT_ID, USER_ID};

pub fn name_of(id: u32) -> &'static str {
    if id == ROOT_ID { "root" } else { "user" }
}

/// Reads a name or a number.
pub fn id_of(text: &[u8]) -> Option<u32> {
    [ROOT_ID, USER_ID].into_iter().find(|&id| text == name_of(id).as_bytes() || text == id.to_string().as_bytes())
}
