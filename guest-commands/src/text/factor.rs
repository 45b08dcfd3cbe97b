//! `factor`.

use guest_toolkit::prelude::*;

use crate::common::operands::curly;

/// Print the prime factors of each NUMBER below 2^64, or of the numbers on standard input.
#[derive(Args)]
pub struct Factor {
    /// Print repeated factors as powers.
    #[flag(short = 'h', long)]
    exponents: bool,
    #[operands(value = "NUMBER")]
    numbers: Vec<BString>,
}

impl Command for Factor {
    async fn run(self, cx: &Context) -> Result {
        for text in &self.numbers {
            self.print(cx, text).await?;
        }
        let Some(mut input) = self.numbers.is_empty().then(|| cx.stdin()).transpose()? else { return Ok(()) };
        while let Some(line) = input.next_line(b'\n').await? {
            for text in line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
                self.print(cx, text).await?;
            }
        }
        Ok(())
    }
}

impl Factor {
    async fn print(&self, cx: &Context, text: &[u8]) -> Result {
        let Ok(number) = u64::from_arg(text) else {
            let is_large = !text.is_empty() && text.iter().all(u8::is_ascii_digit);
            cx.report(format_args!(
                "{} is {}",
                curly(text),
                if is_large { "too large" } else { "not a valid positive integer" }
            ));
            return Ok(());
        };
        cx.stdout.push_count(number, 0);
        cx.stdout.push_byte(b':');
        for same in factors(number).chunk_by(|one, other| self.exponents && one == other) {
            cx.stdout.push_byte(b' ');
            cx.stdout.push_count(same[0], 0);
            if same.len() > 1 {
                write!(cx.stdout, "^{}", same.len());
            }
        }
        cx.tick(1 << (number.max(1).ilog2() / 4)).await;
        cx.stdout.write_all(b"\n").await
    }
}

const WITNESSES: [u64; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];

/// An odd prime. A number is its multiple if that times `inverse` is at most `most`, and the product is then the quotient.
#[derive(Clone, Copy)]
struct Trial {
    prime: u64,
    inverse: u64,
    most: u64,
}

/// The odd primes below about 5,000.
static TRIALS: [Trial; 672] = {
    let (mut trials, mut count, mut prime) = ([Trial { prime: 0, inverse: 0, most: 0 }; 672], 0, 3);
    while count < trials.len() {
        let mut earlier = 0;
        while earlier < count && trials[earlier].prime.pow(2) < prime && prime % trials[earlier].prime != 0 {
            earlier += 1;
        }
        if earlier == count || prime % trials[earlier].prime != 0 {
            // Newton's method, modulo 2^64.
            let mut inverse: u64 = prime;
            while inverse.wrapping_mul(prime) != 1 {
                inverse = inverse.wrapping_mul(2u64.wrapping_sub(inverse.wrapping_mul(prime)));
            }
            trials[count] = Trial { prime, inverse, most: u64::MAX / prime };
            count += 1;
        }
        prime += 2;
    }
    trials
};

fn factors(number: u64) -> Vec<u64> {
    let twos = number.max(1).trailing_zeros();
    let (mut found, mut rest) = (Vec::with_capacity(16), number >> twos);
    found.resize(twos as usize, 2);
    // Most primes divide nothing, and each turn of a loop pays for a look at the deadline.
    for group in TRIALS.as_chunks::<8>().0 {
        if group[0].prime * group[0].prime > rest {
            found.extend((rest > 1).then_some(rest));
            return found;
        }
        if !group.iter().any(|trial| rest.wrapping_mul(trial.inverse) <= trial.most) {
            continue;
        }
        for &Trial { prime, inverse, most } in group {
            while rest.wrapping_mul(inverse) <= most {
                found.push(prime);
                rest = rest.wrapping_mul(inverse);
            }
        }
    }
    let mut pending = Vec::from_iter((rest > 1).then_some(rest));
    while let Some(number) = pending.pop() {
        match (!is_prime(number)).then(|| (1..).find_map(|seed| divisor(number, seed))).flatten() {
            Some(divisor) => pending.extend([divisor, number / divisor]),
            None => found.push(number),
        }
    }
    found.sort_unstable();
    found
}

fn multiply(one: u64, other: u64, modulus: u64) -> u64 {
    // WebAssembly has no instructions for 128 bits.
    if (one | other) >> 32 == 0 {
        return one * other % modulus;
    }
    (u128::from(one) * u128::from(other) % u128::from(modulus)) as u64
}

/// Miller-Rabin, which these witnesses make exact for 64 bits, and the first five of them for 40.
fn is_prime(number: u64) -> bool {
    let twos = (number - 1).trailing_zeros();
    let needed = if number.ilog2() < 40 { 5 } else { WITNESSES.len() };
    WITNESSES.into_iter().take(needed).all(|witness| {
        let power = (twos..=number.ilog2()).rev().fold(1, |power, bit| {
            let square = multiply(power, power, number);
            if (number - 1) >> bit & 1 == 1 { multiply(square, witness, number) } else { square }
        });
        power == 1
            || std::iter::successors(Some(power), |&power| Some(multiply(power, power, number)))
                .take(twos as usize)
                .any(|power| power == number - 1)
    })
}

/// Pollard's rho, which fails for some seeds.
fn divisor(number: u64, seed: u64) -> Option<u64> {
    let step = |value: u64| multiply(value, value, number).wrapping_add(seed) % number;
    let (mut slow, mut fast) = (2, 2);
    loop {
        (slow, fast) = (step(slow), step(step(fast)));
        let (mut common, mut rest) = (number, slow.abs_diff(fast));
        while rest > 0 {
            (common, rest) = (rest, common % rest);
        }
        if common > 1 {
            return (common < number).then_some(common);
        }
    }
}
