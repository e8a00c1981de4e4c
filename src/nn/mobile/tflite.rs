//! Takes chains of blocks out of a TensorFlow Lite file. Only files of a known checksum are given
//! to it, so it checks that the operators are the expected ones, and not that their shapes agree.

use std::collections::BTreeMap;

use half::f16;

use super::block::{Chain, MobileBlock};
use super::convolution::{Convolution, Striding, Weights};
use super::depthwise::Depthwise;
use super::flatbuffer::Table;
use super::tensor::whole_lines;

/// The codes of the schema's operators.
const ADD: u8 = 0;
const CONV_2D: u8 = 3;
const DEPTHWISE_CONV_2D: u8 = 4;
const DEQUANTIZE: u8 = 6;
const RELU: u8 = 19;
const PRELU: u8 = 54;

struct Operator<'a> {
    code: u8,
    inputs: Vec<usize>,
    options: Option<Table<'a>>,
}

struct TensorInfo<'a> {
    shape: Vec<usize>,
    constant: Option<&'a [u8]>,
}

pub struct Graph<'a> {
    tensors: Vec<TensorInfo<'a>>,
    /// By the number of the tensor that each one writes.
    operators: BTreeMap<usize, Operator<'a>>,
}

impl<'a> Graph<'a> {
    /// The field numbers are those of TensorFlow Lite's schema.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let model = Table::root(bytes)?;
        let (codes, graph, buffers) =
            (model.tables(1)?, *model.tables(2)?.first()?, model.tables(4)?);
        let tensor = |tensor: Table<'a>| TensorInfo {
            shape: tensor.numbers(0).unwrap_or_default(),
            constant: buffers.get(tensor.number(2)).and_then(|buffer| buffer.bytes(0)),
        };
        let operator = |operator: Table<'a>| {
            let (code, output) =
                (codes.get(operator.number(0))?.byte(0), *operator.numbers(2)?.first()?);
            Some((
                output,
                Operator { code, inputs: operator.numbers(1)?, options: operator.table(4) },
            ))
        };
        Some(Self {
            tensors: graph.tables(0)?.into_iter().map(tensor).collect(),
            operators: graph.tables(3)?.into_iter().map(operator).collect::<Option<_>>()?,
        })
    }

    /// The blocks that lead from one tensor to another.
    pub fn chain(&self, from: usize, mut to: usize) -> Option<Chain> {
        let mut blocks = Vec::new();
        while to != from {
            let (block, input) = self.block_before(to)?;
            blocks.push(block);
            to = input;
        }
        blocks.reverse();
        Some(Chain(blocks))
    }

    /// The block that writes `output`, and the tensor that it reads.
    fn block_before(&self, output: usize) -> Option<(MobileBlock, usize)> {
        let count = *self.tensors.get(output)?.shape.last()?;
        let (slopes, sum) = match (self.writer(output, PRELU), self.writer(output, RELU)) {
            (Some(prelu), _) => (self.constant(prelu.inputs[1])?, prelu.inputs[0]),
            (_, Some(relu)) => (vec![0.0; count], relu.inputs[0]),
            _ => (vec![1.0; count], output),
        };
        let add = self.writer(sum, ADD);
        let terms = add.map_or(std::slice::from_ref(&sum), |add| &add.inputs);
        let convolution = terms.iter().find_map(|term| self.writer(*term, CONV_2D))?;
        let filter = self.writer(convolution.inputs[0], DEPTHWISE_CONV_2D);
        let input = filter.unwrap_or(convolution).inputs[0];

        let (weights, striding) = self.kernel(convolution)?;
        let inputs = weights.shape[3];
        let channels =
            if self.operators.contains_key(&input) { whole_lines(inputs) } else { inputs };
        let depthwise = match filter {
            Some(filter) => {
                let (Weights { values, bias, .. }, striding) = self.kernel(filter)?;
                Some(Depthwise::new(
                    |place, channel| values[place * inputs + channel],
                    &bias,
                    striding,
                ))
            }
            None => None,
        };
        let convolution = Convolution::new(&weights, striding, channels, &slopes);
        Some((MobileBlock { depthwise, convolution, is_residual: add.is_some() }, input))
    }

    fn writer(&self, tensor: usize, code: u8) -> Option<&Operator<'a>> {
        self.operators.get(&tensor).filter(|operator| operator.code == code)
    }

    /// Weights are stored in 16 bits, behind an operator that widens them.
    fn constant(&self, tensor: usize) -> Option<Vec<f32>> {
        let stored = self.tensors.get(self.writer(tensor, DEQUANTIZE)?.inputs[0])?.constant?;
        Some(stored.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).into()).collect())
    }

    fn kernel(&self, operator: &Operator) -> Option<(Weights, Striding)> {
        let ([_, weights, bias], options) = (*operator.inputs.first_chunk()?, operator.options?);
        let shape: [usize; 4] = *self.tensors.get(weights)?.shape.first_chunk()?;
        let (keeps_size, stride) = (options.byte(0) == 0, options.number(1));
        // That is so when the stride divides the input's size. An odd zero goes after.
        let zeros = if keeps_size { shape[1].saturating_sub(stride) } else { 0 };
        let weights =
            Weights { shape, values: self.constant(weights)?, bias: self.constant(bias)? };
        Some((weights, Striding { stride, padding: [zeros / 2, zeros.div_ceil(2)] }))
    }
}
