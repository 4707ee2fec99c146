//! The colours in which classes are shown, and the legend that names them.

use std::convert::Infallible;

use embedded_graphics::mono_font::mapping::{self, StrGlyphMapping};
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, iso_8859_1, iso_8859_2, iso_8859_5, iso_8859_7};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::{DrawTarget, Drawable, OriginDimensions, Pixel, Point, Size};
use embedded_graphics::text::{Baseline, Text};
use image::{Rgb, RgbImage, imageops};

use crate::data::{Classes, NamedClass, usual_colour};

/// Western and central European, Cyrillic and Greek letters. Others are drawn as question marks, after the class's value.
const FONTS: [(&StrGlyphMapping<'_>, &MonoFont<'_>); 4] = [
    (&mapping::ISO_8859_1, &iso_8859_1::FONT_8X13),
    (&mapping::ISO_8859_2, &iso_8859_2::FONT_8X13),
    (&mapping::ISO_8859_5, &iso_8859_5::FONT_8X13),
    (&mapping::ISO_8859_7, &iso_8859_7::FONT_8X13),
];
const LETTER_WIDTH: u32 = 8;
const LINE_HEIGHT: u32 = 19;
const SWATCH: u32 = 13;
const MARGIN: u32 = 6;
const MAX_LETTERS: usize = 32;
/// A legend is enlarged once for each time that its picture is this wide.
const USUAL_WIDTH: u32 = 700;

/// The colour in which a class is drawn over a photograph: its own, unless that is a grey, which would not show.
pub(crate) fn shown_colour(classes: &Classes, label: u8) -> [u8; 3] {
    match classes.named()[usize::from(label)].colour {
        [red, green, blue] if red == green && green == blue && red > 0 => usual_colour(label.into()),
        own => own,
    }
}

/// A picture that black letters are drawn on.
struct Paper(RgbImage);

impl OriginDimensions for Paper {
    fn size(&self) -> Size {
        self.0.dimensions().into()
    }
}

impl DrawTarget for Paper {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(Point { x, y }, _) in pixels {
            self.0.get_pixel_mut_checked(x as u32, y as u32).into_iter().for_each(|pixel| *pixel = Rgb([0; 3]));
        }
        Ok(())
    }
}

fn caption(NamedClass { name, value, .. }: &NamedClass) -> String {
    let text = if *name == value.to_string() { name.clone() } else { format!("{value} {name}") };
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).take(MAX_LETTERS).collect()
}

/// A picture with a strip below it that names some labels. One foreground without a name needs none.
pub(crate) fn with_legend(picture: RgbImage, classes: &Classes, labels: impl Iterator<Item = u8>) -> RgbImage {
    if !classes.is_named() {
        return picture;
    }
    let entries: Vec<_> =
        labels.map(|label| (shown_colour(classes, label), caption(&classes.named()[usize::from(label)]))).collect();
    let width_of = |text: &str| SWATCH + LETTER_WIDTH * text.chars().count() as u32 + 3 * MARGIN;
    let zoom = (picture.width() / USUAL_WIDTH).max(1);
    let width = entries.iter().map(|(_, text)| MARGIN + width_of(text)).fold(picture.width() / zoom, u32::max);
    let (mut places, [mut x, mut y]) = (Vec::new(), [MARGIN; 2]);
    for (_, text) in &entries {
        if x + width_of(text) > width {
            [x, y] = [MARGIN, y + LINE_HEIGHT];
        }
        places.push([x, y]);
        x += width_of(text);
    }
    let mut paper = Paper(RgbImage::from_pixel(width, y + LINE_HEIGHT, Rgb([255; 3])));
    for ((colour, text), [x, y]) in entries.iter().zip(places) {
        imageops::replace(&mut paper.0, &RgbImage::from_pixel(SWATCH, SWATCH, Rgb(*colour)), x.into(), y.into());
        let (_, font) = FONTS
            .into_iter()
            .find(|(letters, _)| text.chars().all(|letter| letters.contains(letter)))
            .unwrap_or(FONTS[0]);
        let corner = Point::new((x + SWATCH + MARGIN) as i32, y as i32);
        let Ok(_) = Text::with_baseline(text, corner, MonoTextStyle::new(font, BinaryColor::On), Baseline::Top)
            .draw(&mut paper);
    }
    let strip = imageops::resize(&paper.0, zoom * width, zoom * paper.0.height(), imageops::FilterType::Nearest);
    let mut both =
        RgbImage::from_pixel(picture.width().max(strip.width()), picture.height() + strip.height(), Rgb([255; 3]));
    imageops::replace(&mut both, &picture, 0, 0);
    imageops::replace(&mut both, &strip, 0, picture.height().into());
    both
}
