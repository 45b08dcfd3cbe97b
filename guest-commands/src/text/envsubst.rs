//! `envsubst`.

use guest_toolkit::prelude::*;

/// Copy standard input, replacing `$NAME` and `${NAME}` by the values of environment variables.
///
/// With FORMAT, only the variables that it mentions are replaced.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FORMAT]")]
pub struct Envsubst {
    /// Only list the variables in FORMAT.
    #[flag(short = 'v', long)]
    variables: bool,
    #[operands(value = "FORMAT")]
    formats: Vec<BString>,
}

impl Command for Envsubst {
    async fn run(self, cx: &Context) -> Result {
        let chosen: Option<Vec<_>> = match &self.formats[..] {
            [] if self.variables => fail!("missing arguments"),
            [] => None,
            [format] => Some(format.split_str("$").skip(1).filter_map(|text| Some(reference(text)?.0)).collect()),
            _ => fail!("too many arguments"),
        };
        if self.variables {
            chosen.iter().flatten().for_each(|name| writeln!(cx.stdout, "{}", name.as_bstr()));
            return Ok(());
        }
        let (env, mut input) = (cx.env(), cx.stdin()?);
        while let Some(block) = input.next_lines(b'\n').await? {
            for (index, text) in block.split_str("$").enumerate() {
                let (value, rest) = match reference(text)
                    .filter(|(name, _)| chosen.as_ref().is_none_or(|chosen| chosen.contains(name)))
                {
                    _ if index == 0 => (&b""[..], text),
                    Some((name, rest)) => (env.get(name).unwrap_or_default(), rest),
                    None => (&b"$"[..], text),
                };
                cx.stdout.push(value);
                cx.stdout.write_all(rest).await?;
            }
        }
        Ok(())
    }
}

/// The name that follows a `$`, and what follows that.
fn reference(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = text.strip_prefix(b"{").unwrap_or(text);
    let (name, rest) =
        inside.split_at(inside.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count());
    let rest = if text.starts_with(b"{") { rest.strip_prefix(b"}")? } else { rest };
    (!name.first()?.is_ascii_digit()).then_some((name, rest))
}
