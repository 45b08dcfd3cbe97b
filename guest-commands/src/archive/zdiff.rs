//! `zdiff` and `zcmp`.
use guest_toolkit::prelude::*;

/// Run diff or cmp on two files, decompressed if need be. One file is compared with its namesake without `.gz`.
#[derive(Args)]
#[command(synopsis = "[OPTION]... FILE1 [FILE2]", raw = true, failure = 2)]
pub struct Zdiff {
    #[operands(value = "ARGUMENT", required)]
    arguments: Vec<BString>,
}

impl Command for Zdiff {
    async fn run(self, cx: &Context) -> Result {
        let option_count = self.arguments.iter().take_while(|word| matches!(word[..], [b'-', _, ..])).count();
        let (options, files) = self.arguments.split_at(option_count);
        let files: [&[u8]; 2] = match files {
            [old, new] => [old, new],
            [only] if let Some(plain) = only.strip_suffix(b".gz") => [only, plain],
            _ => return Err(Error::usage("give two files, or one that ends in .gz")),
        };
        let mut words = vec![cx.name().trim_start_matches('z').as_bytes().to_vec()];
        words.extend(options.iter().map(|word| word.to_vec()));
        let (compare, mut unpackers) = (cx.fork()?, Vec::new());
        for (file, descriptor) in files.into_iter().zip([5, 6]) {
            cx.reader(file).context(file.as_bstr())?;
            let (unpack, (reader, writer)) = (cx.fork()?, cx.pipe());
            unpack.set_file(1, writer)?;
            compare.set_file(descriptor, reader)?;
            unpack.start(
                unpack.exec_file(b"/usr/bin/zcat", vec![b"zcat".into(), b"-fq".into(), b"--".into(), file.into()])?,
            );
            unpackers.push(unpack);
            words.push(format!("/dev/fd/{descriptor}").into());
        }
        compare.start(compare.exec_file(&path::join(b"/usr/bin", &words[0]), words)?);
        cx.set_status(compare.wait().await.status());
        for unpack in unpackers {
            if unpack.wait().await.status() == 1 {
                cx.set_status(2);
            }
        }
        Ok(())
    }
}
