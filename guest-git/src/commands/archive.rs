//! `archive`.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};

use crate::prelude::*;

pub const ARCHIVE: Command =
    Command::new("archive", Needs::Repository, run, &["format= prefix= o|output= # worktree-attributes"]);

const BLOCK: usize = 512;
const RECORD: usize = 20 * BLOCK;

/// A directory's name ends with a slash.
struct Member {
    name: String,
    mode: u32,
    data: Vec<u8>,
}

fn run(repo: &Repo, args: &Args) -> Result {
    let (store, name) = (&repo.store, args.required(0, "[<options>] <tree-ish> [<path>...]")?);
    let (commit, prefix) = (
        revision::find_commit(repo, name)?.map(|id| store.commit(id)).transpose()?,
        args.value("prefix").unwrap_or_default(),
    );
    let (files, pathspec) = (
        tree::flatten(store, revision::tree(repo, name)?)?,
        Pathspec::new(repo, &args.all_operands()[1..])?.or_here(repo),
    );
    if let Some(pattern) = pathspec.unmatched(files.keys()).first().filter(|pattern| !pattern.text.is_empty()) {
        fatal!("pathspec '{}' did not match any files", pattern.original);
    }
    let is_left_out =
        |path: &str| work::attributes::get(repo, path, "export-ignore").is_some_and(|value| value == "set");
    let (mut members, mut directories, mut is_whole) = (Vec::new(), HashSet::new(), true);
    for (path, item) in files.iter().filter(|(path, item)| pathspec.matches(path) && item.kind() == Kind::Blob) {
        if is_left_out(path) || path::ancestors(path).any(|it| is_left_out(&format!("{it}/"))) {
            continue;
        } else if store.passes_over(item.id, path) {
            is_whole = false;
            continue;
        }
        let name = format!("{prefix}{}", path::relative(path, &repo.prefix));
        for directory in
            path::ancestors(&name).filter(|it| it.len() + 1 >= prefix.len() && directories.insert(it.to_string()))
        {
            members.push(Member { name: format!("{directory}/"), mode: tree::DIRECTORY, data: Vec::new() });
        }
        let blob = store.blob(item.id)?;
        members.push(Member {
            name,
            mode: item.mode,
            data: if item.is_regular() { work::convert::to_work_tree(repo, path, &blob)? } else { blob.to_vec() },
        });
    }
    let (time, id) = (commit.as_ref().map_or(Time::now(), |it| it.committer.time), commit.map(|it| it.id.to_string()));
    let guessed = ["zip", "tar.gz", "tgz"]
        .into_iter()
        .find(|it| args.value("output").is_some_and(|name| name.ends_with(&format!(".{it}"))));
    let archive = match args.value("format").or(guessed).unwrap_or("tar") {
        "tar" => Ok(tar(&members, time, id)),
        "zip" => zip(&members, time, &id.unwrap_or_default()),
        "tar.gz" | "tgz" => {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&tar(&members, time, id)).and_then(|()| encoder.finish())
        }
        other => fatal!("Unknown archive format '{other}'"),
    };
    let archive = archive.context("could not archive", name)?;
    match args.value("output") {
        Some(file) => disk::write(&repo.user_file(file), &archive)?,
        None => output::write(&archive),
    }
    succeed_if(is_whole)
}

fn tar(members: &[Member], time: Time, commit: Option<String>) -> Vec<u8> {
    let mut out = Vec::new();
    let mut add = |name: &[u8], kind: u8, mode: u32, target: &[u8], data: &[u8]| {
        let mut header = [0; BLOCK];
        let numbers = format!("{mode:07o}\0{0:07}\0{0:07}\0{1:011o}\0{2:011o}\0        ", 0, data.len(), time.seconds);
        let fields: [(usize, &[u8]); 8] = [
            (0, name),
            (100, numbers.as_bytes()),
            (156, &[kind]),
            (157, target),
            (257, b"ustar\x0000"),
            (265, b"root"),
            (297, b"root"),
            (329, b"0000000\x000000000"),
        ];
        fields.iter().for_each(|(at, field)| {
            header[*at..].iter_mut().zip(field.iter().take(100)).for_each(|(to, from)| *to = *from)
        });
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..156].copy_from_slice(format!("{sum:07o}\0").as_bytes());
        out.extend(header.iter().chain(data));
        out.resize(out.len().next_multiple_of(BLOCK), 0);
    };
    // A record starts with its own length.
    let record = |key: &str, value: &[u8]| {
        let rest = key.len() + value.len() + 3;
        [format!("{} {key}=", rest + (rest + rest.to_string().len()).to_string().len()).as_bytes(), value, b"\n"]
            .concat()
    };
    commit.into_iter().for_each(|id| add(b"pax_global_header", b'g', 0o666, b"", &record("comment", id.as_bytes())));
    for Member { name, mode, data } in members {
        let (name, target) = (text::encode(name), if *mode == tree::LINK { &data[..] } else { b"" });
        if name.len() > 100 || target.len() > 100 {
            add(b"paxheader", b'x', 0o666, b"", &[record("path", &name), record("linkpath", target)].concat());
        }
        match *mode {
            tree::DIRECTORY => add(&name, b'5', 0o775, b"", b""),
            tree::LINK => add(&name, b'2', 0o777, target, b""),
            _ => add(&name, b'0', mode & 0o777 | 0o020, b"", data),
        }
    }
    out.resize((out.len() + 2 * BLOCK).next_multiple_of(RECORD), 0);
    out
}

fn zip(members: &[Member], time: Time, comment: &str) -> std::io::Result<Vec<u8>> {
    const MADE_ON_UNIX: u16 = 0x317;
    const HAS_UTF8_NAME: u16 = 0x800;
    let (shorts, longs) = (
        |all: &[u16]| all.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(),
        |all: &[u32]| all.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(),
    );
    let (mut out, mut directory, when, count) =
        (Vec::new(), Vec::new(), time.zoned(), u16::try_from(members.len()).map_err(std::io::Error::other)?);
    let clock = (when.hour() as u16) << 11 | (when.minute() as u16) << 5 | (when.second() as u16) >> 1;
    let day = ((when.year() - 1980).clamp(0, 127) as u16) << 9 | (when.month() as u16) << 5 | when.day() as u16;
    for Member { name, mode, data } in members {
        let (name, mut crc, mut encoder) =
            (text::encode(name), flate2::Crc::new(), DeflateEncoder::new(Vec::new(), Compression::default()));
        crc.update(data);
        let deflated = encoder.write_all(data).and_then(|()| encoder.finish())?;
        let (method, stored) = if deflated.len() < data.len() { (8, &deflated) } else { (0, data) };
        let sizes = longs(&[crc.sum(), stored.len() as u32, data.len() as u32]);
        let shared =
            [shorts(&[20, HAS_UTF8_NAME, method, clock, day]), sizes, shorts(&[name.len() as u16, 0])].concat();
        let place = longs(&[if *mode == tree::DIRECTORY { mode | 0o755 } else { *mode } << 16, out.len() as u32]);
        directory.extend([&b"PK\x01\x02"[..], &shorts(&[MADE_ON_UNIX]), &shared, &[0; 6], &place, &name].concat());
        out.extend([&b"PK\x03\x04"[..], &shared, &name, stored].concat());
    }
    let end = [
        shorts(&[0, 0, count, count]),
        longs(&[directory.len() as u32, out.len() as u32]),
        shorts(&[comment.len() as u16]),
    ]
    .concat();
    Ok([&out[..], &directory, b"PK\x05\x06", &end, comment.as_bytes()].concat())
}
