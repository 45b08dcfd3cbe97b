//! "This origin, under this path."

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::InvalidRule;

/// The URLs with one scheme, host and port, whose path starts with given whole segments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UrlScope {
    base: Url,
}

impl UrlScope {
    pub fn new(base: &str) -> Result<Self, InvalidRule> {
        let invalid = |why: &str| InvalidRule::new(format!("{base:?} {why}"));
        let base = Url::parse(base).map_err(|_| invalid("is not a URL, such as \"https://api.example.com/v1/\""))?;
        if !matches!(base.scheme(), "http" | "https") {
            return Err(invalid("must start with http:// or https://"));
        }
        if has_credentials(&base) || base.query().is_some() || base.fragment().is_some() || base.as_str().contains('*')
        {
            return Err(invalid("must be only a scheme, host, port and path, with no wildcards"));
        }
        Ok(Self { base })
    }

    pub fn base(&self) -> &Url {
        &self.base
    }

    pub fn contains(&self, url: &Url) -> bool {
        let directory = self.base.path().trim_end_matches('/');
        let rest = url.path().strip_prefix(directory).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        url.scheme() == self.base.scheme()
            && url.origin() == self.base.origin()
            && !has_credentials(url)
            && rest.is_some_and(|rest| directory.is_empty() || !may_climb(rest))
    }

    /// Whether some server might take `url` for one of these. It errs towards yes, as [`UrlScope::contains`] does towards no.
    pub fn may_contain(&self, url: &Url) -> bool {
        let host = |url: &Url| url.host_str().map(|host| host.trim_end_matches('.').to_owned());
        let (Some(names), Some(base)) = (plain_segments(url.path()), plain_segments(self.base.path())) else {
            return host(url) == host(&self.base);
        };
        let is_same_port =
            url.port() == self.base.port() || url.port_or_known_default() == self.base.port_or_known_default();
        host(url) == host(&self.base) && is_same_port && names.starts_with(&base)
    }

    /// For text that some other parser will read: refuses the spellings on which parsers disagree.
    pub(crate) fn contains_text(&self, text: &str) -> bool {
        let origin = self.base.origin().ascii_serialization();
        let starts_plainly =
            text.split_at_checked(origin.len()).is_some_and(|(start, _)| start.eq_ignore_ascii_case(&origin));
        let path = text.split(['?', '#']).next().unwrap_or_default();
        starts_plainly
            && !text.contains(|c: char| c == '\\' || c.is_control() || c.is_whitespace())
            && !may_climb(path)
            && Url::parse(text).is_ok_and(|url| self.contains(&url))
    }
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn may_climb(path: &str) -> bool {
    plain_segments(path).is_none()
}

/// The names that a server finds in `path` if it decodes it again and again, drops `;parameters` and ignores case.
/// `None` if it might find a `..`.
fn plain_segments(path: &str) -> Option<Vec<String>> {
    const MAX_DECODINGS: usize = 8;
    let mut path = path.to_owned();
    for _ in 0..=MAX_DECODINGS {
        let decoded = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        if decoded == path {
            let segments = path.split(['/', '\\']).filter_map(|segment| segment.split([';', '\0']).next());
            let names = segments.filter(|segment| !matches!(*segment, "" | "."));
            return names.map(|name| (name != "..").then(|| name.to_lowercase())).collect();
        }
        path = decoded;
    }
    None
}

impl fmt::Display for UrlScope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.base.fmt(formatter)
    }
}
