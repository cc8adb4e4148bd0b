//! The attribute `timed`. Use it through the feature `macros` of `timeprofile`, which documents it.

mod body;
mod items;
mod options;

use proc_macro::TokenStream;
use quote::quote;

use items::Walk;

#[proc_macro_attribute]
pub fn timed(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Walk::new(body::time), options, item)
}

/// What `timed` is without the feature `enable`: it reports the same mistakes, and times nothing.
#[proc_macro_attribute]
pub fn untimed(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Walk::new(|_, _, _| ()), options, item)
}

fn expand(mut walk: Walk, options: TokenStream, item: TokenStream) -> TokenStream {
    // The item is kept whatever is wrong, so that one mistake gives one error.
    let mut parsed = match syn::parse(item.clone()) {
        Ok(parsed) => parsed,
        Err(error) => return [item, error.into_compile_error().into()].into_iter().collect(),
    };
    walk.annotated(syn::parse(options), &mut parsed);
    let errors = walk.errors.iter().map(syn::Error::to_compile_error);
    quote!(#parsed #(#errors)*).into()
}
