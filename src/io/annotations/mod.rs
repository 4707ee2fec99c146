//! Labels that are drawn as shapes and saved as text: LabelMe and COCO JSON, VOC and CVAT XML, and YOLO.

mod coco;
mod cvat;
mod file;
mod folder;
mod geometry;
mod labelme;
mod object;
mod pose;
mod selection;
mod voc;
mod yolo;

pub(crate) use folder::AnnotationFiles;
pub(crate) use object::{AnnotationFile, read_text};
pub(crate) use selection::{codes_of, label_objects, select};
pub(crate) use yolo::{LEVELS_UP, MAX_NAMES_BYTES};
