//! The scenario files are embedded, so adding or removing one must rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
