//! What stands between the attribute's parentheses.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, LitStr, Meta, Path, Result, Token, parse_quote};

mod keyword {
    syn::custom_keyword!(name);
    syn::custom_keyword!(skip);
}

pub enum Options {
    Plain,
    Skip,
    Name(LitStr),
    /// They are inside a `cfg_attr`, and the item is left to a later expansion.
    Deferred,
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
    /// `by_default` is whether the item would be timed without one.
    pub fn take(attributes: &mut Vec<Attribute>, by_default: bool) -> Option<Result<Self>> {
        let own: Vec<_> = attributes.extract_if(.., |it| is_timed(&it.meta)).collect();
        Some(match &own[..] {
            [] => return defer(attributes, by_default).map(|()| Ok(Self::Deferred)),
            [Attribute { meta: Meta::Path(_), .. }] => Ok(Self::Plain),
            [attribute] => attribute.parse_args(),
            [_, second, ..] => Err(Error::new_spanned(second, "this item has `timed` already")),
        })
    }
}

fn is_timed(meta: &Meta) -> bool {
    is_ours(meta.path(), "timed")
}

/// Whether it names this item of `timeprofile`, imported or in full.
pub fn is_ours(path: &Path, item: &str) -> bool {
    let names: Vec<_> = path.segments.iter().map(|name| name.ident.to_string()).collect();
    names == [item] || names == ["timeprofile", item]
}

/// Only the compiler can decide a `cfg_attr(…, timed(…))`, so the item gets an attribute for either
/// outcome.
fn defer(attributes: &mut Vec<Attribute>, by_default: bool) -> Option<()> {
    let (at, condition) = attributes.iter_mut().enumerate().find_map(|(at, attribute)| {
        attribute.path().is_ident("cfg_attr").then_some(())?;
        let mut parts =
            attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
        match parts.iter_mut().skip(1).find(|meta| is_timed(meta))? {
            Meta::List(list) => list.path = parse_quote!(::timeprofile::timed),
            plain => *plain = parse_quote!(::timeprofile::timed),
        }
        *attribute = parse_quote!(#[cfg_attr(#parts)]);
        Some((at, parts.into_iter().next()?))
    })?;
    let skip = (!by_default).then(|| quote::quote!((skip)));
    attributes.insert(at, parse_quote!(#[cfg_attr(not(#condition), ::timeprofile::timed #skip)]));
    Some(())
}
