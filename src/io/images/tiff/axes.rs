//! What the descriptions of ImageJ, OME and tifffile say about the order of pages.

use std::collections::BTreeMap;
use std::path::Path;

use roxmltree::Node;
use serde::Deserialize;

use crate::data::MAX_CHANNELS;
use crate::io::xml;

/// The root element in the description of a QPTIFF file, whose pages of full size are channels.
pub const AKOYA: &str = "<PerkinElmer-QPI-ImageDescription>";

/// The letter and the length of each axis that pages run along, the fastest first. Channels are `C`.
struct Axes(Vec<(char, usize)>);

impl Axes {
    fn count(&self, most: usize) -> Result<usize, String> {
        let count = self.0.iter().try_fold(1usize, |count, &(_, len)| count.checked_mul(len));
        count
            .filter(|count| (1..=most).contains(count))
            .ok_or(format!("its description claims no pages, or over {most}"))
    }

    /// The pages from one channel to the next, and the number of channels.
    fn channels(&self) -> [usize; 2] {
        let stride = self.0.iter().take_while(|axis| axis.0 != 'C').map(|axis| axis.1).product();
        [stride, self.0.iter().find(|axis| axis.0 == 'C').map_or(1, |axis| axis.1)]
    }

    /// Sorts pages, each with its index along all axes together, into images. An image lists its channels in order.
    fn group(&self, pages: impl IntoIterator<Item = (usize, usize)>) -> Result<Vec<Vec<usize>>, String> {
        let [stride, channels] = self.channels();
        let mut images: BTreeMap<usize, BTreeMap<usize, usize>> = BTreeMap::new();
        for (index, page) in pages {
            let channel = index / stride % channels;
            images.entry(index - channel * stride).or_default().insert(channel, page);
        }
        if images.values().any(|found| found.len() < channels) {
            return Err(format!(
                "some of its {channels} channels are in other files, or missing; save them as one file"
            ));
        }
        Ok(images.into_values().map(|found| found.into_values().collect()).collect())
    }

    fn group_in_order(&self, most: usize) -> Result<Vec<Vec<usize>>, String> {
        self.group((0..self.count(most)?).map(|page| (page, page)))
    }
}

/// The value of a key in ImageJ's description.
pub fn imagej_value<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).map(str::trim)
}

fn imagej(description: &str, pages: usize) -> Option<Axes> {
    let len = |key: &str| imagej_value(description, key)?.parse::<usize>().ok();
    // Some programs append pages to a file whose description knows only the first.
    let images = len("images").filter(|&images| images > 1)?;
    let axis = |letter: char| match letter.to_ascii_uppercase() {
        'C' => ('C', len("channels").unwrap_or(1)),
        'Z' => ('Z', len("slices").unwrap_or(1)),
        _ => ('T', len("frames").unwrap_or(1)),
    };
    let mut axes = Axes(imagej_value(description, "order").unwrap_or("czt").chars().map(axis).collect());
    let images = images.max(pages);
    match axes.count(images).ok().filter(|&count| images.is_multiple_of(count)) {
        Some(count) => axes.0.push(('I', images / count)),
        None => axes.0 = vec![('I', images)],
    }
    Some(axes)
}

/// tifffile's own description of its first array, if that names the axes. Further arrays are taken to be like it.
fn shaped(description: &str, [pages, samples]: [usize; 2]) -> Result<Option<Axes>, String> {
    #[derive(Deserialize)]
    struct Shaped {
        shape: Vec<usize>,
        #[serde(default)]
        axes: String,
    }
    let Ok(Shaped { shape, axes }) = serde_json::from_str(description) else { return Ok(None) };
    let names = axes.to_uppercase();
    // Unless it is told otherwise, tifffile takes the last two axes for a page, and one of 3 or 4 for colours.
    let has_channels_last = match shape[..] {
        [.., height, width, last] if names.is_empty() => {
            last > 1 && last <= MAX_CHANNELS && 2 * last <= height.min(width)
        }
        _ => names.contains("YX") && !names.ends_with("YX") && shape.last() != Some(&1),
    };
    if has_channels_last && samples == 1 && pages > 1 {
        return Err("each row of it is stored as a page; save it with tifffile's planarconfig='contig'".into());
    }
    let mut axes: Vec<_> = names.chars().zip(shape).take_while(|axis| axis.0 != 'Y').collect();
    // Samples that are stored plane by plane come just before Y, and are within a page.
    let is_planar = |axis: &mut (char, usize)| samples > 1 && axis.1 == samples && names.ends_with("YX");
    if let Some(('Z' | 'T', _)) = axes.pop_if(is_planar) {
        return Err("its slices are stored as colours; save it with tifffile's photometric='minisblack'".into());
    }
    let mut axes = Axes(axes.into_iter().rev().collect());
    match axes.count(pages).ok().filter(|&count| pages.is_multiple_of(count)) {
        Some(count) => axes.0.push(('I', pages / count)),
        None if axes.channels()[1] > 1 => return Err("its pages do not fit the axes in its description".into()),
        None => return Ok(None),
    }
    Ok(Some(axes))
}

pub fn is_ome(description: &str) -> bool {
    description.contains("OME>") && (description.contains("<OME") || description.contains(":OME"))
}

/// The images of one `<Pixels>` element. `own` is the file's UUID, and `first` the first page that no earlier one has.
fn ome_images(
    pixels: Node<'_, '_>,
    own: (Option<&str>, &Path),
    [first, samples]: [usize; 2],
    most: usize,
) -> Result<Vec<Vec<usize>>, String> {
    let number = |node: Node<'_, '_>, name: &str| node.attribute(name)?.parse::<usize>().ok();
    let len = |letter: char| {
        let size = number(pixels, &format!("Size{letter}")).unwrap_or(1);
        if letter == 'C' { size.div_ceil(samples) } else { size }
    };
    let letters =
        pixels.attribute("DimensionOrder").unwrap_or("XYCZT").chars().filter(|letter| "CZT".contains(*letter));
    let axes = Axes(letters.map(|letter| (letter, len(letter))).collect());
    let count = axes.count(usize::MAX)?;
    let is_here = |data: &Node<'_, '_>| {
        xml::child(*data, "UUID").is_none_or(|uuid| match own {
            (Some(id), _) => uuid.text().map(str::trim) == Some(id),
            (None, path) => uuid.attribute("FileName").is_none_or(|name| path.ends_with(name)),
        })
    };
    let all_data: Vec<_> = pixels.children().filter(|node| node.has_tag_name("TiffData")).collect();
    let mut pages = Vec::new();
    if all_data.is_empty() {
        pages.extend((0..count.min(most)).map(|index| (index, first + index)));
    }
    for data in all_data.into_iter().filter(is_here) {
        let step = |index: usize, &(letter, len): &(char, usize)| {
            index * len + number(data, &format!("First{letter}")).unwrap_or(0).min(len - 1)
        };
        let (start, page) = (axes.0.iter().rev().fold(0, step), number(data, "IFD"));
        let run = number(data, "PlaneCount").unwrap_or(if page.is_some() { 1 } else { count }).min(count - start);
        if run > most - pages.len() {
            return Err(format!("its description claims over {most} pages"));
        }
        pages.extend((0..run).map(|index| (start + index, page.unwrap_or(0).saturating_add(index))));
    }
    axes.group(pages)
}

fn ome(description: &str, path: &Path, samples: usize, most: usize) -> Result<Vec<Vec<usize>>, String> {
    let document = xml::parse(description).map_err(|cause| format!("its OME description {cause}"))?;
    let root = document.root_element();
    if xml::child(root, "BinaryOnly").is_some() {
        return Err("its axes are described in a companion file; save it as one OME-TIFF".into());
    }
    let (mut images, mut used) = (Vec::new(), 0);
    for pixels in root.descendants().filter(|node| node.has_tag_name("Pixels")) {
        let stated =
            xml::child(pixels, "Channel").and_then(|channel| channel.attribute("SamplesPerPixel")?.parse().ok());
        let samples = stated.filter(|&count| count > 0).unwrap_or(samples);
        let found = ome_images(pixels, (root.attribute("UUID"), path), [used, samples], most - used)?;
        used += found.iter().map(Vec::len).sum::<usize>();
        images.extend(found);
    }
    Ok(images)
}

/// For each image of a file, the indices of the pages that are its channels. `counts` are the file's pages, and the
/// samples in a pixel of the first.
pub fn channel_pages(
    description: &str,
    path: &Path,
    counts: [usize; 2],
    most: usize,
) -> Result<Vec<Vec<usize>>, String> {
    let [pages, samples] = counts;
    if is_ome(description) {
        return ome(description, path, samples, most);
    }
    let akoya = || description.contains(AKOYA).then(|| Axes(vec![('C', pages)]));
    match imagej(description, pages).or(shaped(description, counts)?).or_else(akoya) {
        Some(axes) => axes.group_in_order(most),
        None => Ok((0..pages).map(|page| vec![page]).collect()),
    }
}
