//! When two values are equal, and in what order they stand.
//!
//! Each side's arrays are first put in one [`Canonical`] form. Buckets, fingerprints, order and equality are all read
//! from that, so they cannot disagree.

mod canonical;
mod digest;
mod encode;
mod order;
mod tolerance;
mod walk;

pub use canonical::{Canonical, Cell, Values};
pub use digest::Digester;
pub use encode::{collapse_whitespace, float_of, fold_case};
pub use order::{same_in_any_order, value_order};
pub use tolerance::Tolerance;
pub use walk::{Change, Observer, Outcome, Trail, matches, pair_again, walk, walk_one_sided};
