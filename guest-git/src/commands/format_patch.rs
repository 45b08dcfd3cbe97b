//! `format-patch`.

use super::{VERSION, when};
use crate::history::selection::Selection;
use crate::history::{placeholders, trailers};
use crate::prelude::*;
use crate::store::object::split_message;

pub const FORMAT_PATCH: Command = Command::new(
    "format-patch",
    Needs::Repository,
    run,
    &[
        "# stdout o|output-directory= root n|numbered N \
    subject-prefix= v|reroll-count= start-number= signature= s|signoff p|no-stat q|quiet zero-commit k|keep-subject \
    cover-letter rfc? to= cc= suffix= numbered-files no-merges max-count=",
        diff::options::DECLARATION,
    ],
);

/// The most bytes in the name of a patch's file.
const MAX_NAME: usize = 63;

fn encode_header(text: &str) -> String {
    let encode = |byte: &u8| {
        if byte.is_ascii_graphic() && !b"=?_".contains(byte) {
            char::from(*byte).into()
        } else {
            format!("={byte:02X}")
        }
    };
    if text.is_ascii() {
        text.into()
    } else {
        format!("=?UTF-8?q?{}?=", text::encode(text).iter().map(encode).collect::<String>())
    }
}

/// What the mails of one series share.
struct Series<'a> {
    repo: &'a Repo,
    args: &'a Args,
    /// Such as `v2`, or empty.
    version: String,
    /// The number of the last patch, if subjects are numbered.
    last: Option<usize>,
}

impl Series<'_> {
    fn headers(&self, id: Id, author: &Signature, number: usize, subject: &str, is_ascii: bool) -> Result<String> {
        let args = self.args;
        let count = self.last.map(|last| format!("{number:0digits$}/{last}", digits = last.to_string().len()));
        let tags = [
            when(args.has("rfc"), args.value("rfc").unwrap_or("RFC")),
            args.value("subject-prefix").unwrap_or("PATCH"),
            &self.version,
            &count.unwrap_or_default(),
        ];
        let tags = tags.into_iter().filter(|tag| !tag.is_empty()).collect::<Vec<_>>().join(" ");
        let prefix = if tags.is_empty() || args.has("keep-subject") { String::new() } else { format!("[{tags}] ") };
        let mut text = format!(
            "From {} Mon Sep 17 00:00:00 2001\nFrom: {} <{}>\nDate: {}\n{}\n",
            if args.has("zero-commit") { Id::ZERO } else { id },
            encode_header(&author.name),
            author.email,
            author.time.format("rfc")?,
            text::wrap(&format!("Subject: {prefix}{}", encode_header(subject)), 78, 0, 1)
        );
        text += when(
            !is_ascii,
            "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n",
        );
        for (header, people) in [("To", args.values("to")), ("Cc", args.values("cc"))] {
            text += when(!people.is_empty(), &format!("{header}: {}\n", people.join(",\n    ")));
        }
        Ok(text + "\n")
    }

    /// Signs a mail, and prints it or writes its file.
    fn send(&self, mut mail: Vec<u8>, number: usize, title: &str) -> Result {
        let (args, version) = (self.args, &self.version);
        let signature = args.value("signature").unwrap_or(VERSION);
        if args.switch("signature") != Some(false) && !signature.is_empty() {
            put!(mail, "-- \n{signature}\n\n");
        }
        if args.has_any(&["stdout", "output"]) {
            output::write(&mail);
            return Ok(());
        }
        let suffix = args.value("suffix").unwrap_or(".patch");
        let stem = format!("{version}{}{number:04}-{title}", when(!version.is_empty(), "-"));
        let room = MAX_NAME.saturating_sub(suffix.len());
        let name = if args.has("numbered-files") { number.to_string() } else { format!("{stem:.room$}{suffix}") };
        let name = path::join(args.value("output-directory").unwrap_or_default(), &name);
        disk::write(&self.repo.user_file(&name), &mail)?;
        out!("{}", when(!args.has("quiet"), &format!("{name}\n")));
        Ok(())
    }

    /// `commits` has the oldest first.
    fn send_cover_letter(&self, commits: &[Rc<Commit>]) -> Result {
        let (repo, Some(newest)) = (self.repo, commits.last()) else { return Ok(()) };
        let is_ascii = commits.iter().all(|commit| commit.to_text().is_ascii());
        let mut text = self.headers(newest.id, &identity::committer(repo)?, 0, "*** SUBJECT HERE ***", is_ascii)?;
        text += "*** BLURB HERE ***\n\n";
        let (mailmap, mut authors) = (identity::Mailmap::load(repo), BTreeMap::<_, Vec<_>>::new());
        for commit in commits {
            let line = text::wrap(&commit.subject(), 72, 2, 4);
            authors.entry(mailmap.apply(&commit.author).name).or_default().push(line);
        }
        text.extend(authors.iter().map(|(name, lines)| format!("{name} ({}):\n{}\n\n", lines.len(), lines.join("\n"))));
        let mut mail = text::encode(&text).into_owned();
        let own: HashSet<_> = commits.iter().map(|commit| commit.id).collect();
        let bases: BTreeSet<_> = commits.iter().flat_map(|it| &it.parents).filter(|id| !own.contains(*id)).collect();
        if let [base] = Vec::from_iter(bases)[..] {
            let (store, mut options) = (&repo.store, diff::Options::summary(repo)?);
            options.stat.width = Some(72);
            let changes = changes::between_trees(store, store.commit(*base)?.tree, newest.tree, &Pathspec::default())?;
            mail.extend(diff::to_bytes(repo, changes, &options)?);
            mail.push(b'\n');
        }
        self.send(mail, 0, "cover-letter")
    }
}

fn run(repo: &Repo, args: &Args) -> Result {
    let mut selection = Selection::new(repo, args)?;
    if selection.walk.hidden.is_empty() && !args.has_any(&["number", "max-count", "root"]) {
        selection.walk.hidden = std::mem::replace(&mut selection.walk.tips, Vec::from_iter(repo.head()?));
    }
    let nodes = selection.list(repo, &mut |commit| Ok(commit.parents.len() < 2))?;
    let commits: Vec<_> = nodes.into_iter().rev().map(|node| node.commit).collect();
    let mut options = diff::Options::new(repo, args, diff::Parts::default())?;
    options.parts =
        diff::Parts { patch: true, stat: !args.has("no-stat"), summary: !args.has("no-stat"), ..Default::default() };
    (options.stat.width, options.has_binary_patches) =
        (options.stat.width.filter(|_| args.has_any(&["stat", "stat-width"])).or(Some(72)), true);
    let first = args.number("start-number")?.unwrap_or(1);
    let is_numbered =
        !args.has("N") && args.switch("numbered").unwrap_or(commits.len() > 1 || args.has("cover-letter"));
    let series = Series {
        repo,
        args,
        version: args.value("reroll-count").map(|it| format!("v{it}")).unwrap_or_default(),
        last: is_numbered.then(|| (first + commits.len()).saturating_sub(1)),
    };
    if args.has("cover-letter") {
        series.send_cover_letter(&commits)?;
    }
    for (commit, number) in commits.iter().zip(first..) {
        let message =
            if args.has("signoff") { trailers::sign_off(repo, &commit.message)? } else { commit.message.clone() };
        let ((subject, body), pathspec) = (split_message(&message), &selection.walk.pathspec);
        let mut mail = Vec::new();
        put!(mail, "{}", when(number > first && args.has_any(&["stdout", "output"]), "\n"));
        put!(mail, "{}", series.headers(commit.id, &commit.author, number, &subject, message.is_ascii())?);
        put!(mail, "{body}{}", if args.has("no-stat") { "\n" } else { "---\n" });
        let changes = changes::of_commit(&repo.store, commit, pathspec)?;
        let old = || repo.store.files_of(commit.parents.first().copied());
        mail.extend(diff::to_bytes(repo, diff::with_sources(changes, &options, pathspec, old)?, &options)?);
        series.send(mail, number, &placeholders::sanitized(&subject))?;
    }
    Ok(())
}
