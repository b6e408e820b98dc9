//! Streams, which are any bytes on a named channel, and files that go from one disk to another.

use std::ffi::{c_char, c_void};

use super::arena::Arena;
use super::ks_request;
use super::pointer::{Desc, Handle, In, Out};
use super::session::ks_session;
use super::status::ks_status;
use crate::{Delivery, RequestId, Result, SendOptions, StreamOptions};

/// How a stream travels.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_stream_desc {
    size: usize,
    /// The seconds that it may wait with nothing moving. By default, twice the session's `timeout`.
    timeout: f64,
    /// Whether the receiver gets it piece by piece instead of whole.
    pieces: bool,
    /// On a client: whether it goes on to every peer, the sender included, and ends on all in the same order.
    /// The server needs its option `relay`, and never relays a channel that starts with `keystage/`.
    to_all: bool,
}

impl Desc for ks_stream_desc {}

fn options(desc: In<ks_stream_desc>) -> Result<StreamOptions> {
    let ks_stream_desc { timeout, pieces, to_all, .. } = desc.desc("desc")?;
    Ok(StreamOptions { timeout: (timeout != 0.0).then_some(timeout), pieces, to_all })
}

/// Sends bytes to players, who get a `KS_EVENT_STREAM`. Streams arrive in order within a channel. Ends in a
/// `KS_EVENT_DONE` whose result has `bytes`, once every target has it all. Each target's end is a
/// `KS_EVENT_DELIVERY`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_stream(
    session: Handle<ks_session>,
    targets: In<In<c_char>>,
    target_count: usize,
    channel: In<c_char>,
    data: In<c_void>,
    size: usize,
    desc: In<ks_stream_desc>,
    out_request: Out<ks_request>,
) -> ks_status {
    session.server(|server| {
        let targets = targets.players(target_count, "targets")?.unwrap_or_default();
        let data = server.limits().copy_stream(data.bytes(size, "data")?)?;
        let stream = server.stream(targets, channel.name("channel")?, data, options(desc)?);
        stream.map(|id| out_request.offer(id.0))
    })
}

/// As `ks_server_stream`, to the server.
#[unsafe(no_mangle)]
pub extern "C" fn ks_client_stream(
    session: Handle<ks_session>,
    channel: In<c_char>,
    data: In<c_void>,
    size: usize,
    desc: In<ks_stream_desc>,
    out_request: Out<ks_request>,
) -> ks_status {
    session.client(|client| {
        let data = client.limits().copy_stream(data.bytes(size, "data")?)?;
        client.stream(channel.name("channel")?, data, options(desc)?).map(|id| out_request.offer(id.0))
    })
}

/// Stops a stream or a file, which then ends with `KS_ERR_CANCELLED`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_cancel(session: Handle<ks_session>, stream: ks_request) -> ks_status {
    session.call(|session| session.inner.cancel(RequestId(stream)))
}

/// How a file is sent.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ks_send_file_desc {
    size: usize,
    /// Its name in the receiver's folder. By default, the name that it has here.
    save_as: In<c_char>,
    /// The seconds that it may wait for a target with nothing moving. By default, twice the session's `timeout`.
    timeout: f64,
}

impl Desc for ks_send_file_desc {}

/// How a file ended for one target.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ks_delivery {
    /// The bytes that they had already, and that did not travel.
    spared: u64,
    /// NULL is the server.
    player: In<c_char>,
    /// NULL if they have the file.
    message: In<c_char>,
    status: ks_status,
    reserved: [u64; 2],
}

impl ks_delivery {
    pub(super) fn new(Delivery { player, result, spared }: &Delivery, arena: &Arena) -> Self {
        let failure = result.as_ref().err();
        Self {
            spared: *spared,
            player: arena.optional_text(Some(player).filter(|player| !player.is_host())),
            message: arena.optional_text(failure.map(|why| &why.message)),
            status: failure.map_or_else(ks_status::default, |why| why.code.into()),
            reserved: [0; _],
        }
    }
}

fn send_options(desc: In<ks_send_file_desc>) -> Result<SendOptions> {
    let ks_send_file_desc { save_as, timeout, .. } = desc.desc("desc")?;
    let save_as = (!save_as.is_null()).then(|| save_as.text("save_as").map(str::to_owned)).transpose()?;
    Ok(SendOptions { save_as, timeout: (timeout != 0.0).then_some(timeout) })
}

/// Sends a file from under `dir` to players whose clients accept files. Only what they lack of it travels.
///
/// Each target's end is a `KS_EVENT_DELIVERY`. After the last comes a `KS_EVENT_DONE`, whose result has `bytes` and
/// `deliveries`. That fails only if no target has the file, or the whole call was stopped.
#[unsafe(no_mangle)]
pub extern "C" fn ks_server_send_file(
    session: Handle<ks_session>,
    targets: In<In<c_char>>,
    target_count: usize,
    name: In<c_char>,
    desc: In<ks_send_file_desc>,
    out_request: Out<ks_request>,
) -> ks_status {
    session.server(|server| {
        let targets = targets.players(target_count, "targets")?.unwrap_or_default();
        server.send_file(targets, name.text("name")?, send_options(desc)?).map(|id| out_request.offer(id.0))
    })
}

/// As `ks_server_send_file`, to the server.
#[unsafe(no_mangle)]
pub extern "C" fn ks_client_send_file(
    session: Handle<ks_session>,
    name: In<c_char>,
    desc: In<ks_send_file_desc>,
    out_request: Out<ks_request>,
) -> ks_status {
    session.client(|client| {
        client.send_file(name.text("name")?, send_options(desc)?).map(|id| out_request.offer(id.0))
    })
}

/// Takes peers' files into a folder under `dir`, which may hold `max_bytes` in all, or 1 GiB if that is 0. On a
/// server each player has a folder of their own in it. A `KS_EVENT_FILE` follows each file that is whole.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_accept_files(
    session: Handle<ks_session>,
    folder: In<c_char>,
    max_bytes: u64,
) -> ks_status {
    session.call(|session| {
        session.inner.accept_files(folder.text("folder")?, (max_bytes != 0).then_some(max_bytes))
    })
}

/// Refuses every file again, as a new session does, and stops those that are arriving.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_refuse_files(session: Handle<ks_session>) -> ks_status {
    session.call(|session| session.inner.refuse_files())
}
