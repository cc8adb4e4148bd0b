//! What stands between the attribute's parentheses.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, LitStr, Meta, Result, Token, parse_quote};

mod keyword {
    syn::custom_keyword!(name);
    syn::custom_keyword!(skip);
}

pub enum Options {
    Plain,
    Skip,
    Name(LitStr),
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let options = if input.parse::<Option<keyword::skip>>()?.is_some() {
            Self::Skip
        } else if input.parse::<Option<keyword::name>>()?.is_some() {
            input.parse::<Token![=]>()?;
            Self::Name(input.parse()?)
        } else {
            Self::Plain
        };
        input.parse::<Option<Token![,]>>()?;
        match input.is_empty() {
            true => Ok(options),
            false => Err(input.error("`timed` takes either `skip` or `name = \"…\"`")),
        }
    }
}

impl Options {
    /// Removes the attribute from an item inside an annotated one, where it need not be imported.
    pub fn take(attributes: &mut Vec<Attribute>) -> Option<Result<Self>> {
        let own: Vec<_> = attributes.extract_if(.., |it| is_timed(&it.meta)).collect();
        Some(match &own[..] {
            [] => return attributes.iter_mut().any(defer).then_some(Ok(Self::Skip)),
            [Attribute { meta: Meta::Path(_), .. }] => Ok(Self::Plain),
            [attribute] => attribute.parse_args(),
            [_, second, ..] => Err(Error::new_spanned(second, "this item has `timed` already")),
        })
    }
}

fn is_timed(meta: &Meta) -> bool {
    let names: Vec<_> = meta.path().segments.iter().map(|name| name.ident.to_string()).collect();
    names == ["timed"] || names == ["timeprofile", "timed"]
}

/// Only the compiler can decide a `cfg_attr(…, timed(…))`, so the item is left to a later expansion:
/// with its own options if the condition holds, and else with none.
fn defer(attribute: &mut Attribute) -> bool {
    let parts = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let mut parts = parts.into_iter().flatten().filter(|_| attribute.path().is_ident("cfg_attr"));
    let (Some(condition), mut applied) = (parts.next(), parts.collect::<Vec<_>>()) else {
        return false;
    };
    let Some(own) = applied.iter_mut().find(|meta| is_timed(meta)) else { return false };
    if let Meta::List(list) = own {
        list.path = parse_quote!(::timeprofile::timed);
    } else {
        *own = parse_quote!(::timeprofile::timed);
    }
    *attribute = parse_quote! {
        #[cfg_attr(all(), cfg_attr(#condition, #(#applied),*), cfg_attr(not(#condition), ::timeprofile::timed))]
    };
    true
}
