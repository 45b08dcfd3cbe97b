//! Three-way merges of whole trees, with git's messages.

pub mod file;
mod renames;

use file::{Favour, Settings};

use crate::diff::lines::{Algorithm, Comparison};
use crate::index::Stages;
use crate::prelude::*;

#[derive(Default)]
pub struct Outcome {
    /// With conflict markers, as the work tree is to have them.
    pub files: Files,
    pub conflicts: BTreeMap<String, Stages>,
    messages: BTreeMap<String, Vec<String>>,
}

#[derive(Clone)]
pub struct Merger<'a> {
    repo: &'a Repo,
    pub settings: Settings,
    finds_renames: bool,
}

/// What the base, ours and theirs have for one path of the result.
#[derive(Clone, Default)]
struct Versions {
    items: Stages,
    /// Where each had it, if any had it elsewhere.
    paths: Option<[String; 3]>,
    /// Whether a conflict has been reported for it already.
    is_conflict: bool,
}

impl Outcome {
    pub fn unchanged(files: &Files) -> Self {
        Self { files: files.clone(), ..Self::default() }
    }

    fn say(&mut self, path: &str, message: String) {
        self.messages.entry(path.into()).or_default().push(message);
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty()
    }

    pub fn print_messages(&self) {
        self.messages.values().flatten().for_each(|message| outln!("{message}"));
        output::flush();
    }

    /// Puts the result into the index and the work tree, which now hold `ours`.
    pub fn check_out(&self, repo: &Repo, index: &mut Index, ours: &Files) -> Result {
        work::checkout::switch(repo, index, ours, &self.files, "merge")?;
        if !self.conflicts.is_empty() && repo.config.is_on("rerere.enabled", repo.has_file("rr-cache")) {
            errln!("warning: this git has no rerere, so resolutions are neither recorded nor reused");
        }
        for (path, stages) in &self.conflicts {
            index.remove(path);
            index.conflicts.insert(path.clone(), *stages);
        }
        index.write(repo)
    }

    /// For the end of `MERGE_MSG`.
    pub fn conflict_note(&self, repo: &Repo) -> String {
        let list: String = self.conflicts.keys().map(|path| format!("\t{path}\n")).collect();
        if self.is_clean() {
            list
        } else {
            format!("\n{}", text::commented(&format!("Conflicts:\n{list}"), &repo.comment_prefix()))
        }
    }
}

impl<'a> Merger<'a> {
    /// `options` are those of `-X`.
    pub fn new(repo: &'a Repo, labels: [&str; 3], options: &[impl AsRef<str>]) -> Result<Self> {
        let has = |name: &str| options.iter().any(|option| option.as_ref() == name);
        let known =
            ["ours", "theirs", "no-renames", "patience", "histogram", "find-renames", "diff-algorithm=histogram"];
        let is_known =
            |it: &&str| known.contains(it) || diff::options::whitespace(|name| name == *it) != Default::default();
        if let Some(unknown) = options.iter().map(AsRef::as_ref).find(|option| !is_known(option)) {
            fatal!("unknown strategy option: -X{unknown}");
        }
        let settings = Settings {
            labels: labels.map(String::from),
            favour: if has("ours") {
                Favour::Ours
            } else if has("theirs") {
                Favour::Theirs
            } else {
                Favour::Neither
            },
            style: repo.config.get("merge.conflictstyle").unwrap_or_default(),
            comparison: Comparison {
                algorithm: Algorithm::Histogram,
                whitespace: diff::options::whitespace(has),
                ..Comparison::default()
            },
            depth: 0,
        };
        Ok(Self { repo, settings, finds_renames: !has("no-renames") && repo.config.is_on("merge.renames", true) })
    }

    /// The files to use as the base. Several merge bases are merged first.
    pub fn base_files(&self, bases: &[Id]) -> Result<Files> {
        let store = &self.repo.store;
        let mut inner = self.clone();
        inner.settings.depth += 1;
        inner.settings.favour = Favour::Neither;
        inner.settings.labels =
            ["merged common ancestors", "Temporary merge branch 1", "Temporary merge branch 2"].map(String::from);
        let mut files = store.files_of(bases.last().copied())?;
        for at in (1..bases.len()).rev() {
            let deeper = inner.base_files(&ancestry::merge_bases(store, bases[at - 1], &bases[at..])?)?;
            files = inner.merge([&deeper, &files, &store.files_of(Some(bases[at - 1]))?])?.files;
        }
        Ok(files)
    }

    /// The sides are the base, ours and theirs.
    pub fn merge(&self, sides: [&Files; 3]) -> Result<Outcome> {
        let mut outcome = Outcome::unchanged(sides[1]);
        let mut work = BTreeMap::new();
        for path in [1, 2].into_iter().flat_map(|side| work::checkout::differences(sides[0], sides[side]).into_keys()) {
            outcome.files.remove(&path);
            let items = sides.map(|files| files.get(&path).copied());
            work.insert(path, Versions { items, ..Versions::default() });
        }
        if self.finds_renames {
            renames::follow(self, sides, &mut work, &mut outcome)?;
        }
        // Backwards, so that it is known whether anything is left in a directory that has a file's name.
        for (path, mut versions) in work.into_iter().rev() {
            let [base, ours, theirs] = versions.items;
            let is_gone =
                (ours.is_none() && (theirs.is_none() || theirs == base)) || (theirs.is_none() && ours == base);
            let mut path = path;
            if !is_gone && tree::inside(&outcome.files, &path).next().is_some() {
                let label = &self.settings.labels[if ours.is_some() { 1 } else { 2 }];
                let moved = format!("{path}~{}", label.replace('/', "_"));
                let message = format!(
                    "CONFLICT (file/directory): directory in the way of {path} from {label}; moving it to {moved} \
                     instead."
                );
                outcome.say(&moved, message);
                (path, versions.is_conflict) = (moved, true);
            }
            let (item, is_clean) = self.resolve(&path, &versions, &mut outcome)?;
            outcome.files.extend(item.map(|item| (path.clone(), item)));
            if !is_clean || versions.is_conflict {
                outcome.conflicts.insert(path, versions.items);
            }
        }
        Ok(outcome)
    }

    fn resolve(&self, path: &str, versions: &Versions, outcome: &mut Outcome) -> Result<(Option<Item>, bool)> {
        let labels = &self.settings.labels;
        match versions.items {
            [base, ours, theirs] if versions.is_conflict && base.is_some() && base == ours.xor(theirs) => {
                Ok((base, false))
            }
            [base, ours, theirs] if ours == theirs || base == theirs => Ok((ours, true)),
            [base, ours, theirs] if base == ours => Ok((theirs, true)),
            [_, Some(ours), Some(theirs)] if !ours.has_type_of(theirs) => {
                let (regular, other) = if ours.is_regular() { (1, theirs) } else { (2, ours) };
                let moved = format!("{path}~{}", labels[regular].replace('/', "_"));
                let message =
                    "had different types on each side; renamed one of them so each can be recorded somewhere.";
                outcome.say(path, format!("CONFLICT (distinct types): {path} {message}"));
                outcome.files.extend(versions.items[regular].map(|item| (moved.clone(), item)));
                outcome.conflicts.entry(moved).or_default()[regular] = versions.items[regular];
                Ok((Some(other), false))
            }
            [base, Some(ours), Some(theirs)] => {
                let (item, is_clean) =
                    self.merge_contents(path, base, [ours, theirs], versions.paths.as_ref(), outcome)?;
                if !is_clean {
                    let kind = if ours.mode == tree::SUBMODULE {
                        "submodule"
                    } else if base.is_some() {
                        "content"
                    } else {
                        "add/add"
                    };
                    outcome.say(path, format!("CONFLICT ({kind}): Merge conflict in {path}"));
                }
                Ok((Some(item), is_clean))
            }
            [base, ours, theirs] => {
                let (kept, deleted) = if ours.is_some() { (&labels[1], &labels[2]) } else { (&labels[2], &labels[1]) };
                let what = format!(
                    "{path} deleted in {deleted} and modified in {kept}.  Version {kept} of {path} left in tree."
                );
                outcome.say(path, format!("CONFLICT (modify/delete): {what}"));
                Ok((if self.settings.depth > 0 { base } else { ours.or(theirs) }, false))
            }
        }
    }

    fn merge_contents(
        &self,
        path: &str,
        base: Option<Item>,
        [ours, theirs]: [Item; 2],
        paths: Option<&[String; 3]>,
        outcome: &mut Outcome,
    ) -> Result<(Item, bool)> {
        let (store, old) = (&self.repo.store, base.unwrap_or_default());
        let mode = if ours.mode == old.mode { theirs.mode } else { ours.mode };
        let modes_agree = ours.mode == theirs.mode || ours.mode == old.mode || theirs.mode == old.mode;
        if ours.id == theirs.id || ours.id == old.id || theirs.id == old.id {
            return Ok((Item { mode, id: if ours.id == old.id { theirs.id } else { ours.id } }, modes_agree));
        }
        let mut settings = self.settings.clone();
        for (label, path) in settings.labels.iter_mut().zip(paths.into_iter().flatten()) {
            *label = format!("{label}:{path}");
        }
        let chosen = Item { mode, id: if settings.favour == Favour::Theirs { theirs.id } else { ours.id } };
        if !ours.is_regular() || !theirs.is_regular() {
            return Ok((chosen, settings.favour != Favour::Neither));
        }
        let contents = [changes::content(store, base)?, store.blob(ours.id)?, store.blob(theirs.id)?];
        let driver = work::attributes::get(self.repo, path, "merge").unwrap_or_default();
        let command = self.repo.config.get(&format!("merge.{driver}.driver"));
        let is_binary = command.is_none()
            && (matches!(&*driver, "unset" | "binary") || contents.iter().any(|it| text::is_binary(it)));
        if is_binary && settings.favour == Favour::Neither {
            outcome.say(
                path,
                format!(
                    "warning: Cannot merge binary files: {path} ({} vs. {})",
                    settings.labels[1], settings.labels[2]
                ),
            );
        }
        outcome.say(path, format!("Auto-merging {path}"));
        if is_binary {
            return Ok((chosen, settings.favour != Favour::Neither));
        } else if driver == "union" {
            settings.favour = Favour::Both;
        }
        let contents = contents.each_ref().map(|data| data.as_slice());
        let (merged, conflicts) = match command {
            Some(command) => self.run_driver(&command.replace("%P", &text::shell_quote(path)), contents)?,
            None => file::merge(contents, &settings),
        };
        Ok((Item { mode, id: store.write(Kind::Blob, &merged)? }, conflicts == 0 && modes_agree))
    }

    fn run_driver(&self, command: &str, contents: [&[u8]; 3]) -> Result<(Vec<u8>, usize)> {
        let (files, mut command) = (["MERGE_FILE_O", "MERGE_FILE_A", "MERGE_FILE_B"], command.replace("%L", "7"));
        for ((name, data), placeholder) in files.iter().zip(contents).zip(["%O", "%A", "%B"]) {
            disk::write(&self.repo.file(name), data)?;
            command = command.replace(placeholder, &text::shell_quote(&self.repo.file(name)));
        }
        let status = process::shell(&command, &[])?;
        let merged = disk::read(&self.repo.file(files[1])).context("could not read", files[1]);
        self.repo.remove_files(&files);
        Ok((merged?, status.into()))
    }
}
