//! Expands a recipe into the commands of a job.

use guest_toolkit::{Error, Result};
use hashbrown::HashSet;

use crate::job::{Command, Job};
use crate::rules::Rule;
use crate::text::join;
use crate::variables::Scope;
use crate::{Make, Place};

/// The `@`, `-` and `+` that a line starts with, and the rest.
fn split_prefix(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start_matches(['@', '-', '+', ' ', '\t']).len())
}

/// Splits at the line ends that follow no backslash.
fn commands_in(text: &str) -> impl Iterator<Item = &str> {
    let mut is_escaped = false;
    text.split(move |character| {
        let ends = character == '\n' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    })
}

impl<'c> Make<'c> {
    pub fn is_silent(&self, target: &str) -> bool {
        self.options.silent || self.rules.covers(".SILENT", target)
    }

    fn bind_automatic_variables(&mut self, target: &str, rule: &Rule, newer: &[String]) {
        let listed = |is_order_only| {
            let chosen =
                rule.prerequisites.iter().filter(move |it| it.is_order_only == is_order_only && it.name != ".WAIT");
            chosen.map(|it| self.path_of(&it.name)).collect::<Vec<_>>()
        };
        let unique = |names: Vec<&str>| {
            let mut seen = HashSet::new();
            join(names.into_iter().filter(|name| seen.insert(*name)))
        };
        let without_suffix = || self.rules.suffixes().find_map(|suffix| target.strip_suffix(suffix));
        let values = [
            ("@", target.into()),
            ("<", join(listed(false).first())),
            ("^", unique(listed(false))),
            ("+", join(listed(false))),
            ("|", unique(listed(true))),
            ("?", unique(newer.iter().map(|name| self.path_of(name)).collect())),
            ("*", join(rule.stem.as_deref().or_else(without_suffix))),
        ];
        values.iter().for_each(|(name, value)| self.variables.bind(name, value));
    }

    /// Every line is expanded before the first runs.
    pub async fn job(&mut self, target: &str, rule: &Rule, newer: &[String]) -> Result<Job<'c>> {
        self.variables.scopes.push(Scope::new());
        self.bind_automatic_variables(target, rule, newer);
        let mut commands: Vec<Command> = Vec::new();
        for line in rule.recipe.iter().flat_map(|recipe| recipe.iter()) {
            self.place = line.place.clone();
            let expanded = self.expand(&line.text).await?;
            if let Some(first) = commands.first_mut().filter(|_| self.rules.has(".ONESHELL")) {
                first.text.extend(["\n", split_prefix(&expanded).1]);
                continue;
            }
            let is_recursive = line.text.contains("$(MAKE)") || line.text.contains("${MAKE}");
            let pieces = if self.rules.has(".ONESHELL") { vec![&*expanded] } else { commands_in(&expanded).collect() };
            for (prefix, text) in pieces.into_iter().map(split_prefix).filter(|(_, text)| !text.is_empty()) {
                let has = |mark| prefix.contains(mark) || split_prefix(&line.text).0.contains(mark);
                let is_shown = (self.options.dry_run && self.is_pretending()) || !(has('@') || self.is_silent(target));
                commands.push(Command {
                    text: text.into(),
                    place: line.place.clone(),
                    is_shown,
                    is_run: !self.is_pretending() || is_recursive || has('+'),
                    may_fail: has('-') || self.options.ignore_errors || self.rules.covers(".IGNORE", target),
                });
            }
        }
        self.progress.commands_started += commands.len();
        let is_phony = self.rules.lists(".PHONY", target);
        if self.is_pretending() && self.options.question && commands.iter().any(|command| !command.is_run) {
            return Err(Error::exit(1));
        }
        if self.is_pretending() && self.options.touch {
            commands.retain(|command| command.is_run);
            commands.extend((!is_phony && commands.is_empty()).then(|| Command {
                text: format!("touch {}", guest_toolkit::quote_if_needed(target.as_bytes())),
                place: Place::default(),
                is_shown: !self.is_silent(target),
                is_run: !self.options.dry_run,
                may_fail: false,
            }));
        }
        let (shell, env) = (self.shell_words().await?, self.environment().await?);
        self.variables.scopes.pop();
        self.place = Place::default();
        let is_fragile = self.rules.has(".DELETE_ON_ERROR") && !is_phony && !self.rules.is_precious(target);
        Ok(Job { cx: self.cx, name: self.name, target: target.into(), commands, shell, env, is_fragile })
    }
}
