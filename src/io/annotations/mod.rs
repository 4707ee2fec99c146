//! Labels that are drawn as shapes and saved as text: LabelMe and COCO JSON, VOC and CVAT XML, and YOLO.

mod coco;
mod cvat;
mod file;
mod folder;
mod geometry;
mod labelme;
mod object;
mod pose;
mod voc;
mod yolo;

pub(crate) use file::select;
pub(crate) use folder::AnnotationFiles;
pub(crate) use object::AnnotationFile;
