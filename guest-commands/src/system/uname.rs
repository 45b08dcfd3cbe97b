//! `uname` and `arch`.

use guest_toolkit::prelude::*;

use super::hostname::HOST_NAME;

/// Describe the system. It calls itself Linux on x86_64, which scripts know.
#[derive(Args)]
pub struct Uname {
    /// Print everything.
    #[flag(short = 'a', long)]
    all: bool,
    /// Print the kernel's name, which is the default.
    #[flag(short = 's', long)]
    kernel_name: bool,
    /// Print the host's name.
    #[flag(short = 'n', long)]
    nodename: bool,
    /// Print the kernel's release.
    #[flag(short = 'r', long)]
    kernel_release: bool,
    /// Print the kernel's version.
    #[flag(short = 'v', long)]
    kernel_version: bool,
    /// Print the processor, as `arch` does.
    #[flag(short = 'm', short = 'p', short = 'i', long, long = "processor")]
    machine: bool,
    /// Print the operating system.
    #[flag(short = 'o', long)]
    operating_system: bool,
}

impl Command for Uname {
    async fn run(self, cx: &Context) -> Result {
        let facts = [
            (self.kernel_name, "Linux"),
            (self.nodename, HOST_NAME),
            (self.kernel_release, concat!(env!("CARGO_PKG_VERSION"), "-wardian")),
            (self.kernel_version, "#1"),
            (self.machine || cx.name() == "arch", "x86_64"),
            (self.operating_system, "GNU/Linux"),
        ];
        let chosen: Vec<_> =
            facts.iter().filter(|(is_wanted, _)| *is_wanted || self.all).map(|(_, fact)| *fact).collect();
        writeln!(cx.stdout, "{}", if chosen.is_empty() { facts[0].1.into() } else { chosen.join(" ") });
        Ok(())
    }
}
