//! Muon (Jordan et al. 2024): momentum, with each layer's update made nearly orthogonal.
//!
//! VGG's features are strongly correlated, and an update that moves equally along every direction
//! gets there in far fewer steps than one scaled weight by weight.

use tch::{Device, Kind, Tensor};

use crate::training::Named;

const MOMENTUM: f64 = 0.9;

pub struct Optimiser {
    /// Name, value and momentum.
    parameters: Vec<(String, Tensor, Tensor)>,
    steps_done: Tensor,
}

impl Optimiser {
    pub fn new(tensors: Named) -> Self {
        let trained = tensors.into_iter().filter(|(_, tensor)| tensor.requires_grad());
        Self {
            parameters: trained
                .map(|(name, tensor)| (name, tensor.shallow_clone(), tensor.zeros_like()))
                .collect(),
            steps_done: Tensor::zeros([1], (Kind::Float, Device::Cpu)),
        }
    }

    pub fn steps_done(&self) -> u64 {
        self.steps_done.double_value(&[0]) as u64
    }

    /// The live tensors that a checkpoint holds.
    pub fn state(&self) -> Named {
        let mut state = vec![("steps".to_owned(), self.steps_done.shallow_clone())];
        for (name, value, momentum) in &self.parameters {
            state.push((name.clone(), value.shallow_clone()));
            state.push((format!("{name}.momentum"), momentum.shallow_clone()));
        }
        state
    }

    pub fn step(&mut self, rate: f64) {
        let _guard = tch::no_grad_guard();
        for (_, value, momentum) in &mut self.parameters {
            let gradient = value.grad();
            let _ = momentum.lerp_(&gradient, 1.0 - MOMENTUM);
            let ahead = gradient.lerp(momentum, MOMENTUM);
            *value -= rate
                * match ahead.dim() {
                    1 => &ahead / (ahead.norm() + 1e-12),
                    _ => orthogonalise(&ahead.flatten(1, 3)).view_as(&ahead),
                };
            value.zero_grad();
        }
        self.steps_done += 1;
    }
}

/// Brings every singular value of a wide matrix near 1, by a Newton-Schulz iteration.
fn orthogonalise(matrix: &Tensor) -> Tensor {
    let matrix = matrix / (matrix.norm() + 1e-20);
    // Iterating on the small Gram matrix spares all but two products with the wide one.
    let mut gram = matrix.mm(&matrix.tr());
    let identity = Tensor::eye(gram.size()[0], (Kind::Float, gram.device()));
    let mut factor = identity.shallow_clone();
    for _ in 0..5 {
        let step: Tensor = &identity * 3.4445 - &gram * 4.775 + gram.mm(&gram) * 2.0315;
        gram = step.mm(&gram).mm(&step);
        factor = step.mm(&factor);
    }
    factor.mm(&matrix)
}
