//! The table in the docs against the named mutants.

use std::fs;
use std::path::Path;

#[test]
fn each_row_of_the_table_is_a_named_mutant_with_its_scenario() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut known = Vec::new();
    for file in fs::read_dir(root.join("mutants")).unwrap() {
        let file: toml::Table = fs::read_to_string(file.unwrap().path()).unwrap().parse().unwrap();
        for mutant in file.get("mutant").and_then(toml::Value::as_array).into_iter().flatten() {
            let fields = [mutant.get("guarantee"), mutant.get("scenario").or(mutant.get("test")), mutant.get("name")];
            known.push(fields.map(|field| field.and_then(toml::Value::as_str).unwrap_or_default().to_owned()));
        }
    }

    let page = fs::read_to_string(root.join("docs/guarantees.md")).unwrap();
    let rows = Vec::from_iter(page.lines().filter(|line| line.starts_with("| `")));
    assert!(rows.len() >= 36, "the table has {} rows", rows.len());
    for row in rows {
        let cells = Vec::from_iter(row.split('|').map(|cell| cell.split('`').nth(1).unwrap_or_default()));
        assert!(known.iter().any(|mutant| *mutant == [cells[1], cells[3], cells[4]]), "{row}");
    }
}
