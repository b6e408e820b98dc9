//! Finds the Lua library that the process has loaded already, and keeps it and us loaded for good.
//!
//! A Lua state holds finalizers that point into this library, and a host may unload us before it closes
//! the state.

use std::ffi::{CString, c_void};
use std::ptr::NonNull;

/// A loaded library that is never unloaded.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

// SAFETY: the system's loader takes a handle on any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// The Lua that any module can see.
    pub fn of_process() -> Option<Self> {
        os::visible().into_iter().find(|library| library.has_lua()).inspect(os::pin)
    }

    /// Garry's Mod's `lua_shared`, under any of its names.
    pub fn of_game() -> Option<Self> {
        os::named("lua_shared").into_iter().find(|library| library.has_lua()).inspect(os::pin)
    }

    pub fn symbol(self, name: &str) -> Option<NonNull<c_void>> {
        NonNull::new(os::symbol(self, &CString::new(name).ok()?))
    }

    fn has_lua(self) -> bool {
        self.symbol("lua_gettop").is_some()
    }
}

#[cfg(unix)]
mod os {
    use std::ffi::{CStr, CString, c_int, c_void};

    use super::Library;
    use crate::ffi::pin;

    pub fn visible() -> Vec<Library> {
        vec![Library(libc::RTLD_DEFAULT)]
    }

    /// Asks the loader rather than the disk, where the client's and the server's copies both lie.
    pub fn named(prefix: &str) -> Vec<Library> {
        unsafe extern "C" fn note(object: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid record with a name, and the pointer given to it below.
            unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).dlpi_name).into()) };
            0
        }

        let mut paths = Vec::<CString>::new();
        // SAFETY: `note` is given the type that it expects.
        unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
        let has_prefix = |path: &&CString| {
            path.to_bytes()
                .rsplit(|&byte| byte == b'/')
                .next()
                .is_some_and(|n| n.starts_with(prefix.as_bytes()))
        };
        paths.iter().filter(has_prefix).filter_map(|path| pin::named(path)).map(Library).collect()
    }

    pub fn symbol(library: Library, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is never closed.
        unsafe { libc::dlsym(library.0, name.as_ptr()) }
    }

    pub fn pin(library: &Library) {
        pin::around(symbol(*library, c"lua_gettop"));
    }
}

#[cfg(windows)]
mod os {
    use std::ffi::{CStr, c_char, c_void};
    use std::ptr::null_mut;

    use super::Library;
    use crate::ffi::pin;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> *mut c_void;
        fn K32EnumProcessModules(
            process: *mut c_void,
            out: *mut *mut c_void,
            bytes: u32,
            needed: &mut u32,
        ) -> i32;
        fn GetModuleHandleW(name: *const u16) -> *mut c_void;
        fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    /// Every module, the program first. Windows has no global scope, and Lua's DLL has many names.
    pub fn visible() -> Vec<Library> {
        let (mut modules, mut needed) = (vec![null_mut(); 4096], 0);
        let bytes = size_of_val(modules.as_slice()) as u32;
        // SAFETY: the buffer has that many bytes.
        unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), bytes, &mut needed) };
        modules.into_iter().take(needed as usize / size_of::<usize>()).map(Library).collect()
    }

    /// Asks by the bare name, since a path fails under Proton.
    pub fn named(stem: &str) -> Option<Library> {
        let name: Vec<u16> = format!("{stem}.dll\0").encode_utf16().collect();
        // SAFETY: the name ends in a NUL.
        let module = unsafe { GetModuleHandleW(name.as_ptr()) };
        (!module.is_null()).then_some(Library(module))
    }

    pub fn symbol(library: Library, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is that of a loaded module.
        unsafe { GetProcAddress(library.0, name.as_ptr()) }
    }

    pub fn pin(library: &Library) {
        pin::around(library.0);
    }
}
