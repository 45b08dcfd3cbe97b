//! URLs, dates and time zones.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rquickjs::convert::List;
use url::{Url, quirks};

use super::Group;
use super::call::{Call, Outcome};

pub const FUNCTIONS: Group = &[
    ("parseUrl", |call| {
        let base = call.get::<Option<String>>(1)?.map(|base| Url::parse(&base)).transpose();
        let text = call.text(0)?;
        call.give(base.and_then(|base| Url::options().base_url(base.as_ref()).parse(&text)).ok().as_ref().map(parts))
    }),
    ("changeUrl", change_url),
    ("punycode", |call| {
        let convert = if call.get(1)? { idna::punycode::encode_str } else { idna::punycode::decode_to_string };
        call.give(convert(&call.text(0)?))
    }),
    ("readDate", |call| call.give(super::dates::parse(&call.text(0)?).map(List))),
    ("zoneAt", zone_at),
];

fn parts(url: &Url) -> Vec<String> {
    let readers = [
        quirks::protocol,
        quirks::username,
        quirks::password,
        quirks::host,
        quirks::hostname,
        quirks::port,
        quirks::pathname,
        quirks::search,
        quirks::hash,
    ];
    [url.to_string(), quirks::origin(url)].into_iter().chain(readers.map(|read| read(url).into())).collect()
}

/// `(href, part, value)`. As the standard says, a value that does not fit is ignored.
fn change_url<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (Ok(mut url), value) = (Url::parse(&call.text(0)?), call.text(2)?) else { return call.give(()) };
    match &*call.bytes(1)? {
        b"protocol" => _ = quirks::set_protocol(&mut url, &value),
        b"username" => _ = quirks::set_username(&mut url, &value),
        b"password" => _ = quirks::set_password(&mut url, &value),
        b"host" => _ = quirks::set_host(&mut url, &value),
        b"hostname" => _ = quirks::set_hostname(&mut url, &value),
        b"port" => _ = quirks::set_port(&mut url, &value),
        b"pathname" => quirks::set_pathname(&mut url, &value),
        b"search" => quirks::set_search(&mut url, &value),
        _ => quirks::set_hash(&mut url, &value),
    }
    call.give(parts(&url))
}

/// `(zone, milliseconds)`: gives the offset in seconds, the abbreviation, whether it is summer time, and the zone's name.
fn zone_at<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let Ok(zone) = TimeZone::get(&call.text(0)?) else { return call.give(()) };
    let time = call.get::<f64>(1)? as i64;
    let nearest = if time < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let info = zone.to_offset_info(Timestamp::from_millisecond(time).unwrap_or(nearest));
    call.give(List((info.offset().seconds(), info.abbreviation(), info.dst().is_dst(), zone.iana_name())))
}
