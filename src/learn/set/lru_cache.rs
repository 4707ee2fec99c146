//! A cache that drops what was used longest ago, by size.

use std::collections::{BTreeMap, HashMap};

pub struct LruCache<T> {
    /// Each value, with its size and the time of its last use.
    entries: HashMap<usize, (T, usize, u64)>,
    by_time: BTreeMap<u64, usize>,
    total: usize,
    room: usize,
    /// This many are kept whatever their size.
    least: usize,
}

impl<T: Clone> LruCache<T> {
    pub fn new(room: usize, least: usize) -> Self {
        Self { entries: HashMap::new(), by_time: BTreeMap::new(), total: 0, room, least }
    }

    pub fn get(&self, key: usize) -> Option<T> {
        self.entries.get(&key).map(|entry| entry.0.clone())
    }

    /// Stores a value as the last one used.
    pub fn put(&mut self, key: usize, value: T, size: usize) {
        let now = self.by_time.last_key_value().map_or(0, |(time, _)| time + 1);
        self.remove(key);
        self.entries.insert(key, (value, size, now));
        self.by_time.insert(now, key);
        self.total += size;
        while let Some((_, &oldest)) =
            self.by_time.first_key_value().filter(|_| self.total > self.room && self.entries.len() > self.least)
        {
            self.remove(oldest);
        }
    }

    fn remove(&mut self, key: usize) {
        if let Some((_, size, time)) = self.entries.remove(&key) {
            self.by_time.remove(&time);
            self.total -= size;
        }
    }
}
