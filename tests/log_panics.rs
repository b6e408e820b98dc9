//! A panic reaches C's log callback. No call of the library panics on purpose, so this does it in the library's guard.
#![cfg(feature = "ffi")]
#![allow(unsafe_code, reason = "this plays a C program")]

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;
use std::{ptr, thread};

use keystage::binding::catch;

type Callback = extern "C" fn(*mut c_void, i32, *const c_char);

unsafe extern "C" {
    safe fn ks_set_log(function: Option<Callback>, user: *mut c_void) -> i32;
}

static LINES: Mutex<Vec<(i32, String)>> = Mutex::new(Vec::new());

extern "C" fn keep(_: *mut c_void, level: i32, message: *const c_char) {
    // SAFETY: the message lasts until this returns.
    LINES.lock().unwrap().push((level, unsafe { CStr::from_ptr(message) }.to_str().unwrap().into()));
}

#[test]
fn a_panic_on_any_thread_is_one_line_that_says_where() {
    assert_eq!(ks_set_log(Some(keep), ptr::null_mut()), 0);
    let (line, worker) = (line!(), thread::spawn(|| catch(|| panic!("a broken\npromise")).is_err()));
    let is_caught = worker.join().unwrap();
    assert!(ks_set_log(None, ptr::null_mut()) == 0 && is_caught);
    let lines = LINES.lock().unwrap();
    let [(1, message)] = &lines[..] else { panic!("{lines:?}") };
    assert!(message.starts_with(&format!("a bug in Keystage at {}:{line}:", file!())), "{message}");
    assert!(message.ends_with(r": a broken\npromise"), "{message}");
}
