//! `getconf`.

use guest_toolkit::prelude::*;

/// Print a limit of the system: `_NPROCESSORS_ONLN`, `PAGESIZE`, `LONG_BIT`, `NAME_MAX`, `PATH_MAX` or `PATH`.
#[derive(Args)]
#[command(synopsis = "NAME [PATH]", failure = 2)]
pub struct Getconf {
    #[operands(value = "NAME", required)]
    operands: Vec<String>,
}

impl Command for Getconf {
    async fn run(self, cx: &Context) -> Result {
        let value = match self.operands[0].as_str() {
            "_NPROCESSORS_ONLN" | "_NPROCESSORS_CONF" => "1",
            "PAGESIZE" | "PAGE_SIZE" | "PATH_MAX" => "4096",
            // The width of the shell's arithmetic.
            "LONG_BIT" => "64",
            "NAME_MAX" => "255",
            "PATH" => "/bin:/usr/bin",
            name => fail!("Unrecognized variable `{name}'"),
        };
        writeln!(cx.stdout, "{value}");
        Ok(())
    }
}
