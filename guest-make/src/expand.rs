//! Expands `$(...)`, and the functions that choose which of their arguments to expand.

use guest_toolkit::Result;

use crate::functions;
use crate::text::{closing_bracket, find_bare, join, split_arguments, split_directory, substitute, words};
use crate::variables::Scope;
use crate::{Boxed, Make};

impl Make<'_> {
    pub fn expand<'a>(&'a mut self, mut text: &'a str) -> Boxed<'a, String> {
        Box::pin(async move {
            let mut out = String::new();
            while let Some((before, rest)) = text.split_once('$') {
                out.push_str(before);
                self.proceed(out.len()).await?;
                let (value, length) = match rest.chars().next() {
                    None => ("$".into(), 0),
                    Some('$') => ("$".into(), 1),
                    Some('(' | '{') => {
                        let end = closing_bracket(rest).ok_or_else(|| self.stop("unterminated variable reference"))?;
                        (self.reference(&rest[1..end]).await?, end + 1)
                    }
                    Some(name) => (self.value_of(&rest[..name.len_utf8()]).await?, name.len_utf8()),
                };
                out.push_str(&value);
                text = &rest[length..];
            }
            Ok(out + text)
        })
    }

    pub async fn value_of(&mut self, name: &str) -> Result<String> {
        let Some(variable) = self.variables.get(name).cloned() else { return Ok(self.derived(name)) };
        if !variable.is_recursive {
            return Ok(variable.value.to_string());
        }
        if self.variables.expanding.iter().any(|outer| outer == name) {
            return Err(self.stop(format_args!("Recursive variable '{name}' references itself (eventually)")));
        }
        self.variables.expanding.push(name.into());
        let value = self.expand(&variable.value).await;
        self.variables.expanding.pop();
        value
    }

    /// `$(@D)`, `$(<F)` and their kin, and `.VARIABLES`. Any other variable that is not defined is empty.
    fn derived(&self, name: &str) -> String {
        if name == ".VARIABLES" {
            return join(self.variables.globals.keys());
        }
        let [b'@' | b'<' | b'^' | b'+' | b'?' | b'*', part @ (b'D' | b'F')] = name.as_bytes() else {
            if self.options.warn_undefined_variables {
                self.warn(format_args!("warning: undefined variable '{name}'"));
            }
            return String::new();
        };
        let paths = self.variables.get(&name[..1]).map_or("", |variable| &variable.value);
        join(words(paths).map(|path| match split_directory(path) {
            (_, file) if *part == b'F' => file,
            ("", _) => ".",
            (directory, _) => &directory[..directory.len() - 1],
        }))
    }

    async fn reference(&mut self, inside: &str) -> Result<String> {
        if let Some((name, rest)) = inside.split_once([' ', '\t', '\n'])
            && let Some((least, most)) = functions::arity(name)
        {
            let arguments = split_arguments(rest.trim_ascii_start(), most);
            if arguments.len() < least {
                let count = arguments.len();
                return Err(self.stop(format_args!("insufficient number of arguments ({count}) to function '{name}'")));
            }
            return Box::pin(self.function(name, &arguments)).await;
        }
        let inside = self.expand(inside).await?;
        let edit = find_bare(&inside, b":").and_then(|colon| Some((colon, inside[colon + 1..].split_once('=')?)));
        let Some((colon, (from, to))) = edit else { return self.value_of(&inside).await };
        let (value, any) = (self.value_of(&inside[..colon]).await?, if from.contains('%') { "" } else { "%" });
        Ok(substitute(&[any, from].concat(), &[any, to].concat(), &value))
    }

    async fn function(&mut self, name: &str, arguments: &[&str]) -> Result<String> {
        match (name, arguments) {
            ("if", [condition, branches @ ..]) => {
                let is_false = self.expand(condition.trim_ascii()).await?.is_empty();
                self.expand(branches.get(usize::from(is_false)).unwrap_or(&"")).await
            }
            ("or" | "and", _) => {
                let mut value = String::new();
                for argument in arguments {
                    value = self.expand(argument.trim_ascii()).await?;
                    if value.is_empty() == (name == "and") {
                        break;
                    }
                }
                Ok(value)
            }
            ("foreach", [variable, list, body]) => {
                let (variable, list) = (self.expand(variable.trim_ascii()).await?, self.expand(list).await?);
                let (mut results, mut size) = (Vec::new(), 0);
                self.variables.scopes.push(Scope::new());
                for word in words(&list) {
                    self.variables.bind(&variable, word);
                    let result = self.expand(body).await?;
                    size += result.len() + size_of::<String>();
                    if results.len().is_power_of_two() || result.len() > size / 16 {
                        self.proceed(size).await?;
                    }
                    results.push(result);
                }
                self.variables.scopes.pop();
                Ok(join(results))
            }
            ("let", [names, list, body]) => {
                let (names, list) = (self.expand(names).await?, self.expand(list).await?);
                let (mut names, mut values) = (words(&names).peekable(), words(&list));
                self.variables.scopes.push(Scope::new());
                while let Some(name) = names.next() {
                    let count = if names.peek().is_some() { 1 } else { usize::MAX };
                    self.variables.bind(name, &join(values.by_ref().take(count)));
                }
                self.expand_and_leave(body).await
            }
            _ => {
                let mut values = Vec::new();
                for argument in arguments {
                    values.push(self.expand(argument).await?);
                }
                if name == "call" { self.call(&values).await } else { self.apply(name, &values).await }
            }
        }
    }

    /// The first value names the variable, and is `$(0)`.
    async fn call(&mut self, values: &[String]) -> Result<String> {
        let name = values[0].trim_ascii();
        if functions::arity(name).is_some() {
            return self.apply(name, &values[1..]).await;
        }
        let Some(variable) = self.variables.get(name).cloned() else { return Ok(String::new()) };
        if !variable.is_recursive {
            return Ok(variable.value.to_string());
        }
        // The further arguments of an enclosing call are hidden.
        let hidden = (values.len()..).take_while(|number| self.variables.get(&number.to_string()).is_some()).count();
        self.variables.scopes.push(Scope::new());
        for number in 0..values.len() + hidden {
            self.variables.bind(&number.to_string(), values.get(number).map_or("", String::as_str));
        }
        self.expand_and_leave(&variable.value).await
    }

    async fn expand_and_leave(&mut self, body: &str) -> Result<String> {
        let value = self.expand(body).await;
        self.variables.scopes.pop();
        value
    }
}
