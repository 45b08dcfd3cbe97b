//! The blobs that a mount keeps from the sandbox: the committed versions of hidden files and likely secrets.
//!
//! The host lists them in `objects/mount-withheld`, or has `*` there if it withholds everything. A blob that is packed
//! as a delta on one of them cannot be unpacked here, so the host offers it as `objects/mount-blob-ID`.

use std::cell::RefCell;

use crate::prelude::*;

const ADVICE: &str =
    "hint: The user can add the file to the mount's `show`, or \".git/objects\" for all that was ever committed.";

#[derive(Default)]
pub struct Withheld {
    ids: HashSet<Id>,
    is_everything: bool,
    /// The stores that have a list.
    directories: Vec<String>,
    /// The files that have been warned of.
    reported: RefCell<HashSet<String>>,
}

impl Withheld {
    pub fn load(directories: &[String]) -> Self {
        let mut withheld = Self::default();
        for directory in directories {
            if let Some(list) = disk::read_text(&format!("{directory}/mount-withheld")) {
                withheld.ids.extend(list.lines().filter_map(Id::parse));
                withheld.is_everything |= list.starts_with('*');
                withheld.directories.push(directory.clone());
            }
        }
        withheld
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    /// What there is to say of an object that could not be read in the usual way.
    pub fn find(&self, id: Id) -> Option<Result<Option<Object>>> {
        if self.is_everything {
            return Some(Err(Error::fatal(
                "this repository's history is withheld: it may hold secrets or denied files, and is damaged or too \
                 large to be searched for them\nhint: The other files can be read and edited as usual.\n\
                 hint: The user can add \".git/objects\" to the mount's `show`, which reveals all that was \
                 ever committed.",
            )));
        } else if self.has(id) {
            let why = "the mount withholds it, as a version of a likely secret or of a denied file";
            return Some(Err(Error::fatal(format!("cannot read blob {id}: {why}\n{ADVICE}"))));
        }
        let data = self.directories.iter().find_map(|it| disk::read(&format!("{it}/mount-blob-{id}")).ok())?;
        Some(Ok(Some(Object { kind: Kind::Blob, data: data.into() })))
    }

    /// Once for each file.
    pub fn warn(&self, path: &str) {
        let mut reported = self.reported.borrow_mut();
        if reported.insert(path.into()) {
            errln!(
                "warning: the content of '{path}' is left out: the mount withholds it as a likely secret or denies it"
            );
            if reported.len() == 1 {
                errln!("{ADVICE}");
            }
        }
    }
}
