//! TypeScript in imports and exports.

use std::collections::BTreeSet;

use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::lowering::{declaration_in, declared_names, is_type_only};
use super::strip::Stripper;
use super::{end, start};

fn is_erased(node: &ModuleDecl) -> bool {
    match node {
        ModuleDecl::Import(import) => import.type_only,
        ModuleDecl::ExportNamed(export) => export.type_only,
        ModuleDecl::ExportAll(export) => export.type_only,
        ModuleDecl::ExportDecl(export) => is_type_only(&export.decl),
        ModuleDecl::ExportDefaultDecl(export) => match &export.decl {
            DefaultDecl::Fn(function) => function.function.body.is_none(),
            other => other.is_ts_interface_decl(),
        },
        ModuleDecl::TsImportEquals(alias) => alias.is_type_only,
        ModuleDecl::TsNamespaceExport(_) => true,
        ModuleDecl::ExportDefaultExpr(_) | ModuleDecl::TsExportAssignment(_) => false,
    }
}

/// The top-level names that stand for types alone.
fn type_names(items: &[ModuleItem]) -> BTreeSet<String> {
    let (types, values): (Vec<_>, Vec<_>) = items.iter().filter_map(declaration_in).partition(|it| is_type_only(it));
    let mut names = BTreeSet::from_iter(types.into_iter().flat_map(declared_names));
    for import in items.iter().filter_map(|item| item.as_module_decl()?.as_import()) {
        let of_types = import.specifiers.iter().filter(|specifier| import.type_only || specifier.is_type_only());
        names.extend(of_types.map(|specifier| specifier.local().sym.to_string()));
    }
    for name in values.into_iter().flat_map(declared_names) {
        names.remove(&name);
    }
    names
}

impl Stripper<'_> {
    /// Takes out what is written as a type.
    pub fn module_declaration(&mut self, node: &ModuleDecl) {
        match node {
            _ if is_erased(node) => return self.edits.erase(node),
            ModuleDecl::Import(import) => {
                import.specifiers.iter().filter(|it| it.is_type_only()).for_each(|it| self.edits.erase_item(it));
            }
            ModuleDecl::ExportNamed(export) => {
                let named = export.specifiers.iter().filter_map(ExportSpecifier::as_named);
                named.filter(|it| it.is_type_only).for_each(|it| self.edits.erase_item(it));
            }
            ModuleDecl::ExportDecl(export) => {
                if self.merges(&export.decl) {
                    self.edits.blank(start(node)..start(&export.decl));
                }
                return self.declare(&export.decl, None);
            }
            ModuleDecl::TsImportEquals(alias) => {
                let keyword = start(node) + if alias.is_export { "export".len() } else { 0 };
                self.edits.blank(keyword..start(&alias.id));
                self.edits.insert(start(&alias.id), "var ");
            }
            ModuleDecl::TsExportAssignment(export) => {
                self.edits.blank(start(node)..start(&export.expr));
                self.edits.insert(start(node), "module.exports=");
                export.expr.visit_with(self);
            }
            _ => node.visit_children_with(self),
        }
        self.edits.seal(node);
    }

    /// With `has_types`, takes out the imports and exports that only their use shows to be of types. Says whether any is left.
    pub fn finish_module(&mut self, items: &[ModuleItem], has_types: bool) -> bool {
        let types = type_names(items);
        let mut is_module = false;
        for node in items.iter().filter_map(ModuleItem::as_module_decl).filter(|node| !is_erased(node)) {
            is_module |= !has_types || self.keep_values(node, &types);
        }
        is_module
    }

    fn keep_values(&mut self, node: &ModuleDecl, types: &BTreeSet<String>) -> bool {
        let is_type = |name: &Ident| types.contains(&*name.sym);
        match node {
            ModuleDecl::Import(import) if !import.specifiers.is_empty() => {
                let is_used = |it: &&ImportSpecifier| !it.is_type_only() && self.values.contains(&*it.local().sym);
                let (used, unused): (Vec<_>, Vec<_>) = import.specifiers.iter().partition(is_used);
                if used.is_empty() {
                    self.edits.erase(node);
                    return false;
                }
                // A namespace is always there to import.
                let may_be_missing = unused.into_iter().filter(|specifier| !specifier.is_namespace());
                may_be_missing.for_each(|specifier| self.edits.erase_item(specifier));
            }
            ModuleDecl::ExportNamed(export) if export.src.is_none() => {
                for named in export.specifiers.iter().filter_map(ExportSpecifier::as_named) {
                    if matches!(&named.orig, ModuleExportName::Ident(name) if is_type(name)) {
                        self.edits.erase_item(named);
                    }
                }
            }
            ModuleDecl::ExportDefaultExpr(export) if export.expr.as_ident().is_some_and(is_type) => {
                self.edits.erase(node)
            }
            ModuleDecl::TsImportEquals(alias) if !alias.is_export => {
                if !self.values.contains(&*alias.id.sym) {
                    self.edits.blank(end(&alias.id)..end(node));
                    self.edits.seal(node);
                }
                return false;
            }
            ModuleDecl::TsExportAssignment(_) => return false,
            _ => {}
        }
        true
    }
}
