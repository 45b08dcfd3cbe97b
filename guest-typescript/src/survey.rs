//! The first walk over a tree, and the only one that must survive any depth.

use std::collections::BTreeSet;

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

/// The parser builds `a + b + c` and `a.b.c` in a loop, so its own stack says nothing of their depth.
const MAX_DEPTH: usize = 1500;

#[derive(Default)]
pub struct Survey {
    /// Every name that is used as a value, in whatever scope.
    pub values: BTreeSet<String>,
    pub uses_meta: bool,
    pub awaits: bool,
    pub returns: bool,
    pub too_deep: Option<Span>,
    depth: usize,
    is_in_function: bool,
    is_in_type: bool,
}

impl Survey {
    fn descend(&mut self, node: &(impl VisitWith<Self> + Spanned)) {
        if self.depth == MAX_DEPTH {
            self.too_deep = Some(node.span());
            return;
        }
        self.depth += 1;
        node.visit_children_with(self);
        self.depth -= 1;
    }

    fn in_function(&mut self, node: &impl VisitWith<Self>) {
        let outer = std::mem::replace(&mut self.is_in_function, true);
        node.visit_children_with(self);
        self.is_in_function = outer;
    }

    fn in_type(&mut self, node: &(impl VisitWith<Self> + Spanned)) {
        let outer = std::mem::replace(&mut self.is_in_type, true);
        self.descend(node);
        self.is_in_type = outer;
    }

    fn note(&mut self, name: &Ident) {
        if !self.is_in_type && !self.values.contains(&*name.sym) {
            self.values.insert(name.sym.to_string());
        }
    }
}

impl Visit for Survey {
    fn visit_expr(&mut self, node: &Expr) {
        match node {
            Expr::Ident(name) => self.note(name),
            Expr::MetaProp(meta) => self.uses_meta |= meta.kind == MetaPropKind::ImportMeta,
            Expr::Await(_) => self.awaits |= !self.is_in_function,
            _ => {}
        }
        self.descend(node);
    }

    fn visit_stmt(&mut self, node: &Stmt) {
        self.returns |= !self.is_in_function && node.is_return_stmt();
        self.awaits |= !self.is_in_function && matches!(node, Stmt::ForOf(each) if each.is_await);
        self.descend(node);
    }

    fn visit_prop(&mut self, node: &Prop) {
        if let Prop::Shorthand(name) = node {
            self.note(name);
        }
        node.visit_children_with(self);
    }

    fn visit_named_export(&mut self, node: &NamedExport) {
        for specifier in node.specifiers.iter().filter(|_| node.src.is_none() && !node.type_only) {
            if let ExportSpecifier::Named(named) = specifier
                && let (ModuleExportName::Ident(name), false) = (&named.orig, named.is_type_only)
            {
                self.note(name);
            }
        }
    }

    fn visit_ts_entity_name(&mut self, node: &TsEntityName) {
        if let TsEntityName::Ident(name) = node {
            self.note(name);
        }
        self.descend(node);
    }

    fn visit_function_body(&mut self, node: &FunctionBody) {
        self.in_function(node);
    }

    fn visit_arrow_expr(&mut self, node: &ArrowExpr) {
        self.in_function(node);
    }

    fn visit_ts_type(&mut self, node: &TsType) {
        self.in_type(node);
    }

    fn visit_ts_interface_decl(&mut self, node: &TsInterfaceDecl) {
        self.in_type(node);
    }

    fn visit_ts_expr_with_type_args(&mut self, node: &TsExprWithTypeArgs) {
        self.in_type(node);
    }
}
