//! Calls to the host: tools, their catalogue, and HTTP.

use guest_kernel::protocol::json::{Token, is_integer, is_rounded_as_float, tokens};
use guest_kernel::protocol::{self, Answer, Call as HostCall, CatalogQuery, Refusal, RefusalKind, http};
use guest_node::messages::{Finished, Operation, Request, Subject, SystemRequest};
use rquickjs::convert::List;
use rquickjs::{Ctx, Error, IntoJs, Persistent, Value};

use super::Group;
use super::call::{Binary, Bytes, Call, Outcome, Text};
use super::system::ask;
use crate::instance::Instance;
use crate::kernel;

pub const FUNCTIONS: Group = &[
    ("hasTools", |call| call.give(ask::<bool>(SystemRequest::HasTools)?)),
    ("catalog", catalog),
    ("callTool", call_tool),
    ("request", request),
    ("readBody", |call| call.promise(Subject::Host(call.get(0)?), Operation::Body, deliver_piece)),
    ("abandon", |call| {
        let subject = Subject::Host(call.get(0)?);
        kernel::tell(Request::Cancel(subject));
        call.give(call.instance.queues.operations.borrow_mut().forget(subject))
    }),
];

fn refuse(ctx: &Ctx<'_>, instance: &Instance, refusal: Refusal, tool: Option<String>) -> Error {
    let kind = match refusal.kind {
        RefusalKind::Denied => "denied",
        RefusalKind::Unknown => "unknown",
        RefusalKind::Invalid => "invalid",
        RefusalKind::Failed => "failed",
    };
    let made = instance.call(ctx, "internal/errors", "refusal", (kind, refusal.message, tool));
    made.map_or_else(|error| error, |error| ctx.throw(error))
}

fn parse<'js>(
    ctx: &Ctx<'js>,
    instance: &Instance,
    answer: Answer,
    tool: Option<String>,
) -> rquickjs::Result<Value<'js>> {
    let json = answer.map_err(|refusal| refuse(ctx, instance, refusal, tool))?.into_vec();
    let words = tokens(&json).filter(|token| matches!(token, Token::Word(word) if is_too_long(word)));
    let long: Vec<_> = words.map(|word| Text(word.text().to_vec())).collect();
    if long.is_empty() {
        ctx.json_parse(json)
    } else {
        instance.call(ctx, "internal/exact", "parseResult", (Text(json), long))
    }
}

/// Whether a word is a number that JavaScript's numbers cannot be trusted with.
fn is_too_long(word: &[u8]) -> bool {
    const MAX_SAFE_INTEGER: &[u8] = b"9007199254740991";
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    match is_integer(word) {
        true => (digits.len(), digits) > (MAX_SAFE_INTEGER.len(), MAX_SAFE_INTEGER),
        false => is_rounded_as_float(word),
    }
}

/// `(kind, text)`.
fn catalog<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let query = match &*call.bytes(0)? {
        b"names" => CatalogQuery::Names,
        b"search" => CatalogQuery::Search(call.text(1)?),
        b"describe" => CatalogQuery::Describe(call.text(1)?),
        _ => CatalogQuery::List,
    };
    Ok(parse(call.ctx(), call.instance, ask(SystemRequest::Catalog(query))?, None)?)
}

/// `(name, json, frames)`, the last being the calls to blame for a refusal.
fn call_tool<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let name = call.text(0)?;
    let request = HostCall::Tool { name: name.clone(), arguments: call.bytes(1)?.to_vec().into() };
    let frames = Persistent::save(call.ctx(), call.get::<Value>(2)?);
    call.promise(Subject::Host(0), Operation::Host(request), |ctx, instance, finished| {
        match parse(ctx, instance, answer(finished)?, Some(name)) {
            Err(Error::Exception) => {
                Err(ctx.throw(instance.call(ctx, "internal/stack", "blame", (ctx.catch(), frames.restore(ctx)?))?))
            }
            other => other,
        }
    })
}

fn answer(finished: Finished) -> rquickjs::Result<Answer> {
    if let Finished::Answered(answer) = finished { Ok(answer) } else { Err(Error::Unknown) }
}

/// `(method, url, headers, body, maxRedirects, number, decodes)`: promises `[status, reason, url, redirects, headers, fault]`,
/// or the kind and message of a failure. `fault` says why the body cannot be read. The number must be abandoned in the end.
fn request<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let headers: Vec<List<(String, Bytes)>> = call.get(2)?;
    let request = http::Request {
        method: call.text(0)?,
        url: call.text(1)?,
        headers: headers.into_iter().map(|List((name, value))| (name, value.to_vec().into())).collect(),
        body: call.bytes(3)?.to_vec().into(),
        max_redirects: call.get(4)?,
    };
    let subject = Subject::Host(call.get(5)?);
    let manner = http::Manner { decodes: call.get(6)?, ..http::Manner::of_fetch(&request.method) };
    call.promise(subject, Operation::Download(request, manner), deliver_reply)
}

fn deliver_reply<'js>(ctx: &Ctx<'js>, instance: &Instance, finished: Finished) -> rquickjs::Result<Value<'js>> {
    let reply = answer(finished)?.map_err(|refusal| refuse(ctx, instance, refusal, None))?;
    match protocol::decode::<http::TransferReply>(&reply).map_err(|_| Error::Unknown)? {
        Ok(received) => {
            let http::Response { status, reason, url, redirects, headers, .. } = received.response;
            let fault = if let http::BodyState::Unreadable(why) = received.body { Some(why) } else { None };
            let headers: Vec<_> = headers.into_iter().map(|(name, value)| List((name, Text(value)))).collect();
            List((status, reason, url, redirects, headers, fault)).into_js(ctx)
        }
        Err(failure) => List((format!("{:?}", failure.kind), failure.message)).into_js(ctx),
    }
}

/// Bytes, nothing at the end, or why the body has broken off.
fn deliver_piece<'js>(ctx: &Ctx<'js>, _: &Instance, finished: Finished) -> rquickjs::Result<Value<'js>> {
    match finished {
        Finished::Piece(http::Piece::Data(data)) => Binary(data).into_js(ctx),
        Finished::Piece(http::Piece::End) => Ok(Value::new_undefined(ctx.clone())),
        Finished::Piece(http::Piece::Broken(why)) => why.to_string().into_js(ctx),
        _ => Err(Error::Unknown),
    }
}
