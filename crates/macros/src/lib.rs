//! The attribute `timed`. Use it through the feature `macros` of `timeprofile`, which documents it.

mod body;
mod items;
mod options;

use proc_macro::TokenStream;
use quote::quote;

use items::Walk;

#[proc_macro_attribute]
pub fn timed(options: TokenStream, item: TokenStream) -> TokenStream {
    // The item is kept whatever is wrong, so that one mistake gives one error.
    let mut parsed = match syn::parse(item.clone()) {
        Ok(parsed) => parsed,
        Err(error) => return [item, error.into_compile_error().into()].into_iter().collect(),
    };
    let mut walk = Walk::default();
    walk.annotated(syn::parse(options), &mut parsed);
    let errors = walk.errors.iter().map(syn::Error::to_compile_error);
    quote!(#parsed #(#errors)*).into()
}
