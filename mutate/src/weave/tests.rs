use super::*;
use crate::mutant::{Changes, Expected, Origin};
use crate::patch::locate;
use crate::suite::{CompileError, Place};

fn mutant(source: &str, find: &str, replace: &str) -> Mutant {
    Mutant {
        name: find.to_owned(),
        file: "f.rs".to_owned(),
        origin: Origin::Named { guarantee: String::new(), defined_in: String::new() },
        expected: Expected::Anything,
        changes: Ok(Changes::from([("f.rs".to_owned(), vec![locate(source, find, replace).unwrap()])])),
    }
}

fn with_loom<T>(source: &str, edits: &[(&str, &str)], then: impl FnOnce(&Loom) -> T) -> Result<T, &'static str> {
    let sources = Files::from([("f.rs".to_owned(), source.to_owned())]);
    let mutants: Vec<_> = edits.iter().map(|(find, replace)| mutant(source, find, replace)).collect();
    let mut loom = Loom::new(&sources);
    mutants.iter().enumerate().try_for_each(|(id, mutant)| loom.place(id, mutant))?;
    Ok(then(&loom))
}

fn arm(body: &str, find: &str, replace: &str) -> String {
    let text = |loom: &Loom| loom.arms[&0][0].text.trim().to_owned();
    with_loom(&format!("impl<T> A for B<T> {{ async fn f(&self) {{ {body} }} }}"), &[(find, replace)], text).unwrap()
}

#[test]
fn an_operator_is_swapped_with_its_whole_chain() {
    assert_eq!(arm("g(a + b * c as u8); h();", "*", "-"), "a + b - c as u8");
    assert_eq!(arm("match x { A if n > 1 => 1, _ => 2 }", "n > 1", "true"), "true");
}

#[test]
fn what_declares_a_name_is_swapped_with_its_block() {
    assert_eq!(arm("g(); { let a = b; h(a) }", "= b", "= c"), "let a = c; h(a)");
    assert_eq!(arm("if let A(n) = x && n > 1 { h() }", "n > 1", "n > 2"), "if let A(n) = x && n > 2 { h() }");
    assert_eq!(arm("if a > b { h() }", "a > b", "let A = b"), "if let A = b { h() }");
}

#[test]
fn an_edit_in_a_macro_is_swapped_with_the_block_around_it() {
    assert_eq!(arm("g(); loop { select! { a = b => 1 } }", "=> 1", "=> 2"), "select! { a = b => 2 }");
}

#[test]
fn an_edit_that_closes_its_block_takes_the_next_one() {
    assert_eq!(arm("if a { g() }", "g()", "g() } else { h()"), "if a { g() } else { h() }");
}

#[test]
fn what_the_compiler_evaluates_is_not_woven() {
    for source in ["const A: u8 = 1 + 2;", "const fn f() -> u8 { 1 + 2 }", "fn f(a: [u8; 1 + 2]) {}"] {
        assert!(with_loom(source, &[("+", "*")], |_| ()).is_err(), "{source}");
    }
}

#[test]
fn nested_sites_and_modules_weave_into_valid_source() {
    let source =
        "fn é() { a(1 + 2) }\nmod m { /// Doc.\n pub fn f() { b(); if c { d(3 + 4) } } }\nfn g() { e() } // end";
    let edits = [("1 +", "1 -"), ("3 +", "3 -"), ("3 +", "3 *"), ("d(", "x("), ("b();", ""), ("e()", "y()")];
    let woven = with_loom(source, &edits, |loom| loom.weave(&loom.batches()[0])).unwrap();
    let text = &woven.files["f.rs"];
    syn::parse_file(text).unwrap();
    assert_eq!(text.matches("fn __redloop_mutant").count(), 2);
    assert_eq!(Vec::from_iter(woven.sites.into_values()), [[0], [3], [3], [2], [1], [4]]);
}

#[test]
fn a_function_takes_only_so_many_arms_in_one_build() {
    let source = format!("fn f() {{ first(); {} }}", "g();".repeat(ARM_BYTES_PER_FUNCTION_MAX / 8));
    let batches = with_loom(&source, &[("first", "second"); 3], |loom| loom.batches()).unwrap();
    assert_eq!(batches, [vec![0, 1], vec![2]]);
}

#[test]
fn only_an_error_of_the_arms_own_making_proves_it_unviable() {
    let source = "fn f() -> u8 { let n = a + b; n }\nfn g() -> impl Sized { c }\nfn other() {}
        fn h() -> u8 { d(); 1 }\nfn i() -> impl Iterator<Item = u8> { e(); f() }";
    let edits = [("a + b", "a - b"), ("{ c }", "{ wrong }"), ("d(); 1", "vague"), ("e(); f()", "no_bytes")];
    let woven = with_loom(source, &edits, |loom| loom.weave(&[0, 1, 2, 3])).unwrap();
    let blame = |at: &str, code: &str, message: &str| {
        let primary = vec![Place { file: "f.rs".to_owned(), offset: woven.files["f.rs"].find(at).unwrap() }];
        woven.blame(&CompileError {
            code: Some(code.to_owned()),
            message: message.to_owned(),
            primary,
            ..Default::default()
        })
    };
    assert_eq!(blame("a - b", "E0369", "cannot subtract"), Blame::Unviable(0));
    assert_eq!(blame("a - b", "E0308", "`match` arms have incompatible types"), Blame::Unweavable(0));
    assert_eq!(blame("a - b", "E0382", "use of moved value"), Blame::Unweavable(0));
    assert_eq!(blame("wrong", "E0308", "mismatched types"), Blame::Unweavable(1));
    assert_eq!(blame("a - b", "E0282", "type annotations needed"), Blame::Unweavable(0));
    assert_eq!(blame("vague", "E0282", "type annotations needed"), Blame::Unviable(2));
    assert_eq!(blame("no_bytes", "E0271", "type mismatch"), Blame::Unviable(3));
    assert_eq!(blame("let n", "E0282", "type annotations needed"), Blame::Among(vec![0]));
    assert_eq!(blame("other", "E0308", "mismatched types"), Blame::Unknown);
}
