//! Gives the same edits to Keystage, yrs, Loro or Automerge, and prints figures for `../targets` to gather.

mod crdts;
mod keystage;
mod work;

use self::work::{Edit, Pose, Work};

type Frame = i32;

trait System {
    fn new() -> Self;

    fn set(&mut self, editor: usize, frame: Frame, pose: &Pose);

    /// Moves a pose to a free frame.
    fn shift(&mut self, editor: usize, from: Frame, to: Frame);

    /// A key's packed floats.
    fn get(&mut self, editor: usize, track: usize, frame: Frame) -> Vec<u8>;

    /// Saves in the smallest form that the system offers, and gives the size.
    fn save(&mut self) -> usize;

    /// The bytes that bring a newcomer up to date, if that takes more than sending the save.
    fn join(&mut self) -> Option<usize> {
        None
    }
}

fn main() {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, dir, name] = &arguments[..] else { panic!("give the folder that holds scene.dat, and a system") };
    let takes = keystage::read_takes(dir);
    let work = Work::new(&takes);
    match name.as_str() {
        "Keystage" => measure::<keystage::Keystage>(&work),
        "yrs" => measure::<crdts::Yrs>(&work),
        "Loro" => measure::<crdts::Loro>(&work),
        "Automerge" => measure::<crdts::Automerge>(&work),
        _ => panic!("there is no system {name}"),
    }
}

fn measure<S: System>(work: &Work<'_>) {
    let before = heap();
    let mut system = S::new();
    let start = cpu_seconds();
    for (editor, edit) in &work.edits {
        match *edit {
            Edit::Set(frame, pose) => system.set(*editor, frame, pose),
            Edit::Shift(from, to) => system.shift(*editor, from, to),
        }
    }
    println!("edits\t{}\tedits/s", work.edits.len() as f64 / (cpu_seconds() - start));

    for (editor, poses) in work.outcome.iter().enumerate() {
        for (&frame, pose) in poses {
            let is_right =
                pose.tracks().enumerate().all(|(at, bytes)| system.get(editor, at, frame) == bytes);
            assert!(is_right, "the pose at frame {frame} is wrong");
        }
    }

    let unsaved = heap();
    let save = system.save();
    // Saving makes one system compact itself, and another keep what it encoded.
    println!("memory\t{}\tB", unsaved.min(heap()) - before);
    println!("save\t{save}\tB");
    println!("join\t{}\tB", system.join().unwrap_or(save));
}

/// The bytes that `malloc` has handed out.
fn heap() -> usize {
    // SAFETY: it takes nothing, and only reads.
    let info = unsafe { libc::mallinfo2() };
    info.uordblks + info.hblkhd
}

/// Of all threads.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
