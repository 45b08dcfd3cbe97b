//! Tells addresses on the public internet from all others. The ranges are IANA's special-purpose ones.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [169, 254, ..]
            | [172, 16..=31, ..]
            | [192, 0, 0 | 2, _]
            | [192, 88, 99, _]
            | [192, 168, ..]
            | [198, 18 | 19, ..]
            | [198, 51, 100, _]
            | [203, 0, 113, _]
            // Not special to IANA, but it is the host's own agent on Azure.
            | [168, 63, 129, 16]
    );
    !is_special
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_public_v4(Ipv4Addr::from((u32::from(high) << 16) | u32::from(low)));
    match address.segments() {
        // NAT64 and 6to4 carry an IPv4 address.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use url::{Host, Url};

    fn is_public(host: &str) -> bool {
        match Url::parse(&format!("http://{host}/")).unwrap().host().unwrap() {
            Host::Ipv4(address) => super::is_public(address.into()),
            Host::Ipv6(address) => super::is_public(address.into()),
            Host::Domain(name) => panic!("{name} was not read as an address"),
        }
    }

    #[test]
    fn private_ranges_are_known_in_every_spelling() {
        let private = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 \
            100.64.0.1 224.0.0.1 255.255.255.255 [::] [::1] [fe80::1] [fd00:ec2::254] [ff02::1] [::ffff:127.0.0.1] \
            [::ffff:a9fe:a9fe] [::127.0.0.1] [64:ff9b::10.0.0.1] [2002:c0a8:1::] [2001::1]";
        for host in private.split_whitespace() {
            assert!(!is_public(host), "{host}");
        }
        for host in ["1.1.1.1", "172.32.0.1", "[2606:4700::1111]", "[::ffff:8.8.8.8]", "[64:ff9b::8.8.8.8]"] {
            assert!(is_public(host), "{host}");
        }
    }
}
