//! What mounts must know of git. Git itself is never run.

mod config;
mod ignores;
mod index;
mod mask;
mod obeyed;
mod objects;
mod present;
mod repository;
mod tracked;
mod versions;
mod withheld;

pub(crate) use ignores::Ignores;
pub(super) use index::hash_of_staged;
pub(super) use mask::{mask_credentials, may_hold_credentials};
pub(super) use obeyed::Obeyed;
pub(super) use repository::Repository;
pub(super) use tracked::{HIDDEN_LIST, HiddenTracked};
pub(super) use versions::SearchedStores;
pub(super) use withheld::Withheld;
