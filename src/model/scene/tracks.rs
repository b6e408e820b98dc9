//! An entity's tracks, in order of name.

use std::iter::{Chain, Flatten};
use std::slice;

use super::{Track, visible_name};
use crate::heap;
use crate::name::Name;

/// A page that grows past this is cut in two. Adding or removing a track moves only the rest of its page.
const MAX_PAGE: usize = 128;

/// Up to this length, it is quicker to compare every address in a page than a few of its names.
const SHORT_PAGE: usize = 16;

/// A page has no room to spare until it holds this many. Most entities of a large scene have fewer.
const FEW_TRACKS: usize = 4;

type Entry = (Name, Track);

/// A sorted list in pages. Nearly every entity needs only the first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tracks {
    first: Vec<Entry>,
    /// None of these is empty.
    later: Vec<Vec<Entry>>,
    len: usize,
}

type Iter<'a> = Chain<slice::Iter<'a, Entry>, Flatten<slice::Iter<'a, Vec<Entry>>>>;

impl Tracks {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> Iter<'_> {
        self.first.iter().chain(self.later.iter().flatten())
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<&Entry> {
        let page = self.page(self.page_of(name));
        search(page, name).ok().map(|at| &page[at])
    }

    /// The tracks whose names sort after this one.
    pub fn after(&self, name: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let number = self.page_of(name);
        let page = self.page(number);
        let at = search(page, name).map_or_else(|at| at, |at| at + 1);
        page[at..].iter().chain(self.later[number..].iter().flatten())
    }

    /// How many tracks come before this one.
    pub fn position(&self, name: &str) -> Option<usize> {
        let number = self.page_of(name);
        let earlier: usize = (0..number).map(|earlier| self.page(earlier).len()).sum();
        search(self.page(number), name).ok().map(|at| earlier + at)
    }

    /// The track at a [`Self::position`].
    pub fn get(&self, mut position: usize) -> Option<&Entry> {
        for page in std::iter::once(&self.first).chain(&self.later) {
            match position.checked_sub(page.len()) {
                Some(rest) => position = rest,
                None => return page.get(position),
            }
        }
        None
    }

    /// Changes a track, which starts blank if there was none. It goes if it ends so, unless it has channel tracks.
    ///
    /// `change` is also given the name as it is kept here.
    #[inline]
    pub(super) fn update<T>(&mut self, name: &Name, change: impl FnOnce(&Name, &mut Track) -> T) -> T {
        let number = self.page_of(name);
        let place @ (Ok(at) | Err(at)) = search(self.page(number), name);
        if place.is_err() {
            self.add_blank(name, number, at);
        }
        let (name, track) = &mut self.page_mut(number)[at];
        let result = change(name, track);
        if place.is_err() || track.is_blank() {
            self.tidy(number, at);
        }
        result
    }

    fn add_blank(&mut self, name: &Name, number: usize, at: usize) {
        let page = self.page_mut(number);
        if page.len() < FEW_TRACKS {
            page.reserve_exact(1);
        }
        page.insert(at, (name.clone(), Track::default()));
        self.len += 1;
    }

    /// Drops a track that need not be kept, and cuts or drops its page if that is then too long or empty.
    fn tidy(&mut self, number: usize, at: usize) {
        let (name, track) = &self.page(number)[at];
        let is_kept =
            !track.is_blank() || self.after(name).next().is_some_and(|next| *visible_name(&next.0) == **name);
        if !is_kept {
            self.page_mut(number).remove(at);
            self.len -= 1;
        }
        let page = self.page_mut(number);
        if page.len() > MAX_PAGE {
            let upper = page.split_off(MAX_PAGE / 2);
            page.shrink_to_fit();
            self.later.insert(number, upper);
        } else if page.is_empty() && number > 0 {
            self.later.remove(number - 1);
        }
    }

    /// The number of the page that has this track, or would have it.
    #[inline]
    fn page_of(&self, name: &str) -> usize {
        if self.later.is_empty() {
            0
        } else {
            self.later.partition_point(|page| page[0].0.compare(name).is_le())
        }
    }

    fn page(&self, number: usize) -> &[Entry] {
        number.checked_sub(1).map_or(&self.first, |later| &self.later[later])
    }

    fn page_mut(&mut self, number: usize) -> &mut Vec<Entry> {
        number.checked_sub(1).map_or(&mut self.first, |later| &mut self.later[later])
    }
}

/// An edit looks a track up several times, mostly by a clone of its name. In a short page that is found by its address.
#[inline]
fn search(page: &[Entry], name: &str) -> Result<usize, usize> {
    let is_clone = |(other, _): &Entry| other.as_ptr() == name.as_ptr() && other.len() == name.len();
    let clone = (page.len() <= SHORT_PAGE).then(|| page.iter().position(is_clone)).flatten();
    clone.map_or_else(|| search_by_text(page, name), Ok)
}

fn search_by_text(page: &[Entry], name: &str) -> Result<usize, usize> {
    page.binary_search_by(|(other, _)| other.compare(name))
}

impl<'a> IntoIterator for &'a Tracks {
    type Item = &'a Entry;
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl Drop for Tracks {
    fn drop(&mut self) {
        heap::free(std::mem::take(&mut self.first));
        self.later.drain(..).for_each(heap::free);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::model::scene::Blend;

    #[test]
    fn tracks_come_and_go_in_any_order_without_any_page_growing_long() {
        let (mut rng, mut tracks, mut model) =
            (fastrand::Rng::with_seed(1), Tracks::default(), BTreeSet::new());
        let mut names: Vec<_> = (0..5 * MAX_PAGE).map(|n| Name::new(&format!("t{n}")).unwrap()).collect();
        for share_kept in [1.0, 0.5, 0.01, 0.9, 0.0] {
            rng.shuffle(&mut names);
            for name in &names {
                let is_kept = rng.f64() < share_kept;
                tracks
                    .update(name, |_, track| track.blend = if is_kept { Blend::Step } else { Blend::Linear });
                _ = if is_kept { model.insert(name.clone()) } else { model.remove(name) };
                assert!((0..=tracks.later.len()).all(|number| tracks.page(number).len() <= MAX_PAGE));
            }
            assert_eq!(tracks.len(), model.len());
            assert!(tracks.iter().map(|(name, _)| name).eq(&model));
            assert!((0..=model.len()).map_while(|position| tracks.get(position)).eq(&tracks));
            for name in &names {
                assert_eq!(tracks.find(name).map(|(name, _)| name), model.get(name));
                assert_eq!(tracks.position(name), model.iter().position(|other| other == name));
            }
        }
    }
}
