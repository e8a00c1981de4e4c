//! Follows the largest faces, and keeps looking for others.

use rayon::prelude::*;

use super::camera::{Camera, Square};
use super::detector::{Detector, distinct};
use super::landmarks::LandmarkNetwork;
use super::parser::Parser;
use super::search::windows;
use super::track::{Face, FaceTrack};

/// Windows that are searched in a frame with no face. Three frames then cover 1080p.
const IDLE_WINDOWS: usize = 8;
/// Seconds from one window to the next while a face is followed.
const SEARCH_PERIOD: f32 = 0.06;
/// Seconds for which the place of a lost face is searched in every frame.
const WATCH_TIME: f32 = 5.0;
/// How many times larger a face must be to take the place of one that is followed.
const TAKEOVER: f32 = 1.25;

pub struct FaceNetworks {
    pub detector: Detector,
    pub landmarks: LandmarkNetwork,
    pub parser: Parser,
}

#[derive(Default)]
pub struct Tracker {
    tracks: Vec<FaceTrack>,
    /// Where faces were lost, and how many seconds ago.
    lost: Vec<(Square, f32)>,
    /// The window whose turn is next; `None` before the first frame, in which all are searched.
    next_window: Option<usize>,
    since_search: f32,
    last_id: u64,
}

impl Tracker {
    /// Follows the faces into a frame that comes `elapsed` seconds after the last, and gives what
    /// `work` makes of each. The search for more runs beside that work.
    pub fn update<T: Send>(
        &mut self,
        networks: &FaceNetworks,
        camera: &Camera,
        (elapsed, most): (f32, usize),
        work: impl Fn(&Face) -> T + Sync,
    ) -> Vec<T> {
        let due = self.due_windows(camera, elapsed);
        let follow = |track: &FaceTrack| {
            let track = track.follow(&networks.landmarks, camera, elapsed)?;
            Some((work(&track.face), track))
        };
        let detect = |window: &Square| networks.detector.detect(camera, *window);
        let (followed, detected): (Vec<_>, Vec<_>) = rayon::join(
            || self.tracks.par_iter().map(follow).collect(),
            || due.par_iter().flat_map_iter(detect).collect(),
        );

        let mut kept: Vec<(T, FaceTrack)> = Vec::new();
        let is_new = |kept: &[(T, FaceTrack)], square: Square| {
            !kept.iter().any(|(_, track)| track.square().coincides(square))
        };
        for (before, now) in self.tracks.iter().zip(followed) {
            match now {
                Some(now) if is_new(&kept, now.1.square()) => kept.push(now),
                _ => self.lost.push((before.square(), 0.0)),
            }
        }
        let mut detected = distinct(detected);
        detected.sort_by(|a, b| b.side.total_cmp(&a.side));
        for square in detected {
            let has_room = |side: f32| {
                kept.iter().filter(|(_, track)| TAKEOVER * track.square().side > side).count()
                    < most
            };
            let is_wanted = |square: Square| is_new(&kept, square) && has_room(square.side);
            let started = is_wanted(square)
                .then(|| FaceTrack::start(self.last_id + 1, &networks.landmarks, camera, square));
            if let Some(track) = started.flatten().filter(|track| is_wanted(track.square())) {
                self.last_id += 1;
                kept.push((work(&track.face), track));
            }
        }
        kept.sort_by(|a, b| b.1.square().side.total_cmp(&a.1.square().side));
        kept.truncate(most);
        self.lost.retain(|(square, _)| is_new(&kept, *square));
        self.lost.drain(..self.lost.len().saturating_sub(most));
        let results;
        (results, self.tracks) = kept.into_iter().unzip();
        results
    }

    fn due_windows(&mut self, camera: &Camera, elapsed: f32) -> Vec<Square> {
        let all = windows(camera.size());
        self.since_search += elapsed;
        let count = match self.next_window {
            None => all.len(),
            Some(_) if self.tracks.is_empty() => IDLE_WINDOWS.min(all.len()),
            Some(_) => usize::from(self.since_search >= SEARCH_PERIOD),
        };
        if count > 0 {
            self.since_search = 0.0;
        }
        let first = self.next_window.unwrap_or(0);
        self.next_window = Some((first + count) % all.len());
        self.lost.iter_mut().for_each(|(_, since)| *since += elapsed);
        self.lost.retain(|(_, since)| *since < WATCH_TIME);
        let watched = self.lost.iter().map(|(square, _)| Square {
            side: 2.0 * square.side,
            angle: 0.0,
            ..*square
        });
        (first..first + count).map(|index| all[index % all.len()]).chain(watched).collect()
    }
}
