//! The MPI that the program has loaded: its constants, and the few functions that we call ourselves.
//! Those go by their `PMPI_` names, which no tool hooks.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;

use super::type_sizes::TypeSizes;
use crate::Word;
use crate::loader::{Module, anywhere};

/// How `MPI_Get_library_version` begins in the MPIs that share MPICH's binary interface.
const LIKE_MPICH: [&str; 4] = ["MPICH", "Intel(R) MPI", "MVAPICH", "MPI VERSION    : CRAY MPICH"];

/// A handle is a pointer in Open MPI, and an `int` in MPICH. A word that starts as zero holds either.
pub type Handle = Word;

pub struct Library {
    pub constants: Constants,
    pub functions: Functions,
    pub sizes: TypeSizes,
}

pub struct Constants {
    /// The bits of an argument that belong to a handle.
    pub handle_mask: u64,
    /// Where the handles of predefined types lie.
    pub predefined: [Range<Handle>; 2],
    pub world: Handle,
    pub byte: Handle,
    pub int64: Handle,
    pub min: Handle,
    /// `MPI_IN_PLACE`, as C has it.
    pub in_place: Word,
    /// The addresses that stand for it in Fortran's older bindings and in `mpi_f08`.
    pub fortran_in_place: [Option<Word>; 2],
    /// Without these two, Fortran's handles are C's.
    pub type_from_fortran: Option<unsafe extern "C" fn(c_int) -> Handle>,
    pub comm_from_fortran: Option<unsafe extern "C" fn(c_int) -> Handle>,
}

/// Room for an `MPI_Status` of either MPI.
pub type Status = [u64; 8];

macro_rules! functions {
    ($($field:ident = $name:literal ($($argument:ty),*);)*) => {
        pub struct Functions {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Functions {
            fn find() -> Option<Self> {
                // SAFETY: these are the signatures in MPI's standard.
                Some(unsafe { Self { $($field: function($name)?,)* } })
            }
        }
    };
}

functions! {
    type_size = c"PMPI_Type_size_x" (Handle, &mut i64);
    comm_rank = c"PMPI_Comm_rank" (Handle, &mut c_int);
    comm_size = c"PMPI_Comm_size" (Handle, &mut c_int);
    comm_test_inter = c"PMPI_Comm_test_inter" (Handle, &mut c_int);
    comm_dup = c"PMPI_Comm_dup" (Handle, &mut Handle);
    comm_free = c"PMPI_Comm_free" (&mut Handle);
    allreduce = c"PMPI_Allreduce" (&i64, &mut i64, c_int, Handle, Handle, Handle);
    ibarrier = c"PMPI_Ibarrier" (Handle, &mut Handle);
    test = c"PMPI_Test" (&mut Handle, &mut c_int, &mut Status);
    send = c"PMPI_Send" (*const c_void, c_int, Handle, c_int, c_int, Handle);
    probe = c"PMPI_Probe" (c_int, c_int, Handle, &mut Status);
    get_count = c"PMPI_Get_count" (&Status, Handle, &mut c_int);
    recv = c"PMPI_Recv" (*mut c_void, c_int, Handle, c_int, c_int, Handle, &mut Status);
}

/// # Safety
/// `F` is the type of a pointer to this function.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the caller has promised the type.
    anywhere(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

impl Library {
    /// The error describes an MPI that we do not know.
    pub fn find() -> Result<Self, String> {
        let version = version().unwrap_or_default();
        let module = anywhere(c"PMPI_Init").and_then(Module::holding);
        let file = module.map(|module| module.file_name()).unwrap_or_default();
        // Any MPI can be built with MPI 5's standard interface, whose constants are other ones.
        let constants = if file.starts_with("libmpi_abi") {
            None
        } else if LIKE_MPICH.iter().any(|name| version.starts_with(name)) {
            Some(Constants::of_mpich())
        } else {
            Constants::of_open_mpi()
        };
        let known = constants.zip(Functions::find());
        known
            .map(|(constants, functions)| Self { constants, functions, sizes: TypeSizes::new() })
            .ok_or_else(|| {
                let version = version.lines().next().unwrap_or("it gives no version");
                let words: Vec<_> = version.split_whitespace().take(8).chain([&*file]).collect();
                words.join(" ").trim_end().to_owned()
            })
    }
}

fn version() -> Option<String> {
    // MPICH's `MPI_MAX_LIBRARY_VERSION_STRING` is 8,192, and no other is known to be longer.
    let mut text = vec![0u8; 1 << 16];
    // SAFETY: this is the signature in MPI's standard, and the buffer is long enough.
    unsafe {
        let get: unsafe extern "C" fn(*mut c_char, &mut c_int) -> c_int =
            function(c"PMPI_Get_library_version")?;
        get(text.as_mut_ptr().cast(), &mut 0);
    }
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
}

impl Constants {
    fn of_open_mpi() -> Option<Self> {
        Some(Self {
            handle_mask: u64::MAX,
            // They are addresses of statics, which the linker may have copied into the executable.
            predefined: [
                Module::holding(anywhere(c"PMPI_Init")?)?.addresses,
                Module::executable().addresses,
            ],
            world: anywhere(c"ompi_mpi_comm_world")?,
            byte: anywhere(c"ompi_mpi_byte")?,
            int64: anywhere(c"ompi_mpi_int64_t")?,
            min: anywhere(c"ompi_mpi_op_min")?,
            in_place: 1,
            fortran_in_place: [anywhere(c"mpi_fortran_in_place_"); 2],
            // SAFETY: this is the signature in MPI's standard.
            type_from_fortran: Some(unsafe { function(c"PMPI_Type_f2c") }?),
            // SAFETY: as above.
            comm_from_fortran: Some(unsafe { function(c"PMPI_Comm_f2c") }?),
        })
    }

    fn of_mpich() -> Self {
        // The older bindings have it as the second integer of a common block.
        let in_common_block = anywhere(c"mpipriv1_").map(|block| block + size_of::<c_int>());
        Self {
            handle_mask: u32::MAX.into(),
            predefined: [0x4c00_0000..0x4d00_0000, 0..0],
            world: 0x4400_0000,
            byte: 0x4c00_010d,
            int64: 0x4c00_083a,
            min: 0x5800_0002,
            in_place: Word::MAX,
            fortran_in_place: [in_common_block, anywhere(c"MPIR_F08_MPI_IN_PLACE")],
            type_from_fortran: None,
            comm_from_fortran: None,
        }
    }
}
