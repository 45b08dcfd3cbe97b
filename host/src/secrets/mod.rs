//! Masks secrets in whatever enters a sandbox or its audit log.
//!
//! A mask is as long as what it hides, so lengths and offsets stay true.

mod plain;
#[cfg(feature = "http")]
mod stream;
mod unwrapped;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem::Finder;
use serde_bytes::ByteBuf;
use serde_json::Value;
use wardian_protocol::json::{Token, tokens};

use crate::hex;
use plain::{MIN_MASKED, is_too_plain_to_mask};
#[cfg(feature = "http")]
pub(crate) use stream::StreamMask;
use unwrapped::{MAX_ESCAPE, Unwrapped};

/// A shorter part of a secret is too likely to be ordinary text as well.
const MIN_KEY: usize = 16;
/// Six bytes for a character that is escaped, and two for its share of a line break and indentation.
const MAX_SPREAD: usize = 8;

#[derive(Default)]
pub(crate) struct Secrets {
    /// Each secret as it is, and as it would stand in base64, hex, a URL or a JSON string. Longest first.
    forms: Vec<Finder<'static>>,
    /// The same, as they would stand in [`Unwrapped`] text.
    unwrapped_forms: Vec<Finder<'static>>,
}

impl Secrets {
    /// Leaves out any that is so short or plain that masking it would overwrite ordinary data.
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let parts = secrets.flat_map(parts).filter(|part| !is_too_plain_to_mask(part));
        let forms: Vec<String> = parts.flat_map(|part| Vec::from_iter(forms(&part))).collect();
        // What looks like an escape in a secret is decoded with the rest, unless it was itself escaped.
        let unwrapped = forms.iter().flat_map(|form| {
            let joined: String = form.split(['\r', '\n']).map(str::trim_start).collect();
            [joined.into_bytes(), Unwrapped::of(form.as_bytes()).text]
        });
        let unwrapped_forms = finders(unwrapped.filter(|form| form.len() >= MIN_MASKED).collect());
        Self { forms: finders(forms.into_iter().map(String::into_bytes).collect()), unwrapped_forms }
    }

    fn longest(&self) -> usize {
        self.forms.first().map_or(0, |longest| longest.needle().len())
    }

    /// How far a secret can reach beyond a piece of data that holds a part of it.
    pub fn reach(&self) -> usize {
        self.longest() * MAX_SPREAD + MAX_ESCAPE
    }

    pub fn are_in(&self, data: &[u8]) -> bool {
        let are_wrapped = || !self.is_empty() && self.mask_unwrapped(&Unwrapped::of(data)).is_some();
        self.forms.iter().any(|form| form.find(data).is_some()) || are_wrapped()
    }

    pub fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    /// Overwrites each with as many `*`, so that lengths stay true.
    pub fn mask(&self, data: Vec<u8>) -> Vec<u8> {
        if self.is_empty() {
            return data;
        }
        let masked = self.mask_unwrapped(&Unwrapped::of(&data));
        self.mask_plain(data, masked)
    }

    /// `unwrapped` is what [`Secrets::mask_unwrapped`] made of the same data.
    fn mask_plain(&self, mut data: Vec<u8>, unwrapped: Option<Vec<u8>>) -> Vec<u8> {
        for form in &self.forms {
            let mut start = 0;
            while let Some(found) = form.find(&data[start..]) {
                let end = start + found + form.needle().len();
                data[start + found..end].fill(b'*');
                start = end;
            }
        }
        copy_stars(&unwrapped.unwrap_or_default(), &mut data);
        data
    }

    /// Masks those that escapes or line breaks may hide. `None` if there are none.
    fn mask_unwrapped(&self, unwrapped: &Unwrapped) -> Option<Vec<u8>> {
        if !unwrapped.differs() {
            return None;
        }
        let mut is_secret = None;
        for form in &self.unwrapped_forms {
            for start in form.find_iter(&unwrapped.text) {
                let marks = is_secret.get_or_insert_with(|| vec![false; unwrapped.text.len()]);
                marks[start..start + form.needle().len()].fill(true);
            }
        }
        Some(unwrapped.masked(&is_secret?))
    }

    pub fn mask_text(&self, text: String) -> String {
        String::from_utf8(self.mask(text.into_bytes())).unwrap_or_default()
    }

    /// Masks each string and number by itself, so that no escape hides a secret and no mask breaks the syntax.
    pub fn mask_json(&self, json: Vec<u8>) -> Vec<u8> {
        if self.is_empty() {
            return json;
        }
        let (is_in_sight, mut masked) = (self.are_in(&json), Vec::with_capacity(json.len()));
        for token in tokens(&json) {
            // Read as bytes, a string may hold half of a surrogate pair.
            let value = match token {
                Token::String(text) if is_in_sight || text.contains(&b'\\') => serde_json::from_slice(text).ok(),
                Token::Word(text) if is_in_sight => Some(ByteBuf::from(text)),
                _ => None,
            };
            match value.filter(|value| self.are_in(value)) {
                Some(value) => {
                    let text = Value::from(String::from_utf8_lossy(&self.mask(value.into_vec())));
                    masked.extend(text.to_string().bytes());
                }
                None => masked.extend_from_slice(token.text()),
            }
        }
        masked
    }
}

/// Longest first.
fn finders(mut forms: Vec<Vec<u8>>) -> Vec<Finder<'static>> {
    forms.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
    forms.dedup();
    forms.iter().map(|form| Finder::new(form).into_owned()).collect()
}

/// Adds what is masked in one copy of some data to another.
fn copy_stars(from: &[u8], to: &mut [u8]) {
    to.iter_mut().zip(from).filter(|(_, from)| **from == b'*').for_each(|(byte, _)| *byte = b'*');
}

/// A secret, and the pieces of it that may be repeated alone.
fn parts(secret: &str) -> Vec<String> {
    // Logs are masked line by line.
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= MIN_KEY);
    let password = secret.rsplit_once('@').and_then(|(user, _)| Some(user.rsplit_once(':')?.1));
    let password = password.filter(|password| !password.starts_with("//"));
    let mut parts: Vec<_> = lines.chain(password).chain([secret]).map(String::from).collect();
    if let Ok(url) = url::Url::parse(secret) {
        let keys = url.path().split('/').map(String::from).chain(url.query_pairs().map(|(_, value)| value.into()));
        parts.extend(keys.filter(|key| key.len() >= MIN_KEY && key.contains(|c: char| c.is_ascii_digit())));
        parts.extend(url.password().map(String::from));
        parts.push(url.into());
    }
    parts
}

fn forms(secret: &str) -> impl Iterator<Item = String> {
    let json = Value::from(secret).to_string();
    let json = json[1..json.len() - 1].to_owned();
    let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let in_hex = hex(secret.as_bytes());
    // Inside longer base64 it may start at any of three offsets. The characters at each end depend on its neighbours.
    let in_base64 = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].into_iter().flat_map(move |alphabet| {
        (0..3).map(move |offset: usize| {
            let text = alphabet.encode([&[0; 2][..offset], secret.as_bytes()].concat());
            text.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).unwrap_or_default().to_owned()
        })
    });
    [secret.into(), json.replace('/', "\\/"), json, in_url.replace('+', "%20"), in_url, in_hex.to_uppercase(), in_hex]
        .into_iter()
        .chain(in_base64)
}
