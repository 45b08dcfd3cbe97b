//! A session's files, which stay with the host as blobs until they are needed.
//!
//! Loading cannot fail: a host that cannot serve a blob discards this instance, and the run is rolled back. Nor does it
//! end a process, so it is safe under a borrow.

mod blocks;
mod mark;
mod pages;
mod save;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wardian_protocol::blob::{Links, List, Name, Request};
use wardian_protocol::{ByteBuf, decode, encode};

pub(crate) use blocks::Blocks;
pub(crate) use mark::Mark;
pub(crate) use pages::Pages;

use crate::{Shared, Vfs};

/// A longer list gets a blob of its own, so that it is not read and written with its neighbours.
const MAX_INLINE_ITEMS: usize = 4;

/// Going on without some files would lose them at the next save.
fn give_up() -> ! {
    std::process::abort()
}

impl Shared {
    fn ask_for_blobs<T: DeserializeOwned>(&self, request: Request) -> T {
        let answer = self.remote.get().and_then(|remote| remote.blobs(request));
        answer.and_then(|answer| decode(&answer).ok()).unwrap_or_else(|| give_up())
    }

    fn load_each(&self, names: Vec<Name>) -> Vec<ByteBuf> {
        self.ask_for_blobs(Request::Load(names))
    }

    fn load<T: DeserializeOwned>(&self, name: Name) -> Vec<T> {
        self.load_each(vec![name]).pop().and_then(|data| decode(&data).ok()).unwrap_or_else(|| give_up())
    }

    fn load_list<T: DeserializeOwned + Clone>(&self, list: &List<T>) -> Vec<T> {
        match list {
            List::Here(items) => items.clone(),
            List::In(name) => self.load(*name),
        }
    }

    fn store_data(&self, links: Vec<Name>, data: Vec<u8>) -> Name {
        self.ask_for_blobs(Request::Store { links, data: data.into() })
    }

    fn store<T: Serialize + Links>(&self, items: &[T]) -> Name {
        self.store_data(items.links(), encode(&items))
    }

    fn store_list<T: Serialize + Links>(&self, items: Vec<T>) -> List<T> {
        if items.len() <= MAX_INLINE_ITEMS { List::Here(items) } else { List::In(self.store(&items)) }
    }
}

impl Vfs {
    /// Whether the export that is under way is to put the files in blobs.
    pub fn are_blobs_wanted(&self) -> bool {
        self.shared.remote.get().is_some_and(|remote| remote.blobs(Request::AreWanted).is_some())
    }

    /// Ends such an export, whose records have these names in them.
    pub fn finish_blobs(&self, links: Vec<Name>) {
        self.shared.ask_for_blobs(Request::Finish(links))
    }
}
