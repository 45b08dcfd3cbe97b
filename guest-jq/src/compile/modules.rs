//! `import` and `include`.
use super::Compiler;
use super::scope::{Meaning, Namespace, Scope};
use crate::json;
use crate::syntax::ast::{Import, Module};
use crate::syntax::{CompileError, Compiled, parse_module};
use crate::value::{Object, Value, path};

/// Also ends circular imports.
const MAX_IMPORT_DEPTH: usize = 32;

impl Compiler<'_> {
    /// The scope after a module's imports and definitions.
    pub(super) fn module_scope(&mut self, module: &Module, depth: usize) -> Compiled<Scope> {
        let mut scope = Scope::default();
        for import in &module.imports {
            scope =
                self.import(import, scope, depth).map_err(|problem| CompileError::new(problem, &import.path.span))?;
        }
        self.define_all(&module.definitions, scope)
    }

    fn import(&mut self, import: &Import, mut scope: Scope, depth: usize) -> Result<Scope, String> {
        let name = &*import.path.text;
        if depth > MAX_IMPORT_DEPTH {
            return Err(format!("circular import of {name}"));
        }
        let search = path::index(&import.metadata, &"search".into()).unwrap_or_default();
        let search = search.as_array().unwrap_or(std::slice::from_ref(&search));
        let search: Vec<&str> = search.iter().filter_map(Value::as_str).collect();
        let file = format!("{name}.{}", if import.is_data { "json" } else { "jq" });
        let text =
            self.options.loader.and_then(|load| load(&file, &search)).ok_or(format!("module not found: {name}"))?;
        if let (true, Some(alias)) = (import.is_data, &import.alias) {
            let data = Meaning::Constant(json::parse_all(&text)?.into());
            scope = scope.with(Namespace::Variable, alias, data.clone());
            return Ok(scope.with(Namespace::Variable, &format!("{alias}::{alias}").into(), data));
        }
        let source = String::from_utf8_lossy(&text);
        let render = |error: CompileError| error.render(&source, &file) + "\nimported";
        let module = parse_module(&source).map_err(render)?;
        if module.body.is_some() {
            return Err("library should only have function definitions, not a main expression".into());
        }
        let library = self.module_scope(&module, depth + 1).map_err(render)?;
        for definition in &module.definitions {
            let (namespace, name) = (Namespace::Function(definition.parameters.len()), &definition.name.text);
            let exported = import.alias.as_ref().map_or(name.clone(), |alias| format!("{alias}::{name}").into());
            if let Some(meaning) = library.find(namespace, name) {
                scope = scope.with(namespace, &exported, meaning.clone());
            }
        }
        Ok(scope)
    }
}

/// What `modulemeta` says of a module.
pub(crate) fn describe_module(source: &str, name: &str) -> Result<Value, String> {
    let module = parse_module(source).map_err(|error| error.render(source, name))?;
    let members =
        |metadata: &Value| if let Value::Object(object) = metadata { (**object).clone() } else { Object::default() };
    let describe_import = |import: &Import| {
        let mut description = members(&import.metadata);
        import.alias.iter().for_each(|alias| description.insert("as".into(), (**alias).into()));
        description.insert("is_data".into(), import.is_data.into());
        description.insert("relpath".into(), (*import.path.text).into());
        Value::from(description)
    };
    let mut description = members(&module.metadata);
    description.insert("deps".into(), module.imports.iter().map(describe_import).collect());
    let signatures = module.definitions.iter().map(|it| format!("{}/{}", it.name.text, it.parameters.len()).into());
    description.insert("defs".into(), signatures.collect());
    Ok(description.into())
}
