//! Which pages of a file are images, and which of them are the channels of one.

use std::collections::HashSet;
use std::path::Path;

use super::axes;
use super::directory::Tiff;
use super::tags::{BITS, DESCRIPTION, HEIGHT, METAMORPH_PLANES, SAMPLES, SUBFILE_TYPE, WIDTH};
use crate::io::images::Decoded;

const MAX_PAGES: usize = 100_000;
/// The bits of `NewSubfileType`.
const IS_SMALLER_COPY: u64 = 1;
const IS_MASK: u64 = 4;

/// Where the directories of a page are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub offset: u64,
    /// That of the page which says where this one has data, as GDAL writes it.
    pub mask: Option<u64>,
}

/// The pages that hold the channels of one image, or why they cannot be read.
pub type Plane = Result<Vec<Location>, String>;

struct Heading {
    location: Location,
    size: [usize; 2],
    /// Its samples in a pixel, and their bits.
    samples: [u64; 2],
}

impl Heading {
    /// Whether it is a level of the pyramid of an earlier page. Many scanners do not flag their levels.
    fn is_level_of(&self, full: &Self) -> bool {
        let factor = (full.size[0] as f64 / self.size[0] as f64).round();
        let fits = |axis: usize| (full.size[axis] as f64 / factor - self.size[axis] as f64).abs() < 1.5;
        self.samples == full.samples && factor >= 2.0 && fits(0) && fits(1)
    }
}

/// The pages that are images at their full size, and whether the chain of directories is whole.
fn headings(tiff: &Tiff, description: &str) -> (Vec<Heading>, bool) {
    let (mut all, mut seen, mut offset) = (Vec::<Heading>::new(), HashSet::new(), tiff.first_offset());
    // In the files of slide scanners, the other pages are photographs of the slide and its label.
    let (is_aperio, is_akoya) = (description.starts_with("Aperio"), description.contains(axes::AKOYA));
    while offset != 0 {
        let is_new = seen.len() < MAX_PAGES && seen.insert(offset);
        let page = tiff.page(offset, &[SUBFILE_TYPE, WIDTH, HEIGHT, BITS, SAMPLES]).ok().filter(|_| is_new);
        let Some((page, next)) = page else { return (all, false) };
        let samples = [SAMPLES, BITS].map(|tag| page.number(tag).unwrap_or(1));
        let heading = Heading { location: Location { offset, mask: None }, size: page.size(), samples };
        let kind = page.number(SUBFILE_TYPE).unwrap_or(0);
        match all.last_mut() {
            Some(last) if kind & IS_MASK != 0 && heading.size == last.size => last.location.mask = Some(offset),
            Some(last) if is_aperio || (is_akoya && heading.size != last.size) => {}
            // OME counts every page, and keeps its levels elsewhere.
            Some(last) if heading.is_level_of(last) && !axes::is_ome(description) => {}
            _ if kind & (IS_SMALLER_COPY | IS_MASK) != 0 => {}
            _ => all.push(heading),
        }
        offset = next;
    }
    (all, true)
}

fn list(path: &Path) -> Decoded<Vec<Plane>> {
    let tiff = Tiff::open(path)?;
    let (first, _) = tiff.page(tiff.first_offset(), &[DESCRIPTION, METAMORPH_PLANES])?;
    let description = first.text(DESCRIPTION);
    let (pages, is_whole) = headings(&tiff, description);
    let samples = pages.first().map_or(1, |page| page.samples[0].max(1) as usize);
    let groups = axes::channel_pages(description, path, [pages.len(), samples], MAX_PAGES)?;
    // ImageJ, MetaMorph and tifffile can store a whole stack behind the directory of its first page.
    let claims_more = groups.iter().flatten().any(|&page| page > 0)
        || description.contains("\"truncated\": true")
        || first.tags().tag(METAMORPH_PLANES).is_some_and(|tag| tag.count > 1);
    if claims_more && pages.len() == 1 && is_whole {
        return Err("it is a stack with a directory for its first page only; save it as a BigTIFF or OME-TIFF".into());
    }
    let damaged = || format!("the stack is damaged here, or has over {MAX_PAGES} pages");
    let locate = |&page: &usize| pages.get(page).map(|page| page.location).ok_or_else(damaged);
    let mut planes: Vec<Plane> = groups.iter().map(|group| group.iter().map(locate).collect()).collect();
    // One error stands for all that is missing.
    let lacks_any = !is_whole || planes.iter().any(Result::is_err);
    planes.truncate(planes.iter().rposition(Result::is_ok).map_or(0, |last| last + 1));
    planes.extend((lacks_any && planes.iter().all(Result::is_ok)).then(|| Err(damaged())));
    Ok(planes)
}

/// The images of a file. There is at least one, which may be an error.
pub fn list_planes(path: &Path) -> Vec<Plane> {
    match list(path) {
        Ok(planes) if planes.is_empty() => vec![Err("it holds no page that can be read".into())],
        Ok(planes) => planes,
        Err(cause) => vec![Err(cause.to_string())],
    }
}
