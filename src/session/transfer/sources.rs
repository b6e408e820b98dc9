//! Has a worker hash and cut the files that are to be sent, one after another.

use std::collections::VecDeque;
use std::sync::Arc;

use super::sending::Finished;
use super::{Results, TransferJob};
use crate::error::Result;
use crate::session::{Context, Queue, RequestId};
use crate::store::Disk;
use crate::store::exchange::{FileName, Indexing, Source};

#[derive(Default)]
pub struct Sources {
    waiting: VecDeque<(RequestId, FileName, Arc<dyn Disk>)>,
    /// The requests that the worker's file is for. It is `None` while the worker has no file.
    current: Option<Vec<RequestId>>,
}

impl Sources {
    pub fn add(&mut self, request: RequestId, name: FileName, disk: Arc<dyn Disk>) {
        self.waiting.push_back((request, name, disk));
    }

    pub fn remove(&mut self, request: RequestId) {
        self.waiting.retain(|(other, ..)| *other != request);
        self.current.iter_mut().for_each(|requests| requests.retain(|other| *other != request));
    }

    /// Begins the next file, for all the requests that wait for it. `known` finds a source that is being sent already.
    pub fn begin_next<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        known: impl FnOnce(&FileName) -> Option<Arc<Source>>,
    ) {
        let Some((_, name, disk)) = self.waiting.front().filter(|_| self.current.is_none()).cloned() else {
            return;
        };
        self.current = Some(self.waiting.iter().filter(|it| it.1 == name).map(|it| it.0).collect());
        self.waiting.retain(|it| it.1 != name);
        let known = known(&name);
        run(cx, move || Indexing::begin(disk, &name, known));
    }

    /// Takes a step's result. After the last, it gives the source and the requests that it is for.
    pub fn finish<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        step: Result<Indexing>,
    ) -> Option<(Vec<RequestId>, Result<Arc<Source>>)> {
        let requests = self.current.take().filter(|requests| !requests.is_empty())?;
        match step {
            Ok(Indexing::Done(source)) => Some((requests, Ok(source))),
            Err(why) => Some((requests, Err(why))),
            Ok(partial) => {
                self.current = Some(requests);
                run(cx, || partial.advance());
                None
            }
        }
    }
}

fn run<F: Results>(cx: &mut Context<F>, step: impl FnOnce() -> Result<Indexing> + Send + 'static) {
    cx.run(Queue::Sending, step, |step| TransferJob::Sending(Finished::Indexed(step)).into());
}
