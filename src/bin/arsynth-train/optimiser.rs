//! SOAP (Vyas et al. 2024): Adam, run along the principal axes of each weight's gradients.
//!
//! VGG's features are strongly correlated, and flat colour hides in their faintest directions.
//! Plain Adam takes many times the steps to find it.

use tch::{Device, Kind, Tensor};

pub type NamedTensors = Vec<(String, Tensor)>;

const MOMENTUM: f64 = 0.9;
/// The decay of the running mean of squared gradients, which Adam calls beta 2.
const SQUARE_DECAY: f64 = 0.99;

pub struct Optimiser {
    parameters: Vec<Parameter>,
    steps_done: Tensor,
}

struct Parameter {
    name: String,
    value: Tensor,
    /// Adam's two averages, along the axes.
    mean: Tensor,
    square: Tensor,
    /// For a weight, one Kronecker factor each for its outputs, its inputs and its taps.
    factors: Vec<Factor>,
}

struct Factor {
    /// Of the gradients.
    covariance: Tensor,
    axes: Tensor,
}

impl Optimiser {
    pub fn new(tensors: NamedTensors) -> Self {
        let trained = tensors.into_iter().filter(|(_, tensor)| tensor.requires_grad());
        Self {
            parameters: trained.map(|(name, value)| Parameter::new(name, value)).collect(),
            steps_done: Tensor::zeros([1], (Kind::Float, Device::Cpu)),
        }
    }

    pub fn steps_done(&self) -> u64 {
        self.steps_done.double_value(&[0]) as u64
    }

    /// The live tensors that a checkpoint holds.
    pub fn state(&self) -> NamedTensors {
        let mut state = vec![("steps".to_owned(), self.steps_done.shallow_clone())];
        for Parameter { name, value, mean, square, factors } in &self.parameters {
            let factors = factors.iter().flat_map(|factor| [&factor.covariance, &factor.axes]);
            let tensors = [value, mean, square].into_iter().chain(factors).enumerate();
            state.extend(
                tensors.map(|(index, tensor)| (format!("{name}.{index}"), tensor.shallow_clone())),
            );
        }
        state
    }

    pub fn step(&mut self, rate: f64) {
        let (_guard, step) = (tch::no_grad_guard(), self.steps_done());
        self.parameters.iter_mut().for_each(|parameter| parameter.step(step, rate));
        self.steps_done += 1;
    }
}

impl Parameter {
    fn new(name: String, value: Tensor) -> Self {
        let options = (Kind::Float, value.device());
        let shape = if value.dim() == 4 { value.flatten(2, 3).size() } else { value.size() };
        let factor = |&len: &i64| Factor {
            covariance: Tensor::zeros([len, len], options),
            axes: Tensor::eye(len, options),
        };
        let factors = shape.iter().filter(|_| shape.len() == 3).map(factor).collect();
        Self {
            name,
            value,
            mean: Tensor::zeros(&shape, options),
            square: Tensor::zeros(&shape, options),
            factors,
        }
    }

    /// Multiplies by each factor's matrix in turn. Each product moves its dimension to the end, so
    /// the three of them restore the order.
    fn rotate(&self, tensor: &Tensor, matrix: impl Fn(&Factor) -> Tensor) -> Tensor {
        let turn = |tensor: Tensor, factor: &Factor| {
            tensor.reshape([factor.axes.size()[0], -1]).tr().mm(&matrix(factor))
        };
        self.factors.iter().fold(tensor.shallow_clone(), turn).view_as(tensor)
    }

    fn step(&mut self, step: u64, rate: f64) {
        let gradient = self.value.grad().contiguous().view_as(&self.mean);
        if step.is_multiple_of(4) {
            for (index, factor) in self.factors.iter_mut().enumerate() {
                let rows = gradient.transpose(0, index as i64).flatten(1, 2);
                let _ = factor.covariance.lerp_(&rows.mm(&rows.tr()), 4.0 * (1.0 - SQUARE_DECAY));
            }
        }
        // Eigendecomposition is slow, and the axes change less as training goes on.
        if step.is_multiple_of(if step < 500 { 20 } else { 100 }) {
            self.refresh_axes();
        }

        let gradient = self.rotate(&gradient, |factor| factor.axes.shallow_clone());
        let _ = self.mean.lerp_(&gradient, 1.0 - MOMENTUM);
        let _ = self.square.lerp_(&gradient.square(), 1.0 - SQUARE_DECAY);
        let filled = |keep: f64| 1.0 - keep.powf(step as f64 + 1.0);
        let change = &self.mean / (self.square.sqrt() + 1e-15)
            * (rate * filled(SQUARE_DECAY).sqrt() / filled(MOMENTUM));
        let change = self.rotate(&change.clamp(-3.0 * rate, 3.0 * rate), |factor| factor.axes.tr());
        self.value -= change.view_as(&self.value);
        self.value.zero_grad();
    }

    fn refresh_axes(&mut self) {
        let mean = self.rotate(&self.mean, |factor| factor.axes.tr());
        for factor in &mut self.factors {
            factor
                .axes
                .copy_(&(factor.covariance.to_kind(Kind::Double) + 1e-40).linalg_eigh("L").1);
        }
        self.mean.copy_(&self.rotate(&mean, |factor| factor.axes.shallow_clone()));
    }
}
