//! The clock that all sessions share, and the playhead that runs by it.

use super::pointer::{Handle, Out};
use super::session::ks_session;
use super::status::ks_status;
use crate::error;

/// The server's clock in seconds, as this session best knows it at its latest tick. On a client it is 0 until the
/// server has welcomed it, and goes back only if it is over two seconds ahead, as after a restart of the server.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_time(session: Handle<ks_session>, out_time: Out<f64>) -> ks_status {
    session.read((out_time, "out_time"), |reader, _| Ok(reader.time()))
}

/// The frame that the shared playback has reached. Fails with `KS_ERR_EMPTY` if nobody has set one, and with
/// `KS_ERR_FORMAT` if it is not a table of `playing`, `frame`, `rate`, `from`, `to` and `loop`.
#[unsafe(no_mangle)]
pub extern "C" fn ks_session_playhead(session: Handle<ks_session>, out_frame: Out<f64>) -> ks_status {
    session.read((out_frame, "out_frame"), |reader, _| {
        reader.playhead()?.ok_or_else(|| error!(Empty, "nobody has set the playback"))
    })
}
