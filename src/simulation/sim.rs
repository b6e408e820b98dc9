//! A server and its clients, joined by wires that can be slow, lossy and faulty.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use fastrand::Rng;

use super::helpers::*;
use crate::document::access::World;
use crate::net::link::{Hub, Role as End};
use crate::store::{Disk, Loss, SimDisk};

pub const TICK: f64 = 0.015;
pub const PLAYER_QUEUES: Queue = Queue::Player(u64::MAX);

type Wires<'a> = dyn FnMut(&PlayerId, Vec<u8>, bool, &mut Rng) + 'a;
type Judge = Box<dyn FnMut(&mut Server, &Question) -> Verdict>;

/// One session, with what its host would keep for it.
pub struct Node<C: Side> {
    pub core: C,
    pub disk: Arc<SimDisk>,
    pub events: Vec<Event>,
    /// Jobs on these queues wait, as if their threads were stuck. [`PLAYER_QUEUES`] stands for every player's.
    pub stuck: Vec<Queue>,
    /// Stands for the tick's budget.
    pub steps_per_tick: usize,
    pub events_per_tick: usize,
    jobs: VecDeque<Job<C::Finished>>,
    judge: Option<Judge>,
}

#[derive(Clone, Copy, Default)]
pub struct Conditions {
    /// In seconds, each way.
    pub delay: f64,
    /// The most that is added to that, at random.
    pub jitter: f64,
    /// The chance that a reliable message is flipped, cut, dropped or repeated.
    pub damage: f64,
    /// The chance that an unreliable one is lost. The rest are then reordered.
    pub loss: f64,
    /// The chance that `send` refuses a message.
    pub refusal: f64,
    /// The chance that a worker, or the tick's budget, is not done when it could be.
    pub lag: f64,
}

#[derive(Default)]
pub struct Wire {
    reliable: VecDeque<(f64, Vec<u8>)>,
    loose: Vec<(f64, Vec<u8>)>,
    /// Nothing arrives before this time.
    pub stalled_until: f64,
    /// All that is sent is lost.
    pub is_cut: bool,
    pub bytes: usize,
    /// Added to that of the [`Conditions`].
    pub delay: f64,
    /// What it can carry, if that has a limit, and until when it is busy.
    pub bytes_per_second: Option<f64>,
    busy_until: f64,
}

pub struct Guest {
    pub node: Node<Client>,
    pub up: Wire,
    pub down: Wire,
    /// What its host's clock starts at, and how fast that runs.
    pub clock: (f64, f64),
}

pub struct Sim {
    pub rng: Rng,
    pub now: f64,
    pub ticks: u64,
    pub conditions: Conditions,
    pub options: Options,
    pub server: Node<Server>,
    pub guests: BTreeMap<PlayerId, Guest>,
}

impl<C: Side> Node<C> {
    fn new(
        make: fn(Options, Option<Arc<dyn Disk>>, u64) -> C,
        options: Options,
        disk: Arc<SimDisk>,
        seed: u64,
    ) -> Self {
        let mut core = make(options, Some(disk.clone()), seed);
        EventKind::ALL.into_iter().for_each(|kind| core.cx().events.listen(kind, true));
        let (events, stuck, jobs) = Default::default();
        Self {
            core,
            disk,
            events,
            stuck,
            steps_per_tick: usize::MAX,
            events_per_tick: usize::MAX,
            jobs,
            judge: None,
        }
    }

    pub fn world(&self) -> &World {
        self.core.view().world
    }

    pub fn read(&self) -> Reader<'_> {
        Reader(self.core.view())
    }

    /// What counts under `max_memory`.
    pub fn memory(&self) -> u64 {
        self.world().scene().size() + self.core.hub().buffered() + self.core.pending().memory
    }

    /// The value on the track `x`.
    pub fn value(&self, entity: EntityId, frame: Frame) -> Option<Value> {
        Some(self.read().key(entity, "x", frame).ok()??.value.clone())
    }

    pub fn owner(&self, entity: EntityId) -> Option<&str> {
        self.world().claim(entity)?.owner.as_deref()
    }

    pub fn ask(&mut self, player: Option<&PlayerId>, command: Command) -> Result<RequestId> {
        command.validate(&self.core.cx().options.limits)?;
        let id = self.core.cx().next_request();
        let mut hook = self.core.submit(player, id, command)?;
        while let Some(open) = hook {
            hook = self.answer(open)?;
        }
        Ok(id)
    }

    pub fn configure(&mut self, option: &str, setting: Setting<'_>) {
        let options = &mut self.core.cx().options;
        *options = options.changed([(option, setting)].into_iter()).unwrap();
    }

    pub fn set_state(&mut self, player: Option<&PlayerId>, entity: EntityId, state: Value) -> Result<()> {
        let hook = self.core.set_state(player, entity, state)?;
        hook.map_or(Ok(()), |hook| self.answer(hook).map(drop))
    }

    fn answer(&mut self, hook: PendingHook) -> Result<Option<PendingHook>> {
        let server: &mut Server = self.core.server().unwrap();
        let verdict = self.judge.as_mut().unwrap()(server, hook.question());
        server.answer(hook, verdict)
    }

    /// How a request ended, if it has. It must not have ended twice.
    pub fn outcome(&self, request: RequestId) -> Option<Result<Option<Answer>>> {
        let mut outcomes = self.events.iter().filter_map(|event| match event {
            Event::Settled { request: edit, result, .. } if *edit == request => {
                Some(result.clone().map(|()| None))
            }
            Event::Done { request: done, result } if *done == request => Some(result.clone().map(Some)),
            _ => None,
        });
        outcomes.next().inspect(|_| assert!(outcomes.next().is_none(), "request {request} ended twice"))
    }

    pub fn errors(&self) -> Vec<&crate::error::Error> {
        self.events
            .iter()
            .filter_map(|event| if let Event::Error { error, .. } = event { Some(error) } else { None })
            .collect()
    }

    pub fn count(&self, kind: EventKind) -> usize {
        self.events.iter().filter(|event| event.kind() == kind).count()
    }

    /// Runs the jobs whose queues are free, each queue in order. Returns true if there were any.
    fn work(&mut self, rng: &mut Rng, lag: f64) -> bool {
        self.jobs.extend(std::iter::from_fn(|| self.core.cx().poll_job()));
        let (mut behind, mut has_worked) = (Vec::new(), false);
        for job in std::mem::take(&mut self.jobs) {
            if self.is_stuck(job.queue) || behind.contains(&job.queue) || rng.f64() < lag {
                behind.push(job.queue);
                self.jobs.push_back(job);
            } else {
                has_worked = true;
                job.run().into_iter().for_each(|finish| self.core.finish(finish));
            }
        }
        has_worked
    }

    fn tick(&mut self, now: f64, rng: &mut Rng, lag: f64) {
        self.core.begin_tick(now);
        self.work(rng, lag);
        for _ in 0..if rng.f64() < lag { rng.usize(1..20) } else { self.steps_per_tick } {
            let hook = self.core.server().and_then(Server::poll_hook);
            let has_asked = hook.is_some();
            if let Some(next) = hook.and_then(|hook| self.answer(hook).unwrap()) {
                self.core.server().unwrap().put_off(next);
            }
            if !self.core.step() && !has_asked {
                break;
            }
        }
        self.core.server().map(Server::end_tick);
        self.collect(self.events_per_tick);
    }

    fn collect(&mut self, most: usize) {
        self.events.extend(std::iter::from_fn(|| self.core.cx().events.pop()).take(most));
    }

    /// Gives what is unsaved.
    pub fn close(&mut self) -> Vec<String> {
        self.core.begin_close();
        for _ in 0..2 {
            while self.core.step() || (!self.core.has_wound_down() && self.work(&mut Rng::with_seed(0), 0.0))
            {
            }
            self.core.stop_edits();
        }
        let unsaved = self.core.finish_close().into_iter().map(|why| why.message).collect();
        self.collect(usize::MAX);
        unsaved
    }

    pub fn is_idle(&self) -> bool {
        let Pending { edits, tasks, updates, .. } = self.core.pending();
        (edits + tasks + updates, self.core.hub().stats().bytes_queued) == (0, 0)
            && self.jobs.iter().all(|job| self.is_stuck(job.queue))
    }

    fn is_stuck(&self, queue: Queue) -> bool {
        self.stuck.contains(&queue)
            || (matches!(queue, Queue::Player(_)) && self.stuck.contains(&PLAYER_QUEUES))
    }
}

impl Wire {
    fn send(&mut self, mut bytes: Vec<u8>, is_reliable: bool, sim: (f64, &Conditions, &mut Rng)) {
        let (now, conditions, rng) = sim;
        self.bytes += bytes.len();
        if self.is_cut || (!is_reliable && rng.f64() < conditions.loss) {
            return;
        }
        self.busy_until =
            self.busy_until.max(now) + self.bytes_per_second.map_or(0.0, |rate| bytes.len() as f64 / rate);
        let jitter = if conditions.jitter > 0.0 { conditions.jitter * rng.f64() } else { 0.0 };
        let due = self.busy_until + conditions.delay + self.delay + jitter;
        if !is_reliable {
            return self.loose.push((due + rng.f64() * conditions.loss, bytes));
        }
        if rng.f64() < conditions.damage {
            let at = rng.usize(..bytes.len());
            match rng.u8(..4) {
                0 => bytes[at] ^= 1 << rng.u8(..8),
                1 => bytes.truncate(at),
                2 => self.reliable.push_back((due, bytes.clone())),
                _ => return,
            }
        }
        self.reliable.push_back((due, bytes));
    }

    pub fn queued(&self) -> usize {
        self.reliable.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    fn arrivals(&mut self, now: f64) -> Vec<Vec<u8>> {
        let is_due = |(due, _): &mut (f64, Vec<u8>)| now >= due.max(self.stalled_until);
        let reliable = std::iter::from_fn(|| self.reliable.pop_front_if(is_due));
        reliable.chain(self.loose.extract_if(.., is_due)).map(|(_, bytes)| bytes).collect()
    }
}

impl Sim {
    pub fn new(configure: impl FnOnce(&mut Options)) -> Self {
        Self::seeded(1, configure)
    }

    pub fn seeded(seed: u64, configure: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options::new(End::Server);
        options.link.bytes_per_second = 2e6;
        configure(&mut options);
        let mut rng = Rng::with_seed(seed);
        let server = Node::new(Server::new, options.clone(), Arc::default(), rng.u64(..));
        Self {
            rng,
            now: 0.0,
            ticks: 0,
            conditions: Conditions::default(),
            options,
            server,
            guests: BTreeMap::new(),
        }
    }

    /// With these players on the server itself, and those on clients that have joined.
    #[must_use]
    pub fn with(mut self, local: &[&str], linked: &[&str]) -> Self {
        local.iter().for_each(|player| self.add(player));
        linked.iter().for_each(|player| self.connect(player));
        self.settle();
        self
    }

    pub fn add(&mut self, player: &str) {
        self.server.core.add_player(&id(player), PlayerOptions::default()).unwrap();
    }

    pub fn remove(&mut self, player: &str) {
        self.server.core.remove_player(&id(player)).unwrap();
    }

    /// Gives a player a new client, and adds them if need be.
    pub fn connect(&mut self, player: &str) {
        self.connect_with(player, Arc::default());
    }

    /// A player's client dies with no goodbye, and a new one starts on its disk.
    pub fn kill(&mut self, player: &str, loss: Loss) {
        let disk = self.client(player).disk.clone();
        disk.restart(loss);
        self.connect_with(player, disk);
    }

    fn connect_with(&mut self, player: &str, disk: Arc<SimDisk>) {
        _ = self.server.core.add_player(&id(player), PlayerOptions::default());
        let options = Options { link: self.options.link, ..Options::new(End::Client) };
        let node = Node::new(Client::new, options, disk, self.rng.u64(..));
        self.guests.insert(
            id(player),
            Guest { node, up: Wire::default(), down: Wire::default(), clock: (0.0, 1.0) },
        );
    }

    pub fn guest(&mut self, player: &str) -> &mut Guest {
        self.guests.get_mut(player).unwrap()
    }

    pub fn client(&self, player: &str) -> &Node<Client> {
        &self.guests[player].node
    }

    pub fn hook(&mut self, hook: Hook, judge: impl FnMut(&mut Server, &Question) -> Verdict + 'static) {
        self.server.core.cx.hooks.set(hook, true);
        self.server.judge = Some(Box::new(judge));
    }

    /// Through the player's client if they have one.
    pub fn ask(&mut self, player: &str, command: Command) -> Result<RequestId> {
        match self.guests.get_mut(player) {
            Some(guest) => guest.node.ask(None, command),
            None => self.server.ask(Some(&id(player)), command),
        }
    }

    pub fn set_state(&mut self, player: &str, entity: EntityId, state: Value) -> Result<()> {
        match self.guests.get_mut(player) {
            Some(guest) => guest.node.set_state(None, entity, state),
            None => self.server.set_state(Some(&id(player)), entity, state),
        }
    }

    pub fn set_presence(&mut self, player: &str, state: Value) -> Result<()> {
        match self.guests.get_mut(player) {
            Some(guest) => guest.node.core.set_presence(None, state),
            None => self.server.core.set_presence(Some(&id(player)), state),
        }
    }

    pub fn outcome(&self, player: &str, request: RequestId) -> Option<Result<Option<Answer>>> {
        self.guests
            .get(player)
            .map_or_else(|| self.server.outcome(request), |guest| guest.node.outcome(request))
    }

    pub fn wait(&mut self, player: &str, request: RequestId) -> Result<Option<Answer>> {
        self.until(|sim| sim.outcome(player, request).is_some());
        self.outcome(player, request).unwrap()
    }

    /// Asks, and waits for the outcome.
    pub fn run(&mut self, player: &str, command: Command) -> Result<Option<Answer>> {
        let request = self.ask(player, command)?;
        self.wait(player, request)
    }

    pub fn take_id(&mut self, player: &str) -> Result<EntityId> {
        self.guests
            .get_mut(player)
            .map_or_else(|| self.server.core.take_entity_id(), |it| it.node.core.take_entity_id())
    }

    pub fn spawn(&mut self, player: &str, called: &str) -> EntityId {
        let entity = self.take_id(player).unwrap();
        self.ask(player, edit(entity, Op::Spawn(Spawn { name: Some(name(called)), ..Spawn::default() })))
            .unwrap();
        entity
    }

    pub fn tick(&mut self) {
        self.tick_after(TICK);
    }

    pub fn tick_after(&mut self, seconds: f64) {
        (self.now, self.ticks) = (self.now + seconds, self.ticks + 1);
        let Self { rng, now, conditions, server, guests, options, .. } = self;
        for (player, Guest { node, up, down, clock: (start, rate) }) in guests.iter_mut() {
            up.arrivals(*now).iter().for_each(|bytes| _ = server.core.cx.hub.receive(player, bytes));
            down.arrivals(*now)
                .iter()
                .for_each(|bytes| _ = node.core.cx.hub.receive(&PlayerId::host(), bytes));
            node.tick(*start + *rate * *now, rng, conditions.lag);
        }
        server.tick(*now, rng, conditions.lag);
        let mut pump = |hub: &mut Hub, wires: &mut Wires<'_>| {
            while let Some(message) = hub.poll_transmit() {
                let cap =
                    if message.reliable { options.link.max_message } else { options.link.max_unreliable };
                assert!(
                    message.bytes.len() <= cap,
                    "a message of {} bytes is over the cap",
                    message.bytes.len()
                );
                if rng.f64() < conditions.refusal {
                    hub.unsend(message);
                } else {
                    wires(&message.peer, message.bytes, message.reliable, rng);
                }
            }
        };
        for Guest { node, up, .. } in guests.values_mut() {
            pump(&mut node.core.cx.hub, &mut |_, bytes, reliable, rng| {
                up.send(bytes, reliable, (*now, conditions, rng))
            });
        }
        pump(&mut server.core.cx.hub, &mut |player, bytes, reliable, rng| {
            guests
                .get_mut(player)
                .into_iter()
                .for_each(|it| it.down.send(bytes.clone(), reliable, (*now, conditions, rng)));
        });
    }

    /// Hands the server's `receive` all that a client has to send. The server gets no tick.
    pub fn deliver_from(&mut self, player: &str) {
        let Guest { node, up, .. } = self.guests.get_mut(player).unwrap();
        let mut messages: Vec<_> = up.reliable.drain(..).map(|(_, bytes)| bytes).collect();
        while node.core.step() {}
        messages.extend(std::iter::from_fn(|| node.core.cx().hub.poll_transmit()).map(|it| it.bytes));
        messages.iter().for_each(|bytes| self.server.core.cx.hub.receive(&id(player), bytes).unwrap());
    }

    pub fn pass(&mut self, seconds: f64) {
        let step = (seconds / 200.0).clamp(TICK, 1.0);
        (0..(seconds / step).ceil() as u32).for_each(|_| self.tick_after(step));
    }

    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = self.now + 600.0;
        while !is_done(self) {
            let clients =
                || self.guests.iter().map(|(id, it)| (id, it.node.core.state(), it.node.core.pending()));
            assert!(
                self.now < deadline,
                "stuck: {:?} {:#?}",
                self.server.core.pending(),
                clients().collect::<Vec<_>>()
            );
            self.tick();
        }
    }

    /// Runs until nothing is queued anywhere, and checks that each client holds all that it may see.
    #[track_caller]
    pub fn settle(&mut self) {
        let is_live = |sim: &Self, (player, guest): (&PlayerId, &Guest)| {
            let is_linked = sim.server.read().player(Some(player)).is_ok_and(|profile| profile.linked);
            is_linked && guest.node.core.state() == ClientState::Live && guest.node.is_idle()
        };
        let is_quiet =
            |sim: &Self| sim.server.is_idle() && sim.guests.iter().all(|guest| is_live(sim, guest));
        while {
            self.until(is_quiet);
            (0..3 + (2.0 * self.conditions.delay / TICK) as u32).for_each(|_| self.tick());
            !is_quiet(self)
        } {}
        self.guests.iter().for_each(|(player, guest)| self.check_replica(player, &guest.node));
    }

    /// Runs until the clients are past the quick pings that follow a first connection.
    pub fn let_clocks_settle(&mut self) {
        self.pass(30.0);
        self.settle();
    }

    #[track_caller]
    fn check_replica(&self, player: &PlayerId, client: &Node<Client>) {
        let (server, world) = (self.server.read(), self.server.world());
        let mut visible = server.entities(&EntityFilter::default());
        visible.retain(|&id| self.server.core.shows(player, id));
        assert_eq!(client.read().entities(&EntityFilter::default()), visible, "{player}");
        for id in visible.iter().copied() {
            assert_eq!(client.world().record(id), world.record(id), "{player}, entity {id}");
            assert_eq!(client.read().state(id), server.state(id), "{player}, entity {id}");
            assert_eq!(
                client.read().entity(id).unwrap().authority,
                server.entity(id).unwrap().authority,
                "{player} {id}"
            );
        }
        if visible.len() == world.scene().len() {
            assert_eq!(client.read().digest(), server.digest());
        }
        let describe = |reader: Reader<'_>| {
            let player = |it: PlayerInfo<'_>| {
                (
                    it.id.clone(),
                    it.name.clone(),
                    it.role,
                    it.linked,
                    it.selection.to_vec(),
                    reader.presence(it.id).cloned(),
                )
            };
            (
                reader.players().map(player).collect::<Vec<_>>(),
                reader.playback().map(|(state, by)| (state.clone(), by.clone())),
            )
        };
        assert_eq!(describe(client.read()), describe(server), "{player}");
    }

    /// The power goes, and a new server with no players starts on the same disk.
    pub fn restart(&mut self) {
        self.server.disk.restart(Loss::Everything);
        let disk = Arc::new(self.server.disk.fork());
        self.server = Node::new(Server::new, self.options.clone(), disk, self.rng.u64(..));
    }

    /// The power goes once the journal has caught up, and a new server starts on the same disk with the same players.
    pub fn crash(&mut self) {
        self.server.core.end_tick();
        self.server.work(&mut self.rng, 0.0);
        let players: Vec<_> = self.server.read().players().map(|it| (it.id.clone(), it.role)).collect();
        self.restart();
        for (player, role) in players {
            self.server.core.add_player(&player, PlayerOptions { name: None, role: Some(role) }).unwrap();
        }
    }
}
