//! `zgrep`, `zegrep` and `zfgrep`.
use guest_toolkit::prelude::*;

/// Run grep on the contents of each FILE, decompressed if need be.
#[derive(Args)]
#[command(synopsis = "[GREP-OPTION]... PATTERN [FILE]...", raw = true, failure = 2)]
pub struct Zgrep {
    #[operands(value = "ARGUMENT", required)]
    arguments: Vec<BString>,
}

const LONG_OPTIONS_WITH_VALUES: [&str; 6] =
    ["--regexp", "--file", "--max-count", "--after-context", "--before-context", "--context"];

#[derive(Default)]
struct Invocation {
    options: Vec<Vec<u8>>,
    files: Vec<Vec<u8>>,
    has_pattern: bool,
}

impl Invocation {
    fn parse(arguments: Vec<BString>) -> Result<Invocation> {
        let (mut parsed, mut rest) = (Invocation::default(), arguments.into_iter().map(Vec::from));
        while let Some(argument) = rest.next() {
            let takes_value = match argument.as_slice() {
                b"--" => break,
                [b'-', b'-', ..] => {
                    parsed.has_pattern |=
                        argument.starts_with(b"--regexp") || argument == b"--file" || argument.starts_with(b"--file=");
                    LONG_OPTIONS_WITH_VALUES.iter().any(|name| argument == name.as_bytes())
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    let valued = letters.find_byteset("efmABC");
                    if letters[..valued.unwrap_or(letters.len())].find_byteset("rRd").is_some() {
                        fail!("{}: option not supported; use find -exec zgrep", argument.as_bstr());
                    }
                    parsed.has_pattern |= valued.is_some_and(|at| b"ef".contains(&letters[at]));
                    valued == Some(letters.len() - 1)
                }
                _ => {
                    parsed.files.push(argument);
                    continue;
                }
            };
            parsed.options.push(argument);
            parsed.options.extend(rest.by_ref().take(takes_value.into()));
        }
        parsed.files.extend(rest);
        if !parsed.has_pattern && !parsed.files.is_empty() {
            parsed.options.extend([b"-e".into(), parsed.files.remove(0)]);
        }
        Ok(parsed)
    }
}

impl Command for Zgrep {
    async fn run(self, cx: &Context) -> Result {
        let Invocation { options, mut files, .. } = Invocation::parse(self.arguments)?;
        files.extend(files.is_empty().then(|| b"-".into()));
        let (mut has_matched, mut has_failed) = (false, false);
        for file in &files {
            let (reader, writer) = cx.pipe();
            let (unpack, search) = (cx.fork()?, cx.fork()?);
            unpack.set_file(1, writer)?;
            search.set_file(0, reader)?;
            let mut words = vec![cx.name().trim_start_matches('z').as_bytes().to_vec()];
            words.extend((file != b"-").then(|| [b"--label=", file.as_slice()].concat()));
            words.extend((files.len() > 1).then(|| b"-H".into()).into_iter().chain(options.iter().cloned()));
            unpack.start(
                unpack.exec_file(b"/usr/bin/zcat", vec![b"zcat".into(), b"-fq".into(), b"--".into(), file.clone()])?,
            );
            search.start(search.exec_file(&path::join(b"/usr/bin", &words[0]), words)?);
            let status = search.wait().await.status();
            has_matched |= status == 0;
            has_failed |= unpack.wait().await.status() == 1 || status > 1;
        }
        cx.set_status(if has_failed { 2 } else { u8::from(!has_matched) });
        Ok(())
    }
}
