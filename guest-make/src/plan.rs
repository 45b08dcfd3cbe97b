//! Finds the rules by which a target is made.

use guest_kernel::Nanoseconds;
use guest_toolkit::Result;

use crate::rules::{Prerequisite, Rule};
use crate::text::{split_directory, stem};
use crate::variables::Scope;
use crate::{Boxed, Make};

impl Make<'_> {
    pub fn modified(&self, path: &str) -> Option<Nanoseconds> {
        self.cx.stat(path.as_bytes()).ok().map(|found| found.modified)
    }

    /// Where the file is, which may be along `vpath` or `VPATH`, and when it was changed.
    pub async fn find(&mut self, name: &str) -> Result<Option<(String, Nanoseconds)>> {
        if let Some(time) = self.modified(name) {
            return Ok(Some((name.into(), time)));
        }
        let general = if self.variables.get("VPATH").is_some() { self.value_of("VPATH").await? } else { String::new() };
        let lists = self.rules.search_paths.iter().filter(|(pattern, _)| stem(pattern, name).is_some());
        let directories = lists.map(|(_, list)| list).chain([&general]).flat_map(|list| list.split([':', ' ', '\t']));
        let mut paths =
            directories.filter(|it| !it.is_empty()).map(|it| format!("{}/{name}", it.trim_end_matches('/')));
        Ok(paths.find_map(|path| self.modified(&path).map(|time| (path, time))))
    }

    /// No rules, if nothing says how to make it.
    pub async fn plan(&mut self, target: &str) -> Result<Vec<Rule>> {
        let mut rules = self.rules.explicit.get(target).cloned().unwrap_or_default();
        for rule in &mut rules {
            self.expand_again(target, rule).await?;
        }
        if rules.iter().any(|rule| rule.recipe.is_some()) || self.rules.lists(".PHONY", target) {
            return Ok(rules);
        }
        if let Some(mut implicit) = self.implicit_rule(target, &mut Vec::new()).await? {
            implicit.prerequisites.extend(rules.into_iter().flat_map(|rule| rule.prerequisites));
            return Ok(vec![implicit]);
        }
        if rules.is_empty() && self.modified(target).is_none() {
            rules.extend(self.rules.explicit.get(".DEFAULT").into_iter().flatten().cloned());
        }
        Ok(rules)
    }

    /// `.SECONDEXPANSION`
    async fn expand_again(&mut self, target: &str, rule: &mut Rule) -> Result {
        for prerequisite in std::mem::take(&mut rule.prerequisites) {
            if !prerequisite.is_deferred {
                rule.prerequisites.push(prerequisite);
                continue;
            }
            self.variables.scopes.push(Scope::new());
            self.variables.bind("@", target);
            self.variables.bind("*", rule.stem.as_deref().unwrap_or_default());
            let text = self.expand(&prerequisite.name).await?;
            self.variables.scopes.pop();
            rule.prerequisites.extend(self.expanded_prerequisites(&text).await);
        }
        Ok(())
    }

    /// The pattern rules that fit `target`, filled in and each with its number. The shortest stem is first.
    fn candidates(&self, target: &str, in_use: &[usize]) -> Vec<(usize, Rule)> {
        let is_general = |number: usize| self.rules.patterns[number].group.iter().any(|pattern| pattern == "%");
        let fitting = self.rules.patterns.iter().enumerate().filter_map(|(number, rule)| {
            let (directory, stem) = rule.group.iter().find_map(|pattern| {
                let (directory, name) = if pattern.contains('/') { ("", target) } else { split_directory(target) };
                Some((directory, stem(pattern, name).filter(|stem| !stem.is_empty())?))
            })?;
            let filled = Rule {
                prerequisites: rule.prerequisites.iter().map(|it| it.with_stem(directory, stem)).collect(),
                recipe: Some(rule.recipe.clone()?),
                stem: Some([directory, stem].concat()),
                group: rule
                    .group
                    .iter()
                    .map(|pattern| directory.to_owned() + &pattern.replacen('%', stem, 1))
                    .collect(),
                is_double: rule.is_double,
            };
            (!in_use.contains(&number)).then_some((number, filled))
        });
        let mut fitting: Vec<_> = fitting.collect();
        // `%:` is not for a file whose name says what kind it is, nor for a link of a chain.
        let has_kind = self.rules.suffixes().any(|suffix| target.ends_with(suffix));
        if has_kind || !in_use.is_empty() || fitting.iter().any(|(number, _)| !is_general(*number)) {
            fitting.retain(|(number, rule)| rule.is_double || !is_general(*number));
        }
        fitting.sort_by_key(|(_, rule)| rule.stem.as_ref().map(String::len));
        fitting
    }

    async fn should_exist(&mut self, name: &str) -> Result<bool> {
        Ok(self.rules.explicit.contains_key(name)
            || self.rules.lists(".PHONY", name)
            || self.find(name).await?.is_some())
    }

    /// A rule whose prerequisites exist is preferred to one whose prerequisites other patterns can make.
    fn implicit_rule<'a>(&'a mut self, target: &'a str, in_use: &'a mut Vec<usize>) -> Boxed<'a, Option<Rule>> {
        Box::pin(async move {
            self.proceed(64 * self.rules.patterns.len()).await?;
            let mut chained = Vec::new();
            for (number, mut rule) in self.candidates(target, in_use) {
                self.expand_again(target, &mut rule).await?;
                let mut missing = Vec::new();
                for Prerequisite { name, .. } in &rule.prerequisites {
                    missing.extend((!self.should_exist(name).await?).then(|| name.clone()));
                }
                // `::` marks a rule that does not chain.
                match (missing.is_empty(), std::mem::take(&mut rule.is_double)) {
                    (true, _) => return Ok(Some(rule)),
                    (false, false) => chained.push((number, rule, missing)),
                    (false, true) => {}
                }
            }
            for (number, rule, missing) in chained {
                let mut can_be_made = true;
                in_use.push(number);
                for name in &missing {
                    can_be_made = can_be_made && self.implicit_rule(name, in_use).await?.is_some();
                }
                in_use.pop();
                if can_be_made {
                    let is_written =
                        |name: &String| self.rules.patterns[number].prerequisites.iter().any(|it| it.name == *name);
                    let unnamed =
                        missing.into_iter().filter(|it| !self.rules.mentioned.contains(it) && !is_written(it));
                    self.progress.intermediates.extend(unnamed);
                    return Ok(Some(rule));
                }
            }
            Ok(None)
        })
    }
}
