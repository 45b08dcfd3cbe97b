//! The requests that `curl` and `wget` would make.

use guest_kernel::protocol::check::Item;

use super::{Checker, Known};
use crate::text::show;

/// The short options that take a value, which is then no URL.
const CURL_VALUES: &[u8] = b"AbcCdDeEFHKmoruTwxXyYz";
const WGET_VALUES: &[u8] = b"aeioOPtTUw";
/// Likewise, the long options whose value could look like a URL or be computed.
const LONG_VALUES: [&str; 16] = [
    "body-data",
    "cookie",
    "data",
    "form",
    "header",
    "json",
    "max-time",
    "method",
    "output",
    "post-",
    "proxy",
    "referer",
    "request",
    "upload-file",
    "user",
    "write-out",
];

impl Checker<'_> {
    pub(super) fn requests(&mut self, is_curl: bool, args: &[Known]) {
        let (mut implied, mut chosen, mut targets) = ("GET", None, Vec::new());
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let Some(option @ [b'-', _, ..]) = arg.as_deref() else {
                targets.push(arg);
                continue;
            };
            for (name, attached) in split_option(option, if is_curl { CURL_VALUES } else { WGET_VALUES }) {
                let value = attached.and_then(|text| {
                    if text.is_empty() { args.next().cloned().flatten() } else { Some(text.to_vec()) }
                });
                match &*show(name) {
                    "X" | "request" | "method" => chosen = Some(value.map(|method| show(&method).to_uppercase())),
                    "G" | "get" => chosen = chosen.or(Some(Some("GET".into()))),
                    "I" | "head" if is_curl => implied = "HEAD",
                    "spider" => implied = "HEAD",
                    "T" | "upload-file" if is_curl => implied = "PUT",
                    "d" | "F" | "json" if is_curl => implied = "POST",
                    long if ["data", "form", "post-"].iter().any(|start| long.starts_with(start)) => implied = "POST",
                    _ => {}
                }
            }
        }
        // A computed word may be `-X` as well as a URL.
        let method = chosen.unwrap_or_else(|| targets.iter().all(|target| target.is_some()).then(|| implied.into()));
        for target in targets {
            match target {
                Some(url) if url.windows(3).any(|part| part == b"://") => {
                    self.add(Item::Url { url: show(url).into(), method: method.clone() })
                }
                Some(_) => {}
                None => self.add(Item::Unknown("a computed URL or option".into())),
            }
        }
    }
}

/// The options in one word. One that takes a value comes with what is attached of it, which may be nothing.
fn split_option<'a>(option: &'a [u8], with_value: &[u8]) -> Vec<(&'a [u8], Option<&'a [u8]>)> {
    if let Some(long) = option.strip_prefix(b"--") {
        return vec![match memchr::memchr(b'=', long) {
            Some(equals) => (&long[..equals], Some(&long[equals + 1..])),
            None => (long, LONG_VALUES.iter().any(|start| long.starts_with(start.as_bytes())).then_some(&b""[..])),
        }];
    }
    let last = option.iter().position(|letter| with_value.contains(letter));
    (1..=last.unwrap_or(option.len() - 1))
        .map(|at| (&option[at..=at], (Some(at) == last).then(|| &option[at + 1..])))
        .collect()
}
