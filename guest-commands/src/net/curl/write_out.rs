//! The format of `curl -w`.

use guest_toolkit::prelude::*;

use crate::net::client;
use guest_kernel::protocol::http::{Request, Response};
use std::time::Duration;

pub struct Facts<'a> {
    pub request: &'a Request,
    /// With status 0 if there was none.
    pub response: &'a Response,
    /// Of as much of the body as has come.
    pub size: u64,
    pub elapsed: Duration,
    pub output: &'a [u8],
    pub message: String,
}

pub fn print(cx: &Context, mut rest: &[u8], facts: &Facts) -> Result {
    let mut is_for_stderr = false;
    while let Some(&byte) = rest.first() {
        let enclosed = |opening: &str| rest.strip_prefix(opening.as_bytes())?.split_once_str("}");
        let (text, after) = match rest {
            [b'\\', letter, after @ ..] if let Some(index) = b"nrt".find_byte(*letter) => {
                (vec![b"\n\r\t"[index]], after)
            }
            [b'%', b'%', after @ ..] => (vec![b'%'], after),
            _ if let Some((name, after)) = enclosed("%header{") => {
                (client::header(facts.response, &name.to_str_lossy()).unwrap_or_default().to_vec(), after)
            }
            _ if let Some((name @ (b"stdout" | b"stderr"), after)) = enclosed("%{") => {
                is_for_stderr = name == b"stderr";
                (Vec::new(), after)
            }
            _ if let Some((name, after)) = enclosed("%{") => (variable(cx, name, facts)?.into(), after),
            _ => (vec![byte], &rest[1..]),
        };
        if is_for_stderr {
            cx.write_stderr(text)
        } else {
            cx.stdout.push(text)
        }
        rest = after;
    }
    Ok(())
}

fn variable(
    cx: &Context,
    name: &[u8],
    Facts { request, response, size, elapsed, output, message }: &Facts,
) -> Result<String> {
    let header = |name| client::header(response, name).unwrap_or_default().to_str_lossy().into_owned();
    Ok(match name {
        b"http_code" | b"response_code" => format!("{:03}", response.status),
        b"content_type" => header("content-type"),
        b"redirect_url" if (300..400).contains(&response.status) => absolute(&response.url, &header("location")),
        b"redirect_url" => String::new(),
        b"num_redirects" => response.redirects.to_string(),
        b"url" => request.url.clone(),
        b"url_effective" => response.url.clone(),
        b"method" => request.method.clone(),
        b"size_download" => size.to_string(),
        b"size_upload" => request.body.len().to_string(),
        b"time_total" => format!("{:.6}", elapsed.as_secs_f64()),
        b"filename_effective" => output.to_str_lossy().into(),
        b"exitcode" => cx.status().to_string(),
        b"errormsg" => message.split_once(") ").unwrap_or_default().1.into(),
        _ => fail!(
            "unknown --write-out variable: {}; http_code, time_total and size_download are among those known",
            quote(name)
        ),
    })
}

fn absolute(base: &str, location: &str) -> String {
    let origin_end = base.match_indices('/').nth(2).map_or(base.len(), |(index, _)| index);
    let directory_end = base.split('?').next().and_then(|path| path.rfind('/')).unwrap_or(0).max(origin_end);
    match location.strip_prefix('/') {
        _ if location.is_empty() || location.contains("://") => location.into(),
        Some(path) => format!("{}/{path}", &base[..origin_end]),
        None => format!("{}/{location}", &base[..directory_end]),
    }
}
