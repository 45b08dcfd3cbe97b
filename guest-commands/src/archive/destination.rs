//! Decides where an archive's members are unpacked, and keeps them under the target directory.
use guest_toolkit::prelude::*;

use crate::common::resolve::{self, Existing};

pub struct Destination {
    root: Vec<u8>,
}

impl Destination {
    pub fn new(cx: &Context, directory: &[u8]) -> Result<Destination, Errno> {
        let root = cx.canonicalize(directory)?;
        if cx.stat(&root)?.is_dir() { Ok(Destination { root }) } else { Err(Errno::NotADirectory) }
    }

    /// The real path for a member. Fails if `..`, or a link on the way, would lead out of the target.
    pub fn locate(&self, cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
        let mut parts: Vec<&[u8]> = name.split_str("/").filter(|part| !matches!(*part, b"" | b".")).collect();
        if parts.contains(&&b".."[..]) {
            fail!("Member name contains '..'");
        }
        let Some(last) = parts.pop() else { return Ok(self.root.clone()) };
        let parent = resolve::canonical(cx, &path::join(&self.root, &parts.join(&b'/')), Existing::None)?;
        if !resolve::is_within(&parent, &self.root) {
            fail!("Cannot open: a symbolic link leads out of the target directory");
        }
        Ok(path::join(&parent, last))
    }

    /// Makes a regular file and gives its real path. One that is there already is replaced only once `fill` has succeeded.
    pub async fn write_file(
        &self,
        cx: &Context,
        name: &[u8],
        fill: impl AsyncFnOnce(&File) -> Result,
    ) -> Result<Vec<u8>> {
        let target = self.locate(cx, name)?;
        if !cx.lstat(&target).is_ok_and(|existing| !existing.is_dir()) {
            fill(&cx.create(&self.prepare(cx, name, false)?).context("Cannot open")?).await?;
            return Ok(target);
        }
        let replacement = Replacement::of_name(cx, &target, 0o666 & !cx.umask()).context("Cannot open")?;
        fill(replacement.file()).await?;
        replacement.commit().context("Cannot open").map(|()| target)
    }

    /// Like `locate`, but also makes the directories above, and removes a file or link that is in the way.
    pub fn prepare(&self, cx: &Context, name: &[u8], is_directory: bool) -> Result<Vec<u8>> {
        let target = self.locate(cx, name)?;
        let leads_inside = || cx.canonicalize(&target).is_ok_and(|it| resolve::is_within(&it, &self.root));
        let is_usable = is_directory && cx.stat(&target).is_ok_and(|it| it.is_dir()) && leads_inside();
        match cx.lstat(&target) {
            Ok(existing) if !existing.is_dir() && !is_usable => cx.unlink(&target),
            Ok(_) => Ok(()),
            Err(_) => cx.mkdir_all(path::dirname(&target)),
        }
        .context("Cannot open")?;
        Ok(target)
    }
}
