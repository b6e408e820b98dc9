//! Keeps a loaded library in memory for good, whatever its host unloads.

use std::ffi::c_void;

pub use self::os::*;

/// For when our code may run after the host is done with us: a stuck thread, or a Lua finalizer.
pub fn ourselves() {
    around(ourselves as *const c_void);
}

#[cfg(unix)]
mod os {
    use std::ffi::{CStr, c_void};
    use std::mem::zeroed;

    /// Pins the library that holds an address.
    pub fn around(address: *const c_void) {
        // SAFETY: zeroes are a valid record, and `dladdr` gives a name when it succeeds.
        unsafe {
            let mut found: libc::Dl_info = zeroed();
            if libc::dladdr(address, &raw mut found) != 0 {
                named(CStr::from_ptr(found.dli_fname));
            }
        }
    }

    /// Pins a library if it is loaded, and gives its handle.
    pub fn named(path: &CStr) -> Option<*mut c_void> {
        // SAFETY: with `RTLD_NOLOAD` no code is loaded or run.
        let handle =
            unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
        (!handle.is_null()).then_some(handle)
    }
}

#[cfg(windows)]
mod os {
    use std::ffi::c_void;
    use std::ptr::null_mut;

    const PIN_FROM_ADDRESS: u32 = 0x1 | 0x4;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: &mut *mut c_void) -> i32;
    }

    /// Pins the library that holds an address.
    pub fn around(address: *const c_void) {
        // SAFETY: the address is only compared with the bounds of each module.
        unsafe { GetModuleHandleExW(PIN_FROM_ADDRESS, address, &mut null_mut()) };
    }
}
