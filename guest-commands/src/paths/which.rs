//! `which`.

use guest_toolkit::prelude::*;

use guest_kernel::Access;

/// Print the file that each COMMAND would run.
#[derive(Args)]
#[command(usage = 2)]
pub struct Which {
    /// Print every one in $PATH.
    #[flag(short = 'a')]
    all: bool,
    /// Print nothing.
    #[flag(short = 's')]
    silent: bool,
    #[operands(value = "COMMAND")]
    names: Vec<BString>,
}

impl Command for Which {
    async fn run(self, cx: &Context) -> Result {
        let env = cx.env();
        cx.set_status(u8::from(self.names.is_empty()));
        for name in &self.names {
            let directories = if name.contains(&b'/') { b"" } else { env.get("PATH").unwrap_or_default() };
            let found = directories.split_str(":").filter_map(|directory| cx.find_program(name, directory).ok());
            let runnable =
                found.filter(|path| cx.stat(path).is_ok_and(|file| file.is_file() && file.allows(Access::EXECUTE)));
            let paths: Vec<_> = runnable.take(if self.all { usize::MAX } else { 1 }).collect();
            paths.iter().filter(|_| !self.silent).for_each(|path| cx.stdout.push([path, &b"\n"[..]].concat()));
            if paths.is_empty() {
                cx.set_status(1);
            }
        }
        Ok(())
    }
}
