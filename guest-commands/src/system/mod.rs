//! Commands about processes, time and the user.

pub mod date;
pub mod env;
pub mod getconf;
pub mod getopt;
pub mod hostname;
pub mod id;
pub mod nice;
pub mod nohup;
pub mod npm;
pub mod nproc;
pub mod pgrep;
pub mod printenv;
pub mod ps;
pub mod setsid;
pub mod sleep;
pub mod stdbuf;
pub mod timeout;
pub mod tput;
pub mod tty;
pub mod uname;
pub mod uuidgen;
pub mod whoami;
