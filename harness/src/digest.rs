//! The source of idempotency keys, jitter and shuffles, which therefore repeat when their inputs do.

use ring::digest::{Context, SHA256};

pub(crate) fn digest(parts: &[&str]) -> u128 {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(part.as_bytes());
        // UTF-8 never has this byte, so no part can run into the next.
        context.update(&[0xff]);
    }
    u128::from_be_bytes(*context.finish().as_ref().first_chunk().expect("SHA-256 has 32 bytes"))
}
