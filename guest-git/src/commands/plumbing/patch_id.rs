//! `patch-id`: a hash of a patch that its line numbers and white space do not change.

use crate::prelude::*;

pub const PATCH_ID: Command = Command::new("patch-id", Needs::Nothing, run, &["stable unstable verbatim"]);

#[derive(Default)]
struct Patch {
    commit: Id,
    /// Of the files that are done. A sum does not depend on their order.
    sum: Id,
    text: Vec<u8>,
    has_begun: bool,
    /// From the last `index` line.
    blobs: Vec<u8>,
    place: Place,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Header,
    /// With so many old and new lines to come.
    Hunk(usize, usize),
    Binary,
}

impl Patch {
    fn end_file(&mut self) {
        let mut carry = 0;
        for (total, byte) in self.sum.0.iter_mut().zip(Id::checksum(&std::mem::take(&mut self.text)).0) {
            carry += u16::from(*total) + u16::from(byte);
            (*total, carry) = (carry as u8, carry >> 8);
        }
    }

    /// Prints it, and begins the patch of `commit`.
    fn finish(&mut self, commit: Id) {
        if self.has_begun {
            self.end_file();
            outln!("{} {}", self.sum, self.commit);
        }
        *self = Self { commit, ..Self::default() };
    }

    fn take(&mut self, line: &[u8], is_stable: bool, is_verbatim: bool) {
        let starts_file = line.starts_with(b"diff ");
        match self.place {
            _ if !self.has_begun && !starts_file => return,
            Place::Binary => {
                self.place = if starts_file { Place::Header } else { Place::Binary };
                return;
            }
            Place::Header if line.starts_with(b"GIT binary patch") || line.starts_with(b"Binary files") => {
                self.text.append(&mut self.blobs);
                self.place = Place::Binary;
                if is_stable {
                    self.end_file();
                }
                return;
            }
            Place::Header if line.starts_with(b"index ") => {
                let ids = line[6..].trim_ascii_end().split(|byte| *byte == b' ').next().unwrap_or_default();
                self.blobs = ids.iter().copied().filter(|byte| *byte != b'.').collect();
                return;
            }
            Place::Header if line.starts_with(b"--- ") => self.place = Place::Hunk(1, 1),
            Place::Header if !line[0].is_ascii_alphabetic() => return self.finish(Id::ZERO),
            Place::Hunk(0, 0) if line.starts_with(b"@@ -") => {
                let header = text::decode(line);
                let length = |range: &str| range.split_once(',').map_or(Ok(1), |(_, length)| length.parse());
                let mut lengths = header.split(' ').skip(1).map(|range| length(range).unwrap_or_default());
                self.place = Place::Hunk(lengths.next().unwrap_or_default(), lengths.next().unwrap_or_default());
                return;
            }
            Place::Hunk(0, 0) if !starts_file => return self.finish(Id::ZERO),
            Place::Hunk(0, 0) => {
                self.place = Place::Header;
                if is_stable {
                    self.end_file();
                }
            }
            _ => {}
        }
        if let Place::Hunk(old, new) = &mut self.place {
            *old = old.saturating_sub(b"- ".contains(&line[0]).into());
            *new = new.saturating_sub(b"+ ".contains(&line[0]).into());
        }
        self.has_begun = true;
        self.text.extend(line.iter().filter(|byte| is_verbatim || !byte.is_ascii_whitespace()));
    }
}

fn run(repo: &Repo, args: &Args) -> Result {
    let mode = args.choice(&["stable", "unstable", "verbatim"]);
    let is_verbatim = mode.map_or(repo.config.is_on("patchid.verbatim", false), |mode| mode == "verbatim");
    let is_stable = is_verbatim || mode.map_or(repo.config.is_on("patchid.stable", false), |mode| mode == "stable");
    let mut patch = Patch::default();
    for line in text::lines(&output::read_input()?) {
        let rest = line.strip_prefix(b"commit ").or(line.strip_prefix(b"From ")).unwrap_or(line);
        match rest.get(..40).and_then(|hex| Id::parse(str::from_utf8(hex).ok()?)) {
            Some(commit) => patch.finish(commit),
            None if line.starts_with(b"\\ ") => patch.text.extend(line.iter().filter(|_| is_verbatim)),
            None => patch.take(line, is_stable, is_verbatim),
        }
    }
    patch.finish(Id::ZERO);
    Ok(())
}
