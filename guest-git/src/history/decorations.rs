//! The names of references, as shown beside commits.

use crate::prelude::*;

#[derive(Default)]
pub struct Decorations(HashMap<Id, Vec<String>>);

impl Decorations {
    pub fn load(repo: &Repo, args: &Args) -> Result<Self> {
        let fits = |name: &str, patterns: &[&str]| {
            let full =
                |it: &str| if it.starts_with("refs/") || it == "HEAD" { it.into() } else { format!("refs/{it}") };
            patterns.iter().map(|it| full(it)).any(|it| glob::matches(&it, name) || path::below(name, &it).is_some())
        };
        let usual = vec!["HEAD", "heads", "tags", "remotes", "stash"];
        let wanted = Some(args.values("decorate-refs")).filter(|it| !it.is_empty()).unwrap_or(usual);
        let is_shown = |name: &str| fits(name, &wanted) && !fits(name, &args.values("decorate-refs-exclude"));
        let spell =
            |name: &str| if args.value("decorate") == Some("full") { name } else { refs::plain(name) }.to_owned();
        let current = repo.refs.target("HEAD").filter(|branch| is_shown("HEAD") && is_shown(branch));
        let mut names = HashMap::<Id, Vec<String>>::new();
        repo.store.shallow.iter().for_each(|id| names.entry(*id).or_default().push("grafted".into()));
        if let Some(head) = repo.head()?.filter(|_| is_shown("HEAD")) {
            names
                .entry(head)
                .or_default()
                .push(current.as_ref().map_or("HEAD".into(), |it| format!("HEAD -> {}", spell(it))));
        }
        for (name, id) in repo
            .refs
            .list("refs/")?
            .into_iter()
            .rev()
            .filter(|(name, _)| is_shown(name) && Some(name) != current.as_ref())
        {
            match name.starts_with("refs/tags/") {
                true => names.entry(repo.store.peel(id)?.0).or_default().push(format!("tag: {}", spell(&name))),
                false => names.entry(id).or_default().push(spell(&name)),
            }
        }
        Ok(Self(names))
    }

    pub fn bare(&self, id: Id) -> String {
        self.0.get(&id).map(|names| names.join(", ")).unwrap_or_default()
    }

    /// With a space before, and in brackets.
    pub fn bracketed(&self, id: Id) -> String {
        self.0.get(&id).map(|names| format!(" ({})", names.join(", "))).unwrap_or_default()
    }
}
