//! Rectangles of pixels.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect {
    /// The leftmost column.
    pub x: usize,
    /// The top row.
    pub y: usize,
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Rect {
    /// The whole of an image of this size.
    pub fn whole(width: usize, height: usize) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// The rectangle of these columns and rows.
    pub fn spanning(columns: Range<usize>, rows: Range<usize>) -> Self {
        Self { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() }
    }

    /// The number of pixels.
    pub fn area(&self) -> usize {
        self.width * self.height
    }

    /// Its columns.
    pub fn columns(&self) -> Range<usize> {
        self.x..self.x + self.width
    }

    /// Its rows.
    pub fn rows(&self) -> Range<usize> {
        self.y..self.y + self.height
    }

    pub(crate) fn contains(&self, x: usize, y: usize) -> bool {
        self.columns().contains(&x) && self.rows().contains(&y)
    }

    /// Changes the columns and the rows in the same way.
    pub(crate) fn map(self, change: impl Fn(Range<usize>) -> Range<usize>) -> Self {
        Self::spanning(change(self.columns()), change(self.rows()))
    }

    /// The part that is also in `other`. It may be empty.
    pub(crate) fn within(self, other: Self) -> Self {
        let shared = |a: Range<usize>, b: Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        Self::spanning(shared(self.columns(), other.columns()), shared(self.rows(), other.rows()))
    }

    /// The smallest rectangle that holds both.
    pub(crate) fn joined(self, other: Self) -> Self {
        let both = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        Self::spanning(both(self.columns(), other.columns()), both(self.rows(), other.rows()))
    }

    /// With a margin on each side, as far as `frame` allows.
    pub(crate) fn grown(self, margin: usize, frame: Self) -> Self {
        self.map(|span| span.start.saturating_sub(margin)..span.end + margin).within(frame)
    }

    /// The cells of `2^level` pixels a side that cover it.
    pub(crate) fn at_level(self, level: u32) -> Self {
        self.map(|span| span.start >> level..span.end.div_ceil(1 << level))
    }

    /// The pixels that cover it when its frame is resized.
    pub(crate) fn scaled(self, from: Self, to: Self) -> Self {
        let span = |span: Range<usize>, from: usize, to: usize| span.start * to / from..(span.end * to).div_ceil(from);
        Self::spanning(span(self.columns(), from.width, to.width), span(self.rows(), from.height, to.height))
    }

    /// Its place as counted from the corner of `outer`.
    pub(crate) fn relative_to(self, outer: Self) -> Self {
        Self { x: self.x - outer.x, y: self.y - outer.y, ..self }
    }

    /// A rectangle inside this one, of a size that fits, as nearly centred on a pixel as it can be.
    pub(crate) fn around(self, [x, y]: [usize; 2], [width, height]: [usize; 2]) -> Self {
        let span = |centre: usize, len: usize, room: Range<usize>| {
            let len = len.min(room.len());
            let start = centre.saturating_sub(len / 2).clamp(room.start, room.end - len);
            start..start + len
        };
        Self::spanning(span(x, width, self.columns()), span(y, height, self.rows()))
    }

    /// Squares that cover it, row by row. Those at the right and the bottom are cut short.
    pub fn tiles(self, side: usize) -> impl Iterator<Item = Self> {
        self.tiles_of([side; 2])
    }

    /// The same for tiles of some width and height.
    pub(crate) fn tiles_of(self, [width, height]: [usize; 2]) -> impl Iterator<Item = Self> {
        let tile = move |x, y| Self { x, y, width, height }.within(self);
        self.rows().step_by(height).flat_map(move |y| self.columns().step_by(width).map(move |x| tile(x, y)))
    }

    /// The indices of its pixels in an array that has `stride` values a row.
    pub(crate) fn pixels(self, stride: usize) -> impl Iterator<Item = usize> {
        self.rows().flat_map(move |y| self.columns().map(move |x| y * stride + x))
    }

    /// The pixels beside, above and below a pixel of a whole frame.
    pub(crate) fn neighbours(self, pixel: usize) -> impl Iterator<Item = usize> {
        let (x, width) = (pixel % self.width, self.width);
        let beside = [(x > 0).then(|| pixel - 1), (x + 1 < width).then_some(pixel + 1)];
        let others = [pixel.checked_sub(width), (pixel + width < self.area()).then_some(pixel + width)];
        beside.into_iter().chain(others).flatten()
    }

    /// Its part of an array that has `stride` values a row.
    pub(crate) fn of<T>(self, values: &[T], stride: usize) -> impl Iterator<Item = &[T]> {
        self.rows().map(move |y| &values[y * stride..][self.columns()])
    }

    /// The same, to change it.
    pub(crate) fn of_mut<T>(self, values: &mut [T], stride: usize) -> impl Iterator<Item = &mut [T]> {
        values.chunks_mut(stride).skip(self.y).take(self.height).map(move |row| &mut row[self.columns()])
    }
}
