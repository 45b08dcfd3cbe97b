//! Writes `--help` from a declaration.

use super::model::package_of;
use super::{FlagSpec, Spec};

const HELP_COLUMN: usize = 28;

impl Spec {
    pub fn summary(&self) -> &'static str {
        self.about.lines().next().unwrap_or_default()
    }

    pub fn usage_line(&self, name: &str) -> String {
        let options = if self.flags.is_empty() { "" } else { " [OPTION]..." };
        match &self.operands {
            _ if !self.synopsis.is_empty() => format!("{name} {}", self.synopsis),
            Some(operands) if operands.required => format!("{name}{options} {}...", operands.value),
            Some(operands) => format!("{name}{options} [{}]...", operands.value),
            None => format!("{name}{options}"),
        }
    }

    pub fn help(&self, name: &str) -> String {
        let mut text = format!("Usage: {}\n{}\n\n", self.usage_line(name), self.about);
        for flag in self.flags {
            text += &format!("  {:HELP_COLUMN$}  {}\n", flag.spelling(), flag.help.replace('\n', " "));
        }
        text += &format!("  {:HELP_COLUMN$}  Print this help.\n", "--help");
        text.extend(
            package_of(name).map(|(package, _)| format!("\nThis is Wardian's own, compatible with GNU {package}.\n")),
        );
        text
    }

    pub fn version_line(&self, name: &str) -> String {
        match self.version {
            "" if let Some((package, version)) = package_of(name) => {
                format!("{name} (Wardian, compatible with GNU {package}) {version}\n")
            }
            "" => format!("{name} (Wardian) {}\n", env!("CARGO_PKG_VERSION")),
            version => format!("{version}\n"),
        }
    }
}

impl FlagSpec {
    /// Such as `-n, --lines=NUM`.
    pub fn spelling(&self) -> String {
        let shorts = self.shorts.chars().map(|short| format!("-{short}"));
        let names = shorts.chain(self.longs.iter().map(|long| format!("--{long}"))).collect::<Vec<_>>().join(", ");
        let (value, is_long) = (self.value, !self.longs.is_empty());
        match (self.count, self.implicit) {
            (0, _) => names,
            (_, Some(_)) => format!("{names}[{}{value}]", if is_long { "=" } else { "" }),
            (1, None) if is_long => format!("{names}={value}"),
            _ => format!("{names} {value}"),
        }
    }
}
