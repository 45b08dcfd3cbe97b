//! The settings of all configuration files together.

pub mod defaults;
pub mod file;

use std::cell::RefCell;

use file::{File, canonical_key};

use crate::prelude::*;

const MAX_INCLUDE_DEPTH: usize = 10;

#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub value: Option<String>,
    pub scope: &'static str,
    /// Empty for the command line.
    pub file: String,
}

#[derive(Default)]
pub struct Config {
    /// The git directory, and the one that its work trees share.
    directories: Option<(String, String)>,
    pub settings: RefCell<Vec<Setting>>,
}

pub fn parse_bool(value: Option<&str>) -> Option<bool> {
    match value.map(str::to_ascii_lowercase).as_deref() {
        None | Some("true" | "yes" | "on") => Some(true),
        Some("false" | "no" | "off" | "") => Some(false),
        Some(number) => number.parse::<i64>().ok().map(|number| number != 0),
    }
}

pub fn global_file() -> String {
    let (home, other) = (env::expand_home("~/.gitconfig"), env::user_file("config"));
    env::get("GIT_CONFIG_GLOBAL").unwrap_or(if !disk::exists(&home) && disk::exists(&other) { other } else { home })
}

pub fn system_file() -> String {
    env::get("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into())
}

fn count_in_environment() -> usize {
    env::get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// For `-c`. It goes into the environment, so that hooks and aliases have it too.
pub fn add_to_environment(key: &str, value: &str) {
    let count = count_in_environment();
    env::set(&format!("GIT_CONFIG_KEY_{count}"), key);
    env::set(&format!("GIT_CONFIG_VALUE_{count}"), value);
    env::set("GIT_CONFIG_COUNT", &count.saturating_add(1).to_string());
}

impl Config {
    pub fn load(directories: Option<(String, String)>) -> Result<Self> {
        let config = Self { directories, ..Self::default() };
        config.reload()?;
        Ok(config)
    }

    pub fn reload(&self) -> Result {
        self.settings.take();
        if env::get("GIT_CONFIG_NOSYSTEM").is_none() {
            self.include(&system_file(), "system", 0)?;
        }
        let usual = || vec![env::user_file("config"), env::expand_home("~/.gitconfig")];
        for file in env::get("GIT_CONFIG_GLOBAL").map_or_else(usual, |file| vec![file]) {
            self.include(&file, "global", 0)?;
        }
        if let Some((own, shared)) = &self.directories {
            self.include(&format!("{shared}/config"), "local", 0)?;
            if self.is_on("extensions.worktreeconfig", false) {
                self.include(&format!("{own}/config.worktree"), "worktree", 0)?;
            }
        }
        for number in 0..count_in_environment() {
            let Some(key) = env::get(&format!("GIT_CONFIG_KEY_{number}")) else {
                fatal!("missing config key {number}")
            };
            let (key, value) = (canonical_key(&key), env::get(&format!("GIT_CONFIG_VALUE_{number}")));
            self.settings.borrow_mut().push(Setting { key, value, scope: "command", file: String::new() });
        }
        Ok(())
    }

    fn include(&self, file: &str, scope: &'static str, depth: usize) -> Result {
        if depth > MAX_INCLUDE_DEPTH {
            fatal!("exceeded maximum include depth ({MAX_INCLUDE_DEPTH}) while including {file}");
        }
        for line in File::read(file)?.lines {
            let condition = line.key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
            let is_include = line.key == "include.path" || condition.is_some_and(|it| self.holds(it, file));
            let included = line.value.as_deref().filter(|_| is_include).map(env::expand_home);
            self.settings.borrow_mut().push(Setting { key: line.key, value: line.value, scope, file: file.into() });
            if let Some(included) = included {
                self.include(&path::join(path::parent(file), &included), scope, depth + 1)?;
            }
        }
        Ok(())
    }

    fn holds(&self, condition: &str, file: &str) -> bool {
        let (Some((directory, _)), Some((kind, pattern))) = (&self.directories, condition.split_once(':')) else {
            return false;
        };
        let pattern = env::expand_home(pattern) + if pattern.ends_with('/') { "**" } else { "" };
        let anchored =
            pattern.strip_prefix("./").map_or(path::join("**", &pattern), |it| path::join(path::parent(file), it));
        let head = || disk::read_line(&format!("{directory}/HEAD")).unwrap_or_default();
        match kind {
            "gitdir" => glob::matches_path(&anchored, directory),
            "gitdir/i" => glob::matches_path(&anchored.to_lowercase(), &directory.to_lowercase()),
            "onbranch" => head().strip_prefix("ref: refs/heads/").is_some_and(|it| glob::matches_path(&pattern, it)),
            _ => false,
        }
    }

    /// `key` has its section and name in lower case.
    pub fn all(&self, key: &str) -> Vec<String> {
        let settings = self.settings.borrow();
        settings.iter().filter(|it| it.key == key).map(|it| it.value.clone().unwrap_or("true".into())).collect()
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.all(key).pop()
    }

    pub fn path(&self, key: &str) -> Option<String> {
        self.get(key).map(|path| env::expand_home(&path))
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        parse_bool(Some(&self.get(key)?))
    }

    pub fn is_on(&self, key: &str, default: bool) -> bool {
        self.switch(key).unwrap_or(default)
    }

    /// The `NAME`s in `[section "NAME"]`.
    pub fn subsections(&self, section: &str) -> BTreeSet<String> {
        let inner =
            |it: &Setting| Some(it.key.strip_prefix(section)?.strip_prefix('.')?.rsplit_once('.')?.0.to_owned());
        self.settings.borrow().iter().filter_map(inner).collect()
    }

    /// Changes the repository's own file.
    pub fn edit<T>(&self, change: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
        let Some((_, shared)) = &self.directories else { fatal!("not in a git directory") };
        let mut file = File::read(&format!("{shared}/config"))?;
        let result = change(&mut file)?;
        file.save().and_then(|()| self.reload())?;
        Ok(result)
    }

    pub fn set(&self, key: &str, value: &str) -> Result {
        self.edit(|file| file.put(key, value, file.find(key).pop()))
    }

    pub fn unset(&self, key: &str) -> Result {
        self.edit(|file| file.find(key).into_iter().rev().try_for_each(|position| file.remove(position)))
    }
}
