//! The GNU packages that commands follow. Scripts look for their names to choose between GNU's and BSD's options.

/// A package, the version followed, and its commands.
const PACKAGES: &[(&str, &str, &str)] = &[
    (
        "coreutils",
        "9.11",
        "arch b2sum base32 base64 basename basenc cat chgrp chmod chown cksum comm cp csplit cut date dd df dirname du \
         env expand expr factor fmt fold groups head id install join link ln logname ls md5sum mkdir mkfifo mktemp mv \
         nice nl nohup nproc numfmt od paste pr printenv readlink realpath rm rmdir seq sha1sum sha224sum sha256sum \
         sha384sum sha512sum shred shuf sleep sort split stat stdbuf sum sync tac tail tee timeout touch tr truncate \
         tsort tty uname unexpand uniq unlink wc whoami yes",
    ),
    ("bc", "1.07.1", "bc dc"),
    ("diffutils", "3.12", "cmp diff diff3 sdiff"),
    ("findutils", "4.10.0", "find xargs"),
    ("grep", "3.12", "egrep fgrep grep"),
    ("gzip", "1.13", "gunzip gzip zcat zcmp zdiff zegrep zfgrep zgrep"),
    ("Make", "4.4.1", "gmake make"),
    ("patch", "2.8", "patch"),
    ("sed", "4.10", "sed"),
    ("tar", "1.35", "tar"),
    ("Wget", "1.25.0", "wget"),
];

/// The name and version of the package that the command `name` follows.
pub fn package_of(name: &str) -> Option<(&'static str, &'static str)> {
    let found = PACKAGES.iter().find(|(_, _, commands)| commands.split(' ').any(|command| command == name));
    found.map(|&(package, version, _)| (package, version))
}
