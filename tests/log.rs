//! The log as a Rust program hears it. A process has one logger, so this is a program of its own.

use std::sync::Mutex;

use keystage::{Options, Server};
use log::{Level, LevelFilter, Log, Metadata, Record};

struct Lines(Mutex<Vec<(Level, String)>>);

impl Log for Lines {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        self.0.lock().unwrap().push((record.level(), format!("{}: {}", record.target(), record.args())));
    }

    fn flush(&self) {}
}

#[test]
fn work_that_is_lost_in_a_drop_reaches_the_programs_logger() {
    static LINES: Lines = Lines(Mutex::new(Vec::new()));
    log::set_logger(&LINES).unwrap();
    log::set_max_level(LevelFilter::Trace);
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let server =
        Server::new(&Options::new().dir(not_a_folder.path()).set("journal", false).set("close_timeout", 300))
            .unwrap();
    server.host().spawn("hero").unwrap();
    drop(server);
    let lines = LINES.0.lock().unwrap();
    let [(Level::Error, line)] = &lines[..] else { panic!("{lines:?}") };
    assert!(line.starts_with("keystage::") && line.contains("autosave"), "{line}");
}
