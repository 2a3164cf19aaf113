use std::fs;

use redloop_harness::sentinel::{NotesPatch, patch_notes};

#[test]
fn the_section_is_appended_once_and_nothing_else_changes() {
    for (before, gap) in [("", ""), ("# Notes\n", "\n"), ("# Notes", "\n\n"), ("\u{feff}# Notes\r\n", "\r\n")] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("CLAUDE.md");
        fs::write(&path, before).unwrap();
        assert_eq!(patch_notes(&path).unwrap(), NotesPatch::Appended);
        let after = fs::read_to_string(&path).unwrap();
        assert!(after.starts_with(&format!("{before}{gap}## Wedged")), "{after}");
        assert_eq!(after.matches("AUP-rejection wedge").count(), 1);
        assert_eq!(after.matches("\r\n").count(), if gap == "\r\n" { after.lines().count() } else { 0 });

        assert_eq!(patch_notes(&path).unwrap(), NotesPatch::AlreadyThere);
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_respected() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (link, target) = (folder.path().join("CLAUDE.md"), folder.path().join("AGENTS.md"));
    assert!(patch_notes(&link).unwrap_err().to_string().contains("CLAUDE.md"));
    fs::write(&target, "# Notes\n").unwrap();
    symlink(&target, &link).unwrap();

    fs::set_permissions(&target, fs::Permissions::from_mode(0o444)).unwrap();
    assert!(patch_notes(&link).unwrap_err().to_string().ends_with("read-only"));

    fs::set_permissions(&target, fs::Permissions::from_mode(0o664)).unwrap();
    assert_eq!(patch_notes(&link).unwrap(), NotesPatch::Appended);
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o664);
}
