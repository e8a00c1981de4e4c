//! The plugin's own engine. It runs on the current rayon pool, and its results do not depend on
//! the number of threads.

mod activation;
mod direct;
mod map;
mod matmul;
mod moments;
mod narrow;
mod pointwise;
mod ring;
mod shorts;
#[cfg(test)]
mod tests;
mod winograd;

use std::sync::{Arc, Weak};

use rayon::prelude::*;

use self::direct::Direct;
use self::map::{Map, Source, Window};
use self::narrow::Narrow;
use self::pointwise::Pointwise;
use self::ring::Ring;
use self::shorts::Shorts;
use self::winograd::Winograd;
use super::engine::Result;
use super::{Engine, Layer, Resample};
use crate::maths::moments::{Affine, Moments};
use crate::maths::simd::{self, Level};
use crate::picture::{Picture, Plane};

/// Rows that one job covers.
const BAND: usize = 24;
/// Bytes of whole feature maps to hold: two of a 4K frame at depth 2, in 16 bits.
/// Others are computed twice.
const KEEP_BYTES: usize = 1200 << 20;

pub struct Cpu {
    level: Level,
    keep_bytes: usize,
    /// The maps that are held, and their bytes.
    kept: parking_lot::Mutex<Vec<(Weak<dyn Send + Sync>, usize)>>,
}

pub struct CpuLayer {
    layer: Layer,
    kernel: Kernel,
}

enum Kernel {
    Direct(Arc<Direct>),
    Winograd(Arc<Winograd>),
    Narrow(Arc<Narrow>),
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new(simd::level())
    }
}

impl Cpu {
    pub fn new(level: Level) -> Self {
        Self { level, keep_bytes: KEEP_BYTES, kept: parking_lot::Mutex::default() }
    }

    fn kernel(&self, layer: &Layer) -> Kernel {
        if layer.inputs == 3 || layer.resample == Resample::FoldBefore {
            Kernel::Direct(Direct::new(self.level, layer).into())
        } else if layer.outputs == 3 {
            Kernel::Narrow(Narrow::new(self.level, layer).into())
        } else {
            Kernel::Winograd(Winograd::new(self.level, layer).into())
        }
    }
}

impl Engine for Cpu {
    type Layer = CpuLayer;
    type Map<'a> = Map<'a>;

    fn prepare(&self, layer: &Layer) -> Result<CpuLayer> {
        Ok(CpuLayer { kernel: self.kernel(layer), layer: layer.clone() })
    }

    fn upload<'a>(&self, picture: &'a Picture) -> Result<Map<'a>> {
        Ok(Map {
            width: picture.width(),
            height: picture.height(),
            channels: 3,
            source: Source::Picture(picture),
        })
    }

    fn convolve<'a>(&self, map: Self::Map<'a>, prepared: &CpuLayer) -> Result<Map<'a>> {
        let CpuLayer { layer, kernel } = prepared;
        let (mut width, mut height) = (map.width, map.height);
        let source = match (kernel, &map.source) {
            // Over enough pixels, it is cheaper to transform the weights than the features.
            (_, Source::Pointwise(input, first)) if width * height > 200 * layer.outputs => {
                return self.convolve(
                    (**input).clone(),
                    &self.prepare(&layer.preceded_by(&first.affine))?,
                );
            }
            (Kernel::Direct(kernel), &Source::Picture(picture)) => {
                [width, height] = [width, height].map(|len| len.div_ceil(kernel.step));
                Source::Direct(picture, kernel.clone())
            }
            (Kernel::Direct(_), _) => unreachable!("only a model's first layer has three inputs"),
            (Kernel::Narrow(kernel), _) => Source::Narrow(map.into(), kernel.clone()),
            (Kernel::Winograd(kernel), _) => {
                [width, height] = [width, height].map(|len| kernel.output_len(len));
                Source::Winograd(map.into(), kernel.clone(), Ring::default())
            }
        };
        Ok(Map { width, height, channels: layer.outputs, source })
    }

    fn transform<'a>(&self, map: Self::Map<'a>, affine: Affine) -> Result<Map<'a>> {
        let Map { width, height, channels, .. } = map;
        let source = Source::Pointwise(map.into(), Pointwise::new(self.level, affine).into());
        Ok(Map { width, height, channels, source })
    }

    fn mix<'a>(&self, from: Self::Map<'a>, to: Self::Map<'a>, t: f32) -> Result<Map<'a>> {
        let Map { width, height, channels, .. } = from;
        Ok(Map { width, height, channels, source: Source::Mix([from, to].into(), t) })
    }

    fn keep<'a>(&self, mut map: Self::Map<'a>) -> Map<'a> {
        let bytes_at = |floats: usize| map.width * map.height * floats * size_of::<f32>();
        // Feedback needs two maps.
        let is_large = 2 * bytes_at(map.pitch()) > self.keep_bytes;
        let bytes = bytes_at(if is_large { Shorts::stride(map.pitch()) } else { map.pitch() });
        let mut kept = self.kept.lock();
        kept.retain(|(values, _)| values.strong_count() > 0);
        let fits = bytes + kept.iter().map(|(_, bytes)| bytes).sum::<usize>() <= self.keep_bytes;
        // Anything but a Winograd layer is quicker to compute again than to fetch from memory.
        if !fits || !matches!(map.source, Source::Winograd(..)) {
            return map;
        }
        if is_large {
            let shorts = Arc::new(Shorts::of(map.clone()));
            kept.push((Arc::<Shorts>::downgrade(&shorts), bytes));
            return Map { source: Source::Shortened(shorts), ..map };
        }
        map.open(map.height);
        map.advance(map.height);
        if let Source::Winograd(_, _, ring) = &mut map.source {
            let ring = Arc::new(std::mem::take(ring));
            kept.push((Arc::<Ring>::downgrade(&ring), bytes));
            map.source = Source::Kept(ring);
        }
        map
    }

    fn moments(&self, map: Map, weights: Option<&Plane>) -> Result<Moments> {
        Ok(moments::measure(self.level, map, weights))
    }

    fn download(&self, map: Map, width: usize, height: usize) -> Result<Picture> {
        let mut picture = Picture::scratch(width, height);
        match map.source {
            Source::Narrow(input, layer) => layer.run(*input, &mut picture),
            _ => unfold(map, &mut picture),
        }
        Ok(picture)
    }
}

/// Spreads each pixel's 12 channels over a 2x2 block of `picture`.
fn unfold(mut map: Map, picture: &mut Picture) {
    const ROWS: usize = 8 * BAND;
    let (width, pitch) = (picture.width(), map.pitch());
    map.open(ROWS / 2);
    let mut rows: Vec<_> = picture.rows_mut().enumerate().collect();
    for band in rows.chunks_mut(ROWS) {
        map.advance((band[0].0 + ROWS) / 2);
        band.par_iter_mut().with_min_len(BAND / 3).with_max_len(BAND / 3).for_each(|(y, outs)| {
            let mut window = Window::<1>::new(&map, map.width);
            let [row] = window.rows([*y / 2], 0..map.width);
            for (channel, out) in outs.iter_mut().enumerate() {
                let first = 4 * channel + 2 * (*y % 2);
                let (whole, odd) = out.as_chunks_mut::<2>();
                whole
                    .iter_mut()
                    .zip(row[first..].chunks(pitch))
                    .for_each(|(out, pair)| *out = [pair[0], pair[1]]);
                odd.fill(row[(width - 1) / 2 * pitch + first]);
            }
        });
    }
}
