//! The toolbox: one file for each command.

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
    "yes" => text::yes::Yes,
}
