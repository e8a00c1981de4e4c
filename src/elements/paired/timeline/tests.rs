use rand::prelude::*;

use super::*;

const MS: i64 = 1_000_000;

fn span(start: i64, duration: i64) -> Option<Span> {
    Some(Span { start: start * MS, end: (duration > 0).then(|| (start + duration) * MS) })
}

/// Frames numbered from 1, from starts and durations in milliseconds.
fn timeline(role: Role, frames: &[(i64, i64)]) -> Timeline<usize> {
    let mut timeline = Timeline::new(role);
    for (number, &(start, duration)) in (1..).zip(frames) {
        timeline.push(Some(number), span(start, duration), false);
    }
    timeline
}

/// The number of the frame, 0 for none, and `None` for a wait.
fn shown(timeline: &mut Timeline<usize>, time: i64, request: Request) -> Option<usize> {
    match timeline.at(Request { time: time * MS, max_hold: 100 * MS, ..request }) {
        Poll::Ready(shown) => Some(shown.map_or(0, |(number, _)| number)),
        Poll::Pending => None,
    }
}

fn live(overdue: bool) -> Request {
    Request { live: true, live_source: true, overdue, ..Request::default() }
}

#[test]
fn a_frame_that_covers_the_time_pairs_at_once_and_any_other_waits_for_the_next() {
    let mut side = timeline(Role::Overlay, &[(0, 100)]);
    assert_eq!(shown(&mut side, 80, Request::default()), Some(1));
    assert_eq!(shown(&mut side, 120, Request::default()), None);
    side.push(Some(2), span(900, 100), false);
    assert_eq!(shown(&mut side, 800, Request::default()), Some(1));
}

#[test]
fn a_repeated_timestamp_makes_the_last_frame_last_longer() {
    let mut side = timeline(Role::Overlay, &[(0, 40), (40, 40), (40, 40), (40, 40)]);
    let ended = Request { ended: true, ..Request::default() };
    assert_eq!([120, 160].map(|time| shown(&mut side, time, ended)), [Some(4), Some(0)]);
}

#[test]
fn live_a_lost_frame_is_stood_in_for_until_max_hold_and_one_without_duration_at_once() {
    let mut side = timeline(Role::Overlay, &[(0, 20), (40, 20), (500, 20)]);
    let numbers = [20, 140, 160].map(|time| shown(&mut side, time, live(false)));
    assert_eq!(numbers, [Some(1), Some(2), Some(0)]);
    assert_eq!(shown(&mut timeline(Role::Overlay, &[(0, 0)]), 9000, live(false)), Some(1));
}

#[test]
fn a_camera_frame_lasts_its_time_however_late_it_comes() {
    for (role, number) in [(Role::Overlay, 0), (Role::Camera, 1)] {
        let mut side = timeline(role, &[]);
        side.advance(300 * MS);
        side.push(Some(1), span(0, 200), false);
        assert_eq!(shown(&mut side, 480, live(true)), Some(number));
    }
}

#[test]
fn a_still_outlasts_a_restart_but_one_frame_of_a_clip_is_no_still() {
    let mut side = timeline(Role::Overlay, &[(50, 40)]);
    side.finish();
    assert_eq!([0, 900].map(|time| shown(&mut side, time, Request::default())), [Some(0), Some(1)]);
    side.restart();
    assert_eq!(shown(&mut side, 0, Request::default()), Some(1));

    let mut side = timeline(Role::Overlay, &[(0, 40)]);
    side.clear();
    side.push(Some(9), span(0, 40), false);
    side.finish();
    assert!(!side.is_still());
}

#[test]
fn whenever_frames_arrive_the_last_that_has_begun_shows_in_either_direction() {
    let mut rng = StdRng::seed_from_u64(12);
    for round in 0..2000 {
        let (reversed, mut start, mut entries) =
            (round % 2 == 1, rng.random_range(0..5) * 10, vec![]);
        for number in 1..rng.random_range(3..12) {
            // Durations fall short of the next frame at random, as those of a variable rate do.
            let interval = rng.random_range(1..9) * 10;
            let frame = (number < 3 || rng.random_bool(0.8)).then_some(number);
            entries.push((frame, start, rng.random_range(1..=interval / 10) * 10));
            start += interval;
        }
        let end = entries.last().map_or(0, |(_, start, duration)| start + duration);
        let wanted = |time: i64| {
            let last = entries.iter().rfind(|(_, start, _)| *start <= time && time < end);
            last.and_then(|(frame, ..)| *frame).unwrap_or(0)
        };
        let mut times: Vec<i64> = (0..30).map(|_| rng.random_range(0..70) * 10 + 5).collect();
        let mut coming = entries.clone();
        times.sort_by_key(|&time| if reversed { -time } else { time });
        coming.sort_by_key(|&(_, start, _)| if reversed { start } else { -start });

        let mut side = Timeline::new(Role::Overlay);
        for time in times {
            let number = loop {
                let request = Request { ended: coming.is_empty(), ..Request::default() };
                let number = shown(&mut side, if reversed { -time } else { time }, request);
                match number.filter(|_| side.ahead() > 1 || request.ended || rng.random()) {
                    Some(number) => break number,
                    None => assert!(side.ahead() <= 1 && !request.ended, "a wait that cannot end"),
                }
                let (frame, start, duration) = coming.pop().unwrap();
                let start = if reversed { -start - duration } else { start };
                side.push(frame, span(start, duration), reversed);
            };
            assert_eq!(number, wanted(time), "at {time} in {entries:?}, reversed: {reversed}");
        }
    }
}
