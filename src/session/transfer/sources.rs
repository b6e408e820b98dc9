//! Has a worker hash and cut the files that are to be sent, one after another.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use super::sending::Finished;
use super::{Results, TransferJob};
use crate::error::Result;
use crate::session::{Context, Queue, RequestId};
use crate::store::Disk;
use crate::store::exchange::{FileName, Indexing, Source};

#[derive(Default)]
pub struct Sources {
    waiting: VecDeque<(RequestId, FileName, Arc<dyn Disk>)>,
    /// The worker's file, and the requests that it is for.
    current: Option<(FileName, Vec<RequestId>)>,
    /// Those that are being sent, so that a file's list of chunks is held once however many calls send it.
    known: Vec<Weak<Source>>,
}

impl Sources {
    pub fn add(&mut self, request: RequestId, name: FileName, disk: Arc<dyn Disk>) {
        self.waiting.push_back((request, name, disk));
    }

    pub fn remove(&mut self, request: RequestId) {
        self.waiting.retain(|(other, ..)| *other != request);
        self.current.iter_mut().for_each(|(_, requests)| requests.retain(|other| *other != request));
    }

    /// Begins the next file, for all the requests that wait for it.
    pub fn begin_next<F: Results>(&mut self, cx: &mut Context<F>) {
        let Some((_, name, disk)) = self.waiting.front().filter(|_| self.current.is_none()).cloned() else {
            return;
        };
        let requests = self.waiting.iter().filter(|it| it.1 == name).map(|it| it.0).collect();
        self.current = Some((name.clone(), requests));
        self.waiting.retain(|it| it.1 != name);
        run(cx, move || Indexing::begin(disk, &name));
    }

    /// Takes a step's result. After the last, it gives the source and the requests that it is for.
    pub fn finish<F: Results>(
        &mut self,
        cx: &mut Context<F>,
        step: Result<Indexing>,
    ) -> Option<(Vec<RequestId>, Result<Arc<Source>>)> {
        let (name, requests) = self.current.take().filter(|(_, requests)| !requests.is_empty())?;
        match step {
            Ok(Indexing::Done(source)) => Some((requests, Ok(self.share(source)))),
            Err(why) => Some((requests, Err(why))),
            Ok(partial) => {
                self.current = Some((name, requests));
                run(cx, || partial.advance());
                None
            }
        }
    }

    fn share(&mut self, source: Arc<Source>) -> Arc<Source> {
        self.known.retain(|known| known.strong_count() > 0);
        let same = self.known.iter().filter_map(Weak::upgrade).find(|known| known.is_same_as(&source));
        same.unwrap_or_else(|| {
            self.known.push(Arc::downgrade(&source));
            source
        })
    }
}

fn run<F: Results>(cx: &mut Context<F>, step: impl FnOnce() -> Result<Indexing> + Send + 'static) {
    cx.run(Queue::Sending, step, |step| TransferJob::Sending(Finished::Indexed(step)).into());
}
