//! The walk that takes types out of statements and expressions.

use std::collections::{BTreeMap, BTreeSet};

use swc_common::{Span, Spanned};
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::edits::Edits;
use super::lowering::is_type_only;
use super::{classes, end, start};

/// What enums and namespaces can merge with, each with the members that it has so far.
pub type Scope = BTreeMap<String, BTreeSet<String>>;

pub struct Stripper<'a> {
    pub edits: Edits<'a>,
    /// The names that are used as values.
    pub values: &'a BTreeSet<String>,
    pub scope: Scope,
    /// The enum whose initialisers are being walked, and its members, which they may name alone.
    pub open_enum: Option<(String, BTreeSet<String>)>,
    pub unsupported: Option<(Span, &'static str)>,
}

impl<'a> Stripper<'a> {
    pub fn new(edits: Edits<'a>, values: &'a BTreeSet<String>) -> Self {
        Self { edits, values, scope: Scope::new(), open_enum: None, unsupported: None }
    }

    pub fn in_scope(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.scope);
        walk(self);
        self.scope = outer;
    }

    /// For `value as Type` and its kin.
    fn keep_only(&mut self, value: &Expr, whole: Span) {
        self.edits.blank(end(value)..end(&whole));
        value.visit_with(self);
    }

    /// The `?` of a destructured parameter.
    fn blank_optional(&mut self, pattern: Span, annotation: Option<&TsTypeAnn>) {
        let before = self.edits.source.get(..annotation.map_or(end(&pattern), start)).unwrap_or_default();
        self.edits.put(before.rfind('?').unwrap_or(usize::MAX), b' ');
    }
}

impl Visit for Stripper<'_> {
    fn visit_ts_type_ann(&mut self, node: &TsTypeAnn) {
        self.edits.blank_node(node);
    }

    fn visit_ts_type_param_decl(&mut self, node: &TsTypeParamDecl) {
        self.edits.blank_node(node);
    }

    fn visit_ts_type_param_instantiation(&mut self, node: &TsTypeParamInstantiation) {
        self.edits.blank_node(node);
    }

    fn visit_ts_this_param(&mut self, node: &TsThisParam) {
        self.edits.erase_item(node);
    }

    fn visit_ts_as_expr(&mut self, node: &TsAsExpr) {
        self.keep_only(&node.expr, node.span);
    }

    fn visit_ts_const_assertion(&mut self, node: &TsConstAssertion) {
        if start(node) == start(&node.expr) {
            return self.keep_only(&node.expr, node.span);
        }
        self.parenthesize(&node.expr, node.span);
    }

    fn visit_ts_satisfies_expr(&mut self, node: &TsSatisfiesExpr) {
        self.keep_only(&node.expr, node.span);
    }

    fn visit_ts_non_null_expr(&mut self, node: &TsNonNullExpr) {
        self.keep_only(&node.expr, node.span);
    }

    fn visit_ts_type_assertion(&mut self, node: &TsTypeAssertion) {
        self.parenthesize(&node.expr, node.span);
    }

    fn visit_binding_ident(&mut self, node: &BindingIdent) {
        if node.id.optional {
            self.edits.blank_mark(start(&node.id), b'?');
        }
        node.type_ann.visit_with(self);
    }

    fn visit_array_pat(&mut self, node: &ArrayPat) {
        if node.optional {
            self.blank_optional(node.span, node.type_ann.as_deref());
        }
        node.visit_children_with(self);
    }

    fn visit_object_pat(&mut self, node: &ObjectPat) {
        if node.optional {
            self.blank_optional(node.span, node.type_ann.as_deref());
        }
        node.visit_children_with(self);
    }

    fn visit_var_declarator(&mut self, node: &VarDeclarator) {
        if node.definite {
            self.edits.blank_mark(start(node), b'!');
        }
        node.visit_children_with(self);
    }

    /// No line may end after `async` or `return`, or before `=>`. So a parenthesis moves across a type that has lines.
    fn visit_arrow_expr(&mut self, node: &ArrowExpr) {
        node.visit_children_with(self);
        let edits = &mut self.edits;
        if let Some(types) = &node.type_params {
            edits.blank_mark(end(types), b'(');
            edits.put(start(types), b'(');
        }
        if let Some(result) = &node.return_type {
            let last = node.params.last().map(end).or(node.type_params.as_ref().map(end)).unwrap_or(start(node));
            let closer = edits.find(last, b')');
            if edits.has_line_break(closer..end(result)) {
                edits.put(closer, b' ');
                edits.put(end(result) - 1, b')');
            }
        }
    }

    fn visit_expr(&mut self, node: &Expr) {
        match (node, &self.open_enum) {
            (Expr::Ident(name), Some((owner, members))) if members.contains(&*name.sym) => {
                self.edits.insert(start(name), format!("{owner}."));
            }
            _ => node.visit_children_with(self),
        }
    }

    fn visit_stmts(&mut self, node: &[Stmt]) {
        self.in_scope(|this| node.visit_children_with(this));
    }

    fn visit_stmt(&mut self, node: &Stmt) {
        match node {
            Stmt::Decl(declaration) if is_type_only(declaration) => self.edits.erase(node),
            Stmt::Decl(declaration) => self.declare(declaration, None),
            Stmt::Expr(_) | Stmt::Return(_) | Stmt::Throw(_) => {
                node.visit_children_with(self);
                self.edits.seal(node);
            }
            _ => node.visit_children_with(self),
        }
    }

    fn visit_module_decl(&mut self, node: &ModuleDecl) {
        self.module_declaration(node);
    }

    fn visit_class(&mut self, node: &Class) {
        classes::strip(self, node);
    }

    fn visit_decorator(&mut self, node: &Decorator) {
        let message = "Decorators are not supported here; call the function on the class or method yourself";
        self.unsupported.get_or_insert((node.span(), message));
    }
}

impl Stripper<'_> {
    /// For `<Type>value`. Without parentheses, `() => <Row>{}` would get a block for its body.
    fn parenthesize(&mut self, value: &Expr, whole: Span) {
        self.edits.blank(start(&whole)..start(value));
        self.edits.put(start(&whole), b'(');
        value.visit_with(self);
        self.edits.insert(end(&whole), ")");
    }
}
