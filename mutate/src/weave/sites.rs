//! The places in a file where one piece of code can be swapped for another while the program runs.
//!
//! A site is a value that declares nothing for the code after it: the inside of a block, a `match`, a struct literal,
//! or a whole chain of operators. Macros are opaque, so an edit in `select!` belongs to the block around it.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ReturnType, Signature, UnOp};

use crate::source::{Splice, spliced};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    /// The statements between a block's braces.
    Statements,
    /// Operators and their operands. All of the chain, since a new operator may bind differently.
    Operators,
    /// An expression that ends in a brace.
    Braced,
}

#[derive(Debug)]
pub(super) struct Site {
    pub(super) range: Range<usize>,
    pub(super) shape: Shape,
}

/// A function with whatever is nested in it.
#[derive(Debug)]
pub(super) struct Function {
    pub(super) start: usize,
    /// Where an item can be added to its module.
    pub(super) module_end: usize,
    /// Whether its signature, and not its body, settles the type that it returns.
    pub(super) has_plain_return_type: bool,
    /// Where the type of its items is, if it returns `impl Iterator`.
    pub(super) item_type: Option<Range<usize>>,
    /// The body comes first, and each site before those inside it.
    pub(super) sites: Vec<Site>,
}

impl Function {
    pub(super) fn holds(&self, splice: &Splice) -> bool {
        self.sites[0].holds(splice)
    }

    /// The smallest site that is still one once `splices` are made, and its text then.
    pub(super) fn site_for(&self, source: &str, splices: &[Splice]) -> Option<(usize, String)> {
        let around =
            self.sites.iter().enumerate().rev().filter(|(_, site)| splices.iter().all(|splice| site.holds(splice)));
        around
            .map(|(index, site)| (index, spliced(source, site.range.clone(), splices)))
            .find(|(index, text)| self.sites[*index].shape.fits(text))
    }
}

impl Site {
    fn holds(&self, splice: &Splice) -> bool {
        // Text added at the edge of a braced expression could bind to its neighbours.
        let margin = usize::from(self.shape == Shape::Braced);
        self.range.start + margin <= splice.range.start && splice.range.end + margin <= self.range.end
    }
}

impl Shape {
    fn fits(self, text: &str) -> bool {
        match self {
            Self::Statements => syn::parse_str::<Block>(&format!("{{{text}}}")).is_ok(),
            Self::Operators => syn::parse_str::<Expr>(text).is_ok_and(|expr| !binds(&expr)),
            Self::Braced => matches!(syn::parse_str(text), Ok(Expr::Match(_) | Expr::Struct(_))),
        }
    }
}

/// Whether this is a condition with a `let` in it.
fn binds(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(binary) => binds(&binary.left) || binds(&binary.right),
        other => matches!(other, Expr::Let(_)),
    }
}

/// The functions of `source`; none if it is not a file of Rust items.
pub(super) fn functions(source: &str) -> Vec<Function> {
    let mut finder = Finder { functions: Vec::new(), module_end: source.len(), in_function: false, in_chain: false };
    if let Ok(file) = syn::parse_str(source) {
        finder.visit_file(&file);
    }
    finder.functions
}

struct Finder {
    functions: Vec<Function>,
    module_end: usize,
    in_function: bool,
    /// The expression about to be visited is an operand.
    in_chain: bool,
}

impl Finder {
    fn function(&mut self, item: &impl Spanned, signature: &Signature, body: &Block) {
        if signature.constness.is_some() {
            return;
        }
        if self.in_function {
            return self.visit_block(body);
        }
        let mut opaque = FindsImplTrait(false);
        if let ReturnType::Type(_, returned) = &signature.output {
            opaque.visit_type(returned);
        }
        let (start, module_end) = (item.span().byte_range().start, self.module_end);
        let (has_plain_return_type, item_type) = (!opaque.0, super::iterator::item_type(signature));
        self.functions.push(Function { start, module_end, has_plain_return_type, item_type, sites: Vec::new() });
        self.in_function = true;
        self.visit_block(body);
        self.in_function = false;
    }

    fn site(&mut self, range: Range<usize>, shape: Shape) {
        if let Some(function) = self.functions.last_mut().filter(|_| self.in_function) {
            function.sites.push(Site { range, shape });
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.function(item, &item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.function(item, &item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        if let Some(body) = &item.default {
            self.function(item, &item.sig, body);
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if let Some((braces, _)) = item.content.as_ref().filter(|_| !self.in_function) {
            let outer = std::mem::replace(&mut self.module_end, braces.span.close().byte_range().start);
            visit::visit_item_mod(self, item);
            self.module_end = outer;
        }
    }

    fn visit_block(&mut self, block: &Block) {
        let braces = block.brace_token.span;
        self.site(braces.open().byte_range().end..braces.close().byte_range().start, Shape::Statements);
        visit::visit_block(self, block);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let in_chain = std::mem::take(&mut self.in_chain);
        let operands: &[&Expr] = match expr {
            Expr::Binary(binary) => &[&binary.left, &binary.right],
            Expr::Unary(unary) => &[&unary.expr],
            Expr::Cast(cast) => &[&cast.expr],
            Expr::Reference(reference) => &[&reference.expr],
            Expr::Match(_) | Expr::Struct(_) => {
                self.site(expr.span().byte_range(), Shape::Braced);
                return visit::visit_expr(self, expr);
            }
            Expr::Const(_) => return,
            Expr::Repeat(repeat) => return self.visit_expr(&repeat.expr),
            _ => return visit::visit_expr(self, expr),
        };
        // `*x` is a place and `&x` extends the life of a temporary; neither would inside a `match`.
        let is_value = !matches!(expr, Expr::Reference(_) | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }));
        if !in_chain && is_value && !binds(expr) {
            self.site(expr.span().byte_range(), Shape::Operators);
        }
        for operand in operands {
            self.in_chain = true;
            self.visit_expr(operand);
        }
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        if let syn::Pat::Guard(guarded) = pattern {
            self.visit_expr(&guarded.guard);
        }
    }

    // The compiler evaluates these, so a mutant in one swaps the block around it.
    fn visit_item_const(&mut self, _: &syn::ItemConst) {}
    fn visit_item_static(&mut self, _: &syn::ItemStatic) {}
    fn visit_item_enum(&mut self, _: &syn::ItemEnum) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

struct FindsImplTrait(bool);

impl Visit<'_> for FindsImplTrait {
    fn visit_type_impl_trait(&mut self, _: &syn::TypeImplTrait) {
        self.0 = true;
    }
}
