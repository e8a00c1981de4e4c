//! The plugin's own engine. It runs on the current rayon pool, and its results do not depend on
//! the number of threads.

mod activation;
mod arithmetic;
mod blocks;
mod compressed;
mod direct;
mod map;
mod matmul;
mod moments;
mod narrow;
mod pointwise;
mod prefetch;
mod quantise;
mod ring;
mod rows;
#[cfg(test)]
mod tests;
mod winograd;

use std::sync::{Arc, Weak};

use rayon::prelude::*;

use self::compressed::CompressedMap;
use self::direct::Direct;
use self::map::{Map, Producer};
use self::narrow::Narrow;
use self::pointwise::Pointwise;
use self::quantise::Precision;
use self::ring::Ring;
use self::rows::{BAND, LineBuffer, Rows, Shape};
use self::winograd::Winograd;
use super::engine::Result;
use super::{Engine, Layer, Resample};
use crate::maths::moments::{Affine, Moments};
use crate::maths::simd::{self, Level};
use crate::picture::{Picture, Plane};

/// The budget for whole feature maps: enough for two of a 4K frame at depth 2, in 16 bits.
/// A map that does not fit is computed again each time that it is read.
const KEEP_BYTES: usize = 1200 << 20;
/// Whether products are taken in 16 bits. NEON multiplies them no faster than floats.
const HAS_FAST_INT16: bool = !cfg!(target_arch = "aarch64");
/// The fewest channels for which quantising pays, in a layer and in a covariance.
const INT16_LAYER: usize = 48;
const INT16_COVARIANCE: usize = 128;
/// The more channels share a 32-bit sum, the fewer bits each has. Layers with this many inputs and
/// outputs stay in floats, since VGG's chain of them would lose 10 dB.
const TOO_WIDE: usize = 256;

pub struct Cpu {
    level: Level,
    uses_int16: bool,
    keep_bytes: usize,
    /// The maps that are held, and their bytes.
    kept: parking_lot::Mutex<Vec<(Weak<dyn Send + Sync>, usize)>>,
}

pub struct CpuLayer {
    layer: Layer,
    kernel: Algorithm,
}

enum Algorithm {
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
        Self {
            level,
            uses_int16: HAS_FAST_INT16,
            keep_bytes: KEEP_BYTES,
            kept: parking_lot::Mutex::default(),
        }
    }

    fn precision(&self, suits_int16: bool) -> Precision {
        if self.uses_int16 && suits_int16 { Precision::Int16 } else { Precision::Float }
    }

    fn kernel(&self, layer: &Layer) -> Algorithm {
        if layer.inputs == 3 || layer.resample == Resample::UnshuffleBefore {
            Algorithm::Direct(Direct::new(self.level, layer).into())
        } else if layer.outputs == 3 {
            Algorithm::Narrow(Narrow::new(self.level, layer).into())
        } else {
            let precision = self.precision(
                layer.inputs >= INT16_LAYER && layer.inputs.min(layer.outputs) < TOO_WIDE,
            );
            Algorithm::Winograd(Winograd::new(self.level, precision, layer).into())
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
        let shape = Shape { width: picture.width(), height: picture.height(), channels: 3 };
        Ok(Map { shape, source: Producer::Picture(picture) })
    }

    fn convolve<'a>(&self, map: Self::Map<'a>, prepared: &CpuLayer) -> Result<Map<'a>> {
        let CpuLayer { layer, kernel } = prepared;
        let Shape { mut width, mut height, .. } = map.shape;
        let source = match (kernel, &map.source) {
            // Over enough pixels, it is cheaper to transform the weights than the features.
            (_, Producer::Pointwise(input, first))
                if width * height > first.pixels_to_fold(layer.outputs) =>
            {
                return self.convolve(
                    (**input).clone(),
                    &self.prepare(&layer.preceded_by(&first.affine))?,
                );
            }
            (Algorithm::Direct(kernel), &Producer::Picture(picture)) => {
                [width, height] = [width, height].map(|len| len.div_ceil(kernel.step));
                Producer::Direct(picture, kernel.clone())
            }
            (Algorithm::Direct(_), _) => {
                unreachable!("only a model's first layer has three inputs")
            }
            (Algorithm::Narrow(kernel), _) => Producer::Narrow(map.into(), kernel.clone()),
            (Algorithm::Winograd(kernel), _) => {
                [width, height] = [width, height].map(|len| kernel.output_len(len));
                Producer::Winograd(map.into(), kernel.clone(), Ring::default())
            }
        };
        Ok(Map { shape: Shape { width, height, channels: layer.outputs }, source })
    }

    fn transform<'a>(&self, map: Self::Map<'a>, affine: Affine) -> Result<Map<'a>> {
        let layer =
            Pointwise::new(self.level, self.precision(map.shape.channels >= INT16_LAYER), affine);
        Ok(Map { shape: map.shape, source: Producer::Pointwise(map.into(), layer.into()) })
    }

    fn mix<'a>(&self, from: Self::Map<'a>, to: Self::Map<'a>, t: f32) -> Result<Map<'a>> {
        Ok(Map { shape: from.shape, source: Producer::Mix([from, to].into(), t) })
    }

    fn keep<'a>(&self, mut map: Self::Map<'a>) -> Map<'a> {
        let bytes_at =
            |floats: usize| map.shape.width * map.shape.height * floats * size_of::<f32>();
        // Feedback keeps two maps, so each may take half of the budget.
        let is_large = 2 * bytes_at(map.shape.pitch()) > self.keep_bytes;
        let bytes = bytes_at(if is_large {
            CompressedMap::stride(map.shape.pitch())
        } else {
            map.shape.pitch()
        });
        let mut kept = self.kept.lock();
        kept.retain(|(values, _)| values.strong_count() > 0);
        let fits = bytes + kept.iter().map(|(_, bytes)| bytes).sum::<usize>() <= self.keep_bytes;
        // Anything but a Winograd layer is quicker to compute again than to fetch from memory.
        if !fits || !matches!(map.source, Producer::Winograd(..)) {
            return map;
        }
        if is_large {
            let compressed = Arc::new(CompressedMap::of(&mut map.clone()));
            kept.push((Arc::<CompressedMap>::downgrade(&compressed), bytes));
            return Map { source: Producer::Compressed(compressed), ..map };
        }
        map.open(map.shape.height);
        map.advance(map.shape.height);
        if let Producer::Winograd(_, _, ring) = &mut map.source {
            let ring = Arc::new(std::mem::take(ring));
            kept.push((Arc::<Ring>::downgrade(&ring), bytes));
            map.source = Producer::Kept(ring);
        }
        map
    }

    fn moments(&self, mut map: Map, weights: Option<&Plane>) -> Result<Moments> {
        let precision = self.precision(map.shape.channels >= INT16_COVARIANCE);
        Ok(moments::measure(self.level, precision, &mut map, weights))
    }

    fn download(&self, map: Map, width: usize, height: usize) -> Result<Picture> {
        let mut picture = Picture::scratch(width, height);
        match map.source {
            Producer::Narrow(mut input, layer) => layer.run(&mut *input, &mut picture),
            _ => pixel_shuffle(map, &mut picture),
        }
        Ok(picture)
    }
}

/// Spreads each pixel's 12 channels over a 2x2 block of `picture`.
fn pixel_shuffle(mut map: Map, picture: &mut Picture) {
    const ROWS: usize = 8 * BAND;
    let (width, pitch) = (picture.width(), map.shape.pitch());
    map.open(ROWS / 2);
    let mut rows: Vec<_> = picture.rows_mut().enumerate().collect();
    for band in rows.chunks_mut(ROWS) {
        map.advance((band[0].0 + ROWS) / 2);
        band.par_iter_mut().with_min_len(BAND / 3).with_max_len(BAND / 3).for_each(|(y, outs)| {
            let mut lines = LineBuffer::<1>::new(&map, map.shape.width);
            let [row] = lines.rows([*y / 2], 0..map.shape.width);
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
