//! `dc`.
use std::rc::Rc;

use guest_toolkit::prelude::*;
use hashbrown::HashMap;

use super::number::{MAX_DIGITS, Number, Outcome};

const MAX_MACRO_DEPTH: usize = 1 << 18;

/// Calculate with any precision, in reverse Polish notation.
#[derive(Args)]
pub struct Dc {
    /// Run SCRIPT.
    #[flag(short = 'e', long, value = "SCRIPT")]
    expression: Vec<Placed<BString>>,
    /// Run the script in FILE.
    #[flag(short = 'f', long, value = "FILE")]
    file: Vec<Placed<BString>>,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Dc {
    async fn run(mut self, cx: &Context) -> Result {
        let mut scripts: Vec<_> = self.expression.iter().map(|it| (it.mark, it.value.to_vec())).collect();
        for Placed { mark, value } in &self.file {
            scripts.push((*mark, cx.reader(value).context(value)?.read_to_end().await?));
        }
        scripts.sort_by_key(|(mark, _)| *mark);
        let mut scripts: Vec<_> = scripts.into_iter().map(|(_, script)| script).collect();
        self.files.extend((scripts.is_empty() && self.files.is_empty()).then(|| "-".into()));
        for name in &self.files {
            scripts.push(cx.reader(name).context(name)?.read_to_end().await?);
        }
        let width = cx.env().get("DC_LINE_LENGTH").and_then(|text| text.to_str().ok()?.parse().ok());
        let mut machine = Machine {
            cx,
            stack: Vec::new(),
            registers: HashMap::new(),
            macros: vec![Macro { text: scripts.join(&b'\n').into(), position: 0, levels: 0 }],
            scale: 0,
            input_base: 10,
            output_base: 10,
            line_length: width.filter(|width| *width != 1).unwrap_or(70),
        };
        while let Some(command) = machine.next_command() {
            if let Err(problem) = machine.perform(command).await {
                cx.warn(problem.replace("Divide", "divide"));
            }
            let size = if let Some(Item::Number(top)) = machine.stack.last() { top.size() } else { 0 };
            cx.tick(2 + size as u32 / 8).await;
            cx.stdout.drain().await?;
        }
        Ok(())
    }
}

#[derive(Clone)]
enum Item {
    Number(Number),
    Text(Rc<[u8]>),
}

/// One level of a register's stack.
#[derive(Default)]
struct Level {
    item: Option<Item>,
    array: HashMap<i64, Item>,
}

struct Macro {
    text: Rc<[u8]>,
    position: usize,
    /// How many calls it stands for, as one in tail position takes its caller's place. None for the script itself.
    levels: u64,
}

struct Machine<'c> {
    cx: &'c Context,
    stack: Vec<Item>,
    registers: HashMap<u8, Vec<Level>>,
    macros: Vec<Macro>,
    scale: usize,
    input_base: usize,
    output_base: usize,
    line_length: usize,
}

fn count(number: usize) -> Item {
    Item::Number(number.into())
}

impl Machine<'_> {
    fn rest(&self) -> &[u8] {
        self.macros.last().map_or(b"", |running| &running.text[running.position..])
    }

    fn take(&mut self, length: usize) -> &[u8] {
        let Some(running) = self.macros.last_mut() else { return b"" };
        let start = running.position;
        running.position = (start + length).min(running.text.len());
        &running.text[start..running.position]
    }

    fn next_command(&mut self) -> Option<u8> {
        while self.rest().is_empty() {
            self.macros.pop()?;
        }
        self.take(1).first().copied()
    }

    fn name(&mut self) -> Outcome<u8> {
        self.take(1).first().copied().ok_or("unexpected EOF".into())
    }

    fn register(&mut self, name: u8) -> &mut Level {
        let levels = self.registers.entry(name).or_default();
        levels.resize_with(levels.len().max(1), Level::default);
        let top = levels.len() - 1;
        &mut levels[top]
    }

    fn pop(&mut self) -> Outcome<Item> {
        self.stack.pop().ok_or("stack empty".into())
    }

    /// Replaces the top `N` numbers, the lowest first, by what `operation` makes of them. An error leaves them.
    fn calculate<const N: usize, T>(&mut self, operation: impl FnOnce([&Number; N]) -> Outcome<T>) -> Outcome<T> {
        let start = self.stack.len().checked_sub(N).ok_or("stack empty")?;
        let numbers =
            self.stack[start..].iter().filter_map(|it| if let Item::Number(it) = it { Some(it) } else { None });
        let result = operation(numbers.collect::<Vec<_>>().try_into().or(Err("non-numeric value"))?)?;
        self.stack.truncate(start);
        Ok(result)
    }

    fn integer(&mut self) -> Outcome<i64> {
        self.calculate(|[number]| Ok(number.to_integer()))
    }

    async fn perform(&mut self, command: u8) -> Outcome<()> {
        match command {
            b' ' | b'\t' | b'\n' | b'\r' => {}
            b'#' => _ = self.take(self.rest().find_byte(b'\n').unwrap_or(self.rest().len())),
            b'p' | b'n' | b'P' | b'f' => self.print(command)?,
            b'c' => self.stack.clear(),
            b'r' => self.rotate(2),
            b'R' => self.integer().map(|count| self.rotate(count))?,
            b'k' => self.scale = self.setting(0, MAX_DIGITS, "scale must be a nonnegative number")?,
            b'i' => {
                self.input_base = self.setting(2, 16, "input base must be a number between 2 and 16 (inclusive)")?
            }
            b'o' => {
                self.output_base = self.setting(2, i32::MAX as usize, "output base must be a number greater than 1")?
            }
            b's' | b'S' | b':' => self.store(command)?,
            b'x' => self.pop().and_then(|item| self.call(item))?,
            b'<' | b'>' | b'=' | b'!' => self.branch(command)?,
            b'?' => {
                let (input, mut line) = (self.cx.file(0).map_err(|errno| errno.to_string())?, Vec::new());
                input.read_until(b'\n', &mut line, MAX_DIGITS).await.map_err(|errno| errno.to_string())?;
                self.call(Item::Text(line.into()))?;
            }
            b'q' if self.macros.iter().map(|running| running.levels).take(3).sum::<u64>() < 2 => self.macros.clear(),
            b'q' => self.leave(2),
            b'Q' => self.integer().map(|levels| self.leave(levels.max(0) as u64))?,
            _ => self.produce(command).map(|item| self.stack.push(item))?,
        }
        Ok(())
    }

    /// The commands that push something.
    fn produce(&mut self, command: u8) -> Outcome<Item> {
        let scale = self.scale;
        Ok(Item::Number(match command {
            b'0'..=b'9' | b'A'..=b'F' | b'.' | b'_' => self.number(command),
            b'[' => return Ok(Item::Text(self.text())),
            b'+' => self.calculate(|[left, right]| Ok(left.add(right)))?,
            b'-' => self.calculate(|[left, right]| Ok(left.add(&right.negated())))?,
            b'*' => self.calculate(|[left, right]| left.multiply(right, scale))?,
            b'/' => self.calculate(|[left, right]| left.divide(right, scale))?,
            b'%' => self.calculate(|[left, right]| left.remainder(right, scale))?,
            b'^' => self.calculate(|[left, right]| left.power(right.to_integer(), scale))?,
            b'v' => self.calculate(|[number]| number.square_root(scale))?,
            b'|' => self.calculate(modular_power)?,
            b'~' => {
                let (quotient, remainder) =
                    self.calculate(|[left, right]| Ok((left.divide(right, scale)?, left.remainder(right, scale)?)))?;
                self.stack.push(Item::Number(quotient));
                remainder
            }
            b'd' => return self.stack.last().cloned().ok_or("stack empty".into()),
            b'z' => self.stack.len().into(),
            b'K' => scale.into(),
            b'I' => self.input_base.into(),
            b'O' => self.output_base.into(),
            b'Z' | b'X' | b'a' => {
                return Ok(match (command, self.pop()?) {
                    (b'Z', Item::Number(number)) => count(number.units.magnitude().to_string().len()),
                    (b'Z', Item::Text(text)) => count(text.len()),
                    (b'X', Item::Number(number)) => count(number.scale),
                    (b'X', Item::Text(_)) => count(0),
                    (_, Item::Number(number)) => Item::Text([number.to_integer() as u8].into()),
                    (_, Item::Text(text)) => Item::Text(text[..text.len().min(1)].into()),
                });
            }
            b'l' => return self.name().map(|name| self.register(name).item.clone().unwrap_or(count(0))),
            b'L' => {
                let name = self.name()?;
                let top = self.registers.get_mut(&name).and_then(|levels| levels.pop()?.item);
                return top.ok_or(format!("stack register '{}' (0{name:o}) is empty", char::from(name)));
            }
            b';' => {
                let (name, index) = (self.name()?, self.integer()?);
                return Ok(self.register(name).array.get(&index).cloned().unwrap_or(count(0)));
            }
            _ => return Err(format!("'{}' (0{command:o}) unimplemented", char::from(command))),
        }))
    }

    fn number(&mut self, first: u8) -> Number {
        let mut digits = if first == b'_' { String::new() } else { char::from(first).into() };
        loop {
            match self.rest() {
                [b'\\', b'\n', ..] => _ = self.take(2),
                [b'.', ..] if digits.contains('.') => break,
                [b'0'..=b'9' | b'A'..=b'F' | b'.', ..] if digits.len() < MAX_DIGITS => {
                    digits.extend(self.take(1).iter().copied().map(char::from))
                }
                _ => break,
            }
        }
        let number = Number::parse(&digits, self.input_base as u32);
        if first == b'_' { number.negated() } else { number }
    }

    fn text(&mut self) -> Rc<[u8]> {
        let mut depth = 1;
        let end = self.rest().iter().position(|byte| {
            depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
            depth == 0
        });
        let text = self.take(end.unwrap_or(self.rest().len())).into();
        self.take(1);
        text
    }

    fn setting(&mut self, least: usize, most: usize, problem: &str) -> Outcome<usize> {
        usize::try_from(self.integer()?).ok().filter(|value| (least..=most).contains(value)).ok_or(problem.into())
    }

    fn rotate(&mut self, count: i64) {
        let start = self.stack.len().saturating_sub(usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX));
        match &mut self.stack[start..] {
            [] => {}
            top if count > 0 => top.rotate_left(1),
            top => top.rotate_right(1),
        }
    }

    fn store(&mut self, command: u8) -> Outcome<()> {
        let name = self.name()?;
        let index = (command == b':').then(|| self.integer()).transpose()?;
        match (self.pop()?, index) {
            (_, Some(..0)) => return Err("array index must be a nonnegative integer".into()),
            (item, Some(index)) => _ = self.register(name).array.insert(index, item),
            (item, None) if command == b's' => self.register(name).item = Some(item),
            (item, None) => {
                self.registers.entry(name).or_default().push(Level { item: Some(item), ..Level::default() })
            }
        }
        Ok(())
    }

    fn branch(&mut self, command: u8) -> Outcome<()> {
        let relation = match (command, self.rest()) {
            (b'!', [b'<' | b'>' | b'=', ..]) => self.name()?,
            (b'!', rest) => {
                self.take(rest.find_byte(b'\n').unwrap_or(rest.len()));
                return Err("running commands with ! is not supported".into());
            }
            _ => command,
        };
        let name = self.name()?;
        let ordering = self.calculate(|[below, top]| Ok(top.compare(below)))?;
        if (b"<=>"[(ordering as i8 + 1) as usize] == relation) == (command == b'!') {
            return Ok(());
        }
        let item = self.register(name).item.clone();
        self.call(item.unwrap_or(count(0)))
    }

    fn call(&mut self, item: Item) -> Outcome<()> {
        let Item::Text(text) = item else {
            self.stack.push(item);
            return Ok(());
        };
        let is_tail_call = self.macros.len() > 1 && self.rest().trim_ascii_start().is_empty();
        let replaced = self.macros.pop_if(|_| is_tail_call).map_or(0, |caller| caller.levels);
        if self.macros.len() == MAX_MACRO_DEPTH {
            self.macros.clear();
            self.cx.set_status(1);
            return Err("macros are nested too deeply".into());
        }
        self.macros.push(Macro { text, position: 0, levels: replaced + 1 });
        Ok(())
    }

    fn leave(&mut self, mut levels: u64) {
        while levels > 0
            && let Some(left) = self.macros.pop_if(|running| running.levels > 0)
        {
            levels = levels.saturating_sub(left.levels);
        }
    }

    fn print(&mut self, command: u8) -> Outcome<()> {
        match command {
            b'p' => self.show(self.stack.last().ok_or("stack empty")?, "\n"),
            b'f' => self.stack.iter().rev().for_each(|item| self.show(item, "\n")),
            _ => match self.pop()? {
                Item::Number(number) if command == b'P' => self.cx.stdout.push(number.units_at(0).to_bytes_be().1),
                item => self.show(&item, ""),
            },
        }
        Ok(())
    }

    fn show(&self, item: &Item, end: &str) {
        match item {
            Item::Text(text) => self.cx.stdout.push(text),
            Item::Number(number) => {
                let digits = number.show(self.output_base as u32);
                let lines: Vec<_> = digits.as_bytes().chunks(self.line_length.wrapping_sub(1)).collect();
                self.cx.stdout.push(lines.join(&b"\\\n"[..]));
            }
        }
        self.cx.stdout.push(end);
    }
}

fn modular_power([base, exponent, modulus]: [&Number; 3]) -> Outcome {
    /// One operation cannot be interrupted.
    const MAX_SIZE: u64 = 2500;
    let [base, exponent, modulus] = [base, exponent, modulus].map(|number| number.rescaled(0));
    if modulus.is_zero() || exponent.to_integer() < 0 {
        return Err(if modulus.is_zero() { "remainder by zero" } else { "negative exponent" }.into());
    }
    if exponent.size().max(modulus.size()) > MAX_SIZE {
        return Err(format!("the exponent and the modulus may have about {MAX_SIZE} digits"));
    }
    let magnitude = base.units.magnitude().modpow(exponent.units.magnitude(), modulus.units.magnitude());
    let result = Number { units: magnitude.into(), scale: 0 };
    Ok(if base.to_integer() < 0 && exponent.units.bit(0) { result.negated() } else { result })
}
