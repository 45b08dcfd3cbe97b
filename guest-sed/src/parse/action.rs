//! Commands and their arguments.
use super::text::unescape;
use super::{Parsed, Parser};
use crate::replacement::Replacement;
use crate::script::{Action, Address, Condition, RangeEnd, Selector, Substitution, Transliteration};
use guest_regex::Flags;
use guest_text::utf8;

impl Parser<'_> {
    pub(super) fn action(&mut self, letter: u8, selector: &mut Selector) -> Parsed<Action> {
        match (&*selector, letter) {
            (Selector::One(Address::Line(0)), b'r') => {
                *selector = Selector::One(Address::Line(1));
                return Ok(Action::PrependFile(self.file_name()?));
            }
            (Selector::Range(..), b'q' | b'Q') => return Err("command only uses one address".into()),
            (Selector::Range(_, RangeEnd::At(Address::Match(_))), _) => {}
            (Selector::One(Address::Line(0)) | Selector::Range(Address::Line(0), _), _) => {
                return Err("invalid usage of line address 0".into());
            }
            _ => {}
        }
        let here = self.script.instructions.len();
        Ok(match letter {
            b'{' => {
                self.open_blocks.push((here, self.offset()));
                Action::Block { end: here }
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.jumps.push((here, label));
                let condition = match letter {
                    b'b' => Condition::Always,
                    b't' => Condition::Replaced,
                    _ => Condition::NotReplaced,
                };
                Action::Jump { condition, target: here }
            }
            b'a' => Action::Append(self.text_argument()?),
            b'i' => Action::Insert(self.text_argument()?),
            b'c' => Action::Change(self.text_argument()?),
            b'e' => {
                self.check_sandbox()?;
                Action::Execute(self.rest_of_line().to_vec())
            }
            b'r' => Action::ReadFile(self.file_name()?),
            b'R' => {
                let name = self.file_name()?;
                Action::ReadLine { file: index_of(&mut self.script.read_files, name) }
            }
            b'w' | b'W' => Action::Write { file: self.written_file()?, first_line: letter == b'W' },
            b's' => Action::Substitute(self.substitution()?),
            _ => {
                let action = self.short_action(letter)?;
                self.end_command()?;
                action
            }
        })
    }

    /// The commands after which another may follow on the same line.
    fn short_action(&mut self, letter: u8) -> Parsed<Action> {
        Ok(match letter {
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'F' => Action::FileName,
            b'g' | b'G' => Action::Get { append: letter == b'G' },
            b'h' | b'H' => Action::Hold { append: letter == b'H' },
            b'n' | b'N' => Action::Next { append: letter == b'N' },
            b'p' | b'P' => Action::Print { first_line: letter == b'P' },
            b'x' => Action::Exchange,
            b'z' => Action::Clear,
            b'=' => Action::LineNumber,
            b'y' => Action::Transliterate(self.transliteration()?),
            b'l' => {
                self.skip_blanks();
                Action::List { width: self.number().map(|width| usize::try_from(width).unwrap_or(0)) }
            }
            b'q' | b'Q' => {
                self.skip_blanks();
                Action::Quit { print: letter == b'q', status: self.number().unwrap_or(0) as u8 }
            }
            _ => return Err(format!("unknown command: '{}'", char::from(letter))),
        })
    }

    fn check_sandbox(&self) -> Parsed<()> {
        if self.options.sandbox { Err("e/r/w commands disabled in sandbox mode".into()) } else { Ok(()) }
    }

    fn file_name(&mut self) -> Parsed<Vec<u8>> {
        self.check_sandbox()?;
        match self.rest_of_line() {
            [] => Err("missing filename in r/R/w/W commands".into()),
            name => Ok(name.to_vec()),
        }
    }

    fn written_file(&mut self) -> Parsed<usize> {
        let name = self.file_name()?;
        Ok(index_of(&mut self.script.written_files, name))
    }

    fn substitution(&mut self) -> Parsed<Substitution> {
        const UNTERMINATED: &str = "unterminated 's' command";
        let delimiter = self.delimiter(UNTERMINATED)?;
        let pattern = self.delimited_pattern(delimiter).ok_or(UNTERMINATED)?;
        let written = &self.delimited_text(delimiter).ok_or(UNTERMINATED)?;
        self.refuse_escapes(written, b"ULulE")?;
        let replacement = Replacement::parse(written);
        let mut command = Substitution {
            pattern: None,
            replacement,
            occurrence: 0,
            global: false,
            print: false,
            execute: false,
            file: None,
        };
        let flags = self.substitution_flags(&mut command)?;
        command.occurrence = command.occurrence.max(1);
        command.pattern = self.compile(&pattern, flags)?;
        let group = command.replacement.highest_group;
        if command.pattern.as_ref().is_some_and(|regex| group > regex.group_count()) {
            return Err(format!("invalid reference \\{group} on 's' command's RHS"));
        }
        Ok(command)
    }

    fn delimiter(&mut self, unterminated: &str) -> Parsed<u8> {
        match self.byte_in_line() {
            Some(0x80..) if !self.options.bytes => Err("delimiter character is not a single-byte character".into()),
            delimiter => delimiter.ok_or_else(|| unterminated.into()),
        }
    }

    fn substitution_flags(&mut self, command: &mut Substitution) -> Parsed<Flags> {
        let mut flags = Flags::default();
        while !self.at_command_end() {
            if let Some(number) = self.number() {
                match (command.occurrence, number) {
                    (1.., _) => return Err("multiple number options to 's' command".into()),
                    (_, 0) => return Err("number option to 's' command may not be zero".into()),
                    _ => command.occurrence = number,
                }
                continue;
            }
            match self.byte() {
                Some(b'g') if command.global => return Err("multiple 'g' options to 's' command".into()),
                Some(b'p') if command.print => return Err("multiple 'p' options to 's' command".into()),
                Some(b'g') => command.global = true,
                Some(b'p') => command.print = true,
                Some(b'e') => command.execute = self.check_sandbox().map(|()| true)?,
                Some(b'i' | b'I') => flags.ignore_case = true,
                Some(b'm' | b'M') => flags.multi_line = true,
                Some(b'w') => command.file = Some(self.written_file()?),
                _ => return Err("unknown option to 's'".into()),
            }
        }
        Ok(flags)
    }

    fn transliteration(&mut self) -> Parsed<Transliteration> {
        const UNTERMINATED: &str = "unterminated 'y' command";
        let delimiter = self.delimiter(UNTERMINATED)?;
        let from = self.characters(delimiter).ok_or(UNTERMINATED)?;
        let to = self.characters(delimiter).ok_or(UNTERMINATED)?;
        if from.len() != to.len() {
            return Err("'y' command strings have different lengths".into());
        }
        if from.iter().chain(&to).any(|character| character.len() > 1) {
            return Ok(Transliteration::Characters(from.into_iter().zip(to).collect()));
        }
        let mut table = Box::new(std::array::from_fn(|byte| byte as u8));
        from.iter().zip(to).rev().for_each(|(from, to)| table[usize::from(from[0])] = to[0]);
        Ok(Transliteration::Bytes(table))
    }

    fn characters(&mut self, delimiter: u8) -> Option<Vec<Vec<u8>>> {
        let text = unescape(&self.delimited_text(delimiter)?);
        Some(if self.options.bytes {
            text.chunks(1).map(Vec::from).collect()
        } else {
            utf8::characters(&text).map(Vec::from).collect()
        })
    }
}

fn index_of(names: &mut Vec<Vec<u8>>, name: Vec<u8>) -> usize {
    names.iter().position(|known| *known == name).unwrap_or_else(|| {
        names.push(name);
        names.len() - 1
    })
}
