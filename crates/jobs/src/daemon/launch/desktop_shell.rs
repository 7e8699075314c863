//! Starting a process as a child of the Windows desktop shell (Explorer).
//!
//! A process takes its job object and access token from its parent, so this one outlives the job
//! that we are in, and is not elevated even if we are.
#![allow(unsafe_code, reason = "the standard library cannot yet choose a process's parent")]

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use widestring::U16CString;
use windows_sys::Win32::Foundation::{CloseHandle, HANDLE, STILL_ACTIVE};
use windows_sys::Win32::System::Threading::{
    CreateProcessW, DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT,
    GetExitCodeProcess, InitializeProcThreadAttributeList, OpenProcess,
    PROC_THREAD_ATTRIBUTE_PARENT_PROCESS, PROCESS_CREATE_PROCESS, PROCESS_INFORMATION,
    PROCESS_QUERY_LIMITED_INFORMATION, STARTUPINFOEXW, UpdateProcThreadAttribute,
};
use windows_sys::Win32::UI::WindowsAndMessaging::{GetShellWindow, GetWindowThreadProcessId};

use crate::daemon::endpoint::account::{Account, check};

pub(super) struct Child(OwnedHandle);

impl Child {
    /// `None` while it runs.
    pub fn exit_code(&self) -> io::Result<Option<u32>> {
        let mut code = 0;
        // SAFETY: the handle is open, and `code` is valid to write.
        check(unsafe { GetExitCodeProcess(self.0.as_raw_handle(), &mut code) })?;
        Ok((code != STILL_ACTIVE as u32).then_some(code))
    }
}

/// The child gets our environment and none of our handles. `arguments` are not quoted.
pub(super) fn spawn(
    program: &Path,
    arguments: &str,
    folder: &Path,
    flags: u32,
) -> io::Result<Child> {
    let shell = open_shell()?;
    let parent: HANDLE = shell.as_raw_handle();
    let wide = |path: &Path| U16CString::from_os_str(path).map_err(io::Error::other);
    let (program, folder) = (wide(program)?, wide(folder)?);
    let mut line: Vec<u16> = format!("probridge {arguments}\0").encode_utf16().collect();

    let mut bytes = 0;
    // SAFETY: with no list, the call only reports the size that one needs.
    unsafe { InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut bytes) };
    let mut buffer = vec![0usize; bytes.div_ceil(size_of::<usize>())];
    let mut startup =
        STARTUPINFOEXW { lpAttributeList: buffer.as_mut_ptr().cast(), ..Default::default() };
    startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
    let mut started = PROCESS_INFORMATION::default();

    // SAFETY: the list has the size that was asked for. It, `parent` and the NUL-terminated strings
    // outlive the calls. On success `started` holds two handles that nothing else owns.
    unsafe {
        check(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &mut bytes))?;
        let created = check(UpdateProcThreadAttribute(
            startup.lpAttributeList,
            0,
            PROC_THREAD_ATTRIBUTE_PARENT_PROCESS as usize,
            (&raw const parent).cast(),
            size_of::<HANDLE>(),
            null_mut(),
            null(),
        ))
        .and_then(|()| {
            check(CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                0,
                flags | EXTENDED_STARTUPINFO_PRESENT,
                null(),
                folder.as_ptr(),
                (&raw const startup).cast(),
                &mut started,
            ))
        });
        DeleteProcThreadAttributeList(startup.lpAttributeList);
        created?;
        CloseHandle(started.hThread);
        Ok(Child(OwnedHandle::from_raw_handle(started.hProcess)))
    }
}

/// Fails where there is no desktop, as over SSH, or where it is another user's, as under `runas`.
fn open_shell() -> io::Result<OwnedHandle> {
    let mut pid = 0;
    // SAFETY: `pid` is valid to write. A handle that `OpenProcess` returns has no other owner.
    let shell = unsafe {
        if GetWindowThreadProcessId(GetShellWindow(), &mut pid) == 0 {
            return Err(io::Error::other("this session has no desktop"));
        }
        let shell = OpenProcess(PROCESS_CREATE_PROCESS | PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        check((!shell.is_null()).into())?;
        OwnedHandle::from_raw_handle(shell)
    };
    if Account::of(shell.as_handle())?.sid != Account::current()?.sid {
        return Err(io::Error::other("the desktop belongs to another user"));
    }
    Ok(shell)
}
