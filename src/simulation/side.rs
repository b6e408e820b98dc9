//! Lets one [`super::sim::Node`] drive either a server or a client.

use super::helpers::*;
use crate::error::Error;
use crate::net::link::Hub;
use crate::net::sync::Motion;
use crate::{client, server};

type Flow = Result<Option<PendingHook>>;

pub trait Side {
    type Finished: 'static;

    fn server(&mut self) -> Option<&mut Server>;
    fn cx(&mut self) -> &mut Context<Self::Finished>;
    fn hub(&self) -> &Hub;
    fn view(&self) -> View<'_>;
    fn pending(&self) -> Pending;
    fn submit(&mut self, player: Option<&PlayerId>, id: RequestId, command: Command) -> Flow;
    fn set_state(&mut self, player: Option<&PlayerId>, entity: EntityId, state: Value) -> Flow;
    fn finish(&mut self, job: Self::Finished);
    fn begin_tick(&mut self, now: f64);
    fn step(&mut self) -> bool;
    fn begin_close(&mut self);
    fn stop_edits(&mut self);
    fn has_wound_down(&self) -> bool;
    fn finish_close(&mut self) -> Vec<Error>;
}

macro_rules! side {
    ($side:ty, $finished:ty, server: $server:expr, hook: $hook:expr) => {
        impl Side for $side {
            type Finished = $finished;

            fn server(&mut self) -> Option<&mut Server> {
                $server(self)
            }
            fn cx(&mut self) -> &mut Context<$finished> {
                &mut self.cx
            }
            fn hub(&self) -> &Hub {
                &self.cx.hub
            }
            fn view(&self) -> View<'_> {
                self.view()
            }
            fn pending(&self) -> Pending {
                self.pending()
            }
            fn submit(&mut self, player: Option<&PlayerId>, id: RequestId, command: Command) -> Flow {
                self.submit(player, id, command).map($hook)
            }
            fn set_state(&mut self, player: Option<&PlayerId>, entity: EntityId, state: Value) -> Flow {
                self.set_state(player, entity, state, Motion::Continuous).map($hook)
            }
            fn finish(&mut self, job: $finished) {
                self.finish(job)
            }
            fn begin_tick(&mut self, now: f64) {
                self.begin_tick(now)
            }
            fn step(&mut self) -> bool {
                self.step()
            }
            fn begin_close(&mut self) {
                self.begin_close()
            }
            fn stop_edits(&mut self) {
                self.stop_edits()
            }
            fn has_wound_down(&self) -> bool {
                self.has_wound_down()
            }
            fn finish_close(&mut self) -> Vec<Error> {
                self.finish_close()
            }
        }
    };
}

side!(Server, server::Finished, server: Some, hook: std::convert::identity);
side!(Client, client::Finished, server: |_| None, hook: |()| None);
