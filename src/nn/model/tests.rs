use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::nn::Autoencoder;
use crate::nn::cpu::Cpu;
use crate::picture::Picture;

const FILES: [&[u8]; 2] = [
    include_bytes!("../../../models/vgg-1.safetensors"),
    include_bytes!("../../../models/compact.safetensors"),
];

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Digits and letters in the header make other shapes, offsets and names, not just bad JSON.
    #[test]
    fn a_damaged_file_is_refused_or_gives_a_finite_picture(
        file in 0..FILES.len(),
        edits in prop::collection::vec((0..800_usize, prop_oneof![b'0'..=b'9', b'a'..=b'z', any::<u8>()]), 1..3),
        cut in prop::option::weighted(0.1, 0..8000_usize),
    ) {
        let mut bytes = FILES[file].to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        bytes.truncate(cut.unwrap_or(usize::MAX));
        if let Ok(model) = Model::parse(&bytes) {
            let network = Autoencoder::new(Cpu::default(), &model).unwrap();
            let picture = Picture::filled(5, 4, 0.5);
            if let Ok(out) = network.decode(network.encode(&picture).unwrap(), 5, 4) {
                prop_assert!(out.planes.iter().all(|plane| plane.iter().all(|value| value.is_finite())));
            }
        }
    }
}

#[test]
fn the_names_present_give_the_depth() {
    for (depth, third_block, layers) in [(1, 3, 1), (2, 3, 3), (3, 3, 5), (4, 3, 8), (4, 4, 9)] {
        let names: Vec<_> =
            Plan::vgg(depth, third_block).encoder.into_iter().map(|step| step.name).collect();
        let found = Plan::of_file(|layer| names.contains(&format!("encoder.{layer}")));
        assert_eq!((found.encoder.len(), found.decoder.len()), (layers, layers));
    }
}
