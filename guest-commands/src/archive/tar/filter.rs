//! The commands that an archive, or a member, is piped through.
use guest_toolkit::prelude::*;

use super::header::Member;
use super::{Tar, cannot_open};
use crate::archive::compress::Format;

/// A running command, which ends once its pipe is closed.
pub struct Filter(Process);

impl Filter {
    fn start(child: Process, command: &[u8]) -> Result<Filter> {
        child.start(child.exec_file(b"/bin/sh", vec![b"sh".into(), b"-c".into(), command.into()])?);
        Ok(Filter(child))
    }

    /// Returns the pipe to write the archive to.
    pub fn compress(cx: &Context, command: &[u8], archive: File) -> Result<(Filter, File)> {
        let (child, (from_pipe, to_pipe)) = (cx.fork()?, cx.pipe());
        child.set_file(0, from_pipe)?;
        child.set_file(1, archive)?;
        Ok((Filter::start(child, command)?, to_pipe))
    }

    /// Returns the pipe to write the member's data to.
    pub fn receive(cx: &Context, command: &[u8], member: &Member) -> Result<(Filter, File)> {
        let (child, (from_pipe, to_pipe), mut environment) = (cx.fork()?, cx.pipe(), cx.env());
        let [(user, user_name), (group, group_name)] = member.owners.clone();
        let facts: [(&str, Vec<u8>); 10] = [
            ("FILENAME", member.name.clone()),
            ("REALNAME", member.name.clone()),
            ("FILETYPE", b"f".into()),
            ("MODE", format!("{:04o}", member.mode).into()),
            ("SIZE", member.size.to_string().into()),
            ("MTIME", member.modified.to_string().into()),
            ("UID", user.to_string().into()),
            ("GID", group.to_string().into()),
            ("UNAME", user_name),
            ("GNAME", group_name),
        ];
        for (name, value) in facts {
            environment.set(format!("TAR_{name}").into_bytes(), value);
        }
        child.set_env(environment);
        child.set_file(0, from_pipe)?;
        // What the command leaves unread is drained, or the closed pipe would end tar.
        let script = [b"( ", command, b"\n); status=$?; cat > /dev/null; exit $status"].concat();
        Ok((Filter::start(child, &script)?, to_pipe))
    }

    pub async fn finish(self) -> Result {
        match self.0.wait().await.status() {
            0 => Ok(()),
            status => fail!("Child returned status {status}"),
        }
    }
}

impl Tar {
    /// The command that the options name, if not gzip, which is built in.
    pub(super) fn compressor(&self) -> Option<Vec<u8>> {
        let has_suffix = |suffix: &str| self.create && self.auto_compress && self.file.ends_with_str(suffix);
        let is_named = |format: Format| format.suffixes().iter().any(|(suffix, _)| has_suffix(suffix));
        let choices = [
            (self.bzip2 || is_named(Format::Bzip2), "bzip2"),
            (self.xz || is_named(Format::Xz), "xz"),
            (self.zstd || is_named(Format::Zstd), "zstd"),
        ];
        let chosen = choices.into_iter().find(|(is_chosen, _)| *is_chosen).map(|(_, command)| command.into());
        self.use_compress_program.clone().map(Vec::from).or(chosen)
    }

    /// The archive, through the command that the options or its first bytes call for.
    pub(super) async fn open_input(&self, cx: &Context) -> Result<(Reader, Option<Filter>)> {
        let mut input = cx.reader(&self.file).map_err(|errno| cannot_open(&self.file, errno))?;
        while input.buffered().len() < 6 && input.fill().await? {}
        let command = match (self.compressor(), Format::of(input.buffered())) {
            (Some(command), _) => command,
            (None, Some(format)) if self.file == "-" => {
                let letter = match format {
                    Format::Xz => "J",
                    Format::Bzip2 => "j",
                    Format::Zstd => "-zstd",
                };
                fail!("Archive is compressed. Use -{letter} option\ntar: Error is not recoverable: exiting now")
            }
            (None, Some(format)) => format.command().into(),
            (None, None) => return Ok((input, None)),
        };
        input.give_back();
        let (child, (from_pipe, to_pipe)) = (cx.fork()?, cx.pipe());
        child.set_file(0, input.file().clone())?;
        child.set_file(1, to_pipe)?;
        Ok((Reader::new(from_pipe, &self.file), Some(Filter::start(child, &[&command[..], b" -d"].concat())?)))
    }
}
