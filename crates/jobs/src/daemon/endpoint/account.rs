//! Which Windows account a process runs as.
#![allow(unsafe_code, reason = "the standard library does not expose access tokens")]

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use widestring::U16CStr;
use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TOKEN_USER, TokenElevationType,
    TokenElevationTypeFull, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

/// Large enough, and aligned, for a `TOKEN_USER` followed by the longest SID.
type TokenBuffer = [usize; 32];

pub(crate) struct Account {
    /// The user's SID, such as `S-1-5-21-…`. Elevation does not change it.
    pub sid: String,
    /// The process was started with "Run as administrator".
    pub is_elevated: bool,
}

impl Account {
    pub fn current() -> io::Result<Self> {
        // SAFETY: the call has no preconditions.
        Self::read(unsafe { GetCurrentProcess() })
    }

    pub fn of(process: BorrowedHandle) -> io::Result<Self> {
        Self::read(process.as_raw_handle())
    }

    fn read(process: HANDLE) -> io::Result<Self> {
        let mut token = null_mut();
        // SAFETY: `token` is valid to write, and on success holds a handle that nothing else owns.
        let token = unsafe {
            check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
            OwnedHandle::from_raw_handle(token)
        };
        let (mut user, mut elevation) = (TokenBuffer::default(), TokenBuffer::default());
        query(&token, TokenUser, &mut user, size_of::<TokenBuffer>())?;
        query(&token, TokenElevationType, &mut elevation, size_of::<u32>())?;

        let mut text = null_mut();
        // SAFETY: `user` holds a `TOKEN_USER` that points into `user`. The text is copied, then
        // freed as the documentation requires.
        let sid = unsafe {
            let sid = (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
            check(ConvertSidToStringSidW(sid, &mut text))?;
            let sid = U16CStr::from_ptr_str(text).to_string_lossy();
            LocalFree(text.cast());
            sid
        };
        Ok(Self { sid, is_elevated: elevation[0] == TokenElevationTypeFull as usize })
    }
}

fn query(
    token: &OwnedHandle,
    class: TOKEN_INFORMATION_CLASS,
    out: &mut TokenBuffer,
    bytes: usize,
) -> io::Result<()> {
    let bytes = bytes.min(size_of_val(out)) as u32;
    // SAFETY: the token is open, and `out` has room for `bytes`.
    check(unsafe {
        GetTokenInformation(token.as_raw_handle(), class, out.as_mut_ptr().cast(), bytes, &mut 0)
    })
}

/// Turns a Win32 call's result into its error.
pub(crate) fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
