//! Reads a file that only its owner can reach. Every check is made on an open descriptor, so
//! nothing can be swapped between the check and the read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat};
use nix::sys::stat::{FileStat, Mode, SFlag, fstat, fstatat, mode_t};
use nix::unistd::geteuid;
use secrecy::zeroize::Zeroizing;

use crate::ports::credentials::CredentialError;
use crate::ports::credentials::CredentialProblem::{Malformed, Unreadable, Unsafe};

const MAX_BYTES: usize = 64 * 1024;

/// `O_PATH` passes through a folder that may be searched but not listed.
#[cfg(target_os = "linux")]
const FOLDER: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_PATH);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlag = OFlag::O_DIRECTORY;

/// Opening a FIFO or a terminal must neither wait nor attach it.
const FILE: OFlag = OFlag::O_RDONLY.union(OFlag::O_NONBLOCK).union(OFlag::O_NOCTTY);

pub fn read(path: &Path) -> Result<Zeroizing<Vec<u8>>, CredentialError> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(not_plain());
    };
    let folder = open_folder(folder)?;
    let file = open_step(&folder, name, FILE)?;
    let status = fstat(&file).map_err(unreadable)?;
    if kind(&status) != SFlag::S_IFREG {
        return Err(not_plain());
    }
    let user = geteuid().as_raw();
    require_private("it", &status, user, 0o600)?;
    require_private("its folder", &fstat(&folder).map_err(unreadable)?, user, 0o700)?;

    // Sized once, since growing would leave copies of the secret behind.
    let size = usize::try_from(status.st_size).unwrap_or(MAX_BYTES).min(MAX_BYTES);
    let mut content = Zeroizing::new(Vec::with_capacity(size + 1));
    File::from(file)
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut content)
        .map_err(|error| Unreadable.because(format!("it cannot be read ({})", error.kind())))?;
    if content.len() > MAX_BYTES {
        return Err(Malformed.because(format!("it is larger than {} KiB", MAX_BYTES / 1024)));
    }
    Ok(content)
}

fn open_folder(path: &Path) -> Result<OwnedFd, CredentialError> {
    // One system call where the kernel has it. The walk serves everywhere else, and finds the cause of a failure.
    #[cfg(target_os = "linux")]
    {
        use nix::fcntl::{OpenHow, ResolveFlag, openat2};
        let how = OpenHow::new().flags(FOLDER | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
        if let Ok(folder) = openat2(AT_FDCWD, path, how) {
            return Ok(folder);
        }
    }
    let root = open_step(AT_FDCWD, OsStr::new("/"), FOLDER)?;
    path.iter().skip(1).try_fold(root, |parent, name| open_step(&parent, name, FOLDER))
}

fn open_step(parent: impl AsFd, name: &OsStr, flags: OFlag) -> Result<OwnedFd, CredentialError> {
    openat(&parent, name, flags | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty()).map_err(|errno| {
        match fstatat(&parent, name, AtFlags::AT_SYMLINK_NOFOLLOW).map(|status| kind(&status)) {
            Ok(SFlag::S_IFLNK) => Unsafe.because("its path goes through a symbolic link; give the real path"),
            Ok(SFlag::S_IFSOCK) => not_plain(),
            _ => unreadable(errno),
        }
    })
}

fn require_private(what: &str, status: &FileStat, user: u32, wanted: mode_t) -> Result<(), CredentialError> {
    let mode = status.st_mode & 0o777;
    if status.st_uid != user {
        Err(Unsafe.because(format!("{what} must belong to the user that runs this server (uid {user})")))
    } else if mode != wanted {
        Err(Unsafe
            .because(format!("{what} has mode {mode:04o}, not {wanted:04o}; run chmod {wanted:o} on {what}")))
    } else {
        Ok(())
    }
}

fn kind(status: &FileStat) -> SFlag {
    SFlag::from_bits_truncate(status.st_mode & SFlag::S_IFMT.bits())
}

fn not_plain() -> CredentialError {
    Unsafe.because("it is not a plain file")
}

fn unreadable(errno: Errno) -> CredentialError {
    Unreadable.because(format!("it cannot be opened ({})", errno.desc()))
}
