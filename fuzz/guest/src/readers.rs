//! Commands that read a file format in which there are paths.

use fuzz_harness::fields;

use crate::sandbox::Sandbox;

const TAR_BLOCK: usize = 512;
const TAR_CHECKSUM: std::ops::Range<usize> = 148..156;

/// Runs `script` in `/workspace/out`, with `file` as `/tmp/in`. Nothing outside that directory may change.
fn run_confined(script: &str, file: &[u8], original: &[u8]) {
    let mut sandbox = Sandbox::new();
    sandbox.write("/tmp/in", file);
    sandbox.write("out/a", original);
    sandbox.write("a", original);
    let outside = |sandbox: &mut Sandbox| {
        let entries = [sandbox.list("/workspace"), sandbox.list("/tmp")].concat();
        Vec::from_iter(entries.into_iter().filter(|(name, _)| name != b"out"))
    };
    let before = outside(&mut sandbox);
    sandbox.run(format!("cd out; {script}").as_bytes(), &[]);
    assert_eq!(outside(&mut sandbox), before, "something outside the target has changed");
}

/// The fields are two texts. The second is tried as a patch to the first; then `diff` makes one between them.
pub fn patch(input: &[u8]) {
    let [old, new] = fields(input);
    run_confined("patch -p1 -i /tmp/in; patch -p0 -R -F3 -l -i /tmp/in", new, old);

    let mut sandbox = Sandbox::new();
    sandbox.write("old", old);
    sandbox.write("new", new);
    let format: &[u8] = [&b"-u"[..], b"-U0", b"-c", b"--normal"][input.len() % 4];
    let script = br#"diff -a $1 old new > p && exit; patch --binary -f old p >&2 && cmp old new >&2"#;
    let output = sandbox.run(script, &[format]);
    assert!(output.did_not_fail(), "patch does not apply what diff wrote: {}", output.stderr);
}

pub fn archives(input: &[u8]) {
    match input {
        [b'P', b'K', ..] => run_confined("unzip -l /tmp/in; unzip -t /tmp/in; unzip -o /tmp/in", input, b"a\n"),
        [0x1f, ..] => run_confined("gzip -l < /tmp/in; zcat < /tmp/in; tar -xzf /tmp/in", input, b"a\n"),
        [b'B', b'Z', ..] => run_confined("bzcat < /tmp/in; tar -xf /tmp/in", input, b"a\n"),
        [0xfd, ..] => run_confined("xzcat < /tmp/in; tar -xf /tmp/in", input, b"a\n"),
        _ => run_confined("tar -tvf /tmp/in; tar -xf /tmp/in", &with_tar_checksums(input), b"a\n"),
    }
}

/// Without this, hardly any changed header would be read.
fn with_tar_checksums(input: &[u8]) -> Vec<u8> {
    let mut archive = input.to_vec();
    archive.resize(input.len().next_multiple_of(TAR_BLOCK), 0);
    for header in archive.chunks_mut(TAR_BLOCK).filter(|block| block[257..].starts_with(b"ustar")) {
        header[TAR_CHECKSUM].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[TAR_CHECKSUM].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    }
    archive
}
