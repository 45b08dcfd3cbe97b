//! Turns the options of `curl` into a request.

use guest_toolkit::prelude::*;

use super::{Curl, coded};
use crate::net::client;
use guest_kernel::protocol::http::{Manner, Request};

const MEDIA_TYPES: [(&str, &str); 8] = [
    (".txt", "text/plain"),
    (".html", "text/html"),
    (".xml", "application/xml"),
    (".pdf", "application/pdf"),
    (".png", "image/png"),
    (".jpg", "image/jpeg"),
    (".gif", "image/gif"),
    (".svg", "image/svg+xml"),
];

/// What is the same for every URL.
pub struct Template {
    request: Request,
    query: Vec<u8>,
    pub manner: Manner,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Data {
    Text,
    Binary,
    Raw,
    Encoded,
    Json,
}

impl Template {
    pub async fn new(cx: &Context, curl: &Curl) -> Result<Template> {
        let mut query = Vec::new();
        for item in &curl.url_query {
            query.push(url_encoded(cx, item).await?);
        }
        let mut data = joined_data(cx, curl).await?;
        query.extend(data.take_if(|_| curl.get));
        let (method, body, media_type) = match (data, &curl.form[..], &curl.upload_file) {
            (None, [], None) => (if curl.head { "HEAD" } else { "GET" }, Vec::new(), None),
            (Some(data), [], None) if !curl.head => (
                "POST",
                data,
                Some(
                    if curl.json.is_empty() { "application/x-www-form-urlencoded" } else { "application/json" }.into(),
                ),
            ),
            (None, fields, None) if !curl.head => {
                let boundary = format!("------------------------{:016x}", cx.random());
                (
                    "POST",
                    multipart(cx, fields, &boundary).await?,
                    Some(format!("multipart/form-data; boundary={boundary}").into()),
                )
            }
            (None, [], Some(name)) if !curl.head => ("PUT", read(cx, name).await?, None),
            _ => return Err(Error::usage("only one of -d, -F, -T and -I can be used")),
        };
        let own_method = method;
        let method = curl.request.clone().unwrap_or(method.into());
        let mut request = Request {
            method,
            body: body.into(),
            max_redirects: if curl.location { curl.max_redirs } else { 0 },
            ..Request::default()
        };
        let mut given = Vec::new();
        for header in &curl.header {
            given.push(inline_or_file(cx, header).await?);
        }
        let lines: Vec<_> = given.iter().flat_map(|text| text.lines()).filter(|line| !line.is_empty()).collect();
        client::set_headers(&mut request, default_headers(curl, media_type)?, &lines)?;
        Ok(Template { request, query: query.join(&b'&'), manner: manner(curl, own_method, &lines) })
    }

    pub fn for_url(&self, curl: &Curl, url: &str) -> Result<Request> {
        let mut url = client::complete_url(url.split('#').next().unwrap_or_default());
        let path = url.splitn(4, '/').nth(3).unwrap_or_default().replace("[]", "");
        if url.contains(char::is_whitespace) || (!curl.globoff && path.contains(['[', '{'])) {
            return Err(coded(
                3,
                format_args!("URL rejected: encode spaces, and use -g for brackets or a loop for ranges: {url}"),
            ));
        }
        if let Some(name) = curl.upload_file.as_ref().filter(|name| *name != "-" && url.ends_with('/')) {
            url += &percent_encode(path::basename(name)).replace('+', "%20");
        }
        if !self.query.is_empty() {
            url = format!("{url}{}{}", if url.contains('?') { '&' } else { '?' }, self.query.as_bstr());
        }
        Ok(Request { url, ..self.request.clone() })
    }
}

/// `method` is the one that the other options imply. `-X` only changes the word, and does so at every redirect.
fn manner(curl: &Curl, method: &str, given_headers: &[&[u8]]) -> Manner {
    let mut drops_body_at = Manner::of_fetch(method).drops_body_at;
    let kept_at = [(curl.post301, 301), (curl.post302, 302), (curl.post303, 303)];
    drops_body_at.retain(|&status| method != "POST" || !kept_at.contains(&(true, status)));
    let sets_type = |line: &&[u8]| line.to_ascii_lowercase().starts_with(b"content-type:");
    let is_type_implied = curl.json.is_empty() && !given_headers.iter().any(sets_type);
    let body_headers = Vec::from_iter(is_type_implied.then(|| "content-type".into()));
    Manner { decodes: curl.compressed, drops_body_at, body_headers, keeps_method: curl.request.is_some() }
}

fn default_headers(curl: &Curl, media_type: Option<Vec<u8>>) -> Result<Vec<(&'static str, Vec<u8>)>> {
    if curl.cookie.iter().any(|cookie| !cookie.contains(&b'=')) {
        return Err(Error::usage("cookie files are not supported; give -b NAME=VALUE"));
    }
    let prefixed =
        |prefix: &str, value: &Option<BString>| value.as_ref().map(|value| [prefix.as_bytes(), value].concat());
    let range = curl.range.as_ref().map(|range| {
        let open_end: &[u8] = if range.contains(&b'-') { b"" } else { b"-" };
        [b"bytes=", &range[..], open_end].concat()
    });
    let headers = [
        (
            "Authorization",
            prefixed("Bearer ", &curl.oauth2_bearer).or(curl.user.as_ref().map(|user| client::basic_credentials(user))),
        ),
        ("Range", range),
        ("User-Agent", Some(curl.user_agent.to_vec())),
        ("Accept", Some(if curl.json.is_empty() { "*/*" } else { "application/json" }.into())),
        ("Accept-Encoding", curl.compressed.then(|| "deflate, gzip, br, zstd".into())),
        ("Referer", prefixed("", &curl.referer)),
        ("Cookie", Some(bstr::join("; ", &curl.cookie))),
        ("Content-Type", media_type),
    ];
    Ok(headers.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?))).collect())
}

async fn read(cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
    let data = async { cx.reader(name)?.read_to_end().await };
    data.await.map_err(|error| coded(26, format_args!("Failed to read {}: {error}", quote(name))))
}

pub async fn inline_or_file(cx: &Context, text: &[u8]) -> Result<Vec<u8>> {
    match text.strip_prefix(b"@") {
        Some(name) => read(cx, name).await,
        None => Ok(text.to_vec()),
    }
}

async fn joined_data(cx: &Context, curl: &Curl) -> Result<Option<Vec<u8>>> {
    let lists = [
        (&curl.data, Data::Text),
        (&curl.data_binary, Data::Binary),
        (&curl.data_raw, Data::Raw),
        (&curl.data_urlencode, Data::Encoded),
        (&curl.json, Data::Json),
    ];
    let mut items: Vec<_> = lists
        .into_iter()
        .flat_map(|(list, kind)| list.iter().map(move |item| (item.mark, kind, &item.value)))
        .collect();
    items.sort();
    let mut joined = None::<Vec<u8>>;
    for (_, kind, text) in items {
        let piece = match kind {
            Data::Text if text.starts_with(b"@") => read(cx, &text[1..]).await?.replace("\n", "").replace("\r", ""),
            Data::Text | Data::Raw => text.to_vec(),
            Data::Binary | Data::Json => inline_or_file(cx, text).await?,
            Data::Encoded => url_encoded(cx, text).await?,
        };
        let joined = joined.get_or_insert_default();
        joined.extend((!joined.is_empty() && kind != Data::Json).then_some(b'&').into_iter().chain(piece));
    }
    Ok(joined)
}

async fn url_encoded(cx: &Context, item: &[u8]) -> Result<Vec<u8>> {
    let (name, content) = match (item.split_once_str("="), item.split_once_str("@")) {
        (Some((name, text)), _) => (name, text.to_vec()),
        (None, Some((name, file))) => (name, read(cx, file).await?),
        (None, None) => (&b""[..], item.to_vec()),
    };
    Ok([name, if name.is_empty() { b"" } else { b"=" }, percent_encode(&content).as_bytes()].concat())
}

fn percent_encode(text: &[u8]) -> String {
    let encode = |&byte: &u8| match byte {
        b' ' => "+".into(),
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).into(),
        _ => format!("%{byte:02X}"),
    };
    text.iter().map(encode).collect()
}

async fn multipart(cx: &Context, fields: &[BString], boundary: &str) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    for field in fields {
        body.extend(format!("--{boundary}\r\n").bytes().chain(part(cx, field).await?).chain(*b"\r\n"));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok(body)
}

async fn part(cx: &Context, field: &[u8]) -> Result<Vec<u8>> {
    let (name, rest) =
        field.split_once_str("=").ok_or_else(|| Error::Usage(format!("the field {} has no `=`", quote(field))))?;
    let setting = |key: &str| rest.split_once_str(key).and_then(|(_, after)| after.split_str(";").next());
    let value =
        &rest[..[";type=", ";filename="].into_iter().filter_map(|key| rest.find(key)).min().unwrap_or(rest.len())];
    let unquoted = |text: &'_ [u8]| {
        text.strip_prefix(b"\"").and_then(|inside| inside.strip_suffix(b"\"")).unwrap_or(text).to_vec()
    };
    let upload = value.strip_prefix(b"@").map(unquoted);
    let content = match upload.clone().or(value.strip_prefix(b"<").map(unquoted)) {
        Some(file) => read(cx, &file).await?,
        None => unquoted(value),
    };
    let escaped = |text: &[u8]| text.to_str_lossy().replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut head = format!("Content-Disposition: form-data; name=\"{}\"", escaped(name));
    head.extend(
        setting(";filename=")
            .or(upload.as_deref().map(path::basename))
            .map(|file| format!("; filename=\"{}\"", escaped(file))),
    );
    let guess = |file: &Vec<u8>| {
        MEDIA_TYPES
            .iter()
            .find(|(ending, _)| file.ends_with_str(ending))
            .map_or("application/octet-stream", |(_, known)| known)
            .as_bytes()
    };
    head.extend(
        setting(";type=")
            .or(upload.as_ref().map(guess))
            .map(|media_type| format!("\r\nContent-Type: {}", escaped(media_type))),
    );
    Ok([head.as_bytes(), b"\r\n\r\n", &content].concat())
}
