//! Builds what is released, into `target/dist`: the wheel, the sdist, the npm tarball, the command's archive and the crates.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::chores::{cargo, files_in, finish, workspace};
use crate::python::{self, Environment, PACKAGE, target_directory};
use crate::{Result, node};

const NOTICES: &str = "THIRD-PARTY-NOTICES";
/// What is bundled but is no crate. Crates in the list have the same licences, and so supply their texts.
const NOTICES_HEAD: &str = "\
Wardian contains these packages.

Rust's standard library, copyright The Rust Project Contributors: MIT OR Apache-2.0
Data from the Unicode CLDR, copyright Unicode, Inc.: Unicode-3.0
";
const CRATES: [&str; 6] =
    ["wardian-protocol", "wardian-gitpack", "wardian-capabilities", "wardian", "wardian-mcp", "wardian-cli"];
const BUILD: [&str; 8] =
    ["build", "--profile", "shipped", "--locked", "--package", "wardian-cli", "--package", "wardian-node"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A file or directory that only packaging may see. A `guest.wasm` left behind would hide changes to the guest's source.
struct Staged(PathBuf);

impl Staged {
    fn write(path: PathBuf, data: impl AsRef<[u8]>) -> Result<Self> {
        fs::write(&path, data)?;
        Ok(Self(path))
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
    }
}

pub fn build() -> Result {
    let (environment, out) = (Environment::for_packaging()?, target_directory()?.join("dist"));
    let _ = fs::remove_dir_all(&out);
    fs::create_dir_all(&out)?;
    finish(&mut cargo(&BUILD))?;
    let embedded = embedded_directory()?;
    let built_programs = std::env::var_os("WARDIAN_PROGRAMS").map_or(embedded.join("programs"), PathBuf::from);
    let notices = notices()? + &fs::read_to_string(built_programs.join("NOTICES"))?;
    let _in_package = Staged::write(workspace().join(PACKAGE).join(NOTICES), &notices)?;
    let program = target_directory()?.join(format!("shipped/wardian{EXE_SUFFIX}"));
    let plain = tempfile::tempdir()?;
    let precompiled = precompile(&program, plain.path(), &[])?;
    archive(&Vec::from_iter(precompiled.iter().map(|file| &*file.0).chain([&*program])), &notices, &out)?;
    pack_for_npm(&precompiled, &notices, &out)?;
    let _packed = precompile(&program, &workspace().join(PACKAGE), &["--packed"])?;
    // maturin adds its own copy.
    let _ = fs::remove_file(python::installed_extension());
    let wheel = ["build", "--profile", "shipped", "--locked", "--compression-level", "9", "--out"];
    finish(environment.module("maturin", &wheel).arg(&out))?;

    let _guest = Staged::write(workspace().join("host/guest.wasm"), fs::read(embedded.join("guest.wasm"))?)?;
    let _git = Staged::write(workspace().join("host/git.wasm"), fs::read(embedded.join("git.wasm"))?)?;
    let _node = Staged::write(workspace().join("host/node.wasm"), fs::read(embedded.join("node.wasm"))?)?;
    let programs = Staged(workspace().join("host/programs"));
    fs::create_dir_all(&programs.0)?;
    for path in files_in(&built_programs, "wasm")? {
        fs::copy(&path, programs.0.join(path.file_name().unwrap_or_default()))?;
    }
    let _in_crate = Staged::write(workspace().join("host").join(NOTICES), &notices)?;
    finish(environment.module("maturin", &["sdist"]).arg("--out").arg(&out))?;
    let packages = CRATES.into_iter().flat_map(|name| ["--package", name]);
    finish(cargo(&["package", "--locked", "--allow-dirty"]).args(packages))?;
    for file in CRATES.map(|name| format!("{name}-{VERSION}.crate")) {
        fs::copy(target_directory()?.join("package").join(&file), out.join(file))?;
    }
    println!("built {}", out.display());
    Ok(())
}

fn precompile(program: &Path, directory: &Path, options: &[&str]) -> Result<Vec<Staged>> {
    eprintln!("compiling the guest and the programs into {}", directory.display());
    files_in(directory, "cwasm")?.into_iter().try_for_each(fs::remove_file)?;
    finish(Command::new(program).args(["precompile", "--into"]).arg(directory).args(options))?;
    Ok(files_in(directory, "cwasm")?.into_iter().map(Staged).collect())
}

fn pack_for_npm(precompiled: &[Staged], notices: &str, out: &Path) -> Result {
    node::install_tools()?;
    node::assemble(&target_directory()?.join("shipped"))?;
    let native = workspace().join(node::NATIVE);
    let copy = |file: &Staged| Staged::write(native.join(file.0.file_name().unwrap_or_default()), fs::read(&file.0)?);
    let _guests = precompiled.iter().map(copy).collect::<Result<Vec<_>>>()?;
    let _notices = Staged::write(native.join(NOTICES), notices)?;
    finish(node::npm(&["pack", "--ignore-scripts", "--loglevel", "error", "--pack-destination"]).arg(out))
}

fn archive(built: &[&Path], notices: &str, out: &Path) -> Result {
    let name = format!("wardian-{VERSION}-{ARCH}-{OS}");
    let parent = tempfile::tempdir()?;
    let directory = parent.path().join(&name);
    fs::create_dir(&directory)?;
    fs::write(directory.join(NOTICES), notices)?;
    let licences = ["LICENSE-APACHE", "LICENSE-MIT"].map(|licence| workspace().join(licence));
    for file in licences.iter().map(PathBuf::as_path).chain(built.iter().copied()) {
        fs::copy(file, directory.join(file.file_name().unwrap_or_default()))?;
    }
    finish(
        Command::new("tar").arg("-czf").arg(out.join(format!("{name}.tar.gz"))).arg("-C").arg(parent.path()).arg(name),
    )
}

fn output_of(mut command: Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(format!("{} failed", command.get_program().display()).into())
    }
}

/// The paths that follow `"key":` in cargo's JSON.
fn paths_under(json: &str, key: &str) -> Vec<PathBuf> {
    let values =
        json.split(&format!("\"{key}\":\"")).skip(1).filter_map(|rest| rest.split('"').next()).collect::<Vec<_>>();
    values.into_iter().map(|path| path.replace("\\\\", "\\").into()).collect()
}

/// Where the build left the guest and the programs.
fn embedded_directory() -> Result<PathBuf> {
    let messages = output_of(cargo(&[&BUILD[..], &["--message-format", "json"]].concat()))?;
    let mut candidates = paths_under(&messages, "out_dir").into_iter();
    Ok(candidates.find(|directory| directory.join("guest.wasm").exists()).ok_or("the build left no guest.wasm")?)
}

/// The licence files of every crate in the host or the guest, each text once.
fn notices() -> Result<String> {
    let tree = |args: &[&str]| {
        let mut tree = cargo(&["tree", "--locked", "--edges", "normal", "--prefix", "none", "--format", "{p}|{l}|"]);
        tree.args(args);
        output_of(tree)
    };
    let used = tree(&["--package", "wardian-python", "--package", "wardian-node"])?
        + &tree(&[
            "--package",
            "guest",
            "--package",
            "guest-js",
            "--package",
            "guest-git",
            "--target",
            "wasm32-wasip1",
        ])?;
    let licences: BTreeMap<String, &str> = (used.lines().filter_map(|line| line.split_once('|')))
        .map(|(package, rest)| {
            (package.replacen(" v", "-", 1).replace(" (proc-macro)", ""), rest.split('|').next().unwrap_or_default())
        })
        .collect();
    let (mut notices, mut texts) = (String::from(NOTICES_HEAD), BTreeMap::<_, Vec<_>>::new());
    for manifest in paths_under(&output_of(cargo(&["metadata", "--locked", "--format-version", "1"]))?, "manifest_path")
    {
        let Some(directory) = manifest.parent() else { continue };
        let Some((name, licence)) =
            licences.get_key_value(&*directory.file_name().unwrap_or_default().to_string_lossy())
        else {
            continue;
        };
        writeln!(notices, "{name}: {licence}")?;
        for file in licence_files(directory, 1) {
            texts.entry(String::from_utf8_lossy(&fs::read(file)?).into_owned()).or_default().push(name.as_str());
        }
    }
    for (text, names) in texts {
        write!(notices, "\n==== {}\n\n{text}", names.join(", "))?;
    }
    Ok(notices)
}

/// Bundled C libraries, such as QuickJS, keep theirs a level down.
fn licence_files(directory: &Path, depth: u32) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        if path.is_dir() && depth > 0 {
            files.extend(licence_files(&path, depth - 1));
        } else if path.is_file() && ["LICENSE", "LICENCE", "COPYING", "NOTICE"].iter().any(|it| name.starts_with(it)) {
            files.push(path);
        }
    }
    files.sort();
    files
}
