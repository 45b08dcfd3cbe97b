//! Declarations: those that are only types, and enums and namespaces, which become objects.
//!
//! `namespace N { export const a = 1 }` becomes `let N=((N,$N=N)=>{{ const a = 1;$N.a=a; }return $N})({});`.

use std::collections::BTreeSet;

use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::strip::Stripper;
use super::{end, start};

/// Adds a member to an enum. One that is not a string can be looked up by its value too.
const ADD_MEMBER: &str = "(e,k,v)=>{e[k]=v;if(typeof v!='string')e[v]=k}";

pub fn is_type_only(declaration: &Decl) -> bool {
    match declaration {
        Decl::TsInterface(_) | Decl::TsTypeAlias(_) => true,
        Decl::Class(class) => class.declare,
        Decl::Fn(function) => function.function.body.is_none(),
        Decl::Var(variables) => variables.declare,
        Decl::TsEnum(enumeration) => enumeration.declare,
        Decl::TsModule(space) => space.declare || space.global || space.body.as_ref().is_none_or(holds_only_types),
        Decl::Using(_) => false,
    }
}

fn holds_only_types(body: &TsNamespaceBody) -> bool {
    match body {
        TsNamespaceBody::TsNamespaceDecl(inner) => holds_only_types(&inner.body),
        TsNamespaceBody::TsModuleBlock(block) => {
            block.body.iter().all(|it| declaration_in(it).is_some_and(is_type_only))
        }
    }
}

pub fn declaration_in(item: &ModuleItem) -> Option<&Decl> {
    match item {
        ModuleItem::Stmt(statement) => statement.as_decl(),
        ModuleItem::ModuleDecl(other) => other.as_export_decl().map(|export| &export.decl),
    }
}

pub fn bound_names(pattern: &Pat, names: &mut Vec<String>) {
    match pattern {
        Pat::Ident(name) => names.push(name.sym.to_string()),
        Pat::Array(array) => array.elems.iter().flatten().for_each(|item| bound_names(item, names)),
        Pat::Rest(rest) => bound_names(&rest.arg, names),
        Pat::Assign(with_default) => bound_names(&with_default.left, names),
        Pat::Object(object) => object.props.iter().for_each(|property| match property {
            ObjectPatProp::KeyValue(pair) => bound_names(&pair.value, names),
            ObjectPatProp::Assign(short) => names.push(short.key.sym.to_string()),
            ObjectPatProp::Rest(rest) => bound_names(&rest.arg, names),
        }),
        Pat::Invalid(_) | Pat::Expr(_) => {}
    }
}

pub fn declared_names(declaration: &Decl) -> Vec<String> {
    let mut names = Vec::new();
    let name = match declaration {
        Decl::Class(class) => Some(&class.ident),
        Decl::Fn(function) => Some(&function.ident),
        Decl::TsInterface(interface) => Some(&interface.id),
        Decl::TsTypeAlias(alias) => Some(&alias.id),
        Decl::TsEnum(enumeration) => Some(&enumeration.id),
        Decl::TsModule(space) => space.id.as_ident(),
        Decl::Var(variables) => {
            variables.decls.iter().for_each(|variable| bound_names(&variable.name, &mut names));
            None
        }
        Decl::Using(_) => None,
    };
    names.extend(name.map(|name| name.sym.to_string()));
    names
}

impl Stripper<'_> {
    /// Whether `declaration` adds to an object that its scope has already.
    pub fn merges(&self, declaration: &Decl) -> bool {
        matches!(declaration, Decl::TsEnum(_) | Decl::TsModule(_))
            && declared_names(declaration).iter().any(|name| self.scope.contains_key(name))
    }

    /// `owner` is the namespace that exports it.
    pub fn declare(&mut self, declaration: &Decl, owner: Option<&str>) {
        let name = declared_names(declaration).pop().unwrap_or_default();
        let (head, object) = match (self.merges(declaration), owner) {
            (true, _) => (";".into(), name.clone()),
            (false, Some(owner)) => (format!("let {name}="), format!("${owner}.{name}??{{}}")),
            (false, None) => (format!("let {name}="), "{}".into()),
        };
        let members = match declaration {
            Decl::TsEnum(enumeration) => {
                self.edits.insert(start(declaration), head);
                self.lower_enum(enumeration, &name, &object)
            }
            Decl::TsModule(space) => {
                let Some(body) = &space.body else { return };
                self.edits.insert(start(declaration), head);
                let earlier = self.scope.remove(&name).unwrap_or_default();
                self.lower_namespace(start(declaration), body, [&name, &object], earlier)
            }
            Decl::Class(_) | Decl::Fn(_) => {
                declaration.visit_children_with(self);
                BTreeSet::new()
            }
            _ => {
                declaration.visit_children_with(self);
                return self.edits.seal(declaration);
            }
        };
        self.scope.insert(name, members);
    }

    /// The members become the items of an array, so that their commas can stay. Gives their names.
    fn lower_enum(&mut self, enumeration: &TsEnumDecl, name: &str, object: &str) -> BTreeSet<String> {
        let opener = self.edits.find(end(&enumeration.id), b'{');
        self.edits.blank(start(enumeration)..opener + 1);
        self.edits.insert(start(enumeration), format!("(({name},$add)=>(["));
        let outer = self.open_enum.replace((name.into(), self.scope.remove(name).unwrap_or_default()));
        let mut next = "0".to_owned();
        for member in &enumeration.members {
            let key = match &member.id {
                TsEnumMemberId::Ident(key) => key.sym.to_string(),
                TsEnumMemberId::Str(key) => key.value.to_string_lossy().into(),
            };
            let quoted = serde_json::Value::from(&*key).to_string();
            self.edits.blank(start(member)..member.init.as_ref().map_or(end(member), start));
            let value = if member.init.is_some() { "" } else { &next };
            self.edits.insert(start(member), format!("$add({name},{quoted},{value}"));
            member.init.visit_with(self);
            self.edits.insert(end(member), ")");
            next = format!("{name}[{quoted}]+1");
            self.open_enum.as_mut().map(|(_, members)| members.insert(key));
        }
        self.edits.put(end(enumeration) - 1, b']');
        self.edits.insert(end(enumeration), format!(",{name}))({object},{ADD_MEMBER});"));
        std::mem::replace(&mut self.open_enum, outer).unwrap_or_default().1
    }

    /// `members` are what its earlier parts export. Gives them with this part's.
    fn lower_namespace(
        &mut self,
        at: usize,
        body: &TsNamespaceBody,
        [name, object]: [&str; 2],
        mut members: BTreeSet<String>,
    ) -> BTreeSet<String> {
        let earlier = Vec::from_iter(members.iter().map(String::as_str)).join(",");
        self.edits.insert(at, format!("(({name},${name}={name})=>{{var{{{earlier}}}=${name};"));
        match body {
            TsNamespaceBody::TsNamespaceDecl(inner) => {
                let path = format!("${name}.{}", inner.id.sym);
                self.edits.insert(at, format!("{path}="));
                self.lower_namespace(at, &inner.body, [&inner.id.sym, &format!("{path}??{{}}")], BTreeSet::new());
                members.insert(inner.id.sym.to_string());
            }
            TsNamespaceBody::TsModuleBlock(block) => {
                self.edits.blank(at..start(block));
                self.in_scope(|this| block.body.iter().for_each(|item| members.extend(this.lower_member(item, name))));
            }
        }
        self.edits.insert(end(body), format!("return ${name}}})({object});"));
        members
    }

    /// Gives the names that it exports.
    fn lower_member(&mut self, item: &ModuleItem, owner: &str) -> Vec<String> {
        let (names, may_change) = match item.as_module_decl() {
            Some(ModuleDecl::ExportDecl(ExportDecl { decl, .. })) if !is_type_only(decl) => {
                self.declare(decl, Some(owner));
                (declared_names(decl), decl.as_var().is_some_and(|variables| variables.kind != VarDeclKind::Const))
            }
            Some(ModuleDecl::TsImportEquals(alias)) if alias.is_export && !alias.is_type_only => {
                item.visit_with(self);
                (vec![alias.id.sym.to_string()], false)
            }
            _ => {
                item.visit_with(self);
                return Vec::new();
            }
        };
        self.edits.blank(start(item)..start(item) + "export".len());
        for name in &names {
            let accessors = format!("{{get:()=>{name},set:$value=>{name}=$value,enumerable:true,configurable:true}}");
            let export = match may_change {
                true => format!(";Object.defineProperty(${owner},'{name}',{accessors});"),
                false => format!(";${owner}.{name}={name};"),
            };
            self.edits.insert(end(item), export);
        }
        names
    }
}
