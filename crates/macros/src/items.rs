//! Finding the functions of an annotated item.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, Error, ImplItemFn, Item, ItemFn, ItemImpl, ItemMod, ItemTrait, LitStr,
    Result, Signature, Stmt, TraitItemFn,
};

use crate::options::{Options, is_ours};

/// What is done to a function, which may have a name of its own.
type Rewrite = fn(&mut Signature, &mut Block, Option<&LitStr>);

pub struct Walk {
    rewrite: Rewrite,
    pub errors: Vec<Error>,
    /// Those of the annotated item, until the walk reaches it.
    outermost: Option<Result<Options>>,
    is_skipping: bool,
}

impl Walk {
    pub fn new(rewrite: Rewrite) -> Self {
        Self { rewrite, errors: Vec::new(), outermost: None, is_skipping: false }
    }

    pub fn annotated(&mut self, options: Result<Options>, item: &mut Item) {
        self.outermost = Some(options);
        match item {
            Item::Mod(ItemMod { content: None, ident, .. }) => self.refuse(
                ident.span(),
                "`timed` cannot see into a module's file: put it on the items there",
            ),
            Item::Fn(_) | Item::Impl(_) | Item::Mod(_) | Item::Trait(_) => {
                self.visit_item_mut(item);
            }
            // A trait's method without a body.
            Item::Verbatim(_) if matches!(self.outermost, Some(Ok(Options::Skip))) => {}
            _ => self.refuse(
                Span::call_site(),
                "`timed` goes on a function with a body, an `impl`, a trait or an inline module",
            ),
        }
    }

    fn refuse(&mut self, at: Span, why: &str) {
        self.errors.push(Error::new(at, why));
    }

    /// `None` for an item that has no attribute of its own.
    fn options(&mut self, attributes: &mut Vec<Attribute>, can_be_timed: bool) -> Option<Options> {
        let outermost = self.outermost.take();
        let options = Options::take(attributes, can_be_timed && !self.is_skipping).or(outermost)?;
        Some(options.unwrap_or_else(|error| {
            self.errors.push(error);
            Options::Skip
        }))
    }

    fn function(
        &mut self,
        attributes: &mut Vec<Attribute>,
        signature: &mut Signature,
        block: Option<&mut Block>,
    ) {
        let obstacle = match signature.constness {
            Some(_) => "a `const fn` cannot be timed, since it may run at compile time",
            None if attributes.iter().any(is_naked) => "a naked function cannot be timed",
            None => "a function without a body cannot be timed",
        };
        let block =
            block.filter(|_| signature.constness.is_none() && !attributes.iter().any(is_naked));
        match (self.options(attributes, block.is_some()), block) {
            (Some(Options::Skip | Options::Deferred), _) | (None, None) => {}
            (None, _) if self.is_skipping => {}
            (Some(_), None) => self.refuse(signature.ident.span(), obstacle),
            (Some(Options::Name(name)), Some(block)) => {
                (self.rewrite)(signature, block, Some(&name))
            }
            (_, Some(block)) if signature.asyncness.is_none() && times_itself(block) => {}
            (_, Some(block)) => (self.rewrite)(signature, block, None),
        }
    }

    fn group(&mut self, options: Option<Options>, visit: impl FnOnce(&mut Self)) {
        match &options {
            Some(Options::Deferred) => return,
            Some(Options::Name(name)) => {
                self.refuse(name.span(), "`name` is for one function: put it on that function");
            }
            _ => {}
        }
        let outer = self.is_skipping;
        self.is_skipping = options.map_or(outer, |options| matches!(options, Options::Skip));
        visit(self);
        self.is_skipping = outer;
    }
}

/// Whether it begins with `function!`, whose region would otherwise lie in one of the same name.
fn times_itself(block: &Block) -> bool {
    let first = block.stmts.iter().find(|statement| !matches!(statement, Stmt::Item(_)));
    matches!(first, Some(Stmt::Macro(call)) if is_ours(&call.mac.path, "function") && call.mac.tokens.is_empty())
}

fn is_naked(attribute: &Attribute) -> bool {
    attribute.path().is_ident("unsafe")
        && attribute.parse_args::<syn::Ident>().is_ok_and(|name| name == "naked")
}

impl VisitMut for Walk {
    fn visit_item_fn_mut(&mut self, item: &mut ItemFn) {
        self.function(&mut item.attrs, &mut item.sig, Some(&mut item.block));
    }

    fn visit_impl_item_fn_mut(&mut self, item: &mut ImplItemFn) {
        self.function(&mut item.attrs, &mut item.sig, Some(&mut item.block));
    }

    fn visit_trait_item_fn_mut(&mut self, item: &mut TraitItemFn) {
        self.function(&mut item.attrs, &mut item.sig, item.default.as_mut());
    }

    fn visit_item_impl_mut(&mut self, item: &mut ItemImpl) {
        let options = self.options(&mut item.attrs, true);
        self.group(options, |walk| visit_mut::visit_item_impl_mut(walk, item));
    }

    fn visit_item_trait_mut(&mut self, item: &mut ItemTrait) {
        let options = self.options(&mut item.attrs, true);
        self.group(options, |walk| visit_mut::visit_item_trait_mut(walk, item));
    }

    fn visit_item_mod_mut(&mut self, item: &mut ItemMod) {
        let options = self.options(&mut item.attrs, true);
        self.group(options, |walk| visit_mut::visit_item_mod_mut(walk, item));
    }

    // Items inside an expression are left alone, like those inside a function.
    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}
}
