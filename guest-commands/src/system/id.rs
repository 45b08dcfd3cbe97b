//! `id`.

use guest_toolkit::prelude::*;

use crate::common::{accounts, operands::curly};

/// Print the user and groups of each USER, by default the current one.
#[derive(Args)]
pub struct Id {
    /// Print only the user.
    #[flag(short = 'u', long)]
    user: bool,
    /// Print only the group; each user has one.
    #[flag(short = 'g', short = 'G', long, long = "groups")]
    group: bool,
    /// Print a name instead of a number.
    #[flag(short = 'n', long)]
    name: bool,
    /// Print the real id, which is always the effective one.
    #[flag(short = 'r', long)]
    _real: bool,
    #[operands(value = "USER", default = "user")]
    users: Vec<BString>,
}

impl Command for Id {
    async fn run(self, cx: &Context) -> Result {
        for user in &self.users {
            let Some(id) = cx.or_report(accounts::id_of(user).ok_or_else(|| format!("{}: no such user", curly(user))))
            else {
                continue;
            };
            let name = accounts::name_of(id);
            match (self.user, self.group, self.name) {
                (true, true, _) => fail!("cannot print \"only\" of more than one choice"),
                (false, false, true) => fail!("printing only names or real IDs requires -u, -g, or -G"),
                (false, false, false) => writeln!(cx.stdout, "uid={id}({name}) gid={id}({name}) groups={id}({name})"),
                (.., true) => writeln!(cx.stdout, "{name}"),
                _ => writeln!(cx.stdout, "{id}"),
            }
        }
        Ok(())
    }
}
