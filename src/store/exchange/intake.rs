//! A file that is being received: first a search for what is here already, and then its assembly.

use std::sync::Arc;

use super::assembly::Assembly;
use super::chunks::{ChunkSizes, Scan};
use super::inbox::Claim;
use super::plan::{Origin, Plan};
use super::{Chunk, Inbox, Offer, Request, STEP_BYTES, Supply};
use crate::error::{Code, Error, Result, ensure, error};
use crate::name::PlayerId;
use crate::store::disk::{Disk, split};

/// An earlier copy is searched up to this many times the new file's size, so that the work stays in step with that.
const SEARCH_FACTOR: u64 = 4;

pub struct Intake {
    disk: Arc<dyn Disk>,
    offer: Offer,
    claim: Claim,
    /// Whether the earlier copy is being searched, or some of the new file comes from it.
    uses_earlier: bool,
    max_pieces: usize,
    stage: Stage,
    spared: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct IntakeOptions {
    /// Whether the file that is being replaced is searched for parts of the new one.
    pub uses_earlier: bool,
    /// How many pieces may have been asked for and not yet written.
    pub max_pieces: usize,
}

enum Stage {
    Searching(Search),
    Assembling(Box<Assembly>),
    /// All of the file is here, in the part file or the earlier copy. The sender has yet to say that it is current.
    Confirming(Origin),
    Whole,
}

struct Search {
    /// Of each file that may hold some of the new one.
    scans: Vec<(Origin, Scan)>,
    /// The new file's chunks so far, and the bytes in them.
    wanted: Vec<Chunk>,
    listed: u64,
    has_asked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It can get further with nothing more from the sender.
    Working,
    Waiting,
    /// The file is on the disk, under its name.
    Whole,
}

impl Intake {
    /// Refuses a file that has no place or no room.
    pub fn open(inbox: &Inbox, sender: &PlayerId, offer: Offer, options: IntakeOptions) -> Result<Self> {
        let (disk, claim) = (inbox.disk().clone(), inbox.claim(sender, &offer.name)?);
        let size = |path: &str| disk.stat(path).map(|stat| stat.map_or(0, |stat| stat.bytes));
        let (part, set_aside) = (size(&claim.part)?, size(&claim.set_aside)?);
        if claim.reserve(offer.bytes.max(part), set_aside).is_err() {
            claim.reserve(offer.bytes, 0)?;
            disk.remove(&claim.set_aside)?;
            if part > offer.bytes {
                disk.write_tail(&claim.part, offer.bytes, &[])?;
            }
        }
        let (sizes, mut scans) = (ChunkSizes::for_file(offer.bytes), Vec::new());
        let most = offer.bytes.saturating_mul(SEARCH_FACTOR).max(STEP_BYTES);
        let uses_earlier = options.uses_earlier && disk.stat(&claim.path)?.is_some();
        let earlier = uses_earlier.then_some(Origin::Earlier);
        for origin in earlier.into_iter().chain([Origin::Part, Origin::SetAside]) {
            let path = claim.path_of(origin).expect("these are on the disk");
            let scan = disk.stat(path)?.map(|stat| Scan::new(path.to_owned(), stat.bytes.min(most), sizes));
            scans.extend(scan.map(|scan| (origin, scan)));
        }
        let stage = Stage::Searching(Search { scans, wanted: Vec::new(), listed: 0, has_asked: false });
        Ok(Self { disk, offer, claim, uses_earlier, max_pieces: options.max_pieces, stage, spared: None })
    }

    /// Where the file will be, relative to the disk's folder.
    pub fn path(&self) -> &str {
        &self.claim.path
    }

    /// The bytes that need not travel, once that is known.
    pub fn spared(&self) -> Option<u64> {
        self.spared
    }

    /// Takes what the sender has supplied, does a step of work, and adds the requests that are now to be made.
    ///
    /// A failure leaves the earlier copy as it was. What has come is kept for another attempt, unless it is unsound
    /// or fills the disk. `Conflict` means that the earlier copy may have changed while it was in use, so that an
    /// attempt which does not use it should work.
    pub fn advance(&mut self, supplies: Vec<Supply>, requests: &mut Vec<Request>) -> Result<Status> {
        let taken = supplies.into_iter().try_for_each(|supply| self.take(supply));
        let status = taken.and_then(|()| self.work(requests).map_err(|why| self.blame_earlier(why)));
        if status.as_ref().is_err_and(|why| matches!(why.code, Code::Damaged | Code::DiskFull)) {
            self.claim.clear();
        }
        status
    }

    /// The copy's size and times cannot clear it, since they do not show every change.
    fn blame_earlier(&self, why: Error) -> Error {
        match why.code {
            Code::Damaged | Code::NotFound if self.uses_earlier => {
                error!(Conflict, "the earlier copy has changed")
            }
            _ => why,
        }
    }

    /// Gives up, and keeps nothing for another attempt.
    pub fn discard(self) {
        self.claim.clear();
    }

    fn take(&mut self, supply: Supply) -> Result<()> {
        match (supply, &mut self.stage) {
            (Supply::Chunks(page), Stage::Searching(search)) if search.has_asked => {
                search.take_page(page, self.offer.bytes)
            }
            (Supply::Piece(piece), Stage::Assembling(assembly)) => assembly.take(piece),
            (Supply::Confirmation, &mut Stage::Confirming(origin)) => {
                if origin == Origin::Part {
                    self.claim.commit()?;
                }
                self.claim.clear();
                self.stage = Stage::Whole;
                Ok(())
            }
            _ => Err(error!(Damaged, "the sender has sent what was not asked for")),
        }
    }

    fn work(&mut self, requests: &mut Vec<Request>) -> Result<Status> {
        let Self { disk, offer, claim, uses_earlier, max_pieces, stage, spared } = self;
        if let Stage::Searching(search) = stage {
            if let Some((_, scan)) = search.scans.iter_mut().find(|(_, scan)| !scan.is_done()) {
                scan.advance(&**disk)?;
            }
            if search.has_found(offer) {
                (*stage, *spared) = (Stage::Confirming(Origin::Earlier), Some(offer.bytes));
                requests.push(Request::Confirmation);
                return Ok(Status::Waiting);
            }
            if !search.scans.iter().all(|(_, scan)| scan.is_done()) {
                return Ok(Status::Working);
            }
            if search.needs_list(offer) {
                requests.extend((!std::mem::replace(&mut search.has_asked, true)).then_some(Request::Chunks));
                return Ok(Status::Waiting);
            }
            let plan = search.plan(&**disk, claim, offer)?;
            if disk.stat(&claim.part)?.is_none() {
                disk.create(&claim.part, &[])?;
                disk.flush_folder(split(&claim.part).0)?;
            }
            *uses_earlier = plan.0.iter().any(|segment| segment.origin == Origin::Earlier);
            *spared = Some(offer.bytes - plan.missing_bytes());
            *stage = Stage::Assembling(Box::new(Assembly::new(plan)));
        }
        let Stage::Assembling(assembly) = stage else {
            return Ok(if matches!(stage, Stage::Whole) { Status::Whole } else { Status::Waiting });
        };
        assembly.advance(&**disk, claim)?;
        requests.extend(std::iter::from_fn(|| assembly.request(*max_pieces)));
        let Some(hash) = assembly.hash() else {
            return Ok(if assembly.has_work() { Status::Working } else { Status::Waiting });
        };
        ensure!(hash == offer.hash, Damaged, "it does not match its hash");
        disk.write_tail(&claim.part, offer.bytes, &[])?;
        *stage = Stage::Confirming(Origin::Part);
        requests.push(Request::Confirmation);
        Ok(Status::Waiting)
    }
}

impl Search {
    fn scan(&self, wanted: Origin) -> Option<&Scan> {
        self.scans.iter().find(|(origin, _)| *origin == wanted).map(|(_, scan)| scan)
    }

    fn chunks(&self, origin: Origin) -> &[Chunk] {
        self.scan(origin).map_or(&[], |scan| &scan.chunks)
    }

    /// Whether the earlier copy is the very file.
    fn has_found(&self, offer: &Offer) -> bool {
        let is_same =
            |scan: &Scan| scan.is_done() && scan.scanned() == offer.bytes && scan.hash() == offer.hash;
        self.scan(Origin::Earlier).is_some_and(is_same)
    }

    /// With nothing to compare it with, the list would be wasted.
    fn needs_list(&self, offer: &Offer) -> bool {
        self.listed < offer.bytes && self.scans.iter().any(|(_, scan)| !scan.chunks.is_empty())
    }

    fn take_page(&mut self, page: Vec<Chunk>, bytes: u64) -> Result<()> {
        let sizes = ChunkSizes::for_file(bytes);
        ensure!(!page.is_empty(), Damaged, "its list of chunks is cut short");
        for chunk in &page {
            let (len, rest) = (u64::from(chunk.len), bytes - self.listed);
            let is_sound = (1..=rest).contains(&len) && chunk.len <= sizes.max;
            ensure!(
                is_sound && (chunk.len >= sizes.min || len == rest),
                Damaged,
                "a chunk has a wrong length"
            );
            self.listed += len;
        }
        self.wanted.extend(page);
        self.has_asked = false;
        Ok(())
    }

    /// The part file is kept as far as it is right. If the file has changed since, so that the rest of it is of use
    /// too, it is set aside to be copied from, where there is room for that.
    fn plan(&self, disk: &dyn Disk, claim: &Claim, offer: &Offer) -> Result<Plan> {
        if self.wanted.is_empty() {
            return Ok(Plan::whole(offer.bytes));
        }
        let (earlier, part) = ((Origin::Earlier, self.chunks(Origin::Earlier)), self.chunks(Origin::Part));
        let right = part.iter().zip(&self.wanted).take_while(|(held, wanted)| held == wanted).count();
        let set_aside = (Origin::SetAside, self.chunks(Origin::SetAside));
        let resumed = Plan::new(&self.wanted, right, &[earlier, (Origin::Part, &part[..right]), set_aside]);
        if right < part.len() {
            let afresh = Plan::new(&self.wanted, 0, &[earlier, (Origin::SetAside, part)]);
            let held = disk.stat(&claim.part)?.map_or(0, |stat| stat.bytes);
            if afresh.missing_bytes() < resumed.missing_bytes() && claim.reserve(offer.bytes, held).is_ok() {
                disk.rename(&claim.part, &claim.set_aside)?;
                return Ok(afresh);
            }
        }
        Ok(resumed)
    }
}
