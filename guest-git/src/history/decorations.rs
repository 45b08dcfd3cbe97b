//! The names of references, as shown beside commits.

use crate::prelude::*;

#[derive(Default)]
pub struct Decorations(HashMap<Id, Vec<Label>>);

/// Pieces of text, each with its colour.
type Label = Vec<(&'static str, String)>;

fn color_of(name: &str) -> &'static str {
    match name.split('/').nth(1) {
        Some("heads") => color::BOLD_GREEN,
        Some("remotes") => color::BOLD_RED,
        Some("tags") => color::BOLD_YELLOW,
        Some("stash") => color::BOLD_MAGENTA,
        _ => color::RESET,
    }
}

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
        let piece = |name: &str| (color_of(name), spell(name));
        let mut names = HashMap::<Id, Vec<Label>>::new();
        repo.store
            .shallow
            .iter()
            .for_each(|id| names.entry(*id).or_default().push(vec![(color::BOLD_BLUE, "grafted".into())]));
        if let Some(head) = repo.head()?.filter(|_| is_shown("HEAD")) {
            let mut label = vec![(color::BOLD_CYAN, "HEAD".into())];
            label.extend(current.iter().flat_map(|branch| [(color::YELLOW, " -> ".into()), piece(branch)]));
            names.entry(head).or_default().push(label);
        }
        for (name, id) in repo
            .refs
            .list("refs/")?
            .into_iter()
            .rev()
            .filter(|(name, _)| is_shown(name) && Some(name) != current.as_ref())
        {
            match name.starts_with("refs/tags/") {
                true => names
                    .entry(repo.store.peel(id)?.0)
                    .or_default()
                    .push(vec![(color::BOLD_YELLOW, "tag: ".into()), piece(&name)]),
                false => names.entry(id).or_default().push(vec![piece(&name)]),
            }
        }
        Ok(Self(names))
    }

    pub fn bare(&self, id: Id, painter: Painter) -> String {
        let spell = |label: &Label| label.iter().map(|(color, text)| painter.paint(color, text)).collect::<String>();
        let labels: Vec<_> = self.0.get(&id).into_iter().flatten().map(spell).collect();
        labels.join(&painter.paint(color::YELLOW, ", "))
    }

    /// With a space before, and in brackets.
    pub fn bracketed(&self, id: Id, painter: Painter) -> String {
        if !self.0.contains_key(&id) {
            return String::new();
        }
        painter.paint(color::YELLOW, " (") + &self.bare(id, painter) + &painter.paint(color::YELLOW, ")")
    }
}
