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
    subject-prefix= v|reroll-count= start-number= signature= s|signoff p|no-stat q|quiet zero-commit k|keep-subject",
        diff::options::DECLARATION,
    ],
);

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

fn run(repo: &Repo, args: &Args) -> Result {
    let mut selection = Selection::new(repo, args)?;
    if selection.walk.hidden.is_empty() && !args.has_any(&["number", "root"]) {
        selection.walk.hidden = std::mem::replace(&mut selection.walk.tips, Vec::from_iter(repo.head()?));
    }
    let nodes = selection.list(repo, &mut |commit| Ok(commit.parents.len() < 2))?;
    let mut options = diff::Options::new(repo, args, diff::Parts::default())?;
    options.parts =
        diff::Parts { patch: true, stat: !args.has("no-stat"), summary: !args.has("no-stat"), ..Default::default() };
    (options.stat.width, options.has_binary_patches) = (Some(72), true);
    let (first, version) = (
        args.number("start-number")?.unwrap_or(1),
        args.value("reroll-count").map(|it| format!("v{it}")).unwrap_or_default(),
    );
    let last = (first + nodes.len()).saturating_sub(1).to_string();
    for (node, number) in nodes.iter().rev().zip(first..) {
        let Commit { id, author, message, .. } = &*node.commit;
        let message = if args.has("signoff") { trailers::sign_off(repo, message)? } else { message.clone() };
        let ((subject, body), count) =
            (split_message(&message), format!("{number:0digits$}/{last}", digits = last.len()));
        let is_numbered = !args.has("N") && args.switch("numbered").unwrap_or(nodes.len() > 1);
        let tags = [args.value("subject-prefix").unwrap_or("PATCH"), &version, when(is_numbered, &count)];
        let prefix = format!("[{}] ", tags.into_iter().filter(|tag| !tag.is_empty()).collect::<Vec<_>>().join(" "));
        let mut mail = Vec::new();
        put!(mail, "From {} Mon Sep 17 00:00:00 2001\n", if args.has("zero-commit") { Id::ZERO } else { *id });
        put!(mail, "From: {} <{}>\nDate: {}\n", encode_header(&author.name), author.email, author.time.format("rfc")?);
        put!(
            mail,
            "{}\n",
            text::wrap(
                &format!("Subject: {}{}", when(!args.has("keep-subject"), &prefix), encode_header(&subject)),
                78,
                0,
                1
            )
        );
        put!(
            mail,
            "{}",
            when(
                !message.is_ascii(),
                "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
            )
        );
        put!(mail, "\n{body}{}", if args.has("no-stat") { "\n" } else { "---\n" });
        mail.extend(diff::to_bytes(
            repo,
            changes::of_commit(&repo.store, &node.commit, &selection.walk.pathspec)?,
            &options,
        )?);
        put!(
            mail,
            "{}",
            when(
                args.switch("signature") != Some(false),
                &format!("-- \n{}\n\n", args.value("signature").unwrap_or(VERSION))
            )
        );
        if args.has_any(&["stdout", "output"]) {
            out!("{}", when(number > first, "\n"));
            output::write(&mail);
            continue;
        }
        let stem =
            format!("{version}{}{number:04}-{}", when(!version.is_empty(), "-"), placeholders::sanitized(&subject));
        let name = path::join(args.value("output-directory").unwrap_or_default(), &format!("{stem:.57}.patch"));
        disk::write(&repo.user_file(&name), &mail)?;
        out!("{}", when(!args.has("quiet"), &format!("{name}\n")));
    }
    Ok(())
}
