//! The pages of the manual, so that `cargo test` compiles and runs their snippets.

#[doc = include_str!("../../README.md")]
struct Readme;

#[doc = include_str!("../../docs/profiles.md")]
struct Profiles;

#[doc = include_str!("../../docs/runs.md")]
struct Runs;

#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

#[doc = include_str!("../../docs/threads.md")]
struct Threads;

#[cfg(all(feature = "macros", feature = "tracing"))]
#[doc = include_str!("../../docs/regions.md")]
struct Regions;

#[cfg(feature = "json")]
#[doc = include_str!("../../docs/comparing.md")]
struct Comparing;

#[cfg(feature = "cuda")]
#[doc = include_str!("../../docs/gpus-and-tools.md")]
struct GpusAndTools;

#[cfg(feature = "mpi")]
#[doc = include_str!("../../docs/mpi.md")]
struct Mpi;
