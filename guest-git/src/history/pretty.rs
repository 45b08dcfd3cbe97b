//! Commits as text, in git's named formats.

use std::cell::OnceCell;

use super::decorations::Decorations;
use super::placeholders;
use crate::identity::Mailmap;
use crate::prelude::*;

pub const DECLARATION: &str = "pretty? format= oneline abbrev-commit date= relative-date decorate? decorate-refs= \
    decorate-refs-exclude= use-mailmap|mailmap show-notes|notes no-show-signature encoding= expand-tabs";

#[derive(Clone, PartialEq, Eq)]
pub enum Format {
    Oneline,
    Short,
    Medium,
    Full,
    Fuller,
    Raw,
    /// With placeholders. A line end either follows each entry, or stands between two.
    Custom {
        text: String,
        is_terminated: bool,
    },
}

pub struct Logged {
    /// Such as `HEAD@{2}`.
    pub selector: String,
    pub entry: reflog::Entry,
}

pub struct Entry<'a> {
    pub commit: &'a Commit,
    pub parents: &'a [Id],
    pub mark: Option<char>,
    /// The parent that the diff below is against.
    pub from: Option<Id>,
    pub logged: Option<&'a Logged>,
    /// The name by which it was reached.
    pub source: Option<&'a str>,
}

impl<'a> Entry<'a> {
    pub fn of(commit: &'a Commit) -> Self {
        Self { commit, parents: &commit.parents, mark: None, from: None, logged: None, source: None }
    }
}

pub struct Pretty<'a> {
    pub repo: &'a Repo,
    args: &'a Args,
    pub format: Format,
    pub date: Option<String>,
    pub mailmap: Mailmap,
    pub painter: Painter,
    abbreviation: Option<usize>,
    decorations: OnceCell<Decorations>,
    notes: OnceCell<Files>,
}

fn parse_format(repo: &Repo, name: &str) -> Result<Format> {
    let custom = |text: &str, is_terminated| Format::Custom { text: text.into(), is_terminated };
    let name = &repo.config.get(&format!("pretty.{name}")).unwrap_or(name.into());
    Ok(match name.split_once(':').unwrap_or((name, "")) {
        ("format", text) => custom(text, false),
        ("tformat", text) => custom(text, true),
        _ if name.contains('%') || name.is_empty() => custom(name, true),
        ("oneline", _) => Format::Oneline,
        ("short", _) => Format::Short,
        ("medium", _) => Format::Medium,
        ("full", _) => Format::Full,
        ("fuller", _) => Format::Fuller,
        ("raw", _) => Format::Raw,
        ("reference", _) => custom("%C(auto)%h (%s, %as)", true),
        _ => fatal!("invalid --pretty format: {name}"),
    })
}

fn expand_tabs(line: &str) -> String {
    let mut pieces = line.split('\t');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| text::pad(&done, text::width(&done) / 8 * 8 + 8) + piece)
}

impl<'a> Pretty<'a> {
    pub fn new(repo: &'a Repo, args: &'a Args) -> Result<Self> {
        let name = match args.last_of(&["pretty", "format", "oneline"]) {
            Some(given) if given.name == "oneline" => Some("oneline".into()),
            Some(given) => given.value.clone(),
            None => repo.config.get("format.pretty"),
        };
        if args.switch("no-show-signature") == Some(false) {
            errln!("warning: this git neither checks nor shows signatures");
        }
        let date = args.value("date").or(args.has("relative-date").then_some("relative")).map(String::from);
        Ok(Self {
            repo,
            args,
            format: name.map_or(Ok(Format::Medium), |name| parse_format(repo, &name))?,
            date: date.or_else(|| repo.config.get("log.date")),
            mailmap: if args.switch("mailmap") == Some(false) { Mailmap::default() } else { Mailmap::load(repo) },
            abbreviation: if args.switch("abbrev") == Some(false) { Some(40) } else { args.number("abbrev")? },
            painter: diff::options::painter(repo, args),
            decorations: OnceCell::new(),
            notes: OnceCell::new(),
        })
    }

    pub fn short(&self, id: Id) -> String {
        self.repo.store.abbreviate(id, self.abbreviation.unwrap_or(self.repo.abbreviation()))
    }

    pub fn name(&self, id: Id) -> String {
        let is_short = self.format != Format::Raw
            && self.args.last_of(&["abbrev-commit", "oneline"]).is_some_and(|given| !given.is_negated);
        if is_short { self.short(id) } else { id.to_string() }
    }

    pub fn decorations(&self) -> Result<&Decorations> {
        match self.decorations.get() {
            Some(loaded) => Ok(loaded),
            None => Decorations::load(self.repo, self.args).map(|loaded| self.decorations.get_or_init(|| loaded)),
        }
    }

    pub fn note(&self, id: Id) -> Result<Option<String>> {
        let notes = self
            .notes
            .get_or_init(|| crate::commands::notes::load(self.repo, "refs/notes/commits").unwrap_or_default());
        notes.get(&id.to_string()).map(|item| Ok(text::decode(&self.repo.store.blob(item.id)?))).transpose()
    }

    /// Whether a line end follows each entry, rather than standing between two.
    pub fn is_terminated(&self) -> bool {
        matches!(self.format, Format::Oneline | Format::Custom { is_terminated: true, .. })
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.format, Format::Custom { text, .. } if text.is_empty())
    }

    fn heading(&self, entry: &Entry) -> Result<String> {
        let (args, id) = (self.args, entry.commit.id);
        let mut line = entry.mark.map(|mark| format!("{mark} ")).unwrap_or_default() + &self.name(id);
        line.extend(entry.parents.iter().filter(|_| args.has("parents")).map(|id| format!(" {}", self.name(*id))));
        line.extend(entry.from.map(|id| format!(" (from {})", self.name(id))));
        let mut line = self
            .painter
            .paint(color::YELLOW, if self.format == Format::Oneline { line } else { format!("commit {line}") });
        line.extend(entry.source.map(|source| format!("\t{source}")));
        let configured =
            || self.repo.config.get("log.decorate").is_some_and(|it| matches!(&*it, "true" | "short" | "full"));
        if args.switch("decorate").unwrap_or_else(configured) && !matches!(args.value("decorate"), Some("no" | "auto"))
        {
            line += &self.decorations()?.bracketed(id, self.painter);
        }
        Ok(line)
    }

    /// A one-line or custom entry comes without the line end that may follow it.
    pub fn render(&self, entry: &Entry) -> Result<String> {
        let commit = entry.commit;
        match (&self.format, entry.logged) {
            (Format::Custom { text, .. }, _) => return placeholders::expand(self, entry, text),
            (Format::Oneline, Some(it)) => {
                return Ok(format!("{} {}: {}", self.heading(entry)?, it.selector, it.entry.message));
            }
            (Format::Oneline, None) => return Ok(format!("{} {}", self.heading(entry)?, commit.subject())),
            _ => {}
        }
        let mut text = self.heading(entry)? + "\n";
        if let Some(Logged { selector, entry }) = entry.logged {
            text += &format!("Reflog: {selector} ({})\nReflog message: {}\n", entry.who.person(), entry.message);
        }
        if entry.parents.len() > 1 && self.format != Format::Raw {
            text +=
                &format!("Merge: {}\n", entry.parents.iter().map(|id| self.short(*id)).collect::<Vec<_>>().join(" "));
        }
        let (author, committer) =
            (self.mailmap.apply(&commit.author).person(), self.mailmap.apply(&commit.committer).person());
        let date = |who: &Signature| who.time.format(self.date.as_deref().unwrap_or_default());
        text += &match self.format {
            Format::Short => format!("Author: {author}\n"),
            Format::Full => format!("Author: {author}\nCommit: {committer}\n"),
            Format::Fuller => {
                let (written, committed) = (date(&commit.author)?, date(&commit.committer)?);
                format!(
                    "Author:     {author}\nAuthorDate: {written}\nCommit:     {committer}\nCommitDate: {committed}\n"
                )
            }
            Format::Raw => {
                text::decode(&self.repo.store.read(commit.id)?.data).split("\n\n").take(1).collect::<String>() + "\n"
            }
            _ => format!("Author: {author}\nDate:   {}\n", date(&commit.author)?),
        };
        let lines = commit.message.trim_end().lines().map(str::trim_ascii_end).skip_while(|line| line.is_empty());
        for (number, line) in lines.take_while(|line| self.format != Format::Short || !line.is_empty()).enumerate() {
            let expands =
                self.args.switch("expand-tabs").unwrap_or(!matches!(self.format, Format::Short | Format::Raw));
            let line = if expands { expand_tabs(line) } else { line.into() };
            text += &format!("{}    {line}\n", if number == 0 { "\n" } else { "" });
        }
        let shows_notes = self.args.switch("notes").unwrap_or(self.args.last_of(&["pretty", "format"]).is_none());
        if shows_notes && let Some(note) = self.note(commit.id)? {
            text += "\nNotes:\n";
            text.extend(note.lines().map(|line| format!("    {line}\n")));
        }
        Ok(text)
    }
}
