//! Moves the editor through its input: files, lines, and what is appended between them.

use guest_toolkit::prelude::*;

use super::output::{Output, Rewrite};
use super::{Appendix, Editor, Space};

impl Editor<'_> {
    /// Opens the next file that can be read. False when none is left.
    fn open_next(&mut self) -> Result<bool> {
        let cx = self.cx;
        while let Some(name) = self.names.split_off_first() {
            let opened = if self.settings.in_place.is_some() {
                cx.open(name).map(|file| Reader::new(file, name))
            } else {
                cx.reader(name)
            };
            let input = match opened {
                Ok(input) if self.settings.in_place.is_some() || !input.file().metadata().is_dir() => input,
                Ok(_) => fail!("read error on {name}: {}", Errno::IsADirectory),
                Err(errno) => {
                    cx.warn(format_args!("can't read {name}: {errno}"));
                    cx.set_status(2);
                    continue;
                }
            };
            if self.settings.in_place.is_some() {
                let is_followed = self.settings.follow_symlinks && cx.lstat(name)?.is_symlink();
                let target = if is_followed { cx.canonicalize(name)? } else { name.to_vec() };
                let (rewrite, file) = Rewrite::begin(cx, target, &input.file().metadata())?;
                (self.rewrite, self.output) = (Some(rewrite), Output::new(cx, Some(file)));
            }
            if self.settings.separate {
                self.rewind();
            }
            self.input = Some(input);
            return Ok(true);
        }
        Ok(false)
    }

    pub(super) async fn close_input(&mut self) -> Result {
        if let Some(mut input) =
            self.input.take().filter(|input| self.settings.unbuffered || input.file().metadata().is_file())
        {
            input.give_back();
        }
        if let (Some(rewrite), Some(suffix)) = (self.rewrite.take(), &self.settings.in_place) {
            self.output.writer().flush().await?;
            rewrite.commit(suffix)?;
        }
        Ok(())
    }

    /// Whether another line follows, looking into later files if `across_files`.
    pub(super) async fn has_more(&mut self, across_files: bool) -> Result<bool> {
        loop {
            if let Some(input) = &mut self.input
                && !input.at_end().await?
            {
                return Ok(true);
            }
            if !across_files {
                return Ok(false);
            }
            self.close_input().await?;
            if !self.open_next()? {
                return Ok(false);
            }
        }
    }

    /// Adds the next line to the pattern space, if it and more are at hand: the fast path of `read_line`.
    #[inline]
    pub(super) fn read_buffered_line(&mut self) -> bool {
        let Some(input) = self.input.as_mut().filter(|input| !self.needs.file_name || input.name() == self.file_name)
        else {
            return false;
        };
        let Some(length) = memchr::memchr(self.settings.terminator, input.buffered())
            .filter(|length| length + 1 < input.buffered().len())
        else {
            return false;
        };
        self.pattern.text.extend_from_slice(&input.consume(length + 1)[..length]);
        self.pattern.is_terminated = true;
        self.line_number += 1;
        self.is_last_line = false;
        true
    }

    /// Adds the next line to the pattern space. False at the end of all input.
    pub(super) async fn read_line(&mut self) -> Result<bool> {
        if !self.has_more(true).await? {
            return Ok(false);
        }
        let Some(input) = &mut self.input else { return Ok(false) };
        if self.needs.file_name {
            input.name().clone_into(&mut self.file_name);
        }
        let line = input.next_line(self.settings.terminator).await?.unwrap_or_default();
        let Space { text, is_terminated } = &mut self.pattern;
        *is_terminated = line.last() == Some(&self.settings.terminator);
        text.extend_from_slice(&line[..line.len() - usize::from(*is_terminated)]);
        self.line_number += 1;
        // Looking ahead holds up a live stream, so it is done only for scripts that ask.
        self.is_last_line = self.needs.last_line && !self.has_more(!self.settings.separate).await?;
        Ok(true)
    }

    pub(super) async fn write_appendices(&mut self) -> Result {
        for appendix in std::mem::take(&mut self.appendices) {
            match appendix {
                Appendix::Text(text) => self.output.text(&text),
                Appendix::File(name) => self.copy_file(name).await?,
            }
        }
        Ok(())
    }

    /// A file that cannot be read counts as empty.
    pub(super) async fn copy_file(&mut self, name: &[u8]) -> Result {
        self.output.text(b"");
        if let Ok(mut input) = self.cx.reader(name) {
            while let Ok(Some(chunk)) = input.next_chunk().await {
                self.output.writer().write_all(chunk).await?;
            }
        }
        Ok(())
    }
}
