//! A mount is another file system.

use wardian::mount::Mode;
use wardian::{Mount, Sandbox};

use crate::support::*;

fn with_mounts(host: &tempfile::TempDir) -> Sandbox {
    let mount = |name: &str| Mount::host(host.path().join(name), format!("/workspace/top/{name}"));
    let builder = Sandbox::builder().mount(mount("rw").mode(Mode::ReadWrite)).mount(mount("view").mode(Mode::Overlay));
    let mut sandbox = builder.build().unwrap();
    stdout(&mut sandbox, "mkdir top/own; echo mine > top/own/f");
    sandbox
}

fn host() -> tempfile::TempDir {
    tree(&[("rw/sub/f", "theirs"), ("view/f", "theirs")])
}

#[test]
fn each_mount_has_a_device_of_its_own_that_outlasts_a_save() {
    let host = host();
    let mut sandbox = with_mounts(&host);
    let list = "cd /workspace/top; touch view/new; stat -c %d . own/f rw rw/sub/f view view/new";
    let listed = stdout(&mut sandbox, list);
    let [top, own, rw, in_rw, view, in_view] = listed.lines().collect::<Vec<_>>()[..] else { panic!("{listed}") };
    assert!(top == own && rw == in_rw && view == in_view && top != rw && top != view && rw != view, "{listed}");
    let others = r#"find rw -maxdepth 0 -printf '%D\n'; node -p 'fs.statSync("rw").dev'; stat -c %m rw/sub/f own"#;
    assert_eq!(stdout(&mut sandbox, others), format!("{rw}\n{rw}\n/workspace/top/rw\n/\n"));
    let alone =
        Sandbox::builder().mount(Mount::host(host.path().join("view"), "/workspace/top/view").mode(Mode::Overlay));
    let mut restored = alone.restore(&sandbox.snapshot().unwrap()).unwrap();
    assert_eq!(stdout(&mut restored, "stat -c %d view/new").trim(), view);
}

#[test]
fn a_walk_on_one_file_system_stops_at_a_mount() {
    let host = host();
    let mut sandbox = with_mounts(&host);
    let with_points = "top\ntop/own\ntop/own/f\ntop/rw\ntop/view\n";
    for (script, expected) in [
        ("find top -xdev", with_points),
        ("find top -mount -depth | sort", with_points),
        ("find top/rw -xdev", "top/rw\ntop/rw/sub\ntop/rw/sub/f\n"),
        ("du -ax top | cut -f2", "top/own/f\ntop/own\ntop\n"),
        ("cp -ax top /tmp; (cd /tmp; find top)", with_points),
        ("tar c --one-file-system top | tar t | sed 's,/$,,'", with_points),
        ("rg --files --one-file-system top", "top/own/f\n"),
        ("tree -xfi --noreport top", with_points),
    ] {
        assert_eq!(stdout(&mut sandbox, script), expected, "{script}");
    }
}

#[test]
fn a_removal_on_one_file_system_spares_the_hosts_files() {
    let host = host();
    for (script, status, complaint) in [
        ("find /workspace -xdev -type f -delete", 0, ""),
        ("rm -rf --one-file-system top", 1, "rm: skipping 'top/rw', since it's on a different device\n"),
        ("rm -rf --preserve-root=all top/*", 1, "rm: and --preserve-root=all is in effect\n"),
    ] {
        let mut sandbox = with_mounts(&host);
        assert_ends(&sandbox.run(script).unwrap(), status, complaint);
        assert_eq!(stdout(&mut sandbox, "find top -type f"), "top/rw/sub/f\ntop/view/f\n", "{script}");
    }
    assert_eq!(read(&host, "rw/sub/f"), "theirs");
}
