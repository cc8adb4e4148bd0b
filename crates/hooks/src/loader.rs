//! Questions to the dynamic loader: which file holds an address, and where a symbol is defined.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The executable or a shared library, as it is loaded.
pub struct Module {
    /// Empty for the executable.
    name: CString,
    /// What the loader has added to the addresses in the file.
    pub bias: usize,
    pub addresses: Range<usize>,
}

impl Module {
    /// The executable comes first.
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn add(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes a module, and `all` is the vector below.
            unsafe {
                let info = &*info;
                let bias = info.dlpi_addr as usize;
                let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
                let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
                let start = loaded.clone().map(|header| header.p_vaddr).min();
                let end = loaded.map(|header| header.p_vaddr + header.p_memsz).max();
                let [start, end] =
                    [start, end].map(|at| bias.wrapping_add(at.unwrap_or(0) as usize));
                let name = CStr::from_ptr(info.dlpi_name).to_owned();
                (*all.cast::<Vec<Module>>()).push(Module { name, bias, addresses: start..end });
            }
            0
        }
        let mut all = Vec::new();
        // SAFETY: the callback only adds to the vector.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
        all
    }

    pub fn executable() -> Self {
        Self::all().swap_remove(0)
    }

    pub fn holding(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|module| module.addresses.contains(&address))
    }

    /// Whether the hooks are part of this module.
    pub fn is_ours(&self) -> bool {
        self.addresses.contains(&(Self::is_ours as *const ()).addr())
    }

    pub fn is_executable(&self) -> bool {
        self.name.is_empty()
    }

    pub fn path(&self) -> &Path {
        let name = if self.is_executable() { c"/proc/self/exe" } else { &self.name };
        Path::new(OsStr::from_bytes(name.to_bytes()))
    }

    pub fn file_name(&self) -> String {
        let executable = self.is_executable().then(|| self.path().read_link().ok()).flatten();
        let path = executable.unwrap_or_else(|| PathBuf::from(self.path()));
        path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Looks in this library and in those that it needs, and passes over the hooks.
    pub fn lookup(&self, name: &CStr) -> Option<usize> {
        let handle = open(&self.name, libc::RTLD_NOLOAD)?;
        let found = lookup(handle, name);
        // SAFETY: this gives back the reference that `open` took.
        unsafe { libc::dlclose(handle) };
        found.filter(|&address| !is_ours(address))
    }

    /// Keeps `dlclose` from unloading a library whose addresses we hold.
    pub fn pin(&self) {
        open(&self.name, libc::RTLD_NOLOAD);
    }
}

pub fn is_ours(address: usize) -> bool {
    Module::holding(address).is_some_and(|module| module.is_ours())
}

/// Clears the error of a call that failed, which the program might take for its own.
fn checked(result: *mut c_void) -> Option<*mut c_void> {
    // SAFETY: it only clears this thread's message.
    unsafe { libc::dlerror() };
    (!result.is_null()).then_some(result)
}

pub fn open(library: &CStr, flags: c_int) -> Option<*mut c_void> {
    // SAFETY: the name is a C string.
    checked(unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | flags) })
}

pub fn lookup(handle: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the handle is the loader's, and the name is a C string.
    checked(unsafe { libc::dlsym(handle, name.as_ptr()) }).map(|found| found.expose_provenance())
}

/// The definition that the program uses, even if it is in a library that a plug-in has loaded for
/// itself, as Python's modules do.
pub fn anywhere(name: &CStr) -> Option<usize> {
    lookup(libc::RTLD_DEFAULT, name).or_else(|| in_plug_ins(name))
}

fn in_plug_ins(name: &CStr) -> Option<usize> {
    let found = Module::all().iter().find_map(|module| module.lookup(name))?;
    Module::holding(found)?.pin();
    Some(found)
}

/// The code that has called into the hooks. It unwinds the stack, which takes microseconds.
pub fn caller() -> Option<usize> {
    let mut frames = [std::ptr::null_mut(); 16];
    // SAFETY: the length is that of the array.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    let ours = Module::all().into_iter().find(Module::is_ours)?.addresses;
    frames[..count as usize].iter().map(|frame| frame.addr()).find(|frame| !ours.contains(frame))
}

/// Ends the process as the loader would have, if no hook had stood in for the missing function.
pub fn undefined(name: &CStr) -> ! {
    crate::warn_on_any_rank(format_args!(
        "the program calls {name:?}, but has loaded no library that has it"
    ));
    // SAFETY: it does not return.
    unsafe { libc::_exit(127) }
}

/// The function that a hook of the same name hides. That may be another tool's hook.
pub struct Hidden {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Hidden {
    /// The name ends in a zero.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no C string") };
        Self { name, address: AtomicUsize::new(0) }
    }

    /// # Safety
    /// `F` is the type of a pointer to this function.
    #[inline(always)]
    pub unsafe fn get<F>(&self) -> F {
        let address = match self.address.load(Relaxed) {
            0 => self.find(),
            known => known,
        };
        // SAFETY: the caller has promised the type.
        unsafe { std::mem::transmute_copy(&address) }
    }

    #[cold]
    fn find(&self) -> usize {
        let find = || lookup(libc::RTLD_NEXT, self.name).or_else(|| in_plug_ins(self.name));
        let address = crate::keeping_errno(find).unwrap_or_else(|| undefined(self.name));
        self.address.store(address, Relaxed);
        address
    }
}
