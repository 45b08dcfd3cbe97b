//! A printf format that has exactly one conversion.

use guest_toolkit::prelude::*;

use super::operands::curly;
use guest_text::cformat::Spec;

pub struct Template {
    pub before: Vec<u8>,
    pub spec: Spec,
    pub after: Vec<u8>,
}

impl Template {
    /// `conversions` are the letters that are allowed.
    pub fn parse(format: &[u8], conversions: &[u8]) -> Result<Template> {
        let (before, rest) = split_at_conversion(format);
        let rest = rest.ok_or_else(|| format!("format {} has no % directive", curly(format)))?;
        let (spec, length) = Spec::parse(rest).map_err(|_| format!("format {} ends in %", curly(format)))?;
        if !conversions.contains(&spec.conversion) || spec.width_from_argument || spec.precision_from_argument {
            fail!("format {} has unknown %{} directive", curly(format), char::from(spec.conversion));
        }
        match split_at_conversion(&rest[length..]) {
            (after, None) => Ok(Template { before, spec, after }),
            _ => fail!("format {} has too many % directives", curly(format)),
        }
    }

    /// Appends the text around the conversion, and whatever `convert` makes of that.
    pub fn write(&self, out: &mut Vec<u8>, convert: impl FnOnce(&Spec, &mut Vec<u8>)) {
        out.extend(&self.before);
        convert(&self.spec, out);
        out.extend(&self.after);
    }
}

/// The plain text that `format` begins with, and what follows the `%` that ends it.
fn split_at_conversion(mut format: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte == b'%' {
            let Some(rest) = format.strip_prefix(b"%") else { return (text, Some(format)) };
            format = rest;
        }
        text.push(byte);
    }
    (text, None)
}
