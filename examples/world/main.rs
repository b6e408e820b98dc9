//! The whole join of a game that has a world save of its own, over TCP on loopback.
//!
//! Run it with `cargo run --example world`, and add `-- --pause` to stop play while anyone loads. Ada joins and
//! plays. Bo and Cy then join at once, and Eve is turned away. The world changes, and `sync` sends it to everyone.
//! Each guest has a thread, where a real one would have a machine.

mod guest;
mod host;
mod socket;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use keystage::Options;

use self::host::Host;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Prints a line. The host and the guests all do.
type Console<'a> = &'a (dyn Fn(String) + Sync);

const FRAME: Duration = Duration::from_millis(5);
const WORLD: &str = "world.sav";

fn options(dir: &Path) -> Options {
    Options::new().dir(dir).set("bytes_per_second", 1e6)
}

/// Plays the story in `dir`, which gets a folder for the host and one for each guest.
pub(crate) fn play(dir: &Path, pauses: bool, say: Console<'_>) -> Result {
    let mut host = Host::start(&dir.join("host"), pauses, say)?;
    let (address, is_over) = (host.address()?, &AtomicBool::new(false));
    std::thread::scope(|threads| {
        let mut guests = Vec::new();
        let mut join =
            |name| guests.push(threads.spawn(move || guest::play(name, address, dir, is_over, say)));
        let mut story = || -> Result {
            join("ada");
            host.run_until(|host| host.playing() == 1)?;
            ["bo", "cy", "eve"].into_iter().for_each(&mut join);
            host.run_until(|host| host.playing() == 3 && host.rejected == 1)?;
            host.command("build")?;
            host.command("sync")?;
            host.run_until(|host| host.playing() == 3)
        };
        let outcome = story();
        is_over.store(true, Relaxed);
        guests.into_iter().try_for_each(|guest| guest.join().expect("a guest has panicked")).and(outcome)
    })?;
    host.close()
}

#[cfg(not(test))]
fn main() -> Result {
    let pauses = std::env::args().any(|argument| argument == "--pause");
    play(tempfile::tempdir()?.path(), pauses, &|line| println!("{line}"))
}
