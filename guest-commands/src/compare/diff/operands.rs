//! Pairs up the files to compare, going through directories.
use std::collections::{BTreeMap, BTreeSet};

use guest_text::glob::{Options, Pattern};
use guest_toolkit::prelude::*;

use super::{Diff, Format};
use crate::common::{date, mode};

/// How much of a file decides whether it is binary.
const SNIFFED: usize = 4096;
const MAX_DEPTH: usize = 256;

/// A directory's names, keyed by their folded form and a count that tells apart those that fold alike.
type Names = BTreeMap<(Vec<u8>, usize), Vec<u8>>;

struct Side {
    path: Vec<u8>,
    /// None if the file is missing, and counts as empty.
    metadata: Option<Metadata>,
}

enum Work {
    Compare { paths: [Vec<u8>; 2], depth: usize },
    OnlyIn(Vec<u8>, Vec<u8>),
}

fn note_difference(cx: &Context) {
    cx.set_status(cx.status().max(1));
}

impl Side {
    fn is_dir(&self) -> bool {
        self.metadata.as_ref().is_some_and(Metadata::is_dir)
    }

    async fn read(&self, cx: &Context) -> Result<Vec<u8>> {
        if self.metadata.is_none() {
            Ok(Vec::new())
        } else {
            cx.reader(&self.path).context(self.path.as_bstr())?.read_to_end().await
        }
    }
}

impl Diff {
    pub(super) async fn compare_operands(&self, cx: &Context, old: &[u8], new: &[u8]) -> Result {
        let is_dir = |path| cx.stat(path).is_ok_and(|metadata| metadata.is_dir());
        let inside = |own, other| {
            if is_dir(own) && cx.stat(other).is_ok_and(|it| !it.is_dir()) {
                path::join(own, path::basename(other))
            } else {
                own.to_vec()
            }
        };
        let mut pending = vec![Work::Compare { paths: [inside(old, new), inside(new, old)], depth: 0 }];
        while let Some(work) = pending.pop() {
            match work {
                Work::OnlyIn(directory, name) => {
                    writeln!(cx.stdout, "Only in {}: {}", quote_if_needed(&directory), quote_if_needed(&name));
                    note_difference(cx);
                }
                Work::Compare { paths, depth } => {
                    _ = cx.or_report(self.compare_paths(cx, paths, depth, &mut pending).await)
                }
            }
            cx.tick(20).await;
            cx.stdout.drain().await?;
        }
        Ok(())
    }

    fn may_be_missing(&self, side: usize) -> bool {
        self.new_file || (self.unidirectional_new_file && side == 0)
    }

    async fn compare_paths(&self, cx: &Context, paths: [Vec<u8>; 2], depth: usize, pending: &mut Vec<Work>) -> Result {
        let found = paths.each_ref().map(|path| match path.as_slice() {
            b"-" => cx.file(0).map(|file| file.metadata()),
            path if self.no_dereference => cx.lstat(path),
            path => cx.stat(path),
        });
        let mut is_complete = true;
        for (side, errno) in (0..2).filter_map(|side| Some((side, found[side].as_ref().err()?))) {
            if !(*errno == Errno::NotFound && self.may_be_missing(side) && found[1 - side].is_ok()) {
                cx.report(format!("{}: {errno}", quote_if_needed(&paths[side])));
                is_complete = false;
            }
        }
        let [old, new] = [0, 1].map(|side| Side { path: paths[side].clone(), metadata: found[side].ok() });
        let names = paths.each_ref().map(|path| quote_if_needed(path));
        match (&old.metadata, &new.metadata) {
            _ if !is_complete => {}
            (Some(left), Some(right))
                if left.kind != right.kind && (depth > 0 || left.is_symlink() || right.is_symlink()) =>
            {
                writeln!(
                    cx.stdout,
                    "File {} is a {} while file {} is a {}",
                    names[0],
                    mode::kind_name(left),
                    names[1],
                    mode::kind_name(right)
                );
                note_difference(cx);
            }
            (Some(left), Some(_)) if left.is_symlink() => {
                if cx.read_link(&old.path) != cx.read_link(&new.path) {
                    writeln!(cx.stdout, "Symbolic links {} and {} differ", names[0], names[1]);
                    note_difference(cx);
                }
            }
            _ if !old.is_dir() && !new.is_dir() => self.compare_files(cx, [old, new], depth).await?,
            (Some(left), Some(right)) if left.inode == right.inode && old.path == new.path => {}
            _ if depth > 0 && !self.recursive => {
                writeln!(cx.stdout, "Common subdirectories: {} and {}", names[0], names[1])
            }
            _ if depth == MAX_DEPTH => fail!("{}: recursive directory loop", names[0]),
            _ => pending.extend(self.pair_up(cx, [old, new], depth + 1)?.into_iter().rev()),
        }
        Ok(())
    }

    fn pair_up(&self, cx: &Context, sides: [Side; 2], depth: usize) -> Result<Vec<Work>> {
        let ignore_case = self.ignore_file_name_case > self.no_ignore_file_name_case;
        let options = Options { ignore_case, ..Options::default() };
        let excluded: Vec<Pattern> = self.exclude.iter().map(|glob| Pattern::new(glob, options)).collect();
        let fold = |name: &[u8]| if ignore_case { name.to_ascii_lowercase() } else { name.to_vec() };
        let start = self.starting_file.as_ref().filter(|_| depth == 1).map(|name| fold(name)).unwrap_or_default();
        let list = |side: &Side| -> Result<Names> {
            let entries =
                if side.is_dir() { cx.read_dir(&side.path).context(side.path.as_bstr())? } else { Vec::new() };
            let mut names = BTreeMap::new();
            for name in entries.into_iter().map(|entry| entry.name) {
                let mut key = (fold(&name), 0);
                while names.contains_key(&key) {
                    key.1 += 1;
                }
                if key.0 >= start && !excluded.iter().any(|it| it.matches(&name)) {
                    names.insert(key, name);
                }
            }
            Ok(names)
        };
        let names = [list(&sides[0])?, list(&sides[1])?];
        let work = |key| {
            let name = |side: usize| names[side].get(key).or(names[1 - side].get(key)).cloned().unwrap_or_default();
            match (0..2).find(|side| !names[*side].contains_key(key) && !self.may_be_missing(*side)) {
                Some(lacking) => Work::OnlyIn(sides[1 - lacking].path.clone(), name(lacking)),
                None => Work::Compare { paths: [0, 1].map(|side| path::join(&sides[side].path, &name(side))), depth },
            }
        };
        Ok(names.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>().into_iter().map(work).collect())
    }

    async fn compare_files(&self, cx: &Context, sides: [Side; 2], depth: usize) -> Result {
        let mut texts = [sides[0].read(cx).await?, sides[1].read(cx).await?];
        let [old_name, new_name] = [0, 1].map(|side| {
            self.label.get(side).map_or(quote_if_needed(&sides[side].path).to_string(), BString::to_string)
        });
        let is_binary = !self.text && texts.iter().any(|text| text[..text.len().min(SNIFFED)].contains(&0));
        if self.strip_trailing_cr && !is_binary {
            texts = texts.map(|text| text.replace("\r\n", "\n"));
        }
        if self.format() == Format::Ed && !self.brief && !is_binary && texts[0] != texts[1] {
            for (text, side) in
                texts.iter_mut().zip(&sides).filter(|(text, _)| text.last().is_some_and(|last| *last != b'\n'))
            {
                cx.report(format!("{}: No newline at end of file\n", quote_if_needed(&side.path)));
                text.push(b'\n');
            }
        }
        let shows_common_lines =
            matches!(self.format(), Format::SideBySide | Format::Custom) && !self.suppress_common_lines;
        let mut differs = texts[0] != texts[1];
        if !is_binary && (differs || shows_common_lines) {
            let comparison = self.compare_texts(cx, &texts).await?;
            differs = comparison.matters.contains(&true);
            if !self.brief && (differs || shows_common_lines) {
                if depth > 0 {
                    writeln!(
                        cx.stdout,
                        "diff {}{} {}",
                        self.switches(cx),
                        quoted_header(&sides[0].path),
                        quoted_header(&sides[1].path)
                    );
                }
                cx.stdout.push(comparison.print([0, 1].map(|side| self.header(cx, &sides[side], side)))?);
            }
        }
        if differs && (self.brief || is_binary) {
            writeln!(
                cx.stdout,
                "{} {old_name} and {new_name} differ",
                if self.brief { "Files" } else { "Binary files" }
            );
        } else if !differs && self.report_identical_files {
            writeln!(cx.stdout, "Files {old_name} and {new_name} are identical");
        }
        if differs {
            note_difference(cx);
        }
        Ok(())
    }

    /// The options as they were given, each followed by a space.
    fn switches(&self, cx: &Context) -> String {
        let mut words = cx.args()[1..].to_vec();
        for operand in &self.files {
            words.iter().rposition(|word| operand == word).map(|position| words.remove(position));
        }
        let quoted = |word: &Vec<u8>| {
            if word.contains(&b'=') { quote(word).to_string() } else { quote_if_needed(word).to_string() }
        };
        words.iter().map(|word| quoted(word) + " ").collect()
    }

    fn header(&self, cx: &Context, side: &Side, position: usize) -> String {
        // A pipe has no time, and the epoch would tell patch that the file does not exist.
        let time = side.metadata.as_ref().map_or(0, |it| if it.is_file() { it.modified } else { cx.now() });
        let time = date::format(b"%F %T.%N %z", time, &guest_time::zone_of(cx));
        self.label
            .get(position)
            .map_or_else(|| format!("{}\t{}", quoted_header(&side.path), time.as_bstr()), BString::to_string)
    }
}

/// A name in double quotes, if `patch` would otherwise misread it.
fn quoted_header(name: &[u8]) -> String {
    if name.iter().all(|byte| *byte > b' ' && !matches!(byte, b'"' | b'\\')) {
        name.as_bstr().to_string()
    } else {
        format!("{:?}", name.as_bstr())
    }
}
