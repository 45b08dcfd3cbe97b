//! The command line, and the way from documents to results.
use guest_jq::syntax::ast::Module;
use guest_jq::syntax::{CompileError, Compiled, parse_module_in};
use guest_jq::{Host, Program, Stop, Value, json};
use guest_toolkit::prelude::*;

use crate::grammar::YqGrammar;
use crate::lower::Lowering;
use crate::read::{self, Document, Node};
use crate::write::{Emitter, Origins};
use crate::{import, operators, tables};

/// Query or edit YAML, JSON or CSV with a jq-like EXPRESSION.
///
/// Comments, quoting and anchors are kept. Of the operators on comments and styles, only `... comments=""` is supported.
#[derive(Args)]
#[command(
    synopsis = "[eval|eval-all] [OPTION]... [EXPRESSION] [FILE]...",
    version = "yq version v4 compatible (Wardian)"
)]
pub struct Yq {
    /// Write the result back to the first file.
    #[flag(short = 'i', long)]
    inplace: bool,
    /// Read nothing, and run once on null.
    #[flag(short = 'n', long)]
    null_input: bool,
    /// Read yaml, json, csv, tsv, toml, xml or props; by default, as the file's name says.
    #[flag(short = 'p', long, value = "FORMAT")]
    input_format: Option<Format>,
    /// Write yaml, json, csv, tsv, props or shell.
    #[flag(short = 'o', long, value = "FORMAT")]
    output_format: Option<Format>,
    /// The same as -o json.
    #[flag(short = 'j', long)]
    tojson: bool,
    /// Indent by NUM spaces; 0 puts JSON on one line.
    #[flag(short = 'I', long, value = "NUM", default = Indentation(2))]
    indent: Indentation,
    /// Write YAML in block style, without needless quotes.
    #[flag(short = 'P', long = "prettyPrint")]
    pretty: bool,
    /// Print strings without quotes, as is the default for YAML.
    #[flag(short = 'r', long = "unwrapScalar")]
    unwrap: bool,
    /// Print no --- between documents.
    #[flag(short = 'N', long)]
    no_doc: bool,
    /// Fail if every result is null or false.
    #[flag(short = 'e', long)]
    exit_status: bool,
    /// Print no colours, as is always so.
    #[flag(short = 'M', long = "no-colors")]
    _no_colors: bool,
    /// Read the expression from FILE.
    #[flag(long, value = "FILE")]
    from_file: Option<BString>,
    /// Take the expression from here, and every operand as a file.
    #[flag(long, value = "EXPRESSION")]
    expression: Option<BString>,
    /// Read only the YAML that heads a text: `extract` drops the rest, and `process` keeps it.
    #[flag(short = 'f', long, value = "MODE")]
    front_matter: Option<BString>,
    /// End each result with NUL.
    #[flag(short = '0', long)]
    nul_output: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Yaml,
    Json,
    Rows(char),
    Properties,
    Shell,
    Toml,
    Xml,
}

/// yq also takes `-o=json` and `-I=4`.
fn without_equals(value: &[u8]) -> &[u8] {
    value.strip_prefix(b"=").unwrap_or(value)
}

impl FromArg for Format {
    fn from_arg(value: &[u8]) -> Result<Format, String> {
        match without_equals(value) {
            b"yaml" | b"yml" | b"y" => Ok(Format::Yaml),
            b"json" | b"j" => Ok(Format::Json),
            b"csv" | b"c" => Ok(Format::Rows(',')),
            b"tsv" | b"t" => Ok(Format::Rows('\t')),
            b"props" | b"properties" | b"p" => Ok(Format::Properties),
            b"shell" | b"s" => Ok(Format::Shell),
            b"toml" => Ok(Format::Toml),
            b"xml" | b"x" => Ok(Format::Xml),
            other => Err(format!(
                "the format {} is not supported; use yaml, json, csv, tsv, toml, xml, props or shell",
                quote(other)
            )),
        }
    }
}

struct Indentation(usize);

impl FromArg for Indentation {
    fn from_arg(value: &[u8]) -> Result<Indentation, String> {
        usize::from_arg(without_equals(value)).map(|width| Indentation(width.min(16)))
    }
}

fn format_of(name: &[u8]) -> Format {
    name.rsplit_once_str(".")
        .filter(|(_, it)| it.len() > 1)
        .and_then(|(_, it)| Format::from_arg(it).ok())
        .unwrap_or(Format::Yaml)
}

fn bare(value: Value) -> Document {
    Document { root: Node { value, ..Node::default() }, ..Document::default() }
}

async fn read_rows(mut input: Reader, separator: char) -> Result<Document> {
    let mut rows = tables::RowReader::new(separator);
    while let Some(lines) = input.next_lines(b'\n').await? {
        rows.read(&lines.to_str_lossy());
    }
    Ok(bare(rows.finish()))
}

fn parse(text: &[u8], format: Format) -> Result<Vec<Document>, String> {
    let strict = || text.to_str().or(Err("invalid UTF-8; convert other encodings with iconv"));
    match format {
        Format::Yaml => read::read(&text.to_str_lossy()),
        Format::Json => Ok(json::parse_all(text)?.into_iter().map(bare).collect()),
        Format::Rows(separator) => {
            let mut rows = tables::RowReader::new(separator);
            rows.read(&text.to_str_lossy());
            Ok(vec![bare(rows.finish())])
        }
        Format::Toml => Ok(vec![bare(import::toml(strict()?)?)]),
        Format::Xml => Ok(vec![bare(import::xml(strict()?)?)]),
        Format::Properties => Ok(vec![bare(import::properties(&text.to_str_lossy())?)]),
        Format::Shell => Err("shell variables can be written, but not read".into()),
    }
}

impl Command for Yq {
    async fn run(mut self, cx: &Context) -> Result {
        let takes_all = self.operands.first().is_some_and(|word| word == "ea" || word == "eval-all");
        self.operands
            .drain(..usize::from(takes_all || self.operands.first().is_some_and(|word| word == "e" || word == "eval")));
        let is_file = |name: &BString| name == "-" || cx.stat(name).is_ok_and(|it| !it.is_dir());
        let expression = match &self.from_file {
            Some(name) => cx.read_file(name).await.context(name)?,
            None if let Some(given) = self.expression.take() => given.into(),
            None if self.operands.first().is_none_or(is_file) => b".".into(),
            None => self.operands.remove(0).into(),
        };
        let expression = expression.to_str_lossy();
        let explain = |error: CompileError| error.render(&expression, "<expression>");
        let (module, may_edit) = translate(&expression, takes_all).map_err(explain)?;
        if self.inplace && self.operands.first().is_none_or(|name| name == "-") {
            fail!("write in place flag only applicable when giving an expression and at least one file");
        }
        let is_imported = |name: &BString| {
            matches!(self.input_format.unwrap_or(format_of(name)), Format::Toml | Format::Xml | Format::Properties)
        };
        if self.inplace && self.operands.first().is_some_and(is_imported) {
            fail!("TOML, XML and properties cannot be edited in place, since their comments would be lost");
        }
        self.operands.extend(self.operands.is_empty().then(|| "-".into()));
        let modes = [("extract", false), ("process", true)];
        let mode = |given: &BString| guest_toolkit::args::choose("--front-matter", without_equals(given), &modes);
        let keeps_body = self.front_matter.as_ref().map(mode).transpose()?;
        let (mut files, mut body) = (Vec::new(), Vec::new());
        for name in self.operands.iter().filter(|_| !self.null_input) {
            let mut input = cx.reader(name).context(format!("open {name}"))?;
            let format = self.input_format.unwrap_or(format_of(name));
            if let (Format::Rows(separator), None) = (format, keeps_body) {
                files.push(vec![read_rows(input, separator).await?]);
                continue;
            }
            let mut text = input.read_to_end().await?;
            if let Some(end) = keeps_body.filter(|_| files.is_empty()).and_then(|_| text.find("\n---")) {
                body = text.split_off(end + 1);
            }
            files.push(parse(&text, format).context(format!("bad file '{name}'"))?);
        }
        if files.iter().all(Vec::is_empty) {
            files = vec![vec![Document::default()]];
        }
        let values = files.iter().map(|all| all.iter().map(|document| document.root.value.clone()).collect()).collect();
        let variables = vec![("_files".into(), values)];
        let options = guest_jq::Options { variables, definitions: include_str!("builtins.jq"), loader: None };
        let program = Program::compile_module(&module, &options).map_err(explain)?;
        let (text, is_truthy) = self.evaluate(cx, &program, &files, may_edit).await?;
        let text = [text.as_bytes(), if keeps_body == Some(true) { &body } else { b"" }].concat();
        if self.inplace {
            replace(cx, &self.operands[0], &text).await.context(&self.operands[0])?
        } else {
            cx.stdout.write_all(&text).await?
        }
        if self.exit_status && !is_truthy { fail!("no matches found") } else { Ok(()) }
    }
}

/// The program for a list of documents, and whether it may edit them.
fn translate(expression: &str, takes_all: bool) -> Compiled<(Module, bool)> {
    let (mut module, mut lowering) = (parse_module_in(expression, &YqGrammar)?, Lowering::default());
    for definition in &mut module.definitions {
        definition.body = lowering.lower(&definition.body)?;
    }
    let body = module.body.unwrap_or_else(crate::build::identity);
    module.body = Some(if takes_all { lowering.together(&body) } else { lowering.separately(&body) }?);
    Ok((module, lowering.edits))
}

/// A link is followed, and the file need not be writable.
async fn replace(cx: &Context, name: &[u8], text: &[u8]) -> Result<(), Errno> {
    let target = cx.canonicalize(name)?;
    Replacement::of_name(cx, &target, cx.stat(&target)?.mode)?.commit_with(text).await
}

impl Yq {
    /// The output, and whether any result was true.
    async fn evaluate(
        &self,
        cx: &Context,
        program: &Program,
        files: &[Vec<Document>],
        may_edit: bool,
    ) -> Result<(String, bool)> {
        let mut origins = Origins::default();
        files.iter().flatten().for_each(|document| origins.add(&document.root, may_edit));
        let implied =
            if self.input_format.is_some() || self.pretty { Format::Yaml } else { format_of(&self.operands[0]) };
        let format = self.output_format.unwrap_or(if self.tojson { Format::Json } else { implied });
        let mut run = Run {
            cx,
            options: self,
            origins: &origins,
            place: (0, 0),
            results: Vec::new(),
            expands_aliases: false,
            has_comments: true,
            splits_documents: false,
        };
        let documents = files.iter().enumerate().flat_map(|(file, all)| {
            let pair = move |(at, document): (usize, &Document)| {
                Value::from(vec![vec![file.into(), at.into()].into(), document.root.value.clone()])
            };
            all.iter().enumerate().map(pair)
        });
        match program.run(documents.collect(), &mut run).await {
            Err(Stop::Error(error)) => fail!("{}", &*error.to_text()),
            other => other.or(Err(Error::exit(1)))?,
        }
        let (mut text, mut is_truthy) = (String::new(), false);
        for (place, result) in std::mem::take(&mut run.results) {
            let starts_document = (place != run.place || run.splits_documents) && !text.is_empty();
            text += if starts_document && format == Format::Yaml && !self.no_doc { "---\n" } else { "" };
            run.place = place;
            is_truthy |= result.is_truthy();
            text += &run.render(&result, format, files.get(place.0).and_then(|all| all.get(place.1)))?;
            if self.nul_output && text.ends_with('\n') {
                text.replace_range(text.len() - 1.., "\0");
            }
            cx.tick(16).await;
        }
        Ok((text, is_truthy))
    }
}

struct Run<'r> {
    cx: &'r Context,
    options: &'r Yq,
    origins: &'r Origins<'r>,
    /// The number of the file that is being written, and of the document in it.
    place: (usize, usize),
    results: Vec<((usize, usize), Value)>,
    expands_aliases: bool,
    has_comments: bool,
    splits_documents: bool,
}

impl<'r> Run<'r> {
    fn render(&self, value: &Value, format: Format, document: Option<&'r Document>) -> Result<String, String> {
        let Indentation(width) = self.options.indent;
        match format {
            Format::Rows(separator) => tables::write_rows(value, separator),
            Format::Shell => Ok(tables::write_variables(value)),
            Format::Properties => Ok(tables::write_properties(value)),
            Format::Toml | Format::Xml if value.is_container() => {
                Err("only scalars can be written as TOML or XML; add -o yaml or -o json".into())
            }
            Format::Toml => Ok(format!("{}\n", &*value.to_text())),
            Format::Xml => Ok(import::xml_text(&value.to_text())),
            _ if !value.is_container() && (format == Format::Yaml || self.options.unwrap) => {
                Ok(format!("{}\n", &*value.to_text()))
            }
            Format::Json => {
                let (indent, mut out) =
                    (if width == 0 { json::Indent::Compact } else { json::Indent::Spaces(width) }, Vec::new());
                json::write(value, &json::Style { indent, ..json::Style::default() }, &mut out);
                Ok(out.to_str_lossy().into_owned() + "\n")
            }
            Format::Yaml => self.render_yaml(value, document, width.max(2)),
        }
    }

    fn render_yaml(&self, value: &Value, document: Option<&'r Document>, indent: usize) -> Result<String, String> {
        let (origins, is_pretty, expands_aliases) = (self.origins, self.options.pretty, self.expands_aliases);
        let mut emitter = Emitter {
            origins,
            indent,
            is_pretty,
            expands_aliases,
            has_comments: self.has_comments,
            anchors: Vec::new(),
            out: String::new(),
        };
        let Some(document) = document.filter(|it| {
            origins.of(value).map_or(is_edit_of(value, &it.root.value), |node| std::ptr::eq(node, &it.root))
        }) else {
            let item = origins.of(value).filter(|node| node.key.is_none() && self.has_comments);
            emitter.out.extend(item.iter().flat_map(|node| &node.head).map(|comment| format!("{comment}\n")));
            return emitter.document(value, origins.before_edit(value)).map(|()| emitter.out);
        };
        emitter.out.extend(document.head.iter().filter(|_| self.has_comments).map(|comment| format!("{comment}\n")));
        emitter.out += if document.has_marker && self.place == (0, 0) && !self.options.no_doc { "---\n" } else { "" };
        emitter.document(value, Some(&document.root))?;
        emitter.out.extend(document.foot.iter().filter(|_| self.has_comments).map(|comment| format!("{comment}\n")));
        Ok(emitter.out)
    }

    fn serve(&mut self, name: &str, input: Value) -> Result<Value, String> {
        let first =
            |text: &[u8]| parse(text, Format::Yaml).map(|all| all.into_iter().next().unwrap_or_default().root.value);
        Ok(match (name, input.as_array()) {
            ("filename", _) => {
                self.options.operands.get(number(Some(&input))).map_or(Value::Null, |it| Value::from_bytes(it))
            }
            ("from_yaml", _) => first(input.to_text().as_bytes())?,
            ("to_yaml", _) => self.render(&input, Format::Yaml, None)?.into(),
            ("to_json", _) => self.render(&input, Format::Json, None)?.into(),
            ("row", Some([rows, separator])) => {
                tables::write_rows(rows, separator.to_text().chars().next().unwrap_or(','))?
                    .trim_end_matches('\n')
                    .into()
            }
            ("drop_comments", _) => {
                self.has_comments = false;
                input
            }
            ("split", _) => {
                self.splits_documents = true;
                input
            }
            ("explode", _) => {
                self.expands_aliases = true;
                input
            }
            _ => return Err(format!("{name} is not defined")),
        })
    }
}

fn number(value: Option<&Value>) -> usize {
    value.and_then(Value::as_number).unwrap_or(0.0) as usize
}

/// Whether a result seems to be the document after some changes, rather than something built from it.
fn is_edit_of(result: &Value, original: &Value) -> bool {
    match (result, original) {
        (Value::Object(result), Value::Object(original)) => {
            2 * result.entries().iter().filter(|(key, _)| original.get(key).is_some()).count()
                >= original.entries().len().min(result.entries().len())
        }
        (Value::Array(result), Value::Array(original)) => {
            result.first().map(Value::type_name) == original.first().map(Value::type_name)
        }
        _ => false,
    }
}

impl Host for Run<'_> {
    fn process(&self) -> &Process {
        self.cx
    }

    fn extension(&mut self, name: &str, input: Value) -> guest_jq::Result<Value> {
        match (name, input.as_array()) {
            ("add", Some([left, right])) => operators::add(left, right),
            ("equal", Some([left, right])) => Ok(operators::is_equal(left, right).into()),
            _ => self.serve(name, input).map_err(Stop::message),
        }
    }
}

impl guest_jq::Streams for Run<'_> {
    async fn output(&mut self, value: Value) -> guest_jq::Result<()> {
        if let Some([path, result]) = value.as_array() {
            let path = path.as_array().unwrap_or_default();
            self.results.push(((number(path.first()), number(path.get(1))), result.clone()));
        }
        Ok(())
    }

    async fn next_input(&mut self) -> guest_jq::Result<Option<Value>> {
        Ok(None)
    }
}
