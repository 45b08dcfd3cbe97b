//! The longer explanations that git prints on standard error. Scripts see them under `2>&1`.

use crate::prelude::*;

pub const DEFAULT_BRANCH: &str = "\
Using 'master' as the name for the initial branch. This default branch name
will change to \"main\" in Git 3.0. To configure the initial branch name
to use in all of your new repositories, which will suppress this warning,
call:

\tgit config --global init.defaultBranch <name>

Names commonly chosen instead of 'master' are 'main', 'trunk' and
'development'. The just-created branch can be renamed via this command:

\tgit branch -m <name>
";

pub const NO_DESTINATION: &str = "\
No configured push destination.
Either specify the URL from the command-line or configure a remote repository using

    git remote add <name> <url>

and then push using the remote name

    git push <name>

To push to multiple remotes at once, configure a remote group using

    git config remotes.<groupname> \"<remote1> <remote2>\"

and then push using the group name

    git push <groupname>
";

pub const MISSING_UPSTREAM: &str = "
If you are planning on basing your work on an upstream
branch that already exists at the remote, you may need to
run \"git fetch\" to retrieve it.

If you are planning to push out a new local branch that
will track its remote counterpart, you may want to use
\"git push -u\" to set the upstream config as you push.";

pub const DIVERGENT: &str = "\
You have divergent branches and need to specify how to reconcile them.
You can do so by running one of the following commands sometime before
your next pull:

  git config pull.rebase false  # merge
  git config pull.rebase true   # rebase
  git config pull.ff only       # fast-forward only

You can replace \"git config\" with \"git config --global\" to set a default
preference for all repositories. You can also pass --rebase, --no-rebase,
or --ff-only on the command line to override the configured default per
invocation.";

pub const FAILED_MAIL: &str = "\
When you have resolved this problem, run \"git am --continue\".
If you prefer to skip this patch, run \"git am --skip\" instead.
To restore the original branch and stop patching, run \"git am --abort\".";

pub const CHECKED_OUT: &str = "\
error: By default, updating the current branch in a non-bare repository
is denied, because it will make the index and work tree inconsistent
with what you pushed, and will require 'git reset --hard' to match
the work tree to HEAD.

You can set the 'receive.denyCurrentBranch' configuration variable
to 'ignore' or 'warn' in the remote repository to allow pushing into
its current branch; however, this is not recommended unless you
arranged to update its work tree to match what you pushed in some
other way.

To squelch this message and still keep the default behaviour, set
'receive.denyCurrentBranch' configuration variable to 'refuse'.";

pub fn detached_head(start: &str) -> String {
    format!(
        "\
Note: switching to '{start}'.

You are in 'detached HEAD' state. You can look around, make experimental
changes and commit them, and you can discard any commits you make in this
state without impacting any branches by switching back to a branch.

If you want to create a new branch to retain commits you create, you may
do so (now or later) by using -c with the switch command. Example:

  git switch -c <new-branch-name>

Or undo this operation with:

  git switch -

Turn off this advice by setting config variable advice.detachedHead to false
"
    )
}

/// `command` is `pull` or `rebase`, and `purpose` is such as `merge with`.
pub fn no_upstream(repo: &Repo, command: &str, purpose: &str) -> Error {
    let remote = match &Vec::from_iter(repo.config.subsections("remote"))[..] {
        [only] if command == "pull" => only.clone(),
        _ => "<remote>".into(),
    };
    let (fact, remedy) = match repo.branch() {
        Some(branch) => (
            "There is no tracking information for the current branch.",
            format!(
                "\nIf you wish to set tracking information for this branch you can do so with:\n\n    \
                 git branch --set-upstream-to={remote}/<branch> {branch}\n"
            ),
        ),
        None => ("You are not currently on a branch.", String::new()),
    };
    let operands = if command == "pull" { "<remote> <branch>" } else { "'<branch>'" };
    let message = format!(
        "{fact}\nPlease specify which branch you want to {purpose}.\nSee git-{command}(1) for details.\n\n    \
         git {command} {operands}\n{remedy}"
    );
    Error { message, status: 1 }
}

pub fn pull_without_branch(remote: &str) -> String {
    format!(
        "\
You asked to pull from the remote '{remote}', but did not specify
a branch. Because this is not the default configured remote
for your current branch, you must specify a branch on the command line."
    )
}

pub fn push_detached(remote: &str) -> String {
    format!(
        "\
You are not currently on a branch.
To push the history leading to the current (detached HEAD)
state now, use

    git push {remote} HEAD:<name-of-remote-branch>
"
    )
}

pub fn push_without_upstream(remote: &str, branch: &str) -> String {
    format!(
        "\
The current branch {branch} has no upstream branch.
To push the current branch and set the remote as upstream, use

    git push --set-upstream {remote} {branch}

To have this happen automatically for branches without a tracking
upstream, see 'push.autoSetupRemote' in 'git help config'.
"
    )
}

pub fn push_to_other_name(remote: &str, upstream: &str) -> String {
    format!(
        "\
The upstream branch of your current branch does not match
the name of your current branch.  To push to the upstream branch
on the remote, use

    git push {remote} HEAD:{upstream}

To push to the branch of the same name on the remote, use

    git push {remote} HEAD

To choose either option permanently, see push.default in 'git help config'.

To avoid automatically configuring an upstream branch when its name
won't match the local branch, see option 'simple' of branch.autoSetupMerge
in 'git help config'.
"
    )
}

pub fn unqualified_destination(source: &str, destination: &str) -> String {
    format!(
        "\
error: The destination you provided is not a full refname (i.e.,
starting with \"refs/\"). We tried to guess what you meant by:

- Looking for a ref that matches '{destination}' on the remote side.
- Checking if the <src> being pushed ('{source}')
  is a ref in \"refs/{{heads,tags}}/\". If so we add a corresponding
  refs/{{heads,tags}}/ prefix on the remote side.

Neither worked, so we gave up. You must fully qualify the ref.
hint: The <src> part of the refspec is a commit object.
hint: Did you mean to create a new branch by pushing to
hint: '{source}:refs/heads/{destination}'?"
    )
}

/// For a push that was rejected with this `reason`. The lower number wins where there are several.
pub fn rejected_push(reason: &str, is_current: bool) -> Option<(u8, String)> {
    const SEE: &str = "See the 'Note about fast-forwards' in 'git push --help' for details.";
    let (rank, why) = match reason {
        "non-fast-forward" if is_current => (
            0,
            "the tip of your current branch is behind\n\
             its remote counterpart. If you want to integrate the remote changes,\n\
             use 'git pull' before pushing again.",
        ),
        "non-fast-forward" => (
            1,
            "a pushed branch tip is behind its remote\n\
             counterpart. If you want to integrate the remote changes, use 'git pull'\n\
             before pushing again.",
        ),
        "already exists" => {
            return Some((2, "Updates were rejected because the tag already exists in the remote.".into()));
        }
        "fetch first" => (
            3,
            "the remote contains work that you do not\n\
             have locally. This is usually caused by another repository pushing to\n\
             the same ref. If you want to integrate the remote changes, use\n\
             'git pull' before pushing again.",
        ),
        _ => return None,
    };
    Some((rank, format!("Updates were rejected because {why}\n{SEE}")))
}

pub fn nested_tag(name: &str, target: &str) -> String {
    format!(
        "\
You have created a nested tag. The object referred to by your new tag is
already a tag. If you meant to tag the object that it points to, use:

\tgit tag -f {name} {target}^{{}}"
    )
}

pub fn embedded_repository(path: &str) -> String {
    format!(
        "\
You've added another git repository inside your current repository.
Clones of the outer repository will not contain the contents of
the embedded repository and will not know how to obtain it.
If you meant to add a submodule, use:

\tgit submodule add <url> {path}

If you added this path by mistake, you can remove it from the
index with:

\tgit rm --cached {path}

See \"git help submodule\" for more information."
    )
}

pub fn rebase_in_progress(directory: &str) -> String {
    let name = path::name(directory);
    format!(
        "\
It seems that there is already a {name} directory, and
I wonder if you are in the middle of another rebase.  If that is the
case, please try
\tgit rebase (--continue | --abort | --skip)
If that is not the case, please
\trm -fr \"{directory}\"
and run me again.  I am stopping in case you still have something
valuable there.
"
    )
}
