//! Builtins that reach outside the filter: inputs, errors, the environment and modules.
use guest_kernel::Process;

use super::Table;
use crate::compile::describe_module;
use crate::error::{Result, Stop};
use crate::eval::Host;
use crate::value::{Object, Text, Value};

pub const TABLE: Table = &[
    ("error", 0, |_, input, _| Err(Stop::Error(input))),
    ("input_filename", 0, |host, _, _| Ok(host.input_filename())),
    ("input_line_number", 0, |host, _, _| Ok(host.input_line_number().into())),
    ("debug", 0, |host, input, _| {
        host.write_error(format!("[\"DEBUG:\",{}]\n", input.to_json()).as_bytes());
        Ok(input)
    }),
    ("stderr", 0, |host, input, _| {
        host.write_error(input.to_text().as_bytes());
        Ok(input)
    }),
    ("halt", 0, |_, _, _| Err(Stop::Halt(0))),
    ("halt_error", 1, |host, input, [status, ..]| {
        let status = status.as_number().ok_or_else(|| Stop::about(&input, "halt_error/1: number required"))?;
        match &input {
            Value::Null => {}
            Value::String(text) => host.write_error(text.as_bytes()),
            other => host.write_error((other.to_json() + "\n").as_bytes()),
        }
        Err(Stop::Halt(status as i32))
    }),
    ("_host", 1, |host, input, [name, ..]| host.extension(&name.to_text(), input)),
    ("env", 0, |host, _, _| Ok(environment(host.process()))),
    ("builtins", 0, |_, _, _| Ok(super::signatures())),
    ("get_search_list", 0, |host, _, _| Ok(host.library_directories().iter().map(|it| it.as_str().into()).collect())),
    ("get_jq_origin", 0, |_, _, _| Ok("/usr/bin".into())),
    ("get_prog_origin", 0, |host, _, _| Ok(Value::from_bytes(&host.process().cwd()))),
    ("modulemeta", 0, |host, input, _| module_metadata(host, &input)),
];

pub(crate) fn environment(process: &Process) -> Value {
    let variables = process.env();
    Object::from_entries(
        variables.iter().map(|(name, value)| (Text::from_bytes(name), Value::from_bytes(value))).collect(),
    )
    .into()
}

/// Reads `name.jq` or `name/name.jq` from the first directory that has either.
pub(crate) fn load_library<'d>(
    process: &Process,
    file: &str,
    directories: impl Iterator<Item = &'d str>,
) -> Option<Vec<u8>> {
    let stem = file.rsplit_once('.')?.0;
    let nested = format!("{stem}/{}", file.rsplit('/').next()?);
    let directories = directories.map(|it| it.strip_prefix('~').map_or(it.into(), |rest| format!("/workspace{rest}")));
    let mut paths =
        directories.flat_map(|directory: String| [format!("{directory}/{file}"), format!("{directory}/{nested}")]);
    paths.find_map(|path| process.read_regular_file(path.as_bytes()).ok())
}

fn module_metadata(host: &dyn Host, name: &Value) -> Result<Value> {
    let name = super::strings::text(name, "modulemeta input module name must be a string")?;
    let directories = host.library_directories().iter().map(String::as_str);
    let source = load_library(host.process(), &format!("{name}.jq"), directories);
    let source = source.ok_or_else(|| Stop::message(format!("module not found: {name}")))?;
    describe_module(&String::from_utf8_lossy(&source), name).map_err(Stop::message)
}
