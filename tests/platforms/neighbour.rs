//! Another Rust library in a program that has Keystage's static one.

#[unsafe(no_mangle)]
pub extern "C" fn catches_a_panic() -> bool {
    std::panic::catch_unwind(|| panic!("on purpose")).is_err()
}
