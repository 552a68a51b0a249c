//! The temporary folder of one session's settings. A killed operator cannot remove its folders, so
//! each is locked while it is in use, and the next process removes those that are not.

use std::{
    env,
    fs::{self, File},
    io,
    path::Path,
    sync::Once,
};

use tempfile::TempDir;

const PREFIX: &str = "ystream-session-";

pub struct Folder {
    folder: TempDir,
    _lock: File,
}

impl Folder {
    pub fn new() -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(sweep);
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
            let lock = File::open(folder.path());
            if let Ok(lock) = &lock {
                // Where locks do not work, no sweep gets one either.
                let _ = lock.lock();
            }
            // Another process may have swept it away before the lock.
            if folder.path().exists() {
                return Ok(Self { folder, _lock: lock? });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn sweep() {
    let Ok(entries) = fs::read_dir(env::temp_dir()) else { return };
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|it| it.is_dir())
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
