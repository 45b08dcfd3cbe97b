//! Git's own options, aliases, and the choice of a subcommand.

use crate::commands::{self, VERSION};
use crate::prelude::*;
use crate::{config, options};

/// Subcommands of the real git that this one lacks, and what to do instead.
const ABSENT: [(&str, &str); 4] = [
    ("difftool mergetool gui citool", "Use `git diff`, and edit the files."),
    ("whatchanged", "Use `git log --raw --no-merges`."),
    ("sparse-checkout", "To take only some files, use `git archive` or `git restore --source`, with their paths."),
    (
        "archimport backfill bugreport check-mailmap column commit-graph credential credential-cache \
         credential-store cvsexportcommit cvsimport cvsserver daemon diagnose diff-pairs fast-export fast-import \
         fetch-pack filter-branch filter-repo fmt-merge-msg for-each-repo format-rev fsck-objects get-tar-commit-id \
         history hook http-backend http-fetch http-push imap-send index-pack init-db instaweb last-modified lfs \
         mailinfo mailsplit maintenance merge-index merge-octopus merge-one-file merge-ours merge-recursive \
         merge-resolve merge-subtree mktag multi-pack-index p4 pack-objects pack-redundant pickaxe prune \
         prune-packed quiltimport receive-pack refs repack replace replay repo request-pull rerere send-email \
         send-pack shell show-index subtree svn unpack-file unpack-objects update-server-info \
         upload-archive upload-pack url-parse verify-commit verify-pack verify-tag",
        "`git help` lists what it has.",
    ),
];

/// Gives the exit status.
pub fn main() -> u8 {
    let words = std::env::args_os().skip(1).map(|word| text::decode(word.as_encoded_bytes()));
    let error = run(words.collect(), &mut Vec::new()).err().unwrap_or(Error::silent(0));
    if !error.message.is_empty() {
        errln!("{}", error.message);
    }
    output::flush();
    error.status
}

/// Takes git's own options off the front, and gives the subcommand's name.
fn read_own_options(words: &mut impl Iterator<Item = String>) -> Result<String> {
    while let Some(word) = words.next() {
        let (name, attached) =
            word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value.to_owned())));
        let value = || {
            attached
                .or_else(|| words.next())
                .ok_or(Error { message: format!("error: {name} needs a value"), status: 129 })
        };
        match name {
            "-C" => {
                value().and_then(|it| sys::change_directory(&path::join(".", &it)).context("cannot change to", &it))?
            }
            "-c" => {
                let setting = value()?;
                let (key, value) = setting.split_once('=').unwrap_or((&setting, "true"));
                config::add_to_environment(key, value);
            }
            "--git-dir" => env::set("GIT_DIR", &value()?),
            "--work-tree" => env::set("GIT_WORK_TREE", &value()?),
            "--bare" => env::set("GIT_DIR", "."),
            "--literal-pathspecs" => env::set("GIT_LITERAL_PATHSPECS", "1"),
            "--no-advice" => env::set("GIT_ADVICE", "0"),
            "-P" | "--no-pager" | "-p" | "--paginate" | "--no-optional-locks" | "--no-replace-objects" => {}
            "-v" | "--version" => return Ok("version".into()),
            "-h" | "--help" => return Ok("help".into()),
            _ if word.starts_with('-') => fail!(129, "unknown option: {word}"),
            _ => return Ok(word),
        }
    }
    print_help();
    Err(Error::silent(1))
}

fn print_help() {
    let names: Vec<_> = commands::ALL.iter().map(|command| command.name).collect();
    outln!("usage: git [-C <path>] [-c <name>=<value>] [--git-dir=<path>] [--work-tree=<path>] <command> [<args>]\n");
    outln!(
        "This is Wardian's git, which is compatible with git {VERSION} and works on local repositories. Its commands:\n"
    );
    outln!("{}\n\n`git <command> -h` lists a command's options.", text::wrap(&names.join(" "), 100, 4, 4));
}

fn print_options(command: &Command) {
    outln!("usage: git {} [<options>] [<args>]\n\n{}", command.name, options::summary(command.options));
}

fn run(words: Vec<String>, expanded: &mut Vec<String>) -> Result {
    let mut words = words.into_iter();
    let name = read_own_options(&mut words)?;
    let words: Vec<_> = words.collect();
    if name == "help" {
        words.first().and_then(|name| commands::find(name)).map_or_else(print_help, print_options);
        return Ok(());
    }
    let Some(command) = commands::find(if name == "stage" { "add" } else { &name }) else {
        return run_other(&name, words, expanded);
    };
    if let [only] = &words[..]
        && (only == "-h" || only == "--help")
    {
        print_options(command);
        return if only == "-h" { Err(Error::silent(129)) } else { Ok(()) };
    }
    let repo = match if command.needs == Needs::NoRepository { None } else { Repo::discover()? } {
        Some(repo) if repo.top.is_none() && command.needs == Needs::WorkTree => {
            fatal!("this operation must be run in a work tree")
        }
        Some(repo) => repo,
        None if matches!(command.needs, Needs::NoRepository | Needs::Nothing) => Repo::none()?,
        None => fatal!("not a git repository (or any of the parent directories): .git"),
    };
    let mut args = Args::parse(command.name, command.options, &words)?;
    config::defaults::apply(&repo, command, &mut args)?;
    if let Some(file) = args.value("output").filter(|_| command.options.contains(&diff::options::DECLARATION)) {
        output::redirect(&repo.user_file(file)).context("could not open", file)?;
    }
    (command.run)(&repo, &args)
}

/// The commands that `name` may be a slip for.
fn suggestions(name: &str) -> String {
    let distance = |command: &Command| strsim::osa_distance(name, command.name);
    let least = commands::ALL.iter().map(distance).min().filter(|least| *least <= 2 && *least < name.len() / 2);
    let closest = commands::ALL.iter().filter(|command| Some(distance(command)) == least);
    match &closest.map(|command| command.name).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => format!("\n\nThe most similar command is\n\t{only}"),
        several => format!("\n\nThe most similar commands are\n\t{}", several.join("\n\t")),
    }
}

/// A program named `git-NAME`, or an alias.
fn run_other(name: &str, words: Vec<String>, expanded: &mut Vec<String>) -> Result {
    let shell = |line: &str| match process::shell(line, &words.iter().map(String::as_str).collect::<Vec<_>>())? {
        0 => Ok(()),
        status => Err(Error::silent(status)),
    };
    if let Some(program) = process::find_program(&format!("git-{name}")) {
        return shell(&text::shell_quote(&program));
    }
    let repo = Repo::discover()?.map_or_else(Repo::none, Ok)?;
    let Some(alias) = repo.config.get(&format!("alias.{}", name.to_lowercase())) else {
        match ABSENT.iter().find(|(names, _)| names.split(' ').any(|absent| absent == name)) {
            Some((_, advice)) => fatal!("`git {name}` is not supported in this sandbox. {advice}"),
            None => fail!(1, "git: '{name}' is not a git command. See 'git --help'.{}", suggestions(name)),
        }
    };
    if let Some(line) = alias.strip_prefix('!') {
        env::set("GIT_PREFIX", &path::join(&repo.prefix, ""));
        return shell(line);
    } else if expanded.iter().any(|earlier| earlier == name) {
        fatal!("alias loop detected: expansion of '{name}' does not terminate");
    }
    expanded.push(name.into());
    sys::change_directory(&repo.start).context("cannot change to", &repo.start)?;
    run([text::shell_words(&alias), words].concat(), expanded)
}
