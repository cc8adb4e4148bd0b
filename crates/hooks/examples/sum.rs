//! A Rust program whose MPI calls appear below its own region. It opens no run.
//!
//! `mpirun -n 2 target/debug/examples/sum`, after `cargo build -p timeprofile-hooks --example sum`

use mpi::collective::SystemOperation;
use mpi::traits::CommunicatorCollectives;
use timeprofile_hooks as _;

fn main() {
    let universe = mpi::initialize().expect("MPI starts");
    let mut ranks = 0u64;
    timeprofile::region!("count");
    universe.world().all_reduce_into(&1u64, &mut ranks, SystemOperation::sum());
    println!("{ranks} ranks");
}
