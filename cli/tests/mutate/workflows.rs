use std::fs;
use std::path::Path;

use crate::workspace::Workspace;

/// The lines that use an action from elsewhere.
fn outside_actions(directory: &Path) -> Vec<String> {
    let in_entry = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        if path.is_dir() {
            return outside_actions(&path);
        }
        let text = fs::read_to_string(path).unwrap();
        let used = text.lines().filter_map(|line| Some(line.split_once("uses:")?.1.trim()));
        used.filter(|action| !action.starts_with("./")).map(str::to_owned).collect()
    };
    fs::read_dir(directory).unwrap().flat_map(in_entry).collect()
}

fn is_pinned(action: &str) -> bool {
    action.split_once('@').and_then(|(_, pin)| pin.split_once(" # v")).is_some_and(|(commit, version)| {
        let is_commit = commit.len() == 40 && commit.chars().all(|c| c.is_ascii_hexdigit());
        is_commit && version.split('.').map(|part| part.parse::<u32>().is_ok()).eq([true; 3])
    })
}

#[test]
fn every_action_is_pinned_to_a_commit_with_its_version() {
    let actions = outside_actions(&Workspace::repository().root.join(".github"));
    assert!(!actions.is_empty());
    assert_eq!(actions.iter().find(|action| !is_pinned(action)), None);
}

#[test]
fn a_tag_a_short_commit_or_a_missing_version_is_no_pin() {
    let commit = "a".repeat(40);
    for action in ["a/b@v7 # v7.0.1", "a/b@3d3c42e # v7.0.1", &format!("a/b@{commit}"), &format!("a/b@{commit} # v7")] {
        assert!(!is_pinned(action), "{action}");
    }
}
