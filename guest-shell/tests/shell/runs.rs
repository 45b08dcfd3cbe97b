//! What lasts between runs, and how runaway scripts end. How bash behaves is tested by the case files.

use guest_kernel::stack;

use crate::sandbox::Sandbox;

#[test]
fn variables_and_functions_last_but_options_and_traps_do_not() {
    let sandbox = Sandbox::new();
    let first =
        sandbox.run("set -eu; trap 'echo bye' EXIT; a=(1 2); f() { echo f; }; cd /tmp; exec 3>x; false; echo no");
    assert_eq!((&*first.stdout, first.status), ("bye\n", 1));
    assert_eq!(
        sandbox.run("false; f; echo ${a[1]} $unset $PWD; echo >&3 || echo closed").stdout,
        "f\n2 /tmp\nclosed\n"
    );
}

#[test]
fn the_variable_of_posix_mode_ends_with_the_run() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("set -o posix; echo $POSIXLY_CORRECT").stdout, "y\n");
    assert_eq!(sandbox.run("echo ${POSIXLY_CORRECT-unset}").stdout, "unset\n");
}

#[test]
fn a_stopped_run_leaves_no_locals_behind() {
    let sandbox = Sandbox::new();
    sandbox.run("x=global; f() { local x=local; kept=yes; echo stop me; while :; do :; done; }; t=temporary f");
    assert_eq!(sandbox.run("echo $x $kept ${t-none} ${#FUNCNAME[@]}").stdout, "global yes none 0\n");
}

#[test]
fn a_script_saved_on_windows_runs() {
    assert_eq!(Sandbox::new().run("\u{feff}if true; then\r\n  echo a\r\nfi\r\n").stdout, "a\n");
}

#[test]
fn a_missing_command_names_an_alternative() {
    for (command, advice) in [("python3.12", "`python3`"), ("sudo", "no root"), ("pritnf", "`printf`")] {
        let output = Sandbox::new().run(command);
        assert!(output.status == 127 && output.stderr.contains(advice), "{}", output.stderr);
    }
}

#[test]
fn runaway_scripts_end_with_the_name_of_a_limit() {
    let nested = |opener: &str| format!("echo; {}", opener.repeat(5000));
    let scripts = [
        ("echo {1..999999999}".into(), "brace expansion limit"),
        (format!("echo {}", "{1..100}".repeat(9)), "brace expansion limit"),
        ("f() { f; f; }; f".into(), "nesting limit"),
        ("x='eval \"$x\"; eval \"$x\"'; eval \"$x\"".into(), "nesting limit"),
        ("echo '. ./self' >self; . ./self".into(), "nesting limit"),
        ("f() { f | f; }; f".into(), "processes limit"),
        ("f() { f & f & wait; }; f".into(), "processes limit"),
        ("f() { echo $(f) $(f); }; f".into(), "processes limit"),
        ("x=x; while :; do x=$x$x; done".into(), "expansion size limit"),
        ("printf -v x %20000s; y=${x// /$x}".into(), "expansion size limit"),
        ("printf %999999999s".into(), "over the limit"),
        ("a=b b=a; echo $((a))".into(), "recursion level"),
        ("x='${x@P}'; echo ${x@P}".into(), "recursion level"),
        ("r='a[${!r}]'; echo ${!r}".into(), "recursion level"),
        (nested("( "), "nesting limit"),
        (nested("echo $("), "nesting limit"),
        (nested("echo $(("), "nesting limit"),
        (nested("a[${"), "nesting limit"),
        (nested("echo \"${x:-"), "nesting limit"),
        (format!("echo $(({}1))", "- ".repeat(5000)), "nesting limit"),
    ];
    let check = move || {
        for (script, limit) in scripts {
            let sandbox = Sandbox::new();
            let output = sandbox.run(&script);
            assert!(output.status != 0 && output.stderr.contains(limit), "{script:.60}: {:.200}", output.stderr);
            assert_eq!(sandbox.run("echo fine").stdout, "fine\n");
        }
    };
    std::thread::Builder::new().stack_size(stack::NATIVE_THREAD_STACK).spawn(check).unwrap().join().unwrap();
}

#[test]
fn kill_reaches_the_group_with_0_and_all_others_with_minus_1() {
    let script =
        "trap 'echo own' TERM; set -m; (while :; do :; done) & kill 0; jobs -rp | while read; do echo left; done
        kill -- -1; wait $!; echo $?";
    assert_eq!(Sandbox::new().run(script).stdout, "own\nleft\n143\n");
}
