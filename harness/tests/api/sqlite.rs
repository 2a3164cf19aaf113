//! Files that the SQLite store must refuse, and leave as they are.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redloop_harness::{CapabilityStore, SqliteStore, StoreError};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::stores::{ada, once};

async fn sound_store() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    SqliteStore::open(&path, Duration::ZERO).unwrap().grant(once("n")).await.unwrap();
    (folder, path)
}

fn refusal(path: &Path) -> StoreError {
    let before = fs::read(path).unwrap();
    let error = SqliteStore::open(path, Duration::ZERO).err().expect("the file must be refused");
    assert!(fs::read(path).unwrap() == before, "the file was changed");
    assert!(error.to_string().starts_with(path.to_str().unwrap()));
    error
}

#[tokio::test]
async fn a_reopened_store_has_its_grants() {
    let (_folder, path) = sound_store().await;
    let grants = SqliteStore::open(&path, Duration::ZERO).unwrap().grants(&ada()).await.unwrap();
    assert_eq!(Vec::from_iter(grants.into_iter().map(|grant| grant.capability)), [once("n")]);
}

#[tokio::test]
async fn a_damaged_store_is_refused() {
    let (_folder, path) = sound_store().await;
    let sound = fs::read(&path).unwrap();
    let mut overwritten = sound.clone();
    overwritten[4096..8192].fill(0x5a);
    for bytes in [overwritten, sound[..5000].to_vec(), b"Notes, not a database.\n".repeat(40)] {
        fs::write(&path, bytes).unwrap();
        assert!(matches!(refusal(&path), StoreError::Corrupt { .. }));
    }
}

#[tokio::test]
async fn a_damaged_row_is_an_error() {
    let (_folder, path) = sound_store().await;
    Connection::open(&path).unwrap().execute_batch("UPDATE grants SET state = 'fre'").unwrap();
    let grants = SqliteStore::open(&path, Duration::ZERO).unwrap().grants(&ada()).await;
    assert!(matches!(grants, Err(StoreError::Corrupt { .. })));
}

#[tokio::test]
async fn a_newer_store_is_refused() {
    let (_folder, path) = sound_store().await;
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert_eq!(refusal(&path), StoreError::Newer { path, version: 2 });
}

#[tokio::test]
async fn a_locked_store_is_refused() {
    let (_folder, path) = sound_store().await;
    let open = SqliteStore::open(&path, Duration::ZERO).unwrap();
    let holder = Connection::open(&path).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(open.grant(once("m")).await, Err(StoreError::Locked(path.clone())));
    assert_eq!(refusal(&path), StoreError::Locked(path));
}

#[test]
fn another_programs_database_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("photos");
    Connection::open(&path).unwrap().execute_batch("CREATE TABLE photos (name TEXT)").unwrap();
    assert!(matches!(refusal(&path), StoreError::Corrupt { .. }));
}

#[test]
fn a_missing_folder_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let opened = SqliteStore::open(folder.path().join("missing/store"), Duration::ZERO);
    assert!(matches!(opened, Err(StoreError::Unavailable(_))));
}
