//! Absolute and relative forms of paths that need not exist.
use guest_kernel::{Errno, Process, path};

const MOST_LINKS: usize = 40;

/// Which components of a path must exist.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    All,
    AllButLast,
    None,
}

/// The absolute path with every link followed.
pub fn canonical(p: &Process, name: &[u8], existing: Existing) -> Result<Vec<u8>, Errno> {
    if name.is_empty() || existing == Existing::All {
        return p.canonicalize(name);
    }
    let reversed = |name: &[u8]| name.rsplit(|&byte| byte == b'/').map(Vec::from).collect::<Vec<_>>();
    let mut resolved = if name.starts_with(b"/") { b"/".to_vec() } else { p.cwd().to_vec() };
    let (mut pending, mut links) = (reversed(name), 0);
    while let Some(component) = pending.pop() {
        let next = path::join(&resolved, &component);
        let is_last = pending.iter().all(Vec::is_empty);
        match p.read_link(&next) {
            _ if component.is_empty() => {}
            Ok(_) if links == MOST_LINKS => return Err(Errno::LinkLoop),
            Ok(target) => {
                links += 1;
                resolved.truncate(if target.starts_with(b"/") { 1 } else { resolved.len() });
                pending.extend(reversed(&target));
            }
            Err(errno)
                if errno == Errno::Invalid || existing == Existing::None || (errno == Errno::NotFound && is_last) =>
            {
                resolved = path::normalize(&resolved, &component);
            }
            Err(errno) => return Err(errno),
        }
    }
    Ok(resolved)
}

fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|component| !component.is_empty())
}

fn shared_components(one: &[u8], other: &[u8]) -> usize {
    components(one).zip(components(other)).take_while(|(one, other)| one == other).count()
}

/// Whether one canonical path is another, or lies under it.
pub fn is_within(path: &[u8], directory: &[u8]) -> bool {
    shared_components(path, directory) == components(directory).count()
}

/// The way from one canonical path to another.
pub fn relative(target: &[u8], base: &[u8]) -> Vec<u8> {
    let shared = shared_components(target, base);
    let upwards = components(base).skip(shared).map(|_| &b".."[..]);
    let steps: Vec<_> = upwards.chain(components(target).skip(shared)).collect();
    if steps.is_empty() { b".".to_vec() } else { steps.join(&b'/') }
}

/// Where the file system that holds `name` is mounted.
pub fn mount_point(cx: &Process, name: &[u8], device: u32) -> Vec<u8> {
    let is_on_device = |path: &[u8]| cx.lstat(path).is_ok_and(|found| found.device == device);
    // A link that was not followed is on the file system of its directory.
    let real = cx.canonicalize(name).ok().filter(|real| is_on_device(real));
    let mut point = real.or_else(|| cx.canonicalize(path::dirname(name)).ok()).unwrap_or(b"/".into());
    while point != b"/" && is_on_device(path::dirname(&point)) {
        point = path::dirname(&point).to_vec();
    }
    point
}
