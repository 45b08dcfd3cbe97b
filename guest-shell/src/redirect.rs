//! Redirections.

use guest_kernel::{Descriptor, Errno, File, OpenFlags};

use crate::context::Context;
use crate::expand::Mode;
use crate::flow::{Flow, Unwind};
use crate::state::{Options, Shopts};
use crate::syntax::ast::{self, RedirectAction, RedirectOperator, Redirection, Word};
use crate::text::{decimal, show};
use crate::{expand, restricted, variables};

/// The descriptors that were changed, and what each was open on before.
pub type Saved = Vec<(Descriptor, Option<File>)>;

/// `{name}>file` takes the first free descriptor from here up.
const FIRST_NAMED: Descriptor = 10;

fn descriptor_number(text: &[u8]) -> Option<Descriptor> {
    text.iter().all(u8::is_ascii_digit).then(|| str::from_utf8(text).ok()?.parse().ok())?
}

/// Makes the redirections in order. If one fails, reports it and undoes the others. The result is `None` if
/// the fault was not in an expansion.
pub async fn apply(cx: &mut Context, redirections: &[Redirection]) -> Flow<Option<Saved>> {
    let mut saved = Saved::new();
    for redirection in redirections {
        let outcome = expand_redirection(cx, &redirection.action)
            .await
            .map(|fields| apply_redirection(cx, redirection, &fields, &mut saved));
        if outcome != Ok(Ok(())) {
            restore(cx, saved);
            return outcome.map(|_| None);
        }
    }
    Ok(Some(saved))
}

pub fn restore(cx: &Context, saved: Saved) {
    for (descriptor, file) in saved.into_iter().rev() {
        // It was in range when it was saved.
        let _ = cx.process.replace_file(descriptor, file);
    }
}

async fn expand_redirection(cx: &mut Context, action: &RedirectAction) -> Flow<Vec<Vec<u8>>> {
    match action {
        RedirectAction::Word(RedirectOperator::HereString, word) => {
            Ok(vec![expand::string(cx, word).await?, b"\n".to_vec()])
        }
        RedirectAction::Word(_, word) => expand::fields(cx, std::slice::from_ref(word)).await,
        RedirectAction::HereDocument(document) => match document.body.get() {
            Some(body) => match expand::in_mode(cx, body, Mode::Document).await {
                // A fault here costs only the one command.
                Err(Unwind::Abort) => Ok(Vec::new()),
                text => Ok(vec![text?]),
            },
            None => Ok(vec![Vec::new()]),
        },
    }
}

fn apply_redirection(cx: &mut Context, redirection: &Redirection, fields: &[Vec<u8>], saved: &mut Saved) -> Flow<()> {
    let written = &redirection.descriptor;
    match (&redirection.action, fields) {
        (RedirectAction::HereDocument(_), []) => Err(Unwind::Abort),
        (RedirectAction::HereDocument(_) | RedirectAction::Word(RedirectOperator::HereString, _), _) => {
            install(cx, written, 0, Some(cx.process.file_from_bytes(&fields.concat())), saved)
        }
        (
            RedirectAction::Word(operator @ (RedirectOperator::CopyInput | RedirectOperator::CopyOutput), _),
            [target],
        ) => copy_descriptor(cx, written, *operator, target, saved),
        (RedirectAction::Word(operator, _), [path]) => open_onto(cx, written, *operator, path, saved),
        (RedirectAction::Word(_, word), _) => cx.io.fail(format_args!("{}: ambiguous redirect", show(&word.source))),
    }
}

pub async fn target_of(cx: &mut Context, word: &Word) -> Flow<Vec<u8>> {
    match <[_; 1]>::try_from(expand::fields(cx, std::slice::from_ref(word)).await?) {
        Ok([target]) => Ok(target),
        Err(_) => cx.io.fail(format_args!("{}: ambiguous redirect", show(&word.source))),
    }
}

fn copy_descriptor(
    cx: &mut Context,
    written: &ast::Descriptor,
    operator: RedirectOperator,
    target: &[u8],
    saved: &mut Saved,
) -> Flow<()> {
    let default = operator.default_descriptor();
    if target == b"-" {
        return install(cx, written, default, None, saved);
    }
    let (digits, moves) = target.strip_suffix(b"-").map_or((target, false), |digits| (digits, true));
    let Some(source) = descriptor_number(digits) else {
        return match written {
            ast::Descriptor::Default | ast::Descriptor::Number(1) if default == 1 => {
                open_onto(cx, written, RedirectOperator::WriteBoth, target, saved)
            }
            _ => cx.io.fail(format_args!("{}: ambiguous redirect", show(target))),
        };
    };
    if *written == ast::Descriptor::Number(source) {
        return Ok(());
    }
    let file = cx.process.file(source).or_else(|errno| cx.io.fail(format_args!("{source}: {errno}")))?;
    install(cx, written, default, Some(file), saved)?;
    if moves && !(*written == ast::Descriptor::Default && source == default) {
        // bash does not open it again after the command.
        cx.process.close(source);
    }
    Ok(())
}

fn open_onto(
    cx: &mut Context,
    written: &ast::Descriptor,
    operator: RedirectOperator,
    path: &[u8],
    saved: &mut Saved,
) -> Flow<()> {
    let flags = match operator {
        RedirectOperator::Read => OpenFlags::READ,
        RedirectOperator::ReadWrite => OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE,
        RedirectOperator::Append | RedirectOperator::AppendBoth => OpenFlags::EXTEND,
        _ => OpenFlags::REPLACE,
    };
    if flags.contains(OpenFlags::WRITE) {
        restricted::unless_restricted(cx, path, "cannot redirect output")?;
    }
    let guarded = cx.option(Options::NOCLOBBER) && flags == OpenFlags::REPLACE && operator != RedirectOperator::Clobber;
    if guarded && cx.process.stat(path).is_ok_and(|found| found.is_file()) {
        return cx.io.fail(format_args!("{}: cannot overwrite existing file", show(path)));
    }
    let file = cx.process.open_with(path, flags, 0o666).or_else(|errno| match errno {
        Errno::NotFound if path.starts_with(b"/dev/tcp/") || path.starts_with(b"/dev/udp/") => cx
            .io
            .fail(format_args!("{}: this sandbox has no sockets; `tools list` shows what it can reach", show(path))),
        _ => cx.io.fail(format_args!("{}: {errno}", show(path))),
    })?;
    if matches!(operator, RedirectOperator::WriteBoth | RedirectOperator::AppendBoth) {
        install(cx, &ast::Descriptor::Number(2), 2, Some(file.clone()), saved)?;
    }
    install(cx, written, operator.default_descriptor(), Some(file), saved)
}

/// Points a descriptor at `file`, or closes it. One that is named by a variable outlasts the command.
fn install(
    cx: &mut Context,
    written: &ast::Descriptor,
    default: Descriptor,
    file: Option<File>,
    saved: &mut Saved,
) -> Flow<()> {
    let descriptor = match (written, &file) {
        (ast::Descriptor::Default, _) => default,
        (ast::Descriptor::Number(number), _) => *number,
        (ast::Descriptor::Variable(name), Some(file)) => {
            let descriptor = cx.process.add_file(FIRST_NAMED, file.clone()).or_else(|errno| cx.io.fail(errno))?;
            saved.extend(cx.shopt(Shopts::VARREDIR_CLOSE).then_some((descriptor, None)));
            return variables::assign_named(cx, name, &decimal(descriptor));
        }
        (ast::Descriptor::Variable(name), None) => {
            match descriptor_number(&expand::unparsed(cx, &[b"${", &**name, b"}"].concat(), true)?) {
                Some(descriptor) => descriptor,
                None => return cx.io.fail(format_args!("{}: ambiguous redirect", show(name))),
            }
        }
    };
    let before =
        cx.process.replace_file(descriptor, file).or_else(|errno| cx.io.fail(format_args!("{descriptor}: {errno}")))?;
    saved.push((descriptor, before));
    Ok(())
}
