//! `env`.

use guest_toolkit::prelude::*;

mod split;

use crate::common::{launch, lines, operands::curly};

/// Run COMMAND in a changed environment, or print the environment.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [NAME=VALUE]... [COMMAND [ARG]...]", options_first, failure = 125)]
pub struct Env {
    /// Start with no variables; a lone `-` does the same.
    #[flag(short = 'i', long)]
    ignore_environment: bool,
    /// Remove the variable NAME.
    #[flag(short = 'u', long, value = "NAME")]
    unset: Vec<BString>,
    /// Run COMMAND in DIR.
    #[flag(short = 'C', long, value = "DIR")]
    chdir: Option<BString>,
    /// Split STRING into arguments, for `#!` lines.
    #[flag(short = 'S', long, value = "STRING")]
    split_string: Option<BString>,
    /// End each printed variable with NUL.
    #[flag(short = '0', long)]
    null: bool,
    #[operands(value = "ARG")]
    words: Vec<BString>,
}

impl Command for Env {
    async fn run(self, cx: &Context) -> Result {
        let mut words = launch::command_line(self.words);
        let has_dash = words.first().is_some_and(|first| first == b"-");
        let mut env = if self.ignore_environment || has_dash { guest_kernel::Env::default() } else { cx.env() };
        self.unset.iter().for_each(|name| env.remove(name));
        if let Some(directory) = &self.chdir {
            cx.chdir(directory).context(format_args!("cannot change directory to {}", quote(directory)))?;
        }
        if let Some(text) = &self.split_string {
            words.splice(..0, [b"/usr/bin/env".to_vec()].into_iter().chain(split::split(text, &cx.env())?));
        } else {
            words.drain(..usize::from(has_dash));
            let count = words
                .iter()
                .map_while(|word| word.split_once_str("="))
                .map(|(name, value)| env.set(name, value))
                .count();
            words.drain(..count);
        }
        let Some(name) = words.first() else {
            for (name, value) in env.iter() {
                cx.stdout.push([name, b"=", value, &[lines::terminator(self.null)]].concat());
            }
            return Ok(());
        };
        if self.null {
            return Err(Error::Usage(format!("cannot specify --null (-0) with command {}", curly(name))));
        }
        cx.set_env(env);
        launch::replace(cx, words, "").await
    }
}
