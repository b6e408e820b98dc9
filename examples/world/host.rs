//! The host: it decides who joins, and sends them the world.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use keystage::{
    Callbacks, Delivery, Event, EventKind, Hook, PlayerId, Question, RequestId, Server, Value, Verdict,
};

use super::socket::Socket;
use super::{Console, FRAME, Result, WORLD, options};

const INVITED: [&str; 3] = ["ada", "bo", "cy"];
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Host<'a> {
    server: Server,
    listener: TcpListener,
    /// Those who have yet to say who they are.
    strangers: Vec<Socket>,
    network: Network,
    /// The game's own state, a line for each house.
    world: Vec<String>,
    dir: PathBuf,
    /// The players who wait for the world, each with the latest call that sends it, and those who have it.
    loading: BTreeMap<PlayerId, RequestId>,
    loaded: BTreeSet<PlayerId>,
    pub rejected: usize,
    pauses: bool,
    is_paused: bool,
    /// How many keys the guests have recorded.
    moves: usize,
    started: Instant,
    say: Console<'a>,
}

#[derive(Default)]
struct Network {
    sockets: BTreeMap<PlayerId, Socket>,
    events: Vec<Event>,
}

impl Callbacks for Network {
    fn send(&mut self, peer: &PlayerId, bytes: &[u8], _: bool) -> bool {
        self.sockets.get_mut(peer).into_iter().for_each(|socket| socket.send(bytes));
        true
    }

    fn ask(&mut self, question: &Question) -> Verdict {
        match INVITED.contains(&&*question.player) {
            true => Verdict::Allow,
            false => Verdict::Refuse(Some("this game is private".into())),
        }
    }

    fn deliver(&mut self, event: &Event) {
        self.events.push(event.clone());
    }
}

impl<'a> Host<'a> {
    pub fn start(dir: &Path, pauses: bool, say: Console<'a>) -> Result<Self> {
        let server = Server::new(&options(dir))?;
        server.set_hook(Hook::CanJoin, true)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut rng = fastrand::Rng::with_seed(1);
        let house = |number| format!("house {number} at {} {}\n", rng.f32(), rng.f32());
        let (strangers, network, loading, loaded) = Default::default();
        let (world, dir, started) = ((0..30_000).map(house).collect(), dir.into(), Instant::now());
        let (rejected, is_paused, moves) = Default::default();
        let host = Self {
            server,
            listener,
            strangers,
            network,
            world,
            dir,
            loading,
            loaded,
            rejected,
            pauses,
            is_paused,
            moves,
            started,
            say,
        };
        host.save_world()?;
        Ok(host)
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    pub fn playing(&self) -> usize {
        self.loaded.len()
    }

    /// What the host would type into the game's console.
    pub fn command(&mut self, command: &str) -> Result {
        (self.say)(format!("host> {command}"));
        match command {
            "build" => self.world.insert(12_345, "castle at 0.5 0.5\n".into()),
            "sync" => {
                self.save_world()?;
                let everyone =
                    std::mem::take(&mut self.loaded).into_iter().chain(self.loading.keys().cloned());
                self.send_world(everyone.collect())?;
            }
            _ => return Err(format!("there is no command {command}").into()),
        }
        Ok(())
    }

    fn save_world(&self) -> Result {
        std::fs::create_dir_all(&self.dir)?;
        Ok(std::fs::write(self.dir.join(WORLD), self.world.concat())?)
    }

    fn send_world(&mut self, players: Vec<PlayerId>) -> Result {
        let request = self.server.send_file(&players, WORLD, Default::default())?;
        self.loading.extend(players.into_iter().map(|player| (player, request)));
        Ok(())
    }

    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result {
        while !is_done(self) {
            if self.started.elapsed() > PATIENCE {
                return Err("the game is stuck".into());
            }
            self.frame()?;
            std::thread::sleep(FRAME);
        }
        Ok(())
    }

    fn frame(&mut self) -> Result {
        self.greet()?;
        for (player, socket) in &mut self.network.sockets {
            socket.exchange().iter().try_for_each(|message| self.server.receive(player, message))?;
        }
        for (player, _) in self.network.sockets.extract_if(.., |_, socket| !socket.is_open) {
            self.server.remove_player(&player)?;
            self.loaded.remove(&player);
        }
        self.server.tick(self.started.elapsed().as_secs_f64(), &mut self.network)?;
        std::mem::take(&mut self.network.events).into_iter().try_for_each(|event| self.handle(event))?;
        if self.is_paused != (self.pauses && !self.loading.is_empty()) {
            self.is_paused = !self.is_paused;
            self.server.host().set_playback(Value::table([("paused", Value::from(self.is_paused))])?)?;
            (self.say)(format!("host: the game {}", if self.is_paused { "is paused" } else { "goes on" }));
        }
        Ok(())
    }

    /// A guest's first message is their name. A real game would have them prove it.
    fn greet(&mut self) -> Result {
        while let Ok((stream, _)) = self.listener.accept() {
            self.strangers.push(Socket::new(stream)?);
        }
        for mut socket in std::mem::take(&mut self.strangers) {
            let messages = socket.exchange();
            let Some((name, rest)) = messages.split_first() else {
                self.strangers.extend(socket.is_open.then_some(socket));
                continue;
            };
            let player = PlayerId::new(&String::from_utf8_lossy(name));
            if let Ok(player) =
                player.and_then(|it| self.server.add_player(&it, Default::default()).map(|()| it))
            {
                rest.iter().try_for_each(|message| self.server.receive(&player, message))?;
                self.network.sockets.insert(player, socket);
            }
        }
        Ok(())
    }

    fn handle(&mut self, event: Event) -> Result {
        match event {
            Event::Player { kind: EventKind::Joined, player, .. } => {
                (self.say)(format!("host: {player} is let in"));
                self.send_world(vec![player])?;
            }
            Event::Player { kind: EventKind::Left, player, why: Some(why) } => {
                (self.say)(format!("host: {player} has left: {why}"));
                self.rejected += usize::from(why.code == keystage::Code::Rejected);
            }
            // A `sync` makes an earlier call fail with `conflict`, and its own goes on from what had come.
            Event::Delivery { request, delivery: Delivery { player, result, spared, .. }, .. }
                if self.loading.get(&player) == Some(&request) =>
            {
                self.loading.remove(&player);
                let moves = self.moves;
                (self.say)(match &result {
                    Ok(()) => {
                        format!("host: {player} has the world, with {spared} bytes spared, at move {moves}")
                    }
                    Err(why) => format!("host: {player} did not get the world: {why}"),
                });
                self.loaded.extend(result.is_ok().then_some(player));
            }
            Event::Keys { .. } => self.moves += 1,
            _ => {}
        }
        Ok(())
    }

    pub fn close(mut self) -> Result {
        Ok(self.server.close(&mut self.network)?)
    }
}
