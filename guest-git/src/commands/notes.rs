//! `notes`.

use crate::prelude::*;

pub const NOTES: Command = Command::new("notes", Needs::Repository, run, &["m|message= F|file= f|force ref="]);

/// By the whole id of what each is about.
pub fn load(repo: &Repo, reference: &str) -> Result<Files> {
    Ok(repo
        .store
        .files_of(repo.refs.get(reference)?)?
        .into_iter()
        .map(|(path, item)| (path.replace('/', ""), item))
        .collect())
}

fn run(repo: &Repo, args: &Args) -> Result {
    let reference = format!("refs/notes/{}", args.value("ref").unwrap_or("commits").trim_start_matches("refs/notes/"));
    let (mut notes, action) = (load(repo, &reference)?, args.operand(0).unwrap_or("list"));
    let about = revision::object(repo, args.operand(1).unwrap_or("HEAD"))?.to_string();
    let old = notes.get(&about).map(|item| repo.store.blob(item.id)).transpose()?.map(|data| text::decode(&data));
    match (action, old) {
        ("list", Some(_)) if args.operand(1).is_some() => {
            outln!("{}", notes[&about].id);
            return Ok(());
        }
        ("list", None) if args.operand(1).is_some() => fail!(1, "error: no note found for object {about}."),
        ("list", _) => {
            notes.iter().for_each(|(about, item)| outln!("{} {about}", item.id));
            return Ok(());
        }
        ("show" | "remove", None) => fail!(1, "error: no note found for object {about}."),
        ("show", Some(note)) => {
            out!("{note}");
            return Ok(());
        }
        ("remove", _) => _ = notes.remove(&about),
        ("add", Some(_)) if !args.has("force") => fail!(
            1,
            "error: Cannot add notes. Found existing notes for object {about}. Use '-f' to overwrite existing notes"
        ),
        ("add" | "append", old) => {
            let new =
                super::commit::given_message(repo, args)?.ok_or_else(|| args.usage("add -m <message> [<object>]"))?;
            let note = text::tidy(&format!("{}\n{new}", old.filter(|_| action == "append").unwrap_or_default()), None);
            notes.insert(about, Item { mode: tree::FILE, id: repo.store.write(Kind::Blob, &text::encode(&note))? });
        }
        _ => return Err(args.usage("[list | show | add | append | remove] [<object>]")),
    }
    let message = format!("Notes {} by 'git notes {action}'\n", if action == "remove" { "removed" } else { "added" });
    let (tree, parents) = (tree::write(&repo.store, &notes)?, Vec::from_iter(repo.refs.get(&reference)?));
    let commit = identity::new_commit(repo, tree, parents, message)?;
    reflog::update(repo, &reference, repo.store.write_commit(&commit)?, &format!("notes: {}", commit.message))
}
