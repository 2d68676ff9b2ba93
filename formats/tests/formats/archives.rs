//! Compressed files, and archives of several files.

use crate::reading::{gzip, input};
use std::io::{Cursor, Read, Write};

fn read_all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

/// One of Hadoop's blocks, in chunks of 1,000 bytes.
fn hadoop_block(text: &[u8], compress: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let length = |bytes: &[u8]| (bytes.len() as u32).to_be_bytes().to_vec();
    let chunks = text.chunks(1000).map(compress).flat_map(|chunk| [length(&chunk), chunk]);
    [length(text)].into_iter().chain(chunks).flatten().collect()
}

/// `text` in every compression, each with its suffix.
fn compressed(text: &str) -> [(&'static str, Vec<u8>); 9] {
    let (text, mut lz4) = (text.as_bytes(), lz4_flex::frame::FrameEncoder::new(Vec::new()));
    lz4.write_all(text).unwrap();
    [
        ("gz", gzip(text)),
        ("zst", zstd::encode_all(text, 1).unwrap()),
        ("bz2", read_all(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()))),
        ("xz", liblzma::encode_all(text, 0).unwrap()),
        ("lz4", lz4.finish().unwrap()),
        ("lz4", hadoop_block(text, lz4_flex::block::compress)),
        ("snappy", read_all(snap::read::FrameEncoder::new(text))),
        ("snappy", hadoop_block(text, |chunk| snap::raw::Encoder::new().compress_vec(chunk).unwrap())),
        ("deflate", read_all(flate2::read::ZlibEncoder::new(text, flate2::Compression::fast()))),
    ]
}

fn numbers() -> String {
    (0..2000).map(|n| format!("{n}\n")).collect()
}

#[test]
fn every_member_of_a_compressed_file_is_read() {
    for ((suffix, first), (_, second)) in compressed("n\n-1\n").into_iter().zip(compressed(&numbers())) {
        let rows = input(&format!("a.csv.{suffix}"), [first, second].concat()).rows();
        assert_eq!((rows.len(), rows[0].as_str(), rows[2000].as_str()), (2001, "[-1]", "[1999]"), "{suffix}");
    }
}

#[test]
fn a_compressed_file_that_is_cut_short_is_an_error() {
    for (suffix, bytes) in compressed(&numbers()) {
        let name = format!("a.txt.{suffix}");
        for missing in [1, 3, 4, 5, 8, bytes.len() / 2] {
            input(&name, &bytes[..bytes.len() - missing]).fails_with(&[&name, "cut short"]);
        }
    }
}

fn members() -> [(&'static str, Vec<u8>); 5] {
    [
        ("./d/10.csv", b"n\n3\n".to_vec()),
        ("d/2.csv.gz", gzip("n\n2\n")),
        ("__MACOSX/d/1.csv", b"\0".to_vec()),
        ("d/._1.csv", b"\0".to_vec()),
        ("d/1.csv", b"n\n1".to_vec()),
    ]
}

fn tar() -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in members() {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, &content[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

fn zip() -> Vec<u8> {
    let (mut zip, options) = (zip::ZipWriter::new(Cursor::new(Vec::new())), zip::write::SimpleFileOptions::default());
    zip.add_directory("d", options).unwrap();
    for (name, content) in members() {
        zip.start_file(name, options).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_archive_is_read_like_a_folder() {
    for (name, bytes) in
        [("a.zip", zip()), ("a.tar", tar()), ("a", tar()), ("a.tar.gz", gzip(tar())), ("a.tgz", gzip(tar()))]
    {
        let archive = input(name, bytes).select("n _file");
        let row = |(n, member)| format!("[{n},\"{}/d/{member}\"]", archive.path(name).display());
        assert_eq!(archive.rows(), [(1, "1.csv"), (2, "2.csv.gz"), (3, "10.csv")].map(row));
    }
}

#[test]
fn an_archive_that_is_cut_short_is_an_error() {
    let (tar, zip) = (tar(), zip());
    // Inside a header, inside a member, and between two members.
    for length in [100, 514, 1024] {
        input("a.tar", &tar[..length]).fails_with(&["a.tar", "cut short"]);
    }
    input("a.zip", &zip[..zip.len() - 30]).fails_with(&["a.zip", "damaged"]);
}
