//! Reads patches, in git's format or the traditional unified one.

use crate::prelude::*;

#[derive(Default)]
pub struct Hunk {
    /// Where it starts in the old file and in the new, from 1.
    pub starts: [usize; 2],
    /// Each with its sign.
    pub lines: Vec<(u8, Vec<u8>)>,
    /// As it was written, header and all.
    pub text: Vec<u8>,
}

/// One file's part. Each pair is the old and the new.
#[derive(Default)]
pub struct Patch {
    /// `None` if the file is made, or removed.
    pub paths: [Option<String>; 2],
    pub modes: [Option<u32>; 2],
    /// Abbreviated.
    pub ids: [String; 2],
    pub is_copy: bool,
    pub similarity: u32,
    pub hunks: Vec<Hunk>,
    /// Forwards and backwards: whether it is a delta, and the data.
    pub binary: Vec<(bool, Vec<u8>)>,
    pub is_binary: bool,
}

impl Patch {
    pub fn name(&self) -> &str {
        self.paths[1].as_deref().or(self.paths[0].as_deref()).unwrap_or_default()
    }

    pub fn count(&self, sign: u8) -> usize {
        self.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.0 == sign).count()
    }

    pub fn reverse(&mut self) {
        self.paths.reverse();
        self.modes.reverse();
        self.ids.reverse();
        self.binary.drain(..self.binary.len().min(1));
        for hunk in &mut self.hunks {
            hunk.starts.reverse();
            hunk.lines
                .iter_mut()
                .filter(|line| line.0 != b' ')
                .for_each(|line| line.0 = if line.0 == b'+' { b'-' } else { b'+' });
        }
    }
}

fn name(text: &str, stripped: usize) -> Option<String> {
    let name = text::unquote(text).map_or(text.split('\t').next().unwrap_or_default().into(), |(name, _)| name);
    (name != "/dev/null").then(|| name.splitn(stripped + 1, '/').last().unwrap_or_default().into())
}

/// `at` is the line after the header, and moves past the hunk.
fn read_hunk(header: &str, lines: &[&[u8]], at: &mut usize, recounts: bool) -> Option<Hunk> {
    let range = |word: &str| {
        let (start, count) = word.get(1..)?.split_once(',').unwrap_or((&word[1..], "1"));
        start.parse::<usize>().ok().zip(count.parse::<usize>().ok())
    };
    let mut words = header.split(' ').skip(1);
    let (old, new) = (range(words.next()?)?, range(words.next()?)?);
    let (mut hunk, mut left) = (Hunk { starts: [old.0, new.0], ..Hunk::default() }, [old.1, new.1]);
    let first = *at - 1;
    let continues =
        |at: usize| lines.get(at).is_some_and(|line| b" +-\n".contains(&line[0]) && !line.starts_with(b"--- "));
    while if recounts { continues(*at) } else { left != [0, 0] } {
        let (sign, text) = match lines.get(*at)? {
            [b'\n'] => (b' ', &b"\n"[..]),
            [sign @ (b' ' | b'+' | b'-'), text @ ..] if text.ends_with(b"\n") => (*sign, text),
            _ => return None,
        };
        for side in [0, 1].into_iter().filter(|side| !recounts && sign != b"+-"[*side]) {
            left[side] = left[side].checked_sub(1)?;
        }
        let lacks_end = lines.get(*at + 1).is_some_and(|line| line.starts_with(b"\\ "));
        hunk.lines.push((sign, text[..text.len() - usize::from(lacks_end)].into()));
        *at += 1 + usize::from(lacks_end);
    }
    Some(Hunk { text: lines[first..*at].concat(), ..hunk })
}

/// Says whether the line belongs to the header of a patch in git's format.
fn read_header(patch: &mut Patch, line: &str, stripped: usize) -> bool {
    let (key, value) = line.split_once(' ').unwrap_or_default();
    let (second, rest) = value.split_once(' ').unwrap_or_default();
    let mode = u32::from_str_radix(line.rsplit(' ').next().unwrap_or_default(), 8).ok().map(tree::canonical_mode);
    match (key, second) {
        ("old", "mode") => patch.modes[0] = mode,
        ("new", "mode") => patch.modes[1] = mode,
        ("new", "file") => (patch.paths[0], patch.modes[1]) = (None, mode),
        ("deleted", "file") => (patch.paths[1], patch.modes[0]) = (None, mode),
        ("rename" | "copy", _) => {
            (patch.paths[usize::from(second == "to")], patch.is_copy) =
                (name(rest, stripped.saturating_sub(1)), key == "copy")
        }
        ("similarity" | "dissimilarity", _) => patch.similarity = rest.trim_end_matches('%').parse().unwrap_or(0),
        ("index", _) => {
            patch.ids = value
                .split(' ')
                .next()
                .and_then(|ids| ids.split_once(".."))
                .map(|(old, new)| [old.into(), new.into()])
                .unwrap_or_default()
        }
        ("---" | "+++", _) => patch.paths[usize::from(key == "+++")] = name(value, stripped),
        ("Binary", "files") | ("GIT", "binary") => patch.is_binary = true,
        _ => return false,
    }
    key != "+++"
}

pub fn parse(data: &[u8], stripped: usize, recounts: bool) -> Result<Vec<Patch>> {
    let (lines, mut patches, mut at) = (text::lines(data), Vec::new(), 0);
    let line = |at: usize| {
        lines.get(at).map(|line| text::decode(line).trim_end_matches(['\n', '\r']).to_owned()).unwrap_or_default()
    };
    while at < lines.len() {
        let (first, mut patch) = (line(at), Patch::default());
        at += 1;
        if let Some(names) = first.strip_prefix("diff --git ") {
            // Unless the header names them again, the two names are the same.
            let halves = names
                .match_indices(' ')
                .map(|(space, _)| [name(&names[..space], stripped), name(&names[space + 1..], stripped)]);
            patch.paths = halves.into_iter().find(|[old, new]| old == new).unwrap_or_default();
            while read_header(&mut patch, &line(at), stripped) {
                at += 1;
            }
            at += usize::from(line(at).starts_with("+++ "));
        } else if first.starts_with("--- ") && line(at).starts_with("+++ ") && line(at + 1).starts_with("@@ -") {
            let (old, new) = (name(&first[4..], stripped), name(&line(at)[4..], stripped));
            let same = old.clone().filter(|old| new.as_ref().is_some_and(|new| new.starts_with(old))).or(new.clone());
            patch.paths = if old.is_some() && new.is_some() { [same.clone(), same] } else { [old, new] };
            at += 1;
        } else if first.starts_with("@@ -") {
            fail!(128, "error: patch fragment without header at line {at}: {first}");
        } else {
            continue;
        }
        let corrupt = |at: usize| Error { message: format!("error: corrupt patch at line {}", at + 1), status: 128 };
        while line(at).starts_with("@@ ") {
            at += 1;
            patch.hunks.push(read_hunk(&line(at - 1), &lines, &mut at, recounts).ok_or_else(|| corrupt(at))?);
        }
        while patch.is_binary && (line(at).starts_with("literal ") || line(at).starts_with("delta ")) {
            let end = (at..lines.len()).find(|at| line(*at).is_empty()).unwrap_or(lines.len());
            patch
                .binary
                .push((line(at).starts_with('d'), diff::binary::read(&lines[at + 1..end]).ok_or_else(|| corrupt(at))?));
            at = end + 1;
        }
        patches.push(patch);
    }
    Ok(patches)
}
