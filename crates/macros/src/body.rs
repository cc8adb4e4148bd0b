//! Rewriting one function. The user's tokens keep their spans, so that errors point at them.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, FnArg, LitStr, Pat, PatIdent, ReturnType, Signature, Type, parse_quote};

pub fn time(signature: &mut Signature, block: &mut Block, name: Option<&LitStr>) {
    if !cfg!(feature = "enable") {
        return;
    }
    if signature.asyncness.is_none() {
        return block.stmts.insert(0, parse_quote!(::timeprofile::region!(@function #name);));
    }
    let output = fix_output(&signature.output);
    let parameters: Vec<_> = signature.inputs.iter_mut().enumerate().map(rebind).collect();
    let timed = parse_quote! {{
        ::timeprofile::region!(@future [#name] async move { #output #(#parameters)* #block }).await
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
    let attributes = &parameter.attrs;
    let rebound = if let Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, .. }) = &*pattern
    {
        *parameter.pat = parse_quote!(#ident);
        quote!(#(#attributes)* #[allow(clippy::all, clippy::pedantic)] let #pattern = #ident;)
    } else {
        let whole = format_ident!("argument{position}", span = Span::mixed_site());
        *parameter.pat = parse_quote!(#whole);
        quote!(#(#attributes)* let mut #whole = #whole; #(#attributes)* let #pattern = #whole;)
    };
    parameter.attrs.retain(|it| it.path().is_ident("cfg") || it.path().is_ident("cfg_attr"));
    rebound
}

/// An async block takes its type from its first `return`. With this one, which never runs, `?` and
/// coercions work as they did in the function.
fn fix_output(output: &ReturnType) -> Option<TokenStream> {
    let mut output = match output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, output) if matches!(**output, Type::Never(_)) => return None,
        ReturnType::Type(_, output) => Type::clone(output),
    };
    InferOpaque.visit_type_mut(&mut output);
    let never = format_ident!("never", span = Span::mixed_site());
    Some(quote! {
        if let ::core::option::Option::Some(#never) = ::core::option::Option::None::<#output> {
            return #never;
        }
    })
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
