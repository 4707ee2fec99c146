//! The patch features of a set: in memory up to a bound, and beyond it in a file that the system removes by itself.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use crate::data::{Image, Rect};
use crate::{Error, Result};

enum Place {
    Memory(Image),
    Disk { offset: u64, grid: Rect, channels: usize },
}

pub struct PatchCache {
    places: Vec<Place>,
    /// The values that memory still has room for.
    room: usize,
    file: Option<Mutex<File>>,
}

fn unusable(cause: std::io::Error) -> Error {
    Error::file(&std::env::temp_dir(), format!("cannot hold the patch features: {cause}; TMPDIR names another folder"))
}

impl PatchCache {
    pub fn new(room: usize) -> Self {
        Self { places: Vec::new(), room, file: None }
    }

    /// Adds the features of the next example.
    pub fn push(&mut self, patches: Image) -> Result<()> {
        let (grid, channels) = (patches.frame(), patches.channels());
        if let Some(left) = self.room.checked_sub(grid.area() * channels) {
            self.room = left;
            self.places.push(Place::Memory(patches));
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile().map_err(unusable)?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0)).map_err(unusable)?;
        file.write_all(bytemuck::cast_slice(&patches.into_values())).map_err(unusable)?;
        self.places.push(Place::Disk { offset, grid, channels });
        Ok(())
    }

    /// The patches of an example.
    pub fn grid(&self, example: usize) -> Rect {
        match &self.places[example] {
            Place::Memory(patches) => patches.frame(),
            Place::Disk { grid, .. } => *grid,
        }
    }

    pub fn get(&self, example: usize) -> Result<Image> {
        let (offset, grid, channels) = match &self.places[example] {
            Place::Memory(patches) => return Ok(patches.clone()),
            Place::Disk { offset, grid, channels } => (*offset, *grid, *channels),
        };
        let mut values = vec![0.0; grid.area() * channels];
        let mut file = self.file.as_ref().expect("it has spilled").lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset)).map_err(unusable)?;
        file.read_exact(bytemuck::cast_slice_mut(&mut values)).map_err(unusable)?;
        Ok(Image::from_values(grid.width, channels, values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_in_memory_comes_back_from_disk() {
        let patches =
            |count: usize| Image::from_values(count, 2, (0..4 * count).map(|value| value as f32 / 7.0).collect());
        let mut cache = PatchCache::new(10);
        for count in [2, 5, 3] {
            cache.push(patches(count)).unwrap();
            assert_eq!(cache.get(cache.places.len() - 1).unwrap().pixels(), patches(count).pixels());
        }
        assert!(matches!(cache.places[..], [Place::Memory(_), Place::Disk { .. }, Place::Disk { .. }]));
        assert_eq!(cache.get(1).unwrap().pixels(), patches(5).pixels());
    }
}
