//! The node that records a `Node3D` or a `Skeleton3D`, and plays it.

mod bones;
mod drawing;
mod recording;
mod target;

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use keystage::{Code, EntityId, Frame, Player, PlayerId, Result, Rig, Right, Side, ensure, error};

use self::drawing::Drawing;
use self::recording::{Capture, Recording};
use self::target::Target;
use super::{attach_later, find_host};
use crate::args::{id, read, unless_empty};
use crate::host::Host;
use crate::records;
use crate::request::KeystageRequest;

/// Poses its target from an entity's keys at `frame`, and makes keys of the target's poses.
#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct KeystageAnimator {
    /// A `Skeleton3D`, whose bones it moves, or any other `Node3D`.
    #[export(node_path = ("Node3D"))]
    #[var(set)]
    #[init(val = "..".into())]
    target: NodePath,
    /// Whether it poses the target.
    #[export]
    #[init(val = true)]
    active: bool,
    /// What the server gives to a new entity. An entity's own rate wins.
    #[export(range = (1.0, 240.0, 1.0, or_greater))]
    #[init(val = 30.0)]
    frame_rate: f64,
    /// A factor on the rate of `play`. Below 0 it plays backwards.
    #[export]
    #[init(val = 1.0)]
    speed: f64,
    /// Whether `play` goes round between the first key and the last.
    #[export]
    looping: bool,
    /// Whether `frame` is the session's shared playhead, except while it records.
    #[export]
    follow_playhead: bool,
    /// The moment that it shows. Setting it poses the whole target again.
    #[var(set)]
    frame: f64,
    /// An entity to play and record in place of the target's own, such as one that was loaded. 0 is none.
    #[var]
    source: i64,
    /// On a server: the player whose keys it records, in place of the host.
    #[var]
    player_id: GString,
    /// `source`, or else the target's entity, or 0 while there is none.
    #[var(get, no_set)]
    entity: PhantomVar<i64>,
    is_playing: bool,
    /// The engine's frame in which `play` or `record` was called. That frame's time had passed by then.
    began_in: Option<u64>,
    attached: Option<Attached>,
    base: Base<Node>,
}

struct Attached {
    host: Rc<Host>,
    target: Rc<Target>,
    drawing: Option<Rc<Drawing>>,
    recording: Option<Recording>,
}

/// What a call needs in order to make keys. It borrows nothing, since a hook may call the animator.
struct Author {
    host: Rc<Host>,
    player: Option<PlayerId>,
    entity: EntityId,
}

#[godot_api]
impl INode for KeystageAnimator {
    #[func(gd_self)]
    fn enter_tree(this: Gd<Self>) {
        Self::_attach(this);
    }

    #[func(gd_self)]
    fn exit_tree(this: Gd<Self>) {
        Self::detach(this);
    }
}

#[godot_api]
impl KeystageAnimator {
    /// It has an entity, or has another than before.
    #[signal]
    fn bound(entity: i64);

    /// `play` has reached the last key, and is not looping.
    #[signal]
    fn finished();

    /// Plays on from `frame`, or from the start if that is past the keys.
    #[func]
    fn play(&mut self) {
        if let Some((first, last)) = self.span() {
            let (start, end) = if self.speed < 0.0 { (last, first) } else { (first, last) };
            if !(first..=last).contains(&self.frame) || self.frame == end {
                self.set_frame(start);
            }
        }
        (self.is_playing, self.began_in) = (true, engine_frame());
    }

    /// Ends `play` or `record`, and stays at its frame.
    #[func(gd_self)]
    fn stop(mut this: Gd<Self>) {
        this.bind_mut().is_playing = false;
        let recording = this.bind_mut().attached.as_mut().and_then(|attached| attached.recording.take());
        if let Some((_, author)) = recording.zip(Self::author(&this).ok()) {
            author.set_step(None);
        }
    }

    #[func]
    fn is_playing(&self) -> bool {
        self.is_playing
    }

    #[func]
    fn is_recording(&self) -> bool {
        self.attached.as_ref().is_some_and(|attached| attached.recording.is_some())
    }

    /// Keys the target's pose at the whole frame nearest to `frame`. With no `bones`, it keys them all.
    #[func(gd_self)]
    fn key(
        this: Gd<Self>,
        #[opt(default = &PackedStringArray::new())] bones: PackedStringArray,
    ) -> Gd<KeystageRequest> {
        Self::key_now(&this, &bones, false)
    }

    /// As `key`, and then keys every whole frame as time passes, until `stop`. The other bones go on playing.
    #[func(gd_self)]
    fn record(
        this: Gd<Self>,
        #[opt(default = &PackedStringArray::new())] bones: PackedStringArray,
    ) -> Gd<KeystageRequest> {
        Self::stop(this.clone());
        Self::key_now(&this, &bones, true)
    }

    #[func]
    fn get_entity(&self) -> i64 {
        records::id(Self::find_entity(&self.to_gd()))
    }

    #[func]
    fn set_frame(&mut self, frame: f64) {
        if !frame.is_finite() {
            return godot_error!("Keystage: frame must be finite");
        }
        self.frame = frame;
        self.attached.iter().flat_map(|attached| &attached.drawing).for_each(|drawing| drawing.forget());
    }

    #[func]
    fn set_target(&mut self, target: NodePath) {
        self.target = target;
        attach_later(self.to_gd().upcast());
    }

    #[func(gd_self)]
    fn _attach(mut this: Gd<Self>) {
        Self::detach(this.clone());
        let Some(host) = find_host(this.clone().upcast()) else { return };
        let path = this.bind().target.clone();
        let Some(target) = this.try_get_node_as::<Node3D>(&path) else {
            return godot_error!("Keystage: the target of {} is no Node3D", this.get_path());
        };
        Rc::make_mut(&mut host.nodes.animators.borrow_mut()).push(this.clone());
        host.nodes.registry.add_target(target.clone().upcast());
        this.bind_mut().attached =
            Some(Attached { host, target: Rc::new(Target::new(target)), drawing: None, recording: None });
    }
}

/// # Each frame
impl KeystageAnimator {
    /// Moves `frame` on, and makes a recording's keys.
    pub fn advance(this: &Gd<Self>, host: &Rc<Host>) {
        let Some(entity) = Self::find_entity(this) else { return };
        let keys = this.clone().bind_mut().step(host, entity);
        for (frame, capture) in keys {
            let begun =
                Self::author(this).and_then(|author| author.act(|player| capture.key(player, entity, frame)));
            let is_refused = begun.is_err();
            host.track(begun, None);
            if is_refused && this.is_instance_valid() {
                return Self::stop(this.clone());
            }
        }
    }

    pub fn draw(this: &Gd<Self>, host: &Rc<Host>) {
        let (Some(entity), Some(run)) = (Self::find_entity(this), host.started_run()) else { return };
        this.clone().bind_mut().follow(host, entity);
        // A node may ask to be told of its moves, so the animator is not borrowed while it draws.
        let (frame, is_active) = (this.bind().frame, this.bind().active);
        let parts =
            this.bind().attached.as_ref().and_then(|Attached { target, drawing, recording, .. }| {
                Some((
                    target.clone(),
                    drawing.clone()?,
                    recording.as_ref().map(Recording::bones).unwrap_or_default(),
                ))
            });
        let Some((target, drawing, recorded)) = parts else { return };
        if !is_active {
            return drawing.forget();
        }
        let drawn = drawing.draw(&run.session, &target, frame, &recorded);
        drawn
            .err()
            .filter(|error| error.code != Code::NotFound)
            .into_iter()
            .for_each(|error| host.fail(error));
    }

    /// Takes up an entity that is new to it.
    fn follow(&mut self, host: &Rc<Host>, entity: EntityId) {
        let node = self.to_gd();
        let Some(Attached { target, drawing, recording, .. }) = &mut self.attached else { return };
        if drawing.as_ref().is_some_and(|drawing| drawing.entity == entity) {
            return;
        }
        (*drawing, *recording) = (Some(Rc::new(Drawing::new(entity, target))), None);
        host.signal_from(node.upcast(), "bound", vec![records::id(Some(entity)).to_variant()]);
        self.fit_rig(host, entity, |old, new| old.joints() == new.joints());
    }

    /// On a server: gives an entity a rig if it has none. A skeleton's own entity gets a new one unless the old `serves`,
    /// since the model may have changed since its keys were saved.
    fn fit_rig(&self, host: &Rc<Host>, entity: EntityId, serves: impl FnOnce(&Rig, &Rig) -> bool) {
        let is_server = host.run().is_ok_and(|run| run.session.side() == Side::Server);
        let Some(Attached { target, .. }) = self.attached.as_ref().filter(|_| is_server) else { return };
        let may_replace = self.source == 0 && target.is_skeleton();
        let wanted = host.read(|reader| {
            let old = reader.entity(entity)?.entity.rig();
            let new = || target.rig(old.and_then(|old| old.frame_rate()).unwrap_or(self.frame_rate));
            Ok(match old {
                None => Some(new()?),
                Some(old) if may_replace => Some(new()?).filter(|new| !serves(old, new)),
                Some(_) => None,
            })
        });
        if let Some(rig) = wanted.flatten() {
            host.track(host.act(None, |player, _| player.set_rig(entity, Some(rig))), None);
        }
    }

    /// Gives the keys that a recording has made.
    fn step(&mut self, host: &Rc<Host>, entity: EntityId) -> Vec<(Frame, Capture)> {
        self.follow(host, entity);
        let is_recording = self.is_recording();
        if self.follow_playhead && !is_recording {
            self.frame =
                host.read(|reader| Ok(reader.playhead().ok())).flatten().flatten().unwrap_or(self.frame);
            return Vec::new();
        }
        if self.began_in == engine_frame() || !(self.is_playing || is_recording) || !self.base().can_process()
        {
            return Vec::new();
        }
        let rate =
            host.read(|reader| Ok(reader.entity(entity)?.entity.rig().and_then(|rig| rig.frame_rate())));
        let frames = self.base().get_process_delta_time() * rate.flatten().unwrap_or(self.frame_rate);
        if let Some(Attached { target, recording: Some(recording), .. }) = &mut self.attached {
            self.frame += frames;
            return recording.advance(target, self.frame);
        }
        let Some((first, last)) = self.span() else { return Vec::new() };
        let frame =
            Some(self.frame + frames * self.speed).filter(|frame| frame.is_finite()).unwrap_or(self.frame);
        let is_past = if self.speed < 0.0 { frame <= first } else { frame >= last };
        self.frame = match self.looping {
            true if last > first => first + (frame - first).rem_euclid(last - first),
            _ => frame.clamp(first, last),
        };
        if is_past && !self.looping {
            self.is_playing = false;
            host.signal_from(self.to_gd().upcast(), "finished", Vec::new());
        }
        Vec::new()
    }
}

impl KeystageAnimator {
    fn detach(mut this: Gd<Self>) {
        Self::stop(this.clone());
        let Some(Attached { host, target, .. }) = this.bind_mut().attached.take() else { return };
        Rc::make_mut(&mut host.nodes.animators.borrow_mut())
            .retain(|other| other.instance_id_unchecked() != this.instance_id());
        host.nodes.registry.remove_target(target.node().instance_id_unchecked());
    }

    /// `None` too if the animator or its target has been freed.
    fn find_entity(this: &Gd<Self>) -> Option<EntityId> {
        let (host, target, source) = {
            let animator = this.is_instance_valid().then(|| this.bind())?;
            let Attached { host, target, .. } = animator.attached.as_ref()?;
            let target = target.node().is_instance_valid().then(|| target.node().instance_id())?;
            (host.clone(), target, animator.source)
        };
        if source != 0 { Some(id(source)) } else { host.nodes.entity_of(&host, target) }
    }

    fn host(&self) -> Option<Rc<Host>> {
        self.attached.as_ref().map(|attached| attached.host.clone())
    }

    fn span(&self) -> Option<(f64, f64)> {
        let Attached { host, target, .. } = self.attached.as_ref()?;
        let own = || host.nodes.registry.entity_of(target.node().instance_id_unchecked());
        let entity = if self.source != 0 { id(self.source) } else { own()? };
        let (first, last) = host.read(|reader| Ok(reader.entity(entity)?.entity.span()))??;
        Some((first.into(), last.into()))
    }

    fn author(this: &Gd<Self>) -> Result<Author> {
        let entity =
            Self::find_entity(this).ok_or_else(|| error!(NotFound, "the animator has no entity yet"))?;
        let animator = this.bind();
        let player = unless_empty(&animator.player_id.to_string()).map(str::parse).transpose()?;
        Ok(Author { host: animator.host().expect("it has an entity"), player, entity })
    }

    fn key_now(this: &Gd<Self>, bones: &PackedStringArray, records: bool) -> Gd<KeystageRequest> {
        let host = this.bind().host().unwrap_or_default();
        let begun = Self::author(this).and_then(|author| {
            this.clone().bind_mut().follow(&host, author.entity);
            let has_every_bone =
                |old: &Rig, new: &Rig| new.joints().iter().all(|it| old.find(&it.name).is_some());
            this.bind().fit_rig(&host, author.entity, has_every_bone);
            let frame: Frame = read("frame", &(this.bind().frame.round() as i64))?;
            let capture =
                Capture::new(&this.bind().attached.as_ref().expect("it has an entity").target, bones)?;
            if records {
                author.act(|player| player.can(Right::Record, author.entity))?;
                author.set_step(Some("record"));
            }
            let begun = author.act(|player| capture.key(player, author.entity, frame));
            if records && begun.is_ok() {
                ensure!(this.is_instance_valid(), NotFound, "the animator was freed");
                this.clone().bind_mut().begin(Recording::new(capture, frame), frame);
            } else if records {
                author.set_step(None);
            }
            begun
        });
        host.track(begun, None)
    }

    fn begin(&mut self, recording: Recording, frame: Frame) {
        (self.frame, self.began_in) = (frame.into(), engine_frame());
        if let Some(attached) = &mut self.attached {
            attached.recording = Some(recording);
        }
    }
}

impl Author {
    fn act<T>(&self, act: impl FnOnce(&mut Player<'_>) -> Result<T>) -> Result<T> {
        self.host.act(self.player.as_ref(), |player, _| act(player))
    }

    /// Makes a take one step of undo. Only a server can, so a client's failure means nothing.
    fn set_step(&self, label: Option<&str>) {
        _ = self.act(|player| match label {
            Some(label) => player.begin_step(label),
            None => player.end_step(),
        });
    }
}

fn engine_frame() -> Option<u64> {
    Some(Engine::singleton().get_process_frames())
}
