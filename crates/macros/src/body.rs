//! Rewriting one function. The user's tokens keep their spans, so that errors point at them.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, FnArg, LitStr, Meta, Pat, PatIdent, ReturnType, Signature, Stmt, Type,
    parse_quote, parse_quote_spanned,
};

pub fn time(signature: &mut Signature, block: &mut Block, name: Option<&LitStr>) {
    if signature.asyncness.is_none() {
        return block.stmts.insert(0, parse_quote!(::timeprofile::region!(@function #name);));
    }
    block.stmts.insert(0, fix_output(&signature.output));
    let parameters: Vec<_> = signature.inputs.iter_mut().enumerate().map(rebind).collect();
    let timed = parse_quote! {{
        ::timeprofile::region!(@future [#name] async move { #(#parameters)* #block }).await
    }};
    *block = timed;
}

/// Moves a parameter into the inner future whole and in its turn, as the compiler does for an
/// `async fn`. Otherwise, the parameters would be dropped in the order in which the body uses them.
fn rebind((position, parameter): (usize, &mut FnArg)) -> TokenStream {
    let parameter = match parameter {
        FnArg::Typed(parameter) => parameter,
        FnArg::Receiver(syn::Receiver { self_token, .. }) => return quote!(let _ = &#self_token;),
    };
    let pattern = parameter.pat.clone();
    let lints: Vec<_> = parameter.attrs.extract_if(.., |it| is_about_lints(it)).collect();
    let conditions = parameter.attrs.iter().filter(|it| it.path().is_ident("cfg"));
    let attributes: Vec<_> = conditions.chain(&lints).collect();
    if let Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, .. }) = &*pattern {
        *parameter.pat = parse_quote!(#ident);
        quote! {
            #(#attributes)*
            #[allow(clippy::no_effect_underscore_binding, clippy::used_underscore_binding)]
            let #pattern = #ident;
        }
    } else {
        let whole = format_ident!("argument{position}", span = Span::mixed_site());
        *parameter.pat = parse_quote!(#whole);
        quote!(#(#attributes)* let mut #whole = #whole; #(#attributes)* let #pattern = #whole;)
    }
}

/// Such an attribute follows its variable. Any other may be meant for another macro, and stays.
fn is_about_lints(attribute: &Attribute) -> bool {
    let is_level = |name: &Ident| ["allow", "expect", "warn", "deny"].iter().any(|it| name == it);
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let mut tokens = list.tokens.clone().into_iter();
            tokens.any(|token| matches!(token, TokenTree::Ident(name) if is_level(&name)))
        }
        meta => meta.path().get_ident().is_some_and(is_level),
    }
}

/// An async block takes its type from its first `return`. With this one, which never runs, `?` and
/// coercions work as they did in the function.
fn fix_output(output: &ReturnType) -> Stmt {
    let mut output: Type = match output {
        ReturnType::Default => parse_quote!(()),
        // That type has no name here. Any statement keeps the body's braces from being called unused.
        ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => {
            return parse_quote!(let () = (););
        }
        ReturnType::Type(_, output) => Type::clone(output),
    };
    // So that a mismatch is explained by the type in the signature.
    let at = Span::mixed_site().located_at(Spanned::span(&output));
    InferOpaque.visit_type_mut(&mut output);
    parse_quote_spanned! {at=>
        if let ::core::option::Option::Some(never) = ::core::option::Option::None::<#output> {
            return never;
        };
    }
}

struct InferOpaque;

impl VisitMut for InferOpaque {
    fn visit_type_mut(&mut self, part: &mut Type) {
        match part {
            Type::ImplTrait(_) => *part = parse_quote!(_),
            _ => visit_mut::visit_type_mut(self, part),
        }
    }
}
