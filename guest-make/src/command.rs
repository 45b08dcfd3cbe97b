//! The command line, what a sub-make inherits, and the steps of a run.

use guest_toolkit::prelude::*;

use crate::text::{join, names, words};
use crate::variables::{Assignment, Origin, Variable};
use crate::{FAILURE, Make, Place};

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Makefiles that are remade this often will most likely always be.
const MAX_RESTARTS: usize = 20;
const BUILTIN_VARIABLES: [(&str, &str); 6] =
    [("AR", "ar"), ("ARFLAGS", "rv"), ("CC", "cc"), ("CPP", "cc -E"), ("CXX", "g++"), ("RM", "rm -f")];

/// Bring each TARGET up to date by the rules of a makefile. An operand NAME=VALUE sets a variable.
#[derive(Args, Clone)]
#[command(failure = 2)]
pub struct Options {
    /// Read FILE as a makefile.
    #[flag(short = 'f', long, long = "makefile", value = "FILE")]
    file: Vec<BString>,
    /// Change to DIRECTORY first.
    #[flag(short = 'C', long, value = "DIRECTORY")]
    directory: Vec<BString>,
    /// Look for included makefiles in DIRECTORY too.
    #[flag(short = 'I', long, value = "DIRECTORY")]
    pub include_dir: Vec<BString>,
    /// Read TEXT as a makefile, before the others.
    #[flag(short = 'E', long, value = "TEXT")]
    eval: Vec<BString>,
    /// Run NUM recipes at once; without NUM, as many as are ready.
    #[flag(short = 'j', long, value = "NUM", implicit = "0")]
    jobs: Option<usize>,
    /// Print the recipes, and do not run them.
    #[flag(short = 'n', long, long = "just-print", long = "recon")]
    pub dry_run: bool,
    /// Run nothing, and end with 1 if anything is out of date.
    #[flag(short = 'q', long)]
    pub question: bool,
    /// Touch the targets in place of remaking them.
    #[flag(short = 't', long)]
    pub touch: bool,
    /// Take every target to be out of date.
    #[flag(short = 'B', long)]
    pub always_make: bool,
    /// After a failure, go on with what does not depend on it.
    #[flag(short = 'k', long)]
    pub keep_going: bool,
    /// Ignore the failures of recipes.
    #[flag(short = 'i', long)]
    pub ignore_errors: bool,
    /// Do not print recipes.
    #[flag(short = 's', long, long = "quiet")]
    pub silent: bool,
    /// Let the environment override the makefile's variables.
    #[flag(short = 'e', long)]
    environment_overrides: bool,
    /// Use no built-in rules.
    #[flag(short = 'r', long)]
    no_builtin_rules: bool,
    /// Use no built-in variables or rules.
    #[flag(short = 'R', long)]
    no_builtin_variables: bool,
    /// Print the directory on entering and leaving it.
    #[flag(short = 'w', long)]
    print_directory: bool,
    /// Do not, even with -C or in a sub-make.
    #[flag(long)]
    no_print_directory: bool,
    /// Warn of each use of a variable that is not defined.
    #[flag(long)]
    pub warn_undefined_variables: bool,
    /// Print the version.
    #[flag(short = 'v')]
    version: bool,
    #[operands(value = "TARGET")]
    operands: Vec<BString>,
}

/// How many makes are above this one.
pub fn level(cx: &Context) -> usize {
    cx.env().get("MAKELEVEL").and_then(|text| usize::from_arg(text).ok()).unwrap_or(0)
}

impl Options {
    /// Each job may need a few processes.
    pub fn slots(&self, cx: &Context) -> usize {
        let most = (cx.quotas().processes as usize / 8).max(1);
        self.jobs.map_or(1, |jobs| if jobs == 0 { most } else { jobs.min(most) })
    }

    /// The switches that sub-makes inherit, each with its letter if it has one.
    fn switches(&mut self) -> [(&'static str, &'static str, &mut bool); 13] {
        [
            ("B", "always-make", &mut self.always_make),
            ("e", "environment-overrides", &mut self.environment_overrides),
            ("i", "ignore-errors", &mut self.ignore_errors),
            ("k", "keep-going", &mut self.keep_going),
            ("n", "dry-run", &mut self.dry_run),
            ("q", "question", &mut self.question),
            ("r", "no-builtin-rules", &mut self.no_builtin_rules),
            ("R", "no-builtin-variables", &mut self.no_builtin_variables),
            ("s", "silent", &mut self.silent),
            ("t", "touch", &mut self.touch),
            ("w", "print-directory", &mut self.print_directory),
            ("", "no-print-directory", &mut self.no_print_directory),
            ("", "warn-undefined-variables", &mut self.warn_undefined_variables),
        ]
    }

    /// Takes on the options in a value of `MAKEFLAGS`, and returns its assignments.
    fn adopt(&mut self, flags: &str) -> Vec<String> {
        let mut assignments = Vec::new();
        for (position, word) in names(flags).into_iter().enumerate() {
            let letters = word.strip_prefix('-').or((position == 0).then_some(&word)).filter(|it| !it.starts_with('-'));
            if let Some(count) = word.strip_prefix("-j").or(word.strip_prefix("--jobs")) {
                self.jobs.get_or_insert(count.trim_start_matches('=').parse().unwrap_or(0));
            } else if word.contains('=') && !word.starts_with('-') {
                assignments.push(word);
            } else if !word.starts_with("-I") && !word.starts_with("-O") {
                for (letter, long, is_on) in self.switches() {
                    let has_letter = !letter.is_empty() && letters.is_some_and(|letters| letters.contains(letter));
                    *is_on |= has_letter || word.strip_prefix("--") == Some(long);
                }
            }
        }
        assignments
    }

    /// The value of `MAKEFLAGS`.
    fn flags(&self, assignments: &[String]) -> String {
        let mut copy = self.clone();
        let chosen: Vec<_> = copy.switches().into_iter().filter(|(_, _, is_on)| **is_on).collect();
        let mut flags = vec![chosen.iter().map(|(letter, ..)| *letter).collect::<String>()];
        flags.extend(self.jobs.map(|jobs| if jobs == 0 { "-j".into() } else { format!("-j{jobs}") }));
        flags.extend(chosen.iter().filter(|(letter, ..)| letter.is_empty()).map(|(_, long, _)| format!("--{long}")));
        flags.extend((!assignments.is_empty()).then(|| "--".into()));
        flags.extend(assignments.iter().map(|assignment| assignment.replace(' ', "\\ ")));
        join(flags)
    }
}

impl Command for Options {
    /// The number of `-j` may be a word of its own.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let mut modern: Vec<Vec<u8>> = Vec::new();
        for arg in args {
            match modern.last_mut().filter(|_| usize::from_arg(arg).is_ok()) {
                Some(last) if last == b"--jobs" => last.extend([b"=", &arg[..]].concat()),
                Some(last) if last.starts_with(b"-") && last.ends_with(b"j") => last.extend(arg),
                _ => modern.push(arg.clone()),
            }
        }
        Ok(Some(modern))
    }

    async fn run(mut self, cx: &Context) -> Result {
        if self.version {
            cx.stdout.push(<Self as guest_toolkit::args::Args>::SPEC.version_line(cx.name()));
            return Ok(());
        }
        let name = if level(cx) == 0 { cx.name().into() } else { format!("{}[{}]", cx.name(), level(cx)) };
        let mut assignments = self.adopt(&cx.env().get("MAKEFLAGS").unwrap_or_default().to_str_lossy());
        let operands = self.operands.iter().map(BString::to_string);
        let (given, goals): (Vec<_>, Vec<_>) = operands.partition(|it| Assignment::parse(it, Origin::File).is_some());
        assignments.extend(given);
        let goals: Vec<_> = goals.iter().flat_map(|goal| names(&goal.replace(' ', "\\ "))).collect();
        for directory in &self.directory {
            cx.chdir(directory).map_err(|errno| format!("*** {directory}: {errno}.  Stop."))?;
        }
        let is_elsewhere = (level(cx) > 0 || !self.directory.is_empty()) && !self.silent && !self.question;
        let announce = |verb| {
            if (self.print_directory || is_elsewhere) && !self.no_print_directory {
                writeln!(cx.stdout, "{name}: {verb} directory '{}'", cx.cwd().as_bstr());
            }
        };
        announce("Entering");
        let outcome = self.make(cx, &name, &assignments, &goals).await;
        announce("Leaving");
        outcome
    }
}

impl Options {
    async fn make(&self, cx: &Context, name: &str, assignments: &[String], goals: &[String]) -> Result {
        for _ in 0..MAX_RESTARTS {
            let mut make = Make {
                cx,
                options: self.clone(),
                name,
                variables: Default::default(),
                rules: Default::default(),
                makefiles: Vec::new(),
                place: Place::default(),
                progress: Default::default(),
            };
            make.set_up(assignments, goals).await?;
            make.read_all().await?;
            let outcome = match make.remake_makefiles().await {
                Ok(true) => continue,
                Ok(false) => make.make_all(goals).await,
                Err(error) => Err(error),
            };
            make.clean_up().await;
            return outcome;
        }
        fail!("*** the makefiles were remade {MAX_RESTARTS} times, and are still out of date.  Stop.")
    }
}

impl Make<'_> {
    async fn set_up(&mut self, assignments: &[String], goals: &[String]) -> Result {
        let (cx, variables) = (self.cx, &mut self.variables);
        let command = cx.args().first().map(|name| name.to_str_lossy().into_owned()).unwrap_or_default();
        let own = [("MAKE", &*command), ("MAKE_VERSION", "4.4.1"), (".SHELLFLAGS", "-c"), ("SHELL", "/bin/sh")];
        for (name, value) in BUILTIN_VARIABLES.into_iter().filter(|_| !self.options.no_builtin_variables).chain(own) {
            variables.set(name, value, Origin::Default);
        }
        let origin = if self.options.environment_overrides { Origin::EnvironmentOverride } else { Origin::Environment };
        for (name, value) in cx.env().iter().filter(|(name, _)| !matches!(*name, b"SHELL" | b"MAKEFILE_LIST")) {
            let (name, variable) = (name.to_str_lossy(), Variable::simple(&value.to_str_lossy(), origin));
            variables.globals.insert(name.to_string(), Variable { is_recursive: true, ..variable });
            variables.exported.insert(name.into(), true);
        }
        variables.set("MAKELEVEL", &level(cx).to_string(), Origin::Environment);
        variables.set("CURDIR", &cx.cwd().to_str_lossy(), Origin::File);
        variables.set("MAKECMDGOALS", &join(goals), Origin::Default);
        variables.set(
            ".FEATURES",
            "target-specific order-only second-expansion else-if undefine oneshell grouped-target",
            Origin::Default,
        );
        variables.set("MAKEFLAGS", &self.options.flags(assignments), Origin::File);
        variables.exported.insert("MAKEFLAGS".into(), true);
        for assignment in assignments.iter().filter_map(|text| Assignment::parse(text, Origin::CommandLine)) {
            self.assign(assignment).await?;
        }
        Ok(())
    }

    async fn read_all(&mut self) -> Result {
        if !self.options.no_builtin_rules && !self.options.no_builtin_variables {
            self.read_text(include_str!("builtin.mk"), false).await?;
        }
        for text in self.options.eval.clone() {
            self.read_text(&text.to_str_lossy(), false).await?;
        }
        let mut files: Vec<_> = self.options.file.iter().map(BString::to_string).collect();
        let usual = MAKEFILES.into_iter().find(|name| files.is_empty() && self.modified(name).is_some());
        files.extend(usual.map(String::from));
        for file in files {
            self.read_file(&file, Some(Place::default())).await?;
        }
        self.rules.convert_suffix_rules();
        let flags = self.value_of("MAKEFLAGS").await?;
        self.options.adopt(&flags);
        Ok(())
    }

    /// Says whether any has changed, so that all must be read again.
    async fn remake_makefiles(&mut self) -> Result<bool> {
        let is_phony = |name: &String| self.rules.lists(".PHONY", name);
        let files: Vec<_> = self.makefiles.iter().map(|(name, _)| name.clone()).filter(|name| name != "-").collect();
        let times = |make: &Self| files.iter().map(|name| make.modified(name)).collect::<Vec<_>>();
        let (before, wanted) = (times(self), files.iter().filter(|name| !is_phony(name)).cloned().collect::<Vec<_>>());
        self.progress.is_remaking_makefiles = true;
        self.make_goals(&wanted).await?;
        self.progress.end_remaking_makefiles();
        if times(self) != before {
            return Ok(true);
        }
        if let Some((name, Some(place))) = self.makefiles.iter().find(|(_, place)| place.is_some()).cloned() {
            self.place = place;
            self.warn(format_args!("{name}: {}", self.cx.open(name.as_bytes()).err().unwrap_or(Errno::NotFound)));
            self.place = Place::default();
            return Err(self.stop(format_args!("No rule to make target '{name}'")));
        }
        Ok(false)
    }

    async fn make_all(&mut self, goals: &[String]) -> Result {
        let default = self.expand("$(value .DEFAULT_GOAL)").await?;
        let default = self.expand(&default).await?;
        let goals = match goals {
            [] if words(&default).next().is_some() => names(&default),
            [] if self.makefiles.is_empty() => return Err(self.stop("No targets specified and no makefile found")),
            [] => return Err(self.stop("No targets")),
            given => given.to_vec(),
        };
        if self.make_goals(&goals).await? { Ok(()) } else { Err(Error::exit(FAILURE)) }
    }
}
