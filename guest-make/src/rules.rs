//! The rules that have been read.

use std::rc::Rc;

use guest_toolkit::Result;
use hashbrown::{HashMap, HashSet};

use crate::text::{find_bare, stem};
use crate::variables::{Assignment, Origin};
use crate::{Make, Place};

/// A line of a recipe, not yet expanded.
pub struct Line {
    pub text: String,
    pub place: Place,
}

pub type Recipe = Rc<[Line]>;

#[derive(Clone)]
pub struct Prerequisite {
    pub name: String,
    /// It comes after `|`, so its age does not matter.
    pub is_order_only: bool,
    /// `name` is a list that `.SECONDEXPANSION` has yet to expand.
    pub is_deferred: bool,
}

impl Prerequisite {
    /// With `stem` for its `%`, and then in `directory`.
    pub fn with_stem(&self, directory: &str, stem: &str) -> Self {
        let name = match self.name.split_once('%') {
            _ if self.is_deferred => self.name.replacen('%', stem, 1),
            Some((prefix, suffix)) => [directory, prefix, stem, suffix].concat(),
            None => self.name.clone(),
        };
        Self { name, ..*self }
    }
}

/// A rule's first line.
pub struct Header {
    pub targets: Vec<String>,
    /// `&:`
    pub is_grouped: bool,
    /// `::`
    pub is_double: bool,
    /// The middle part of `targets: pattern: prerequisites`.
    pub pattern: Option<String>,
    pub prerequisites: Vec<Prerequisite>,
}

#[derive(Clone, Default)]
pub struct Rule {
    pub prerequisites: Vec<Prerequisite>,
    pub recipe: Option<Recipe>,
    pub stem: Option<String>,
    /// All that one run of the recipe makes, if that is several files.
    pub group: Vec<String>,
    pub is_double: bool,
}

#[derive(Default)]
pub struct Rules {
    /// A target has one rule, into which all are merged, unless they are written with `::`.
    pub explicit: HashMap<String, Vec<Rule>>,
    /// Each rule's `group` holds its targets.
    pub patterns: Vec<Rule>,
    /// The names that some explicit rule has as prerequisites.
    pub mentioned: HashSet<String>,
    /// The prerequisites of `.PHONY` and its kin.
    special: HashMap<String, HashSet<String>>,
    settings: HashMap<String, Vec<Assignment>>,
    pattern_settings: Vec<(String, Assignment)>,
    /// The patterns of `vpath`, with their directories.
    pub search_paths: Vec<(String, String)>,
}

impl Rules {
    pub fn has(&self, special: &str) -> bool {
        self.special.contains_key(special)
    }

    pub fn lists(&self, special: &str, name: &str) -> bool {
        self.special.get(special).is_some_and(|names| names.contains(name))
    }

    /// For the special targets that apply to everything if they list nothing.
    pub fn covers(&self, special: &str, name: &str) -> bool {
        self.special.get(special).is_some_and(|names| names.is_empty() || names.contains(name))
    }

    pub fn is_precious(&self, name: &str) -> bool {
        self.special.get(".PRECIOUS").is_some_and(|all| all.iter().any(|pattern| stem(pattern, name).is_some()))
    }

    pub fn suffixes(&self) -> impl Iterator<Item = &str> {
        self.explicit.get(".SUFFIXES").into_iter().flatten().flat_map(|rule| &rule.prerequisites).map(|it| &*it.name)
    }

    pub fn add_setting(&mut self, target: String, assignment: Assignment) {
        if target.contains('%') {
            self.pattern_settings.push((target, assignment));
        } else {
            self.settings.entry(target).or_default().push(assignment);
        }
    }

    /// The most specific last.
    pub fn settings_of(&self, target: &str) -> Vec<Assignment> {
        let mut matching: Vec<_> = self.pattern_settings.iter().filter(|(it, _)| stem(it, target).is_some()).collect();
        matching.sort_by_key(|(pattern, _)| pattern.len());
        let by_pattern = matching.into_iter().map(|(_, assignment)| assignment);
        by_pattern.chain(self.settings.get(target).into_iter().flatten()).cloned().collect()
    }

    /// Adds `%.o: %.c` for `.c.o:`, and `%: %.sh` for `.sh:`, after the pattern rules that were written.
    pub fn convert_suffix_rules(&mut self) {
        let suffixes: Vec<String> = self.suffixes().map(String::from).collect();
        for from in &suffixes {
            for to in suffixes.iter().map(String::as_str).chain([""]) {
                let Some(old) = self.explicit.get(&[from, to].concat()).and_then(|rules| rules.first()) else {
                    continue;
                };
                let source = Prerequisite { name: format!("%{from}"), is_order_only: false, is_deferred: false };
                let (prerequisites, group) = (vec![source], vec![format!("%{to}")]);
                let rule = Rule { prerequisites, group, recipe: old.recipe.clone(), ..Rule::default() };
                if !self.patterns.iter().any(|known| is_same_pattern(known, &rule)) {
                    self.patterns.push(rule);
                }
            }
        }
    }
}

fn is_same_pattern(left: &Rule, right: &Rule) -> bool {
    left.group == right.group
        && left.prerequisites.iter().map(|it| &it.name).eq(right.prerequisites.iter().map(|it| &it.name))
}

impl Make<'_> {
    pub async fn prerequisites(&self, text: &str) -> Vec<Prerequisite> {
        if text.contains('$') && self.rules.has(".SECONDEXPANSION") {
            return vec![Prerequisite { name: text.into(), is_order_only: false, is_deferred: true }];
        }
        self.expanded_prerequisites(text).await
    }

    pub async fn expanded_prerequisites(&self, text: &str) -> Vec<Prerequisite> {
        let (normal, later) = text.split_at(find_bare(text, b"|").unwrap_or(text.len()));
        let mut all = Vec::new();
        for (text, is_order_only) in [(normal, false), (later.trim_start_matches('|'), true)] {
            let names = self.file_names(text).await;
            all.extend(names.into_iter().map(|name| Prerequisite { name, is_order_only, is_deferred: false }));
        }
        all
    }

    pub fn add_rule(&mut self, header: Header, recipe: Option<Recipe>) -> Result {
        let Header { targets, is_grouped, is_double, pattern, prerequisites } = header;
        let mut rule = Rule { prerequisites, recipe, is_double, ..Rule::default() };
        if pattern.is_none() && targets.iter().any(|target| target.contains('%')) {
            if !targets.iter().all(|target| target.contains('%')) {
                return Err(self.stop("mixed implicit and normal rules"));
            }
            rule.group = targets;
            self.rules.patterns.retain(|known| !is_same_pattern(known, &rule));
            self.rules.patterns.push(rule);
            return Ok(());
        }
        rule.group = if is_grouped { targets.clone() } else { Vec::new() };
        for target in targets {
            let mut rule = rule.clone();
            if let Some(pattern) = &pattern {
                if !pattern.contains('%') {
                    return Err(self.stop("target pattern contains no '%'"));
                }
                let stem = stem(pattern, &target);
                if stem.is_none() {
                    self.warn(format_args!("target '{target}' doesn't match the target pattern"));
                }
                rule.prerequisites = rule.prerequisites.iter().filter_map(|it| Some(it.with_stem("", stem?))).collect();
                rule.stem = stem.map(String::from);
            }
            self.add_explicit(target, rule)?;
        }
        Ok(())
    }

    fn add_explicit(&mut self, target: String, mut rule: Rule) -> Result {
        let names = rule.prerequisites.iter().map(|prerequisite| prerequisite.name.clone());
        if target.starts_with('.') && !target.contains('/') {
            self.rules.special.entry(target.clone()).or_default().extend(names);
            self.variables.exports_all |= target == ".EXPORT_ALL_VARIABLES";
        } else {
            self.rules.mentioned.extend(names);
            if self.variables.get(".DEFAULT_GOAL").is_none_or(|goal| goal.value.is_empty()) {
                self.variables.set(".DEFAULT_GOAL", &target.replace(' ', "\\ "), Origin::File);
            }
        }
        let mut rules = self.rules.explicit.remove(&target).unwrap_or_default();
        match rules.first_mut() {
            _ if target == ".SUFFIXES" && rule.prerequisites.is_empty() => rules.clear(),
            Some(old) if old.is_double != rule.is_double => {
                return Err(self.stop(format_args!("target file '{target}' has both : and :: entries")));
            }
            Some(old) if !old.is_double && rule.recipe.is_none() => old.prerequisites.append(&mut rule.prerequisites),
            Some(old) if !old.is_double => {
                let written = old.recipe.as_ref().and_then(|recipe| recipe.first());
                if written.is_some_and(|line| !line.place.file.is_empty()) {
                    self.warn(format_args!("warning: overriding recipe for target '{target}'"));
                }
                // The prerequisites of the rule with the recipe come first.
                rule.prerequisites.append(&mut old.prerequisites);
                *old = rule;
            }
            _ => rules.push(rule),
        }
        self.rules.explicit.insert(target, rules);
        Ok(())
    }
}
