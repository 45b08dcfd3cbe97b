//! `tool`.

use guest_kernel::protocol::check::Item;
use guest_kernel::protocol::{Call, CatalogQuery, RefusalKind};
use guest_toolkit::prelude::*;
use serde_json::Value;

use super::arguments::{Arguments, Word};
use super::indent::write_indented;
use super::{catalog, query};

/// How much white space is read through, in looking for input.
const MAX_BLANK: usize = 4096;

/// Call a tool that the host has granted, and print its result as JSON.
///
/// Give the arguments as `--KEY VALUE` or `--KEY=VALUE`, typed by the tool's schema; as
/// `--json OBJECT`; or as a JSON object piped in (`--json -` always reads one). `tool NAME --help`
/// describes a tool, and `tools list` names them. The status is 126 if the call is denied, 127 if
/// there is no such tool, and 1 if it fails.
#[derive(Args)]
#[command(raw, synopsis = "NAME [--KEY VALUE]... | NAME --json OBJECT")]
pub struct Tool {
    #[operands(value = "ARGUMENT", required)]
    words: Vec<String>,
}

/// What a command line asks for.
enum Request<'a> {
    List,
    Help(&'a str),
    Json(&'a str, Word<'a>),
    Flags(&'a str, &'a [Word<'a>]),
    ComputedName,
}

fn read<'a>(words: &'a [Word<'a>]) -> Result<Request<'a>, String> {
    Ok(match *words {
        [] => return Err("missing tool name".into()),
        [Some("--list"), ..] => Request::List,
        [Some("--help"), Some(name)] | [Some(name), Some("--help")] => Request::Help(name),
        [Some(name), Some("--json"), json] | [Some("--json"), json, Some(name)] => Request::Json(name, json),
        [Some(name), Some(flag)] if flag.starts_with("--json=") => Request::Json(name, flag.strip_prefix("--json=")),
        [Some(name), Some(json)] if json.trim_start().starts_with('{') => Request::Json(name, Some(json)),
        [Some(name), ..] if name.starts_with('-') => return Err(format!("the tool's name comes first, before {name}")),
        [Some(_), ..] if words.contains(&Some("--json")) => {
            return Err("--json takes one object, and no other flags with it".into());
        }
        [Some(name), ..] => Request::Flags(name, &words[1..]),
        [None, ..] => Request::ComputedName,
    })
}

impl Command for Tool {
    async fn run(self, cx: &Context) -> Result {
        let words: Vec<_> = self.words.iter().map(|word| Some(word.as_str())).collect();
        let was_untouched = cx.file(0).is_ok_and(|input| !input.was_read());
        let (name, arguments) = match read(&words).map_err(Error::Usage)? {
            Request::List => return catalog::list(cx, self.words.get(1).map_or("", String::as_str)),
            Request::Help(name) => return catalog::info(cx, name),
            Request::Json(name, Some("-")) => (name, cx.stdin()?.read_to_end().await?),
            Request::Json(name, json) => (name, json.unwrap_or_default().into()),
            Request::Flags(name, flags) => {
                let schema = query(cx, CatalogQuery::Schema(name.into()))?;
                match flags {
                    [] => (name, piped_object(cx, &schema).await?),
                    _ => (name, Arguments::from_flags(flags, &schema).map_err(Error::Usage)?.to_json().into_bytes()),
                }
            }
            Request::ComputedName => return Err(Error::usage("missing tool name")),
        };
        require_no_input(cx, name, was_untouched).await?;
        let arguments = arguments.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&arguments).to_vec().into();
        match cx.call_host(Call::Tool { name: name.into(), arguments }).await {
            Ok(result) => write_indented(&cx.stdout, &result).await,
            Err(refusal) => {
                cx.write_stderr(refusal.message + "\n");
                Err(Error::exit(match refusal.kind {
                    RefusalKind::Denied => 126,
                    RefusalKind::Unknown => 127,
                    RefusalKind::Invalid | RefusalKind::Failed => 1,
                }))
            }
        }
    }
}

/// The object on standard input, or else `{}`. Input that is meant for something else, such as the
/// loop around this command, is left as it is.
async fn piped_object(cx: &Context, schema: &Value) -> Result<Vec<u8>> {
    let takes_none = schema["properties"].as_object().is_some_and(|properties| properties.is_empty());
    let needs_some = schema["required"].as_array().is_some_and(|required| !required.is_empty());
    let input = cx.stdin().ok().filter(|input| !takes_none && (needs_some || !input.file().is_run_input()));
    let Some(mut input) = input else { return Ok(b"{}".into()) };
    let start = |data: &[u8]| data.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(data).trim_ascii_start().first().copied();
    while start(input.buffered()).is_none() && input.fill().await? {}
    if start(input.buffered()) == Some(b'{') {
        return input.read_to_end().await;
    }
    input.give_back();
    Ok(b"{}".into())
}

/// A tool gets nothing but its arguments, so input that is left now is dropped if no other process can read it.
/// Input that others hold but have not begun on is most likely this command's too, but may be a whole block's.
async fn require_no_input(cx: &Context, name: &str, was_untouched: bool) -> Result {
    let is_only_reader = cx.is_only_holder(0);
    let Some(mut input) = cx.stdin().ok().filter(|input| !input.file().is_run_input()) else { return Ok(()) };
    if !(is_only_reader || was_untouched) {
        return Ok(());
    }
    let may_wait = is_only_reader && !cx.is_fed_from_above(input.file());
    let is_blank = |input: &Reader| input.buffered().trim_ascii().is_empty();
    let may_read = |input: &Reader| input.buffered().len() < MAX_BLANK && (may_wait || input.file().is_readable());
    while is_blank(&input) && may_read(&input) && input.fill().await? {}
    let has_input = !is_blank(&input);
    input.give_back();
    if !has_input {
        return Ok(());
    }
    let complaint = format!("{name} takes no standard input, unless that is one JSON object and there are no flags");
    let next = format!("next: pass it as an argument, as in `tool {name} --KEY \"$(cat)\"`, or add `</dev/null`");
    if is_only_reader {
        cx.warn(format_args!("{complaint}\n  effect: nothing was sent\n  {next}"));
        return Err(Error::exit(2));
    }
    cx.warn(format_args!("{complaint}\n  {next}"));
    Ok(())
}

/// What `tool` would do with these words, for the static check. `None` is a computed word.
pub fn predict(process: &Process, words: &[Option<Vec<u8>>]) -> Item {
    let words: Vec<Word> = words.iter().map(|word| word.as_deref().and_then(|word| word.to_str().ok())).collect();
    let call = |name: &str, arguments: String, is_whole| Item::Tool { name: name.into(), arguments, is_whole };
    let predicted = read(&words).and_then(|request| match request {
        Request::List | Request::Help(_) => Ok(Item::Command { name: "tool".into(), exists: true }),
        Request::ComputedName => Ok(Item::Unknown("a tool whose name is computed".into())),
        Request::Json(name, None | Some("-")) | Request::Flags(name, []) => Ok(call(name, "{}".into(), false)),
        Request::Json(name, Some(json)) => Ok(call(name, json.into(), true)),
        Request::Flags(name, flags) => {
            let arguments = Arguments::from_flags(flags, &query(process, CatalogQuery::Schema(name.into()))?)?;
            Ok(call(name, arguments.to_json(), !arguments.is_partial))
        }
    });
    predicted.unwrap_or_else(|message| match words.contains(&None) {
        true => Item::Unknown("a tool call whose flags are computed".into()),
        false => Item::SyntaxError { column: 1, message: format!("tool: {message}") },
    })
}
