//! Decides what is out of date, and keeps up to `-j` recipes running.
//!
//! A pass goes through a goal's prerequisites, and starts each recipe that is ready. With one job, each is waited
//! for at once, so one pass is all. With more, a target that waits for a job is looked at again in the next pass.

use std::rc::Rc;
use std::task::Poll;

use guest_kernel::Nanoseconds;
use guest_toolkit::{Error, Result};
use hashbrown::{HashMap, HashSet};

use crate::job::Job;
use crate::rules::Rule;
use crate::variables::Scope;
use crate::{Boxed, FAILURE, Make, Place};

/// The time of what is always newer than its dependents: a phony target, or one that no file came of.
const NEWEST: Nanoseconds = Nanoseconds::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Done(Nanoseconds),
    Failed,
    /// Its prerequisites are being looked at, so to meet it again is a circle.
    Open,
    /// It waited for a job in this pass.
    Waiting(usize),
    Running,
}

struct Target {
    state: State,
    rules: Rc<[Rule]>,
    /// How many of its `::` rules have been dealt with.
    rules_done: usize,
    /// Where it was before any recipe ran, and its time then.
    found: Option<(String, Nanoseconds)>,
    was_remade: bool,
}

#[derive(Default)]
pub struct Progress<'c> {
    targets: HashMap<String, Target>,
    /// Each with the targets that it makes, and whether it succeeded.
    jobs: Vec<(Vec<String>, Boxed<'c, bool>)>,
    pass: usize,
    /// Files that only a chain of patterns asks for. They are removed at the end.
    pub intermediates: HashSet<String>,
    pub commands_started: usize,
    /// Makefiles are really remade even under `-n`, and may have no rule.
    pub is_remaking_makefiles: bool,
}

impl Progress<'_> {
    /// What could not be made was passed over in silence, so a goal that needs it must try again.
    pub fn end_remaking_makefiles(&mut self) {
        self.is_remaking_makefiles = false;
        self.targets.retain(|_, target| target.was_remade);
    }
}

impl<'c> Make<'c> {
    /// Whether recipes are only shown or counted.
    pub fn is_pretending(&self) -> bool {
        (self.options.dry_run || self.options.question || self.options.touch) && !self.progress.is_remaking_makefiles
    }

    /// Says whether all the goals could be made.
    pub async fn make_goals(&mut self, goals: &[String]) -> Result<bool> {
        let (mut pending, mut succeeded) = (goals.iter().map(|goal| (goal, false)).collect::<Vec<_>>(), true);
        while !pending.is_empty() {
            self.progress.pass += 1;
            for (goal, mut did_work) in std::mem::take(&mut pending) {
                let before = self.progress.commands_started;
                let state = self.update(goal, None).await?;
                did_work |= self.progress.commands_started > before;
                match state {
                    State::Done(_) if !did_work => self.report_idle(goal),
                    State::Done(_) => {}
                    State::Failed => succeeded = false,
                    _ => pending.push((goal, did_work)),
                }
            }
            if !pending.is_empty() {
                self.reap().await?;
            }
        }
        Ok(succeeded)
    }

    fn report_idle(&self, goal: &str) {
        let has_recipe =
            self.progress.targets.get(goal).is_some_and(|it| it.rules.iter().any(|rule| rule.recipe.is_some()));
        match has_recipe && !self.rules.lists(".PHONY", goal) {
            _ if self.is_silent("") || self.options.question || self.progress.is_remaking_makefiles => {}
            true => writeln!(self.cx.stdout, "{}: '{goal}' is up to date.", self.name),
            false => writeln!(self.cx.stdout, "{}: Nothing to be done for '{goal}'.", self.name),
        }
    }

    /// Where a prerequisite is to be read from.
    pub fn path_of<'a>(&'a self, name: &'a str) -> &'a str {
        let untouched = self.progress.targets.get(name).filter(|target| !target.was_remade);
        untouched.and_then(|target| target.found.as_ref()).map_or(name, |(path, _)| path)
    }

    fn set_state(&mut self, name: &str, state: State) -> State {
        self.progress.targets.get_mut(name).into_iter().for_each(|target| target.state = state);
        state
    }

    async fn meet(&mut self, name: &str) -> Result<&mut Target> {
        let target = match self.progress.targets.remove(name) {
            Some(known) => known,
            None => {
                let found = if self.rules.lists(".PHONY", name) { None } else { self.find(name).await? };
                let rules = self.plan(name).await?.into();
                Target { state: State::Waiting(0), rules, rules_done: 0, found, was_remade: false }
            }
        };
        Ok(self.progress.targets.entry(name.into()).or_insert(target))
    }

    fn update<'a>(&'a mut self, name: &'a str, parent: Option<&'a str>) -> Boxed<'a, State> {
        Box::pin(async move {
            self.proceed(0).await?;
            match self.progress.targets.get(name).map(|target| target.state) {
                Some(State::Waiting(pass)) if pass < self.progress.pass => {}
                Some(state) => return Ok(state),
                None => {}
            }
            self.variables.scopes.push(Scope::new());
            for assignment in self.rules.settings_of(name) {
                let old = self.variables.get(&assignment.name).cloned();
                if let (Some(new), Some(scope)) =
                    (self.assigned(&assignment, old).await?, self.variables.scopes.last_mut())
                {
                    scope.insert(assignment.name, new);
                }
            }
            let state = self.update_in_scope(name, parent).await?;
            self.variables.scopes.pop();
            Ok(self.set_state(name, state))
        })
    }

    async fn update_in_scope(&mut self, name: &str, parent: Option<&str>) -> Result<State> {
        let is_phony = self.rules.lists(".PHONY", name);
        loop {
            let target = self.meet(name).await?;
            let (rules, time) = (target.rules.clone(), target.found.as_ref().map(|(_, time)| *time));
            let Some(rule) = rules.get(target.rules_done) else {
                return match time {
                    _ if target.was_remade && self.is_pretending() => Ok(State::Done(NEWEST)),
                    _ if self.path_of(name) == name
                        && !is_phony
                        && let Some(now) = self.modified(name) =>
                    {
                        Ok(State::Done(now))
                    }
                    None if rules.is_empty() && !is_phony => self.lacks_rule(name, parent),
                    _ => Ok(State::Done(time.unwrap_or(NEWEST))),
                };
            };
            target.state = State::Open;
            let is_due = time.is_none() || self.is_forced() || (rule.is_double && rule.prerequisites.is_empty());
            let newer = match self.update_prerequisites(name, rule, time.filter(|_| !is_due)).await? {
                Ok(newer) => newer,
                Err(State::Failed) if parent.is_none() && !self.progress.is_remaking_makefiles => {
                    self.cx.write_stderr(format!("{}: Target '{name}' not remade because of errors.\n", self.name));
                    return Ok(State::Failed);
                }
                Err(state) => return Ok(state),
            };
            if rule.recipe.is_none() || (!is_due && newer.is_empty()) {
                self.meet(name).await?.rules_done += 1;
                continue;
            }
            let job = self.job(name, rule, &newer).await?;
            self.start(name, rule, job).await?;
            if let state @ (State::Running | State::Failed) = self.meet(name).await?.state {
                return Ok(state);
            }
        }
    }

    fn is_forced(&self) -> bool {
        self.options.always_make && !self.progress.is_remaking_makefiles
    }

    fn lacks_rule(&mut self, name: &str, parent: Option<&str>) -> Result<State> {
        let need = parent.map(|parent| format!(", needed by '{parent}'")).unwrap_or_default();
        self.place = Place::default();
        match self.options.keep_going {
            _ if self.progress.is_remaking_makefiles => {}
            true => self.warn(format_args!("*** No rule to make target '{name}'{need}.")),
            false => return Err(self.stop(format_args!("No rule to make target '{name}'{need}"))),
        }
        Ok(State::Failed)
    }

    /// The prerequisites that are newer than `time`, which is all if there is none; or why they are not all made.
    fn update_prerequisites<'a>(
        &'a mut self,
        name: &'a str,
        rule: &'a Rule,
        time: Option<Nanoseconds>,
    ) -> Boxed<'a, Result<Vec<String>, State>> {
        Box::pin(async move {
            let (mut newer, mut obstacle, mut skipped) = (Vec::new(), None, Vec::new());
            for prerequisite in &rule.prerequisites {
                let other = prerequisite.name.as_str();
                if other == ".WAIT" {
                    if obstacle.is_some() {
                        break;
                    }
                    continue;
                }
                let state = match time {
                    Some(time) if !self.is_needed(other, time).await? => {
                        skipped.push(other);
                        continue;
                    }
                    _ => self.update(other, Some(name)).await?,
                };
                match state {
                    State::Done(its) if !prerequisite.is_order_only && Some(its) > time => newer.push(other.into()),
                    State::Done(_) => {}
                    State::Open => {
                        self.cx.write_stderr(format!("{}: Circular {name} <- {other} dependency dropped.\n", self.name))
                    }
                    State::Failed => obstacle = obstacle.or(Some(State::Failed)),
                    State::Waiting(_) | State::Running => obstacle = Some(State::Waiting(self.progress.pass)),
                }
            }
            if obstacle.is_none() && !newer.is_empty() && !skipped.is_empty() {
                return self.update_prerequisites(name, rule, None).await;
            }
            Ok(obstacle.map_or(Ok(newer), Err))
        })
    }

    /// False for a missing intermediate file, none of whose own prerequisites is newer than `time`.
    async fn is_needed(&mut self, name: &str, time: Nanoseconds) -> Result<bool> {
        if !self.is_intermediate(name) && !self.rules.lists(".SECONDARY", name) {
            return Ok(true);
        }
        self.proceed(0).await?;
        let target = self.meet(name).await?;
        if target.found.is_some() || target.state != State::Waiting(0) {
            return Ok(true);
        }
        let Some(rule) = target.rules.first().cloned() else { return Ok(true) };
        target.state = State::Open;
        let newer = self.update_prerequisites(name, &rule, Some(time)).await?;
        self.set_state(name, State::Waiting(0));
        Ok(!newer.is_ok_and(|newer| newer.is_empty()))
    }

    fn is_intermediate(&self, name: &str) -> bool {
        self.progress.intermediates.contains(name) || self.rules.lists(".INTERMEDIATE", name)
    }

    async fn start(&mut self, name: &str, rule: &Rule, job: Job<'c>) -> Result {
        let mut made = Vec::new();
        for member in rule.group.iter().map(String::as_str).filter(|member| *member != name).chain([name]) {
            let target = self.meet(member).await?;
            if member == name || matches!(target.state, State::Waiting(_)) {
                target.state = State::Running;
                target.was_remade = true;
                target.rules_done += 1;
                made.push(member.into());
            }
        }
        self.progress.jobs.push((made, Box::pin(job.run())));
        let slots =
            if self.rules.has(".NOTPARALLEL") || self.is_pretending() { 1 } else { self.options.slots(self.cx) };
        while self.progress.jobs.len() >= slots {
            self.reap().await?;
        }
        Ok(())
    }

    /// Waits for any job to end.
    async fn reap(&mut self) -> Result {
        let jobs = &mut self.progress.jobs;
        if jobs.is_empty() {
            return Ok(());
        }
        let (made, succeeded) = std::future::poll_fn(|context| {
            let mut polled = jobs.iter_mut().map(|(_, job)| job.as_mut().poll(context)).enumerate();
            match polled.find(|(_, progress)| progress.is_ready()) {
                Some((position, progress)) => progress.map(|outcome| (jobs.remove(position).0, outcome)),
                None => Poll::Pending,
            }
        })
        .await;
        let state = if succeeded? { State::Waiting(0) } else { State::Failed };
        made.iter().for_each(|name| _ = self.set_state(name, state));
        if state == State::Failed && !self.options.keep_going { Err(Error::exit(FAILURE)) } else { Ok(()) }
    }

    /// Lets the jobs that a failure has left running end, and removes intermediate files.
    pub async fn clean_up(&mut self) {
        if !self.progress.jobs.is_empty() {
            self.cx.write_stderr(format!("{}: *** Waiting for unfinished jobs....\n", self.name));
        }
        while !self.progress.jobs.is_empty() {
            // Each job has reported its own failure.
            _ = self.reap().await;
        }
        let is_kept = |name: &str| self.rules.covers(".SECONDARY", name) || self.rules.is_precious(name);
        let made = self.progress.targets.iter().filter(|(_, target)| target.was_remade && target.found.is_none());
        let mut doomed: Vec<_> =
            made.map(|(name, _)| name).filter(|it| self.is_intermediate(it) && !is_kept(it)).collect();
        doomed.sort_unstable();
        doomed.retain(|name| {
            if self.is_pretending() { self.options.dry_run } else { self.cx.unlink(name.as_bytes()).is_ok() }
        });
        if !doomed.is_empty() && !self.is_silent("") {
            writeln!(self.cx.stdout, "rm {}", crate::text::join(doomed));
        }
    }
}
