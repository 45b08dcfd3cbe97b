//! Masks credentials in whatever comes back.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use memchr::memmem::Finder;

use crate::hex;

/// An encoded form shorter than this would match by chance.
const MIN_ENCODED: usize = 8;

/// Each secret as it is, and as it would stand in base64, hex, a URL or a JSON string.
pub(crate) struct Secrets(Vec<Finder<'static>>);

impl Secrets {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let forms =
            secrets.flat_map(|secret| encoded(secret).filter(|form| form.len() >= MIN_ENCODED).chain([secret.into()]));
        let mut forms: Vec<String> = forms.collect();
        forms.sort_by(|left, right| right.len().cmp(&left.len()).then(left.cmp(right)));
        forms.dedup();
        Self(forms.iter().map(|form| Finder::new(form).into_owned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Overwrites each with as many `*`, so that lengths stay true.
    pub fn mask(&self, mut data: Vec<u8>) -> Vec<u8> {
        for form in &self.0 {
            let mut start = 0;
            while let Some(found) = form.find(&data[start..]) {
                let end = start + found + form.needle().len();
                data[start + found..end].fill(b'*');
                start = end;
            }
        }
        data
    }

    pub fn mask_text(&self, text: String) -> String {
        String::from_utf8(self.mask(text.into_bytes())).unwrap_or_default()
    }
}

fn encoded(secret: &str) -> impl Iterator<Item = String> {
    let json = serde_json::Value::from(secret).to_string();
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
    [json.replace('/', "\\/"), json, in_url.replace('+', "%20"), in_url, in_hex.to_uppercase(), in_hex]
        .into_iter()
        .chain(in_base64)
}
