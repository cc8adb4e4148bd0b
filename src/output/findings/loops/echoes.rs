//! Turns that were long only because ranks waited out an earlier stall.
//!
//! Unless all ranks meet in each turn, one that stalls holds up its neighbours only in the next, and
//! theirs in the one after. Each rank pays for the stall once. So a stall of 2 s on one of four ranks
//! leaves up to 6 s owing, and later waiting of its size is put down to it until that is paid.

use super::quantile;
use crate::report::Steps;
use crate::report::steps::BinSums;

/// A bin in which ranks waited for the stall in an earlier one.
pub struct Echo {
    pub bin: usize,
    pub stall: usize,
}

struct Stall {
    bin: usize,
    length: f64,
    owing: f64,
}

/// `bins` are those that have turns.
pub fn echoes(steps: &Steps, bins: &[usize]) -> Vec<Echo> {
    // In a short loop on many ranks, most turns may be echoes.
    let usual = |get: fn(&BinSums) -> u64| {
        quantile(bins.iter().map(|&at| get(&steps.bins[at]) as f64), 0.2)
    };
    let (usual_max, usual_total) = (usual(|bin| bin.max), usual(|bin| bin.total));
    let usual_work = usual(|bin| bin.most_work);
    let (mut stalls, mut echoes) = (Vec::<Stall>::new(), Vec::new());
    // A report of version 2 has no work, and so cannot tell who waited.
    for &at in bins.iter().filter(|&&at| steps.bins[at].work > 0) {
        let bin = &steps.bins[at];
        let (length, paid) = (bin.max as f64 - usual_max, bin.total as f64 - usual_total);
        if length < usual_max {
            continue;
        }
        let only_waited = bin.most_work as f64 - usual_work < length / 2.0;
        let explains =
            |stall: &&mut Stall| length < 1.5 * stall.length && paid < stall.owing + length / 2.0;
        match stalls.iter_mut().rev().find(explains).filter(|_| only_waited) {
            Some(stall) => {
                stall.owing -= paid;
                echoes.push(Echo { bin: at, stall: stall.bin });
            }
            None => {
                let ranks = bin.turns.div_ceil(1 << steps.scale.shift) as f64;
                stalls.push(Stall { bin: at, length, owing: ranks * length - paid });
            }
        }
    }
    echoes
}
