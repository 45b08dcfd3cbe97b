//! The toolbox: one file for each command.

mod common;
mod encoding;
mod files;
mod paths;
mod system;
mod text;
mod tools;

use guest_toolkit::Declaration;

macro_rules! commands {
    ($($name:literal => $command:ty,)*) => {
        /// Every command, in order of name.
        pub const COMMANDS: &[Declaration] = &[$(Declaration::of::<$command>($name),)*];
    };
}

commands! {
    "basename" => paths::basename::Basename,
    "cat" => text::cat::Cat,
    "chmod" => files::chmod::Chmod,
    "cp" => files::cp::Cp,
    "cut" => text::cut::Cut,
    "dirname" => paths::dirname::Dirname,
    "egrep" => text::grep::Grep,
    "env" => system::env::Env,
    "fgrep" => text::grep::Grep,
    "grep" => text::grep::Grep,
    "head" => text::head::Head,
    "install" => files::install::Install,
    "ln" => files::ln::Ln,
    "ls" => files::ls::Ls,
    "mkdir" => files::mkdir::Mkdir,
    "mv" => files::mv::Mv,
    "od" => encoding::od::Od,
    "rm" => files::rm::Rm,
    "rmdir" => files::rmdir::Rmdir,
    "sed" => guest_sed::Sed,
    "seq" => text::seq::Seq,
    "sleep" => system::sleep::Sleep,
    "sort" => text::sort::Sort,
    "tail" => text::tail::Tail,
    "tee" => text::tee::Tee,
    "touch" => files::touch::Touch,
    "tr" => text::tr::Tr,
    "uniq" => text::uniq::Uniq,
    "wc" => text::wc::Wc,
    "yes" => text::yes::Yes,
}
