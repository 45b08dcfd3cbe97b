//! `am`.

use super::{apply, pick, when};
use crate::operation::MAIL_DIRECTORY;
use crate::prelude::*;

pub const AM: Command = Command::new(
    "am",
    Needs::WorkTree,
    run,
    &[
        apply::OPTIONS,
        "s|signoff k|keep committer-date-is-author-date ignore-date \
    r|resolved|continue skip abort quit show-current-patch?",
    ],
);

/// Undoes the `=?UTF-8?q?...?=` of a header.
fn decode_header(header: &str) -> String {
    let mut pieces = header.split("=?UTF-8?q?");
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for (word, rest) in pieces.map(|piece| piece.rsplit_once("?=").unwrap_or((piece, ""))) {
        for (number, part) in word.replace('_', " ").split('=').enumerate() {
            let byte = part.get(..2).filter(|_| number > 0).and_then(|hex| u8::from_str_radix(hex, 16).ok());
            bytes.extend(byte.into_iter().chain(part.bytes().skip(byte.map_or(0, |_| 2))));
        }
        bytes.extend(when(rest != " ", rest).bytes());
    }
    text::decode(&bytes)
}

/// The commit, without its tree and parents, and the patch.
fn read_mail(args: &Args, mail: &str) -> Result<(Commit, String)> {
    let (headers, body) = mail.split_once("\n\n").unwrap_or((mail, ""));
    let headers = headers.replace("\n ", " ");
    let header = |name| decode_header(headers.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default());
    let (subject, mut author) = (header("Subject: "), Signature::parse(&header("From: ").replace('"', "")));
    if author.name.is_empty() {
        fail!(128, "Patch format detection failed.");
    }
    author.time = date::parse(&header("Date: "))?;
    let bare = subject
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .filter(|_| !args.has("keep"))
        .map_or(&*subject, |it| it.1.trim());
    let end = body
        .split_inclusive('\n')
        .take_while(|line| *line != "---\n" && !line.starts_with("diff -"))
        .map(str::len)
        .sum();
    Ok((
        Commit { author, message: text::tidy(&format!("{bare}\n\n{}", &body[..end]), None), ..Commit::default() },
        body[end..].into(),
    ))
}

fn split_mails(text: &str) -> Vec<String> {
    let mut mails = Vec::<String>::new();
    for line in text.split_inclusive('\n') {
        match mails.last_mut().filter(|_| !(line.starts_with("From ") && line.get(5..45).and_then(Id::parse).is_some()))
        {
            Some(mail) => *mail += line,
            None => mails.push(line.into()),
        }
    }
    mails
}

fn run(repo: &Repo, args: &Args) -> Result {
    let file = |name: &str| repo.file(&format!("{MAIL_DIRECTORY}/{name}"));
    let (action, saved) =
        (args.choice(&["continue", "skip", "abort", "quit", "show-current-patch"]), disk::read_text(&file("mails")));
    let (mut mails, options) = match (action, saved) {
        (None, Some(_)) => fatal!("previous rebase directory .git/{MAIL_DIRECTORY} still exists but mbox given."),
        (Some(_), None) => fatal!("Resolve operation not in progress, we are not resuming."),
        (Some(_), Some(saved)) => {
            let words: Vec<_> =
                disk::read_text(&file("options")).unwrap_or_default().lines().map(String::from).collect();
            (split_mails(&saved), Args::parse("am", AM.options, &words)?)
        }
        (None, None) => {
            let names = if args.operand(0).is_none() { vec!["-"] } else { args.all_operands() };
            let mails = split_mails(&text::decode(
                &names.into_iter().map(|name| repo.read_user_file(name)).collect::<Result<Vec<_>>>()?.concat(),
            ));
            mails.iter().try_for_each(|mail| read_mail(args, mail).map(drop))?;
            if Index::read(repo)?.files() != repo.store.files_of(repo.head()?)? {
                fatal!("Dirty index: cannot apply patches");
            }
            repo.head()?.into_iter().try_for_each(|head| repo.refs.note("ORIG_HEAD", head))?;
            disk::write_text(&file("applying"), "")
                .and_then(|()| disk::write_text(&file("options"), &args.words.join("\n")))?;
            (mails, args.clone())
        }
    };
    match action {
        Some("show-current-patch") => {
            for mail in mails.iter().take(1) {
                match args.value("show-current-patch") {
                    None | Some("raw") => out!("{mail}"),
                    Some("diff") => out!("{}", read_mail(&options, mail)?.1),
                    Some(other) => fail!(129, "error: invalid value for '--show-current-patch': '{other}'"),
                }
            }
            return Ok(());
        }
        Some("abort") => call(repo, "reset", &["--merge", "ORIG_HEAD"]).map(|()| mails.clear())?,
        Some("quit") => mails.clear(),
        Some("skip") => call(repo, "reset", &["--merge"]).map(|()| _ = mails.drain(..mails.len().min(1)))?,
        _ => {}
    }
    for (position, mail) in mails.iter().enumerate() {
        disk::write_text(&file("mails"), &mails[position..].concat())?;
        let (mut commit, patch) = read_mail(&options, mail)?;
        out!("{}", when(!options.has("quiet"), &format!("Applying: {}\n", commit.subject())));
        if position == 0 && action == Some("continue") {
            if Index::read(repo)?.files() == repo.store.files_of(repo.head()?)? {
                fail!(128, "No changes - did you forget to use 'git add'?");
            }
        } else if let Err(error) = apply::apply(repo, &options, &text::encode(&patch), Some(&commit.subject())) {
            outln!("Patch failed at {:04} {}", position + 1, commit.subject());
            let error = error.then(128, "hint: Use 'git am --show-current-patch=diff' to see the failed patch");
            return Err(error.then(128, &repo.hint("mergeConflict", advice::FAILED_MAIL)));
        }
        if options.has("signoff") {
            commit.message = crate::history::trailers::sign_off(repo, &commit.message)?;
        }
        if options.has("ignore-date") {
            commit.author.time = Time::now();
        }
        if options.has("committer-date-is-author-date") {
            env::set("GIT_COMMITTER_DATE", &commit.author.time.format("raw")?);
        }
        pick::record(
            repo,
            &Commit { tree: Index::read(repo)?.write_tree(repo)?, parents: Vec::from_iter(repo.head()?), ..commit },
            false,
            "am",
        )?;
    }
    repo.remove_files(&[MAIL_DIRECTORY]);
    Ok(())
}
