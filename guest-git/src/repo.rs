//! Finds a repository, and holds its parts.

use std::cell::OnceCell;

use crate::config::Config;
use crate::prelude::*;
use crate::refs::Refs;
use crate::work::attributes::Attributes;

/// A mount puts this in the git directory when it hides tracked files. It has their paths, each ended by NUL.
const HIDDEN_LIST: &str = "hidden-by-mount";

/// Once one is entered, the working directory is the top of its work tree, so tracked paths can be used as they are.
#[derive(Default)]
pub struct Repo {
    /// The git directory. Like the other paths here it is absolute. It is empty outside a repository.
    pub directory: String,
    /// The git directory that all linked work trees share.
    pub shared: String,
    pub top: Option<String>,
    /// Where the user is.
    pub start: String,
    /// The same, from the top, with no slash at either end.
    pub prefix: String,
    pub config: Config,
    pub store: Store,
    pub refs: Refs,
    pub attributes: Attributes,
    /// Tracked files that a mount hides. They count as unchanged, and are never written.
    pub hidden: HashSet<String>,
    abbreviation: OnceCell<usize>,
    quotes_non_ascii: bool,
}

fn is_git_directory(path: &str) -> bool {
    let has = |name| disk::exists(&format!("{path}/{name}"));
    has("HEAD") && (has("refs") || has("commondir"))
}

/// The git directory that `path` is, or that it names if it is a file.
fn follow(path: &str) -> Result<Option<String>> {
    let Some(line) = disk::read_line(path) else { return Ok(is_git_directory(path).then(|| path.into())) };
    let target = path::normalize(&path::join(path::parent(path), line.trim_start_matches("gitdir:").trim()));
    if !is_git_directory(&target) {
        fatal!("not a git repository: {target}");
    }
    Ok(Some(target))
}

impl Repo {
    /// For commands that also work outside a repository.
    pub fn none() -> Result<Self> {
        let config = Config::load(None)?;
        let quotes_non_ascii = config.is_on("core.quotepath", true);
        Ok(Self { config, start: disk::current_directory()?, quotes_non_ascii, ..Self::default() })
    }

    /// Finds the repository around the working directory, and enters it.
    pub fn discover() -> Result<Option<Self>> {
        let start = disk::current_directory()?;
        let mut found = None;
        if let Some(given) = env::get("GIT_DIR") {
            let Some(directory) = follow(&disk::absolute(&given)?)? else { fatal!("not a git repository: '{given}'") };
            env::set("GIT_DIR", &directory);
            found = Some(Self::open(directory, Some(start.clone()))?);
        }
        let ceilings = env::get("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let above =
            path::ancestors(&start).rev().chain(["/"]).take_while(|it| !ceilings.split(':').any(|stop| stop == *it));
        for directory in [start.as_str()].into_iter().chain(above) {
            if found.is_none() {
                found = Self::at(directory)?;
            }
        }
        let Some(mut repo) = found else { return Ok(None) };
        if let Some(top) = env::get("GIT_WORK_TREE") {
            repo.top = Some(disk::absolute(&top)?);
            env::set("GIT_WORK_TREE", &disk::absolute(&top)?);
        }
        repo.prefix = repo.top.as_ref().and_then(|top| path::below(&start, top)).unwrap_or_default().into();
        repo.start = start;
        repo.enter()?;
        Ok(Some(repo))
    }

    pub fn enter(&self) -> Result {
        self.top.iter().try_for_each(|top| sys::change_directory(top).context("cannot change to", top))
    }

    /// The repository whose work tree or git directory this is.
    pub fn at(path: &str) -> Result<Option<Self>> {
        match follow(&path::join(path, ".git"))? {
            Some(directory) => Self::open(directory, Some(path.into())).map(Some),
            None if is_git_directory(path) => Self::open(path.into(), None).map(Some),
            None => Ok(None),
        }
    }

    pub fn open(directory: String, top: Option<String>) -> Result<Self> {
        let common = disk::read_line(&format!("{directory}/commondir"));
        let shared = common.map_or(directory.clone(), |common| path::normalize(&path::join(&directory, &common)));
        let config = Config::load(Some((directory.clone(), shared.clone())))?;
        for (key, known) in [("extensions.objectformat", "sha1"), ("extensions.refstorage", "files")] {
            if let Some(other) = config.get(key).filter(|value| value != known) {
                fatal!("this git cannot read a repository with {key} = {other}");
            }
        }
        let configured = config.get("core.worktree").map(|top| path::normalize(&path::join(&directory, &top)));
        let top = configured.or(top).filter(|_| directory != shared || !config.is_on("core.bare", false));
        let hidden = disk::read_text(&format!("{directory}/{HIDDEN_LIST}")).unwrap_or_default();
        if let Some((example, _)) = hidden.split_once('\0').filter(|_| !disk::exists(&format!("{shared}/objects"))) {
            fatal!(
                "this repository's history is hidden, because the mount denies the tracked file '{example}' and \
                 history \
                 holds its contents\nhint: No git command can work here; the other files can be read and edited as \
                 usual.\n\
                 hint: The user can add \".git/objects\" to the mount's `show`, which reveals all that was ever \
                 committed."
            );
        }
        Ok(Self {
            store: Store::open(&shared),
            refs: Refs::new(&directory, &shared),
            hidden: hidden.split_terminator('\0').map(String::from).collect(),
            start: top.clone().unwrap_or(directory.clone()),
            quotes_non_ascii: config.is_on("core.quotepath", true),
            directory,
            shared,
            top,
            config,
            ..Self::default()
        })
    }

    pub fn exists(&self) -> bool {
        !self.directory.is_empty()
    }

    /// A file in the git directory.
    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }

    pub fn shared_file(&self, name: &str) -> String {
        format!("{}/{name}", self.shared)
    }

    pub fn has_file(&self, name: &str) -> bool {
        disk::exists(&self.file(name))
    }

    pub fn remove_files(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = disk::remove_all(&self.file(name)));
    }

    /// From the top, if it lies in the work tree.
    pub fn shown_file(&self, path: &str) -> String {
        self.top.as_ref().and_then(|top| path::below(path, top)).unwrap_or(path).into()
    }

    /// A file that the user named.
    pub fn user_file(&self, name: &str) -> String {
        path::join(&self.start, name)
    }

    /// The same, read. `-` is standard input.
    pub fn read_user_file(&self, name: &str) -> Result<Vec<u8>> {
        if name == "-" {
            output::read_input()
        } else {
            disk::read(&self.user_file(name)).context("could not read", name)
        }
    }

    /// A path that the user named, from the top of the work tree.
    pub fn tracked_path(&self, name: &str) -> Result<String> {
        let (whole, top) = (path::normalize(&path::join(&self.prefix, name)), self.top.as_deref().unwrap_or_default());
        let inside = if whole.starts_with('/') { path::below(&whole, top) } else { Some(whole.as_str()) };
        match inside.filter(|path| path::below(path, "..").is_none()) {
            Some(path) => Ok(path.into()),
            None => fatal!("{name}: '{name}' is outside repository at '{top}'"),
        }
    }

    pub fn quote(&self, path: &str) -> String {
        text::quote(path, self.quotes_non_ascii)
    }

    /// Quoted, and as seen from where the user is.
    pub fn shown(&self, path: &str) -> String {
        self.quote(&path::relative(path, &self.prefix))
    }

    pub fn abbreviation(&self) -> usize {
        let configured = || match self.config.get("core.abbrev")?.as_str() {
            "no" | "off" | "false" => Some(40),
            digits => digits.parse().ok(),
        };
        *self.abbreviation.get_or_init(|| configured().unwrap_or_else(|| self.store.usual_abbreviation()))
    }

    pub fn short(&self, id: Id) -> String {
        self.store.abbreviate(id, self.abbreviation())
    }

    /// The short id and the subject.
    pub fn oneline(&self, commit: Id) -> Result<String> {
        Ok(format!("{} {}", self.short(commit), self.store.commit(commit)?.subject()))
    }

    /// `None` on a branch with no commits.
    pub fn head(&self) -> Result<Option<Id>> {
        self.refs.get("HEAD")
    }

    /// Without `refs/heads/`. `None` if the head is detached.
    pub fn branch(&self) -> Option<String> {
        self.refs.target("HEAD").map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).into())
    }

    pub fn comment_prefix(&self) -> String {
        let configured = self.config.get("core.commentstring").or_else(|| self.config.get("core.commentchar"));
        configured.filter(|it| it != "auto").unwrap_or("#".into())
    }

    /// Prints a hint, unless `advice.NAME` is off.
    pub fn advise(&self, name: &str, advice: &str) {
        if self.wants_advice(name) {
            errln!("{}", self.hint(name, advice));
        }
    }

    /// The lines of such a hint, or nothing.
    pub fn hint(&self, name: &str, advice: &str) -> String {
        let key = format!("advice.{name}");
        let footer = format!("\nDisable this message with \"git config set {key} false\"");
        match self.config.get(&key.to_lowercase()) {
            _ if !self.wants_advice(name) => String::new(),
            Some(_) => output::hint(advice),
            None => output::hint(&[advice, &footer].concat()),
        }
    }

    pub fn wants_advice(&self, name: &str) -> bool {
        self.config.is_on(&format!("advice.{}", name.to_lowercase()), true)
            && env::get("GIT_ADVICE").as_deref() != Some("0")
    }
}
