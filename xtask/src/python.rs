//! Builds the Python package in place, and tests and lints all the Python.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::chores::{cargo, each_with, finish, workspace};

pub const PACKAGE: &str = "python/wardian";

pub fn target_directory() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).ok_or("there is no target directory")?.into())
}

/// A virtual environment with the development tools of `pyproject.toml`.
pub struct Environment(PathBuf);

impl Environment {
    pub fn prepare() -> Result<Self> {
        let environment = Self(target_directory()?.join("python-venv"));
        let (stamp, wanted) = (environment.0.join("made-from"), fs::read(workspace().join("pyproject.toml"))?);
        if !environment.python().exists() || fs::read(&stamp).ok().as_ref() != Some(&wanted) {
            environment.create_with("uv")?;
            finish(&mut environment.module("uv", &["pip", "install", "--quiet", "--group", "dev"]))?;
            let apart = ["pip", "install", "--quiet", "--group", "codeact", "--target"];
            finish(environment.module("uv", &apart).arg(environment.0.join("codeact")))?;
            fs::write(stamp, wanted)?;
        }
        Ok(environment)
    }

    /// With only maturin, since some of the development tools do not exist on every platform.
    pub fn for_packaging() -> Result<Self> {
        let environment = Self(target_directory()?.join("packaging-venv"));
        environment.create_with("maturin>=1.9,<2")?;
        Ok(environment)
    }

    fn create_with(&self, package: &str) -> Result {
        let system_python = if cfg!(windows) { "python" } else { "python3" };
        finish(Command::new(system_python).args(["-m", "venv"]).arg(&self.0))?;
        finish(&mut self.module("pip", &["install", "--quiet", "--disable-pip-version-check", package]))
    }

    pub fn python(&self) -> PathBuf {
        self.0.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
    }

    pub fn module(&self, module: &str, args: &[&str]) -> Command {
        let mut command = without_cargos_variables(Command::new(self.python()));
        command.args(["-m", module]).args(args).current_dir(workspace());
        command
    }
}

/// As for cargo itself, which maturin runs.
fn without_cargos_variables(mut command: Command) -> Command {
    for (name, _) in cargo(&[]).get_envs().filter(|(_, value)| value.is_none()) {
        command.env_remove(name);
    }
    command
}

/// With plain cargo, which is all that it takes to import the package from the checkout.
pub fn build_in_place() -> Result {
    // With the tests' packages and, through an example, their dev-dependencies, nothing is compiled a second time.
    finish(cargo(&["build", "--release", "--locked", "--lib", "--bins", "--examples"]).args(each_with("--package")))?;
    let built = target_directory()?.join(format!("release/{DLL_PREFIX}wardian_native{DLL_SUFFIX}"));
    let installed = installed_extension();
    // Removed first, since a running interpreter may have the old one mapped.
    let _ = fs::remove_file(&installed);
    Ok(fs::copy(built, installed).map(drop)?)
}

pub fn installed_extension() -> PathBuf {
    workspace().join(PACKAGE).join(if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" })
}

/// A script of `bench`, which can import the package.
fn measurement(script: &str) -> Result<Command> {
    build_in_place()?;
    let mut python = Command::new(Environment::prepare()?.python());
    python.arg(script).env("PYTHONPATH", "python").current_dir(workspace());
    Ok(python)
}

pub fn stress() -> Result {
    finish(&mut measurement("bench/event_loop.py")?)
}

pub fn bench_sessions() -> Result {
    finish(measurement("bench/sessions.py")?.arg(target_directory()?.join("release/wardian")))
}

/// `args` go to pytest.
pub fn check(args: &[String]) -> Result {
    let environment = Environment::prepare()?;
    finish(&mut environment.module("ruff", &["check", "--no-cache", "python", "examples", "programs", "bench"]))?;
    finish(
        &mut environment
            .module("ruff", &["format", "--no-cache", "--check", "python", "examples", "programs", "bench"]),
    )?;
    finish(&mut environment.module("mypy", &[]))?;
    // Some of these have the names of the standard library's modules, and all but the recipes are for the sandbox's Python.
    finish(&mut environment.module("mypy", &["--config-file", "programs/mypy.ini"]))?;
    build_in_place()?;
    finish(environment.module("pytest", &["--quiet"]).args(args))
}
