//! Keystage, through `keystage.c`. That keeps its state in statics, so this is for one thread and one scene.

use std::ffi::{CString, c_char};

use crate::work::{EDITORS, FRAMES, Pose, TRACKS};
use crate::{Frame, System};

/// No key has more floats.
const CAPACITY: usize = 1024;

unsafe extern "C" {
    fn source_open(dir: *const c_char);
    fn source_read(ragdoll: usize, track: usize, frame: Frame, floats: *mut f32, capacity: usize) -> usize;
    safe fn source_close();
    safe fn scene_open();
    fn scene_set(editor: usize, frame: Frame, floats: *const f32);
    fn scene_move(editor: usize, from: Frame, to: Frame);
    fn scene_read(editor: usize, track: usize, frame: Frame, floats: *mut f32, capacity: usize) -> usize;
    safe fn scene_save() -> u64;
    safe fn scene_join() -> u64;
}

/// Each ragdoll's poses, from the `scene.dat` in a folder.
pub fn read_takes(dir: &str) -> Vec<Vec<Pose>> {
    let dir = CString::new(dir).expect("a path has no NUL");
    // SAFETY: the path ends in a NUL.
    unsafe { source_open(dir.as_ptr()) };
    let pose = |ragdoll, frame| {
        // SAFETY: the ragdoll and the track are in range, and `floats` gives room for `CAPACITY`.
        Pose::new(|track| floats(|out| unsafe { source_read(ragdoll, track, frame, out, CAPACITY) }))
    };
    let takes = (0..EDITORS).map(|ragdoll| (0..FRAMES).map(|frame| pose(ragdoll, frame)).collect()).collect();
    source_close();
    takes
}

fn floats(read: impl FnOnce(*mut f32) -> usize) -> Vec<f32> {
    let mut floats = [0.0; CAPACITY];
    let count = read(floats.as_mut_ptr());
    floats[..count].into()
}

pub struct Keystage;

impl System for Keystage {
    fn new() -> Self {
        scene_open();
        Self
    }

    fn set(&mut self, editor: usize, frame: Frame, pose: &Pose) {
        assert!(editor < EDITORS);
        // SAFETY: the editor is in range, and every pose has the floats that `read_takes` counted.
        unsafe { scene_set(editor, frame, pose.floats().as_ptr()) }
    }

    fn shift(&mut self, editor: usize, from: Frame, to: Frame) {
        assert!(editor < EDITORS);
        // SAFETY: the editor is in range.
        unsafe { scene_move(editor, from, to) }
    }

    fn get(&mut self, editor: usize, track: usize, frame: Frame) -> Vec<u8> {
        assert!(editor < EDITORS && track < TRACKS);
        // SAFETY: the editor and the track are in range, and `floats` gives room for `CAPACITY`.
        let floats = floats(|out| unsafe { scene_read(editor, track, frame, out, CAPACITY) });
        floats.into_iter().flat_map(f32::to_ne_bytes).collect()
    }

    fn save(&mut self) -> usize {
        scene_save() as usize
    }

    fn join(&mut self) -> Option<usize> {
        Some(scene_join() as usize)
    }
}
