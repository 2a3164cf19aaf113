//! Lets the bodies of a function that returns `impl Iterator` differ in type, as sides of one enum.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, ReturnType, Signature, Type, TypeParamBound};

/// Goes into each module that has such a function.
pub(super) const SIDES: &str = "
#[allow(warnings, unused)]
enum __RedloopSide<A, B> { This(A), Other(B) }
#[allow(warnings, unused, unused_qualifications)]
impl<A: ::core::iter::Iterator, B: ::core::iter::Iterator<Item = A::Item>> ::core::iter::Iterator for __RedloopSide<A, B> {
    type Item = A::Item;
    fn next(&mut self) -> ::core::option::Option<A::Item> {
        match self { Self::This(side) => side.next(), Self::Other(side) => side.next() }
    }
    fn size_hint(&self) -> (usize, ::core::option::Option<usize>) {
        match self { Self::This(side) => side.size_hint(), Self::Other(side) => side.size_hint() }
    }
}
#[allow(warnings, unused, unused_qualifications)]
fn __redloop_items<T, I: ::core::iter::Iterator<Item = T>>(items: I) -> I { items }
";

/// Where the type of the items is written, if the function promises an iterator and no other trait.
pub(super) fn item_type(signature: &Signature) -> Option<Range<usize>> {
    let ReturnType::Type(_, returned) = &signature.output else { return None };
    let Type::ImplTrait(opaque) = &**returned else { return None };
    let mut traits = opaque.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    let only = traits.next().filter(|first| first.ident == "Iterator" && traits.next().is_none())?;
    let PathArguments::AngleBracketed(arguments) = &only.arguments else { return None };
    let GenericArgument::AssocType(item) = arguments.args.first()? else { return None };
    Some(item.ty.span().byte_range())
}

/// What goes before and after body `position`, where the original is 0 and `last` is the last. Each body is held to
/// `item` on its own, so that the compiler finds fault with the one that disagrees.
pub(super) fn wrapping(item: &str, position: usize, last: usize) -> (String, String) {
    let sides = "__RedloopSide::Other(".repeat(position) + if position < last { "__RedloopSide::This(" } else { "(" };
    (format!("{sides}__redloop_items::<{item}, _>({{"), "}))".to_owned() + &")".repeat(position))
}
