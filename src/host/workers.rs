//! The threads that run a session's jobs: one for each lane, started when it is first needed.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};

use crate::heap;
use crate::session::{Finish, Job, Lane};

/// Even past its deadline, `stop` gives work that was called off this long to notice.
const MIN_STOP_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Workers {
    lanes: Vec<Worker>,
    finished: Receiver<Finish>,
    /// Each thread holds a clone, so `finished` disconnects once they have all ended and this is dropped.
    finish: Option<Sender<Finish>>,
    /// Nothing is sent. Dropping the sender ends every job's delay.
    patience: (Option<Sender<()>>, Receiver<()>),
}

struct Worker {
    lane: Lane,
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
}

impl Workers {
    pub fn new() -> Self {
        let ((finish, finished), (patient, patience)) = (unbounded(), unbounded());
        Self { lanes: Vec::new(), finished, finish: Some(finish), patience: (Some(patient), patience) }
    }

    /// A job that no thread can take is run here, since a stall is better than a lost save.
    pub fn start(&mut self, job: Job) {
        let job = match self.worker(job.lane) {
            Some(worker) => worker.jobs.send(job).err().map(|unsent| unsent.0),
            None => Some(job),
        };
        if let Some((finish, done)) = self.finish.as_ref().zip(job.and_then(Job::run)) {
            _ = finish.send(done);
        }
    }

    fn worker(&mut self, lane: Lane) -> Option<&Worker> {
        // A fuzzer must be able to repeat a run, so it gets no threads.
        if lane != Lane::Here && !cfg!(fuzzing) && !self.lanes.iter().any(|worker| worker.lane == lane) {
            let (finish, patience) = (self.finish.clone()?, self.patience.1.clone());
            let (jobs, queue) = unbounded::<Job>();
            let serve = move || {
                for job in queue {
                    // Even a wait of no length yields the core, which on a busy machine is slow to come back.
                    if !job.delay.is_zero() {
                        _ = patience.recv_timeout(job.delay);
                    }
                    if let Some(done) = job.run() {
                        _ = finish.send(done);
                    }
                }
            };
            let thread =
                thread::Builder::new().name(format!("keystage-{lane:?}").to_lowercase()).spawn(serve).ok()?;
            self.lanes.push(Worker { lane, jobs, thread });
        }
        self.lanes.iter().find(|worker| worker.lane == lane)
    }

    /// Whatever a worker makes is soon freed by another, mostly in a tick that has enough to do without starting it.
    pub fn look_ahead(&mut self) {
        if !self.lanes.is_empty() {
            self.worker(Lane::Light);
        }
    }

    /// Has each thread see to the memory that it allocated and the host's thread freed, if that is much.
    pub fn sweep(&self) {
        if heap::is_sweep_due() {
            for Worker { lane, jobs, .. } in self.lanes.iter().filter(|worker| worker.jobs.is_empty()) {
                _ = jobs.send(Job::chore(*lane, heap::sweep));
            }
        }
    }

    pub fn poll(&self) -> Option<Finish> {
        self.finished.try_recv().ok()
    }

    pub fn wait(&self, deadline: Instant) -> Option<Finish> {
        self.finished.recv_deadline(deadline).ok()
    }

    /// From now on no job waits out its delay.
    pub fn hurry(&mut self) {
        self.patience.0 = None;
    }

    /// Lets the threads finish their queues, and joins them. Returns false if one outlasts the deadline.
    pub fn stop(&mut self, deadline: Instant) -> bool {
        let threads: Vec<_> = self.lanes.drain(..).map(|worker| worker.thread).collect();
        self.finish = None;
        let deadline = deadline.max(Instant::now() + MIN_STOP_WAIT);
        loop {
            match self.finished.recv_deadline(deadline) {
                Ok(_) => {}
                Err(RecvTimeoutError::Timeout) => return false,
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        threads.into_iter().for_each(|thread| _ = thread.join());
        true
    }
}
