//! The threads that run a session's jobs: one for each queue, started when it is first needed. Players' queues
//! share a few.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};

use crate::heap::{self, HostArena};
use crate::session::{Job, Queue};
use crate::system_memory;

/// Even past its deadline, `stop` gives work that was called off this long to notice.
const MIN_STOP_WAIT: Duration = Duration::from_millis(50);

/// In this long, a worker can free enough to stall the host's next `malloc`.
const LONG_JOB: Duration = Duration::from_millis(1);

/// Once this many players have long work in hand, the next shares a thread with one of them.
const MAX_PLAYER_THREADS: usize = 8;

pub struct Workers<F> {
    has_threads: bool,
    has_lacked_thread: bool,
    threads: Vec<Worker<F>>,
    /// Made with the first thread.
    host_arena: Option<HostArena>,
    finished: Receiver<F>,
    /// Each thread holds a clone, so `finished` disconnects once they have all ended and this is dropped.
    finish: Option<Sender<F>>,
    /// Nothing is sent. Dropping the sender ends every job's delay.
    hurry: (Option<Sender<()>>, Receiver<()>),
}

struct Worker<F> {
    /// Several only if they are players'.
    queues: Vec<Queue>,
    jobs: Sender<Job<F>>,
    /// The jobs that it has been given and has not finished.
    load: Arc<AtomicUsize>,
    thread: JoinHandle<()>,
}

impl<F> Worker<F> {
    /// Gives the job back if the thread has ended.
    fn give(&self, job: Job<F>) -> Option<Job<F>> {
        self.load.fetch_add(1, Ordering::AcqRel);
        self.jobs.send(job).err().map(|unsent| unsent.0)
    }

    fn load(&self) -> usize {
        self.load.load(Ordering::Acquire)
    }
}

impl<F: Send + 'static> Workers<F> {
    pub fn new(has_threads: bool) -> Self {
        let ((finish, finished), (no_hurry, hurry)) = (unbounded(), unbounded());
        Self {
            has_threads,
            has_lacked_thread: false,
            threads: Vec::new(),
            host_arena: None,
            finished,
            finish: Some(finish),
            hurry: (Some(no_hurry), hurry),
        }
    }

    /// A job that no thread can take is run here, since a stall is better than a lost save.
    pub fn start(&mut self, job: Job<F>) {
        let job = match self.worker(job.queue) {
            Some(worker) => worker.give(job),
            None => Some(job),
        };
        if let Some((finish, done)) = self.finish.as_ref().zip(job.and_then(Job::run)) {
            _ = finish.send(done);
        }
    }

    fn worker(&mut self, queue: Queue) -> Option<&Worker<F>> {
        if queue == Queue::Inline || !self.has_threads {
            return None;
        }
        let assigned = self.threads.iter().position(|worker| worker.queues.contains(&queue));
        let at = assigned.or_else(|| self.share_thread(queue)).or_else(|| self.start_thread(queue))?;
        Some(&self.threads[at])
    }

    /// Puts a player's queue on another player's thread, if that is idle or there may be no more of them.
    fn share_thread(&mut self, queue: Queue) -> Option<usize> {
        let Queue::Player(_) = queue else { return None };
        let is_players = |worker: &Worker<F>| matches!(worker.queues[0], Queue::Player(_));
        let count = self.threads.iter().filter(|worker| is_players(worker)).count();
        let shared = self.threads.iter_mut().enumerate().filter(|(_, worker)| is_players(worker));
        let (at, worker) = shared.min_by_key(|(_, worker)| worker.load())?;
        match worker.load() {
            0 => worker.queues.clear(),
            _ if count < MAX_PLAYER_THREADS => return None,
            _ => {}
        }
        worker.queues.push(queue);
        Some(at)
    }

    fn start_thread(&mut self, queue: Queue) -> Option<usize> {
        let (finish, hurry) = (self.finish.clone()?, self.hurry.1.clone());
        let ((jobs, received), load) = (unbounded::<Job<F>>(), Arc::new(AtomicUsize::new(0)));
        let unfinished = load.clone();
        let serve = move || {
            for job in received {
                // Even a wait of no length yields the core, which on a busy machine is slow to come back.
                if !job.delay.is_zero() {
                    _ = hurry.recv_timeout(job.delay);
                }
                let start = Instant::now();
                if let Some(done) = job.run() {
                    _ = finish.send(done);
                }
                if matches!(queue, Queue::Memory | Queue::Journal) && start.elapsed() >= LONG_JOB {
                    heap::tidy_after_long_job();
                }
                unfinished.fetch_sub(1, Ordering::AcqRel);
            }
        };
        let name = match queue {
            Queue::Player(_) => "keystage-edit".to_owned(),
            _ => format!("keystage-{queue:?}").to_lowercase(),
        };
        let serve = self.host_arena.get_or_insert_with(HostArena::new).share(serve);
        system_memory::limit_arenas();
        let started = thread::Builder::new().name(name).spawn(serve);
        if let Err(why) = &started
            && !std::mem::replace(&mut self.has_lacked_thread, true)
        {
            log::warn!("cannot start a thread, so its work will hold up the host's: {why}");
        }
        let thread = started.ok()?;
        self.threads.push(Worker { queues: vec![queue], jobs, load, thread });
        Some(self.threads.len() - 1)
    }

    pub fn begin_tick(&mut self) {
        // Whatever a worker makes is soon freed by another, mostly in a tick that has enough to do without starting it.
        if !self.threads.is_empty() {
            self.worker(Queue::Memory);
        }
        if self.host_arena.as_mut().is_some_and(HostArena::tend) {
            for worker in self.threads.iter().filter(|worker| worker.jobs.is_empty()) {
                worker.give(Job::without_result(worker.queues[0], heap::sweep));
            }
        }
    }

    /// A job's result, if one comes by the deadline. With no deadline this does not wait.
    pub fn poll(&self, deadline: Option<Instant>) -> Option<F> {
        deadline
            .map_or_else(|| self.finished.try_recv().ok(), |until| self.finished.recv_deadline(until).ok())
    }

    /// From now on no job waits out its delay.
    pub fn hurry(&mut self) {
        self.hurry.0 = None;
    }

    /// Lets the threads finish their queues, and joins them. Returns false if one outlasts the deadline.
    pub fn stop(&mut self, deadline: Instant) -> bool {
        let threads: Vec<_> = self.threads.drain(..).map(|worker| worker.thread).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_player_delays_only_their_own_jobs() {
        let (mut workers, (release, blocked), (report, reports)) =
            (Workers::<()>::new(true), unbounded::<()>(), unbounded());
        workers.start(Job::without_result(Queue::Player(0), move || _ = blocked.recv()));
        for player in 0..4 * MAX_PLAYER_THREADS as u64 {
            let report = report.clone();
            workers.start(Job::without_result(Queue::Player(player), move || report.send(player).unwrap()));
            assert!(player == 0 || reports.recv_timeout(Duration::from_secs(60)) == Ok(player));
        }
        assert!(workers.threads.len() <= MAX_PLAYER_THREADS);
        drop(release);
        assert_eq!(reports.recv(), Ok(0));
    }
}
