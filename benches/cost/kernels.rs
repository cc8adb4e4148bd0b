//! Work to put a timer around. None is inlined, so the code is the same with and without one.

use std::hint::black_box;

pub struct Kernel {
    step: fn(&mut Kernel),
    size: usize,
    /// `x`, then `y`, from the start of a cache line.
    lines: Vec<Line>,
    chain: f64,
    random: fastrand::Rng,
}

#[derive(Clone)]
#[repr(align(64))]
struct Line([f64; 8]);

impl Kernel {
    fn new(step: fn(&mut Self), size: usize, lines: usize) -> Self {
        let (lines, random) = (vec![Line([1.0; 8]); lines], fastrand::Rng::with_seed(1));
        Self { step: black_box(step), size, lines, chain: 1.0, random }
    }

    /// `y = 0.5 y + x`, in 16 bytes for each element.
    pub fn streaming(elements: usize) -> Self {
        let lines = elements.div_ceil(8);
        let step = |kernel: &mut Self| {
            let (x, y) = kernel.lines.split_at_mut(kernel.size);
            for (x, y) in x.iter().zip(y) {
                y.0 = std::array::from_fn(|at| 0.5 * y.0[at] + x.0[at]);
            }
        };
        Self::new(step, lines, 2 * lines)
    }

    /// Each multiplication and addition waits for the one before.
    pub fn latency_bound(links: usize) -> Self {
        let step = |kernel: &mut Self| {
            kernel.chain = (0..kernel.size).fold(kernel.chain, |value, _| 0.9 * value + 1.0);
        };
        Self::new(step, links, 0)
    }

    /// Half of its branches are mispredicted.
    pub fn branchy(branches: usize) -> Self {
        let step = |kernel: &mut Self| {
            for branch in 0..kernel.size {
                if kernel.random.bool() {
                    black_box(branch);
                }
            }
        };
        Self::new(step, branches, 0)
    }

    #[inline(always)]
    pub fn run(&mut self) {
        (self.step)(self);
    }
}
