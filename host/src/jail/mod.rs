//! The second wall: a guest in a confined process of its own.
//!
//! The worker holds only the instance. Policy, tools, credentials and the journal stay in the
//! parent, which trusts the worker no more than it trusts a guest.

cfg_select! {
    target_os = "linux" => {
        mod confine;
        mod frame;
        mod serve;
        mod spawner;
        mod worker;

        use serve::serve;
        pub(crate) use spawner::Spawner;
        pub(crate) use worker::Worker;
    }
    _ => {
        mod unsupported;

        use unsupported::serve;
        pub(crate) use unsupported::{Spawner, Worker};
    }
}

/// Makes this process the worker that [`EngineBuilder::jail`](crate::EngineBuilder::jail) starts.
///
/// Call it first in `main`, before any thread is started or file opened: it closes every
/// descriptor but the standard three, and ends the process when its parent is done with it.
pub fn serve_jail() -> ! {
    if let Err(why) = serve() {
        use std::io::Write;
        let _ = writeln!(std::io::stderr(), "wardian: {why}");
        std::process::exit(125);
    }
    std::process::exit(0)
}
