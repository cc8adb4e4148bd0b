//! The built-in kinds.

use strum::{Display, EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames};

use crate::account::{KindTable, Labels};
use crate::api::kinds::Kinds;

/// The kinds of work that a solver does: QUDA's list. [`kinds!`](crate::kinds!) declares others.
///
/// Lower-level kinds, from `PackKernel` to `Constant`, are set apart in tables and have no global
/// timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Display, EnumCount, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum ProfileKind {
    /// Copies from host to device.
    #[strum(serialize = "h2d")]
    H2D,
    /// Copies from device to host.
    #[strum(serialize = "d2h")]
    D2H,
    /// Setting up.
    Init,
    /// Work before the main computation.
    Preamble,
    /// The main computation.
    Compute,
    /// Communication between processes.
    Comms,
    /// Work after the main computation.
    Epilogue,
    /// Releasing resources.
    Free,
    /// Reading and writing files.
    Io,
    /// Forecasting a first guess from earlier solutions.
    Chrono,
    /// Dense linear algebra on the host.
    Eigen,
    /// A dense LU decomposition.
    EigenLu,
    /// A dense eigenvalue problem.
    EigenEv,
    /// A dense QR decomposition.
    EigenQr,
    /// Calls into ARPACK.
    Arpack,
    /// Other computation on the host.
    HostCompute,
    /// Fitting a model's parameters.
    Training,
    /// Lower level: packing a halo.
    PackKernel,
    /// Lower level: the stencil kernel.
    DslashKernel,
    /// Lower level: gathering a halo for sending.
    Gather,
    /// Lower level: scattering a received halo.
    Scatter,
    /// Lower level: launching a kernel.
    LaunchKernel,
    /// Lower level: recording a device event.
    EventRecord,
    /// Lower level: polling a device event.
    EventQuery,
    /// Lower level: making a stream wait for an event.
    StreamWaitEvent,
    /// Lower level: setting a kernel's attribute.
    FuncSetAttribute,
    /// Lower level: waiting for an event.
    EventSynchronize,
    /// Lower level: waiting for a stream.
    StreamSynchronize,
    /// Lower level: waiting for the device.
    DeviceSynchronize,
    /// Lower level: queueing a copy within the device.
    #[strum(serialize = "memcpy_d2d_async")]
    MemcpyD2DAsync,
    /// Lower level: queueing a copy to the host.
    #[strum(serialize = "memcpy_d2h_async")]
    MemcpyD2HAsync,
    /// Lower level: queueing a strided copy to the host.
    #[strum(serialize = "memcpy_2d_d2h_async")]
    Memcpy2DD2HAsync,
    /// Lower level: queueing a copy to the device.
    #[strum(serialize = "memcpy_h2d_async")]
    MemcpyH2DAsync,
    /// Lower level: queueing a copy whose direction the driver infers.
    MemcpyDefaultAsync,
    /// Lower level: starting a message.
    CommsStart,
    /// Lower level: polling a message.
    CommsQuery,
    /// Lower level: setting the device's constant memory.
    Constant,
    /// Runs while any other kind does.
    Total,
}

impl Kinds for ProfileKind {
    #[inline]
    fn table() -> &'static KindTable {
        static TABLE: KindTable = KindTable::new(|| {
            let kinds = &ProfileKind::VARIANTS[..ProfileKind::Total as usize];
            let (top_level, lower_level) = kinds.split_at(ProfileKind::PackKernel as usize);
            Labels::new(top_level, lower_level)
        });
        &TABLE
    }

    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}
