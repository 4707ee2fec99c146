//! The forms of a file's name by which it can be matched with another.

use unicode_normalization::UnicodeNormalization;

use crate::io::Entry;

const SEPARATORS: [char; 5] = ['_', '-', '.', ' ', '/'];
/// Words that mark a file or a folder as labels, and as images.
const LABEL_WORDS: [&str; 18] = [
    "mask",
    "label",
    "lbl",
    "gt",
    "groundtruth",
    "truth",
    "seg",
    "segmentation",
    "segmentationclass",
    "segmentationobject",
    "ann",
    "annot",
    "annotation",
    "manual",
    "trimap",
    "scribble",
    "target",
    "matte",
];
const IMAGE_WORDS: [&str; 7] = ["image", "jpegimage", "img", "photo", "raw", "input", "rgb"];
/// Tools append their own ending to a whole file name, as in `x.jpg.png`.
const EXTENSIONS: [&str; 7] = ["jpg", "jpeg", "png", "tif", "tiff", "bmp", "webp"];

/// A name in lower case, with `/` between folders and one spelling of each accent: macOS has its own.
#[derive(Clone)]
pub(crate) struct Name {
    stem: String,
    /// `_pN`, or nothing.
    page: String,
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| word.strip_prefix(known).is_some_and(|rest| ["", "s", "es"].contains(&rest)))
}

/// The runs of letters and the runs of digits.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = |part| str::as_bytes(part).chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    text.split(SEPARATORS).flat_map(runs).filter_map(|run| str::from_utf8(run).ok())
}

/// How many words of a text mark labels.
pub(crate) fn label_words(text: &str) -> usize {
    words(text).filter(|word| is_among(word, &LABEL_WORDS)).count()
}

impl Name {
    pub fn of(entry: &Entry) -> Self {
        let page = entry.page.map_or(String::new(), |page| format!("_p{}", page.number));
        let whole: String = entry.key().replace(std::path::MAIN_SEPARATOR, "/").nfc().collect();
        Self { stem: whole.strip_suffix(&page).unwrap_or(&whole).to_owned(), page }
    }

    pub fn whole(&self) -> String {
        format!("{}{}", self.stem, self.page)
    }

    /// Without the words that only say whether it is an image or a label.
    pub fn bare(&self) -> String {
        let whole = self.whole();
        let is_kept =
            |word: &&str| ![&LABEL_WORDS[..], &IMAGE_WORDS, &EXTENSIONS].iter().any(|all| is_among(word, all));
        words(&whole).filter(is_kept).collect::<Vec<_>>().join("/")
    }

    /// The file's own name without the eight hexadecimal digits that Label Studio puts in front of an upload, if it
    /// has them. Label Studio also replaces blanks.
    pub fn without_upload_prefix(&self) -> Option<String> {
        let (prefix, rest) = self.file_name().stem.split_once(['-', '_']).map(|(a, b)| (a.to_owned(), b.to_owned()))?;
        let is_prefix = prefix.len() == 8 && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_prefix.then(|| Self { stem: rest, ..self.clone() }.plain())
    }

    pub fn file_name(&self) -> Self {
        Self { stem: self.stem.rsplit('/').next().unwrap_or_default().to_owned(), ..self.clone() }
    }

    /// The folder that it is in, unless that is the top one, and its page.
    pub fn folder(&self) -> Option<String> {
        self.stem.rsplit_once('/').map(|(folder, _)| format!("{folder}{}", self.page))
    }

    /// The folder of a file such as `case7/seg.png`, whose own name says only that it is a label.
    pub fn labelled_folder(&self) -> Option<String> {
        self.folder().filter(|_| words(&self.file_name().stem).all(|word| is_among(word, &LABEL_WORDS)))
    }

    /// Its letters and digits, without what lies between them.
    pub fn plain(&self) -> String {
        let (whole, is_gap) = (self.whole(), |char: char| SEPARATORS.contains(&char) || "()".contains(char));
        whole.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("/")
    }

    /// Each ending of the file's own name that could be a suffix, with what is left without it.
    pub fn splits(&self) -> impl Iterator<Item = (String, &str)> {
        let (stem, bytes) = (&self.stem, self.stem.as_bytes());
        let starts = (stem.rfind('/').map_or(1, |slash| slash + 2)..stem.len()).filter(|&at| {
            SEPARATORS.contains(&bytes[at].into())
                || stem.get(at..).is_some_and(|rest| rest.len() > 3 && is_among(rest, &LABEL_WORDS))
                || (bytes[at - 1].is_ascii_digit() && bytes[at].is_ascii_alphabetic())
        });
        starts.chain([stem.len()]).map(|at| (format!("{}{}", &stem[..at], self.page), &stem[at..]))
    }

    /// The name without a suffix, if it has it.
    pub fn without(&self, suffix: &str) -> Option<String> {
        self.splits().find(|(_, found)| *found == suffix).map(|(base, _)| base)
    }
}
