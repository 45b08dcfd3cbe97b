//! Reads that do not show a script all of a file, such as those of `grep`, `wc` and `cp`.
//!
//! An overlay's change is based on the version that was last read. After `x=$(cat f)` and the user's edit,
//! `wc -l f; echo "$x" > f` must not erase that edit, so the host is told which reads are only skims.

use wardian_protocol::mount::Mode;

use crate::{Access, Handle, Location, Result, Vfs};

impl Vfs {
    /// Opens a file for reading, without taking its content as seen.
    pub fn open_to_skim(&self, at: Location) -> Result<Handle> {
        let node = self.resolve(at, true)?.existing()?.clone();
        node.require_shown()?;
        node.require(Access::READ)?;
        node.mounted().inspect(|mounted| mounted.is_skimmed.set(mounted.mount.mode == Mode::Overlay));
        Ok(Handle(node))
    }
}
