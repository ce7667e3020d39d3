//! Goes through folders on several threads.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(8)
}

/// Visits `level`, then the folders that those visits name, and so on. Each thread collects into a share of its own.
pub fn descend<Folder: Send + Sync, Share: Default + Send>(
    mut level: Vec<Folder>,
    visit: impl Fn(&Folder, &mut Share, &mut Vec<Folder>) + Sync,
) -> Vec<Share> {
    let mut shares = Vec::new();
    while !level.is_empty() {
        let next = AtomicUsize::new(0);
        let work = || {
            let (mut share, mut deeper) = (Share::default(), Vec::new());
            while let Some(folder) = level.get(next.fetch_add(1, Ordering::Relaxed)) {
                visit(folder, &mut share, &mut deeper);
            }
            (share, deeper)
        };
        let results = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads().min(level.len())).map(|_| scope.spawn(work)).collect();
            let mut results = vec![work()];
            for other in others {
                results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        level.clear();
        for (share, deeper) in results {
            shares.push(share);
            level.extend(deeper);
        }
    }
    shares
}

/// The bytes on disk of these files and folders. It follows no symlink.
pub fn disk_usage(paths: impl IntoIterator<Item = PathBuf>) -> u64 {
    let (mut folders, mut bytes) = (Vec::new(), 0);
    for path in paths {
        if let Ok(metadata) = path.symlink_metadata() {
            bytes += on_disk(&metadata);
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    let inside = descend(folders, |folder, bytes: &mut u64, deeper| {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if let Ok(metadata) = entry.metadata() {
                *bytes += on_disk(&metadata);
                deeper.extend(metadata.is_dir().then(|| entry.path()));
            }
        }
    });
    bytes + inside.iter().sum::<u64>()
}

pub fn on_disk(metadata: &fs::Metadata) -> u64 {
    metadata.blocks() * 512
}
