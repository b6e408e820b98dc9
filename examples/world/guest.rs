//! A guest: it joins, shows the world's progress, and plays once it has the world.

use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use keystage::{Activity, Client, ClientState, Code, Event, Outbox, Reader};

use super::socket::Socket;
use super::{Console, FRAME, Result, options};

const BAR: u64 = 10;

pub fn play(name: &str, host: SocketAddr, dir: &Path, is_over: &AtomicBool, say: Console<'_>) -> Result {
    let dir = dir.join(name);
    let client = Client::new(&options(&dir))?;
    client.accept_files("worlds", Some(100 << 20))?;
    let mut socket = Socket::new(TcpStream::connect(host)?)?;
    socket.send(name.as_bytes());

    let (started, mut shown, mut avatar, mut moves) = (Instant::now(), None, None, 0);
    while !is_over.load(Relaxed) && socket.is_open && client.state() != ClientState::Closed {
        socket.exchange().iter().try_for_each(|message| client.receive(message))?;
        let mut outbox = Outbox::default();
        client.tick(started.elapsed().as_secs_f64(), &mut outbox)?;
        outbox.messages.iter().for_each(|message| socket.send(&message.bytes));
        for event in outbox.events {
            match event {
                Event::Progress(report) if report.what == Activity::File => {
                    let filled = BAR * report.done / report.total.max(1);
                    if shown.replace(filled) != Some(filled) {
                        let bar: String =
                            (0..BAR).map(|place| if place < filled { '#' } else { '.' }).collect();
                        say(format!("{name}: [{bar}] {} of {} bytes", report.done, report.total));
                    }
                }
                Event::File { file, .. } => {
                    let things = std::fs::read_to_string(dir.join(&file.path))?.lines().count();
                    say(format!("{name}: loaded {things} buildings from {}", file.path));
                    avatar = Some(avatar.map_or_else(|| client.player().spawn(name), Ok)?);
                }
                Event::Error { error, .. } => say(format!("{name}: {error}")),
                _ => {}
            }
        }
        // A move waits for the answer to the last, so that a slow host is not buried.
        let may_move = client.stats()?.pending_edits == 0 && !client.read(|it| Ok(is_paused(it)))?;
        if let Some(avatar) = avatar.filter(|_| may_move) {
            moves += 1;
            client.player().set_key(avatar, "x", moves, f64::from(moves))?;
        }
        std::thread::sleep(FRAME);
    }
    match client.close_silently() {
        // The last move has no answer yet.
        Err(why) if why.code == Code::Timeout => Ok(()),
        closed => Ok(closed?),
    }
}

fn is_paused(reader: Reader<'_>) -> bool {
    reader.playback().is_some_and(|(state, _)| state.get("paused").and_then(|it| it.as_bool()) == Some(true))
}
