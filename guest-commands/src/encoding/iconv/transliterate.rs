//! ASCII stand-ins for accented Latin letters and common signs.

const ACCENTED: &str = "\
    ÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖÙÚÛÜÝàáâãäåçèéêëìíîïñòóôõöùúûüýÿĀāĂăĄąĆćĈĉĊċČčĎďĒēĔĕĖėĘęĚěĜĝĞğĠġĢģĤĥĨĩĪīĬĭĮįİĴĵ\
    ĶķĹĺĻļĽľŃńŅņŇňŌōŎŏŐőŔŕŖŗŘřŚśŜŝŞşŠšŢţŤťŨũŪūŬŭŮůŰűŲųŴŵŶŷŸŹźŻżŽžȘșȚțØøĐđÐðŁłıĦħ×";
const PLAIN: &str = "\
    AAAAAACEEEEIIIINOOOOOUUUUYaaaaaaceeeeiiiinooooouuuuyyAaAaAaCcCcCcCcDdEeEeEeEeEeGgGgGgGgHhIiIiIiIiIJj\
    KkLlLlLlNnNnNnOoOoOoRrRrRrSsSsSsSsTtTtUuUuUuUuUuUuWwYyYZzZzZzSsTtOoDdDdLliHhx";
const OTHERS: &[(&str, &str)] = &[
    ("ß", "ss"),
    ("Æ", "AE"),
    ("æ", "ae"),
    ("Œ", "OE"),
    ("œ", "oe"),
    ("Þ", "TH"),
    ("þ", "th"),
    ("ﬁ", "fi"),
    ("ﬂ", "fl"),
    ("‘’′", "'"),
    ("“”", "\""),
    ("„", ",,"),
    ("«", "<<"),
    ("»", ">>"),
    ("‐‑‒–−", "-"),
    ("—", "--"),
    ("…", "..."),
    ("•", "o"),
    ("·", "."),
    ("\u{A0}\u{2009}\u{202F}", " "),
    ("\u{FEFF}\u{200B}", ""),
    ("€", "EUR"),
    ("£", "GBP"),
    ("¥", "JPY"),
    ("¢", "c"),
    ("©", "(C)"),
    ("®", "(R)"),
    ("™", "(TM)"),
    ("→", "->"),
    ("←", "<-"),
    ("≤", "<="),
    ("≥", ">="),
    ("±", "+/-"),
    ("µ", "u"),
    ("²", "2"),
    ("³", "3"),
    ("¡", "!"),
];

pub fn to_ascii(character: char) -> &'static str {
    match ACCENTED.chars().position(|accented| accented == character) {
        Some(index) => &PLAIN[index..=index],
        None if ('\u{300}'..'\u{370}').contains(&character) => "",
        None => OTHERS.iter().find(|(signs, _)| signs.contains(character)).map_or("?", |(_, plain)| plain),
    }
}
