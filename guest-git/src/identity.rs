//! Who is writing, and what `.mailmap` calls those who wrote.

use crate::prelude::*;

fn guess(repo: &Repo, role: &str) -> (Option<String>, Option<String>, Result<Time>) {
    let variable = |part: &str| env::get(&format!("GIT_{role}_{part}").to_uppercase());
    let setting = |part: &str| {
        let found = variable(part).or_else(|| repo.config.get(&format!("{role}.{part}")));
        found.or_else(|| repo.config.get(&format!("user.{part}")))
    };
    let clean = |text: String| {
        text.replace(['<', '>', '\n'], "").trim_matches([' ', ',', ':', ';', '"', '\'', '\\']).to_owned()
    };
    let time = variable("date").filter(|date| !date.is_empty()).map_or(Ok(Time::now()), |it| date::parse_exact(&it));
    (setting("name").map(clean), setting("email").or_else(|| env::get("EMAIL")).map(clean), time)
}

fn required(repo: &Repo, role: &str, title: &str) -> Result<Signature> {
    match guess(repo, role) {
        (Some(name), Some(email), _) if name.is_empty() => fatal!("empty ident name (for <{email}>) not allowed"),
        (Some(name), Some(email), time) => Ok(Signature { name, email, time: time? }),
        _ => fail!(
            128,
            "{title} identity unknown\n\n*** Please tell me who you are.\n\nRun\n\n  \
             git config --global user.email \"you@example.com\"\n  git config --global user.name \"Your Name\"\n\n\
             to set your account's default identity.\nOmit --global to set the identity only in this repository.\n\n\
             fatal: unable to auto-detect email address"
        ),
    }
}

pub fn author(repo: &Repo) -> Result<Signature> {
    required(repo, "author", "Author")
}

pub fn committer(repo: &Repo) -> Result<Signature> {
    required(repo, "committer", "Committer")
}

/// By the present author and committer.
pub fn new_commit(repo: &Repo, tree: Id, parents: Vec<Id>, message: String) -> Result<Commit> {
    Ok(Commit { tree, parents, author: author(repo)?, committer: committer(repo)?, message, ..Commit::default() })
}

/// For reflogs and stashes, which need no identity to be set. `role` is `author` or `committer`.
pub fn or_default(repo: &Repo, role: &str) -> Signature {
    let (name, email, time) = guess(repo, role);
    let user = env::get("USER").unwrap_or("user".into());
    let email = email.unwrap_or(format!("{user}@localhost"));
    Signature {
        name: name.filter(|it| !it.is_empty()).unwrap_or(user),
        email,
        time: time.unwrap_or_else(|_| Time::now()),
    }
}

/// From an address and perhaps a name, both in lower case, to the proper name and address. Empty means unchanged.
#[derive(Default)]
pub struct Mailmap(HashMap<(String, String), (String, String)>);

impl Mailmap {
    pub fn load(repo: &Repo) -> Self {
        let files = [Some(".mailmap".into()), repo.config.path("mailmap.file")].into_iter().flatten();
        let text = files.filter_map(|file| disk::read_text(&file)).collect::<Vec<_>>().join("\n");
        let mut map = Self::default();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let people: Vec<_> =
                line.split_inclusive('>').filter(|it| it.contains('<')).map(Signature::parse).collect();
            let (key, name, email) = match &people[..] {
                [only] => ((only.email.to_lowercase(), String::new()), &only.name, ""),
                [new, old, ..] => ((old.email.to_lowercase(), old.name.to_lowercase()), &new.name, new.email.as_str()),
                [] => continue,
            };
            let known = map.0.entry(key).or_default();
            *known = (or(name, &known.0), or(email, &known.1));
        }
        map
    }

    pub fn apply(&self, person: &Signature) -> Signature {
        let find = |name: &str| self.0.get(&(person.email.to_lowercase(), name.to_lowercase()));
        let Some((name, email)) = find(&person.name).or_else(|| find("")) else { return person.clone() };
        Signature { name: or(name, &person.name), email: or(email, &person.email), time: person.time }
    }
}

fn or(text: &str, fallback: &str) -> String {
    if text.is_empty() { fallback } else { text }.into()
}
