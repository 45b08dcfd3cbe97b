//! Tells secrets from settings, and names the variables that will hold them.

use std::collections::BTreeMap;

use wardian::Manifest;

/// Whether it has a password as URLs do, something labelled as a secret, or a long run of letters and digits.
pub(super) fn looks_like_key(value: &str) -> bool {
    let is_key = |run: &str| {
        run.len() >= 20
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
            && run.split(['-', '_']).any(|part| part.len() >= 12)
    };
    let has_user =
        value.split_once("://").is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
    // As in `root:pw@tcp(db)/app`, but not `npm:name@1.0` or `image:tag@sha256:...`.
    let has_login = value.split_once('@').is_some_and(|(login, host)| {
        let is_pair = login.split_once(':').is_some_and(|(user, it)| !it.is_empty() && !["npm", "jsr"].contains(&user));
        is_pair && !host.starts_with("sha256:") && !value.contains("://")
    });
    let is_labelled = |part: &str| {
        part.split_once('=').is_some_and(|(name, rest)| Manifest::is_secret_name(name) && !rest.is_empty())
    };
    let has_json_secret = value.starts_with('{')
        && value.split("\":").any(|before| before.rsplit('"').next().is_some_and(Manifest::is_secret_name));
    has_user
        || has_login
        || has_json_secret
        || value.split(['?', '&', ';', ' ']).any(is_labelled)
        || (!std::path::Path::new(value).exists()
            && value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).any(is_key))
}

/// Whether a value is plainly no secret. In doubt it is taken for one.
pub(super) fn is_ordinary(value: &str) -> bool {
    let is_place = value.starts_with(['/', '~', '.']) || value.contains("://") || value.contains(":\\");
    let is_all = |word: &str, skipped, test: fn(char) -> bool| word.chars().skip(skipped).all(test);
    let is_word = |word: &str| {
        word.len() <= 5
            || (word.len() < 20 && (is_all(word, 1, char::is_lowercase) || is_all(word, 0, char::is_uppercase)))
    };
    let is_words = value.split([' ', ',', '.', '-', '_', '/', ':', '@']).all(is_word);
    !looks_like_key(value) && (is_place || value.len() < 8 || is_words)
}

enum Origin {
    /// Its value was at this place in the configuration.
    Config { value: String, place: String },
    /// The configuration refers to it already, perhaps with a default.
    Environment(Option<String>),
    /// It stands for a value of this server that has `${...}` inside.
    Template(String),
}

/// The variables that a manifest will need.
#[derive(Default)]
pub(super) struct Variables(BTreeMap<String, Origin>);

fn variable_name(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

impl Variables {
    /// Gives the name of the variable for a value. Two servers may have different values under one name.
    pub fn hold(&mut self, name: &str, value: &str, place: &str) -> String {
        let is_same = |origin: &Origin| matches!(origin, Origin::Config { value: other, .. } if other == value);
        let name = self.free_name(name, is_same);
        self.0.entry(name.clone()).or_insert_with(|| Origin::Config { value: value.into(), place: place.into() });
        name
    }

    /// For what is inside `${VAR}`, `${VAR:-default}`, `${env:VAR}` or `${input:some-id}`.
    pub fn refer(&mut self, reference: &str) -> String {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, it)| (name, Some(it.into())));
        let name = match name.split_once(':') {
            Some(("env", name)) => variable_name(name),
            Some((_, id)) => variable_name(id).to_uppercase(),
            None => variable_name(name),
        };
        let name = self.free_name(&name, |origin| matches!(origin, Origin::Environment(_)));
        self.0.entry(name.clone()).or_insert(Origin::Environment(default));
        name
    }

    pub fn stand_in(&mut self, name: &str, server: &str) -> String {
        let name = self.free_name(name, |_| false);
        self.0.insert(name.clone(), Origin::Template(server.into()));
        name
    }

    fn free_name(&self, wanted: &str, can_share: impl Fn(&Origin) -> bool) -> String {
        let name = variable_name(wanted);
        let mut numbered = (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}_{number}") });
        numbered.find(|name| self.0.get(name).is_none_or(&can_share)).unwrap_or(name)
    }

    /// What to start the servers with now.
    pub fn value(&self, name: &str) -> Option<String> {
        match self.0.get(name) {
            Some(Origin::Config { value, .. }) => Some(value.clone()),
            Some(Origin::Environment(default)) => std::env::var(name).ok().or_else(|| default.clone()),
            _ => std::env::var(name).ok(),
        }
    }

    /// Each one's name, and where its value is to be found.
    pub fn to_set(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, origin)| match origin {
            Origin::Config { place, .. } => format!("{name}: the value of {place}"),
            Origin::Environment(_) => format!("{name}: the configuration refers to it"),
            Origin::Template(server) => format!("{name}: the value for `{server}` that has ${{...}} in it, filled in"),
        })
    }
}
