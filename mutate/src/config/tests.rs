use super::*;

const MUTANT: &str = "[[mutant]]\nname = 'a'\nguarantee = 'g'\nfile = './src/lib.rs'\nfind = 'x'\nreplace = 'y'\n";

fn load(files: &[(&str, &str)]) -> Result<Config> {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("more")).unwrap();
    for (path, text) in files {
        std::fs::write(root.path().join(path), text).unwrap();
    }
    Config::load(root.path())
}

fn refusal(text: &str) -> String {
    let error = load(&[(FILE_NAME, text), ("more/a.toml", MUTANT), ("more/b.toml", "[limits]")]).unwrap_err();
    assert_eq!(error.exit_status(), 2);
    error.to_string()
}

#[test]
fn included_files_add_their_mutants_once() {
    let windows = format!("\u{feff}{}", MUTANT.replace("'a'", "'b'").replace('\n', "\r\n").replace('/', "\\"));
    let main = "version = 1\ninclude = ['more/*.toml', 'more/a.toml']";
    let config = load(&[(FILE_NAME, main), ("more/a.toml", MUTANT), ("more/b.toml", &windows)]).unwrap();
    let found: Vec<_> = config.mutants.iter().map(|m| (&*m.name, &*m.defined_in, &*m.edits[0].file)).collect();
    assert_eq!(found, [("a", "more/a.toml", "src/lib.rs"), ("b", "more/b.toml", "src/lib.rs")]);
}

#[test]
fn a_typo_gets_its_line_and_a_suggestion() {
    let message = refusal(&MUTANT.replace("replace", "replase"));
    assert!(message.contains("mutants.toml:6:1") && message.contains("did you mean `replace`?"), "{message}");
}

#[test]
fn each_mistake_is_named() {
    for (text, cause) in [
        ("version = 2\nnovelty = true".to_owned(), "needs a newer redloop"),
        ("include = ['gone/*.toml']".to_owned(), "matches no file"),
        ("include = ['more/b.toml']".to_owned(), "an included file holds only"),
        (format!("include = ['more/a.toml']\n{MUTANT}"), "mutants.toml already has a mutant of this name"),
        (MUTANT.replace("'a'", "'../a'"), "a name is"),
        (MUTANT.replace("./src", "../src"), "without `..`"),
        (MUTANT.replace("./src", "/src"), "from the workspace root"),
        (MUTANT.replace("'x'", "' '"), "`find` is empty"),
        (MUTANT.replace("'x'", "'y'"), "the same as `find`"),
        (MUTANT.replace("replace = 'y'", ""), "either `find` and `replace`"),
        (format!("{MUTANT}scenario = 's'"), "either `scenario` and `invariant`"),
        (format!("{MUTANT}scenario = 's'\ninvariant = 'i'"), "needs `oracle`"),
        ("[tests]\ncommand = ' '".to_owned(), "`command` is empty"),
        ("[[equivalent]]\nfile = 'f'\nmutant = 'm'\nreason = ' '".to_owned(), "`reason` must say why"),
    ] {
        let message = refusal(&text);
        assert!(message.contains(cause), "{text}\n{message}");
    }
}
