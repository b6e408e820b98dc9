//! A first-in, first-out queue that holds each key at most once, with a value called its mark.

use std::collections::VecDeque;
use std::hash::Hash;

use griddle::hash_map::Entry;

use crate::map::SteadyMap;

/// Marking a key again keeps its place, so the longest wait is served first and nothing starves.
pub struct Dirty<K, V = ()> {
    /// May also hold keys that have lost their marks.
    order: VecDeque<K>,
    marks: SteadyMap<K, V>,
}

impl<K, V> Default for Dirty<K, V> {
    fn default() -> Self {
        Self { order: VecDeque::new(), marks: SteadyMap::default() }
    }
}

impl<K: Hash + Eq + Clone> Dirty<K> {
    pub fn add(&mut self, key: K) {
        self.mark(key, || ());
    }
}

impl<K: Hash + Eq + Clone, V> Dirty<K, V> {
    pub fn len(&self) -> usize {
        self.marks.len()
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.marks.get(key)
    }

    /// A key's mark, which is made at the back if it has none.
    pub fn mark(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        match self.marks.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                self.order.push_back(entry.key().clone());
                entry.insert(make())
            }
        }
    }

    /// Replaces a key's mark, keeping its place.
    pub fn put(&mut self, key: K, mark: V) {
        if self.marks.insert(key.clone(), mark).is_none() {
            self.order.push_back(key);
        }
    }

    /// As [`Self::mark`], but the key moves to the front.
    pub fn mark_first(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.order.push_front(key.clone());
        self.marks.entry(key).or_insert_with(make)
    }

    pub fn remove(&mut self, key: &K) {
        self.marks.remove(key);
    }

    pub fn first(&mut self) -> Option<(&K, &V)> {
        while self.order.pop_front_if(|key| !self.marks.contains_key(key)).is_some() {}
        self.marks.get_key_value(self.order.front()?)
    }

    pub fn pop(&mut self) -> Option<(K, V)> {
        loop {
            if let Some(marked) = self.marks.remove_entry(&self.order.pop_front()?) {
                return Some(marked);
            }
        }
    }
}
