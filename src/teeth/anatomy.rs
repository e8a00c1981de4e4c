//! The built-in teeth. Widths and heights are the averages in Wheeler's Dental Anatomy.

use std::f32::consts::PI;

use glam::Vec2;

use super::relief::{Relief, SPACING, column};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jaw {
    Upper,
    Lower,
}

/// Williams's three forms of the front teeth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Oval,
    Square,
    Tapered,
}

/// In millimetres.
#[derive(Clone, Copy)]
pub struct Tooth {
    width: f32,
    pub crown: f32,
    /// From the biting plane to its tip, and from its tip to the ends of its edge.
    pub rise: f32,
    cusp: f32,
    /// The radii of its corners: the one nearer the midline, and the other.
    corners: [f32; 2],
    /// How far its face bulges, from side to side.
    bulge: f32,
    /// From its outer face to its inner one, at the biting edge.
    pub thickness: f32,
    /// How much dentine shows through it, from 0 to 1. Canines are the yellowest.
    pub chroma: f32,
}

const fn tooth([width, crown, rise, cusp, near, far, bulge, thickness, chroma]: [f32; 9]) -> Tooth {
    Tooth { width, crown, rise, cusp, corners: [near, far], bulge, thickness, chroma }
}

/// From the central incisor to the second molar.
const UPPER: [Tooth; 7] = [
    tooth([8.5, 10.5, 0.0, 0.2, 1.0, 1.9, 0.7, 1.4, 0.0]),
    tooth([6.5, 9.0, 0.7, 0.4, 1.5, 2.3, 0.85, 1.4, 0.1]),
    tooth([7.5, 10.0, 0.0, 2.0, 1.5, 2.0, 1.6, 2.5, 0.55]),
    tooth([7.0, 8.5, 0.3, 2.0, 1.6, 1.6, 1.7, 6.0, 0.35]),
    tooth([6.8, 7.8, 0.6, 1.6, 1.6, 1.6, 1.7, 6.5, 0.35]),
    tooth([10.0, 7.5, 1.0, 0.6, 1.8, 1.8, 1.3, 8.0, 0.45]),
    tooth([9.0, 7.0, 1.6, 0.6, 1.8, 1.8, 1.3, 8.0, 0.45]),
];
const LOWER: [Tooth; 7] = [
    tooth([5.0, 9.0, 0.0, 0.05, 0.6, 0.7, 0.35, 1.3, 0.15]),
    tooth([5.5, 9.5, 0.05, 0.08, 0.7, 1.0, 0.45, 1.3, 0.2]),
    tooth([7.0, 10.5, -0.3, 1.1, 1.0, 1.5, 1.1, 2.5, 0.55]),
    tooth([7.0, 8.5, 0.2, 1.3, 1.3, 1.3, 1.3, 5.5, 0.4]),
    tooth([7.0, 8.0, 0.5, 1.0, 1.3, 1.3, 1.3, 6.5, 0.4]),
    tooth([11.0, 7.5, 0.6, 0.5, 1.8, 1.8, 1.2, 8.0, 0.45]),
    tooth([10.5, 7.0, 0.3, 0.5, 1.8, 1.8, 1.2, 8.0, 0.45]),
];
/// The outer faces lie on a longer curve than the contacts, between which widths are measured.
const OUTER_CURVE: f32 = 1.04;
/// How far a tooth turns in at its contacts, besides its bulge.
const GROOVE: f32 = 0.45;

impl Jaw {
    pub const BOTH: [Self; 2] = [Self::Upper, Self::Lower];

    /// Counted from the midline. Any beyond the last are like it.
    pub(super) fn tooth(self, index: usize) -> Tooth {
        [UPPER, LOWER][self as usize][index.min(UPPER.len() - 1)]
    }

    /// The direction of the arch, in radians from straight across, this far along from its middle.
    fn heading(self, along: f32) -> f32 {
        let (last, bend) = [(1.4, 29.5), (1.3, 26.5)][self as usize];
        last * (along / bend).tanh()
    }
}

impl Shape {
    /// How far the gum comes down between the teeth, at a place from -1 to 1 across one.
    pub(super) fn papilla(self, across: f32) -> f32 {
        let (height, power) = match self {
            Self::Oval => (3.9, 2.8),
            Self::Square => (3.0, 4.5),
            Self::Tapered => (5.2, 1.9),
        };
        height * across.abs().powf(power)
    }

    /// Scales for the corners' radii, and for the bulge.
    fn roundness(self) -> (f32, f32) {
        match self {
            Self::Oval => (1.1, 1.1),
            Self::Square => (0.55, 0.7),
            Self::Tapered => (0.7, 0.9),
        }
    }
}

/// From -1 to 1, and the same on every run. Teeth that mirror each other exactly look false.
pub fn irregularity(tooth: usize, side: f32, kind: u8) -> f32 {
    (7.3 * tooth as f32 + 1.1 * side + 2.9 * f32::from(kind) * (1.0 + side * 0.37)).sin()
}

/// How far a circular corner of this radius has fallen away, `inside` millimetres from its side.
fn rounding(inside: f32, radius: f32) -> f32 {
    radius - (radius * radius - (radius - inside).max(0.0).powi(2)).max(0.0).sqrt()
}

pub fn relief(jaw: Jaw, shape: Shape) -> Relief {
    let (corner_scale, bulge_scale) = shape.roundness();
    let half = |side: f32| {
        let (mut columns, mut contacts, mut place) = (Vec::new(), Vec::new(), Vec2::ZERO);
        for index in 0..UPPER.len() {
            let (tooth, odd) = (jaw.tooth(index), |kind| irregularity(index, side, kind));
            let count = (OUTER_CURVE * tooth.width / SPACING).round() as usize;
            contacts.push(columns.len());
            for step in 0..count {
                let across = 2.0 * step as f32 / count as f32 - 1.0;
                let inside = (1.0 - across.abs()) * tooth.width / 2.0;
                // At a contact, both teeth must have the same surface.
                let own = 1.0 - across.powi(8);
                let edge = tooth.rise
                    + own * (0.1 * odd(0) + 0.1 * odd(1) * across)
                    + tooth.cusp * (across + 0.1).abs().powf(1.5)
                    + rounding(inside, corner_scale * tooth.corners[usize::from(across > 0.0)]);
                let along = Vec2::from_angle(jaw.heading(columns.len() as f32 * SPACING));
                columns.push(column(edge, |height| {
                    let up = height / tooth.crown;
                    let recess = bulge_scale * tooth.bulge * (across * across - 0.4)
                        // Teeth touch only over a short way. Above and below, they turn in sooner.
                        + GROOVE * (0.6 + 9.0 * (up - 0.38).powi(2)).min(2.5) * across.abs().powi(6)
                        + 1.9 * (up - 0.55).powi(2)
                        + rounding(height - edge, 0.5)
                        // Three faint lobes run down the face, ripples run across it, and each tooth is turned a little.
                        + own * (0.25 * odd(2) * across - 0.04 * (2.6 * PI * across + 2.0 * odd(3) + 1.5 * up).cos() * (1.2 - up) + 0.035 * (1.9 * height + 3.0 * odd(5) + 2.0 * across).sin());
                    (place + recess * along.perp()) * Vec2::new(side, 1.0)
                }));
                place += SPACING * along;
            }
        }
        contacts.push(columns.len() - 1);
        (columns, contacts)
    };
    let ((left, _), (right, contacts)) = (half(-1.0), half(1.0));
    let middle = left.len() - 1;
    let mirrored = contacts[1..].iter().rev().map(|contact| middle - contact);
    Relief {
        contacts: mirrored.chain(contacts.iter().map(|contact| middle + contact)).collect(),
        columns: left.into_iter().skip(1).rev().chain(right).collect(),
    }
}
