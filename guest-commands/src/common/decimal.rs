//! Exact decimal numbers of up to 38 digits, for `seq` and `numfmt`.

/// The value is `units / 10^scale`.
#[derive(Clone, Copy)]
pub struct Decimal {
    pub units: i128,
    pub scale: u32,
}

impl Decimal {
    /// Reads `-1.50`, `2e3` or `0x1F`. The scale is the number of decimals as written.
    pub fn parse(text: &str) -> Option<Decimal> {
        if let Some(digits) = text.strip_prefix("0x") {
            return Some(Decimal { units: i128::from_str_radix(digits, 16).ok()?, scale: 0 });
        }
        if let Ok(whole) = text.parse::<i64>() {
            return Some(Decimal { units: whole.into(), scale: 0 });
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let units: i128 = [whole, fraction].concat().parse().ok().filter(|_| !fraction.starts_with(['+', '-']))?;
        let scale = i32::try_from(fraction.len())
            .ok()?
            .checked_sub(exponent.parse().ok()?)
            .filter(|scale| (-38..=38).contains(scale))?;
        Some(Decimal { units: units.checked_mul(10_i128.pow((-scale).max(0) as u32))?, scale: scale.max(0) as u32 })
    }

    /// The same value in units of a scale that is no smaller.
    pub fn units_at(self, scale: u32) -> Option<i128> {
        match scale.checked_sub(self.scale)? {
            0 => Some(self.units),
            more => self.units.checked_mul(10_i128.checked_pow(more)?),
        }
    }

    pub fn to_float(self) -> f64 {
        self.to_string().parse().unwrap_or_default()
    }
}

impl std::fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut digits = format!("{:01$}", self.units.unsigned_abs(), self.scale as usize + 1);
        if self.scale > 0 {
            digits.insert(digits.len() - self.scale as usize, '.');
        }
        formatter.pad_integral(self.units >= 0, "", &digits)
    }
}
