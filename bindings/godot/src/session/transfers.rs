//! Streams and files. They go from a server to some players, or from a client to the server.

use godot::prelude::*;
use keystage::binding::AnySession;
use keystage::{RequestId, Result, Side, ensure};

use super::KeystageSession;
use crate::args::{Arg, Dict, read};
use crate::request::KeystageRequest;

#[godot_api(secondary)]
impl KeystageSession {
    #[func]
    fn stream(
        &self,
        targets: PackedStringArray,
        channel: GString,
        data: PackedByteArray,
        #[opt(default = Dict::empty())] options: Dict,
    ) -> Gd<KeystageRequest> {
        self.transfer(&targets, |session, targets| {
            let (channel, data, options) = (channel.to_string(), data.to_vec(), options.read("options")?);
            match session {
                AnySession::Server(server) => server.stream(targets, channel, data, options),
                AnySession::Client(client) => client.stream(channel, data, options),
            }
        })
    }

    #[func]
    fn send_file(
        &self,
        targets: PackedStringArray,
        name: GString,
        #[opt(default = Dict::empty())] options: Dict,
    ) -> Gd<KeystageRequest> {
        self.transfer(&targets, |session, targets| match session {
            AnySession::Server(server) => {
                server.send_file(targets, &name.to_string(), options.read("options")?)
            }
            AnySession::Client(client) => client.send_file(&name.to_string(), options.read("options")?),
        })
    }

    #[func]
    fn accept_files(&self, options: Dict) -> bool {
        self.host.call(|run| {
            let fields = options.read::<Arg>("options")?.fields(&["folder", "max_bytes"])?;
            run.session.accept_files(&fields.arg("folder").get::<String>()?, fields.get("max_bytes")?)
        })
    }

    #[func]
    fn refuse_files(&self) -> bool {
        self.host.call(|run| run.session.refuse_files())
    }

    /// Ends a stream or a file with `cancelled`.
    #[func]
    fn cancel(&self, request: Gd<KeystageRequest>) -> bool {
        self.host.call(|run| run.session.cancel(run.id_of(&request)?))
    }
}

impl KeystageSession {
    fn transfer(
        &self,
        targets: &PackedStringArray,
        begin: impl FnOnce(&AnySession, Vec<String>) -> Result<RequestId>,
    ) -> Gd<KeystageRequest> {
        let begun = self.host.run().and_then(|run| {
            let is_server = run.session.side() == Side::Server;
            ensure!(
                is_server || targets.is_empty(),
                Misuse,
                "a client sends to the server, so targets must be empty"
            );
            begin(&run.session, read("targets", targets)?)
        });
        self.host.track(begun, None)
    }
}
