//! The symbols in a module's file. The loader knows only the exported ones, and the body of a
//! parallel region is never exported.

use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::address_map::AddressMap;
use crate::loader::Module;

pub struct Symbols(ElfFile64<'static>);

type Functions = Vec<(Range<u64>, &'static str)>;

impl Symbols {
    /// `None` if the file cannot be read. It stays mapped, which costs only the pages that are read.
    pub fn of(module: &Module) -> Option<&'static Self> {
        static FILES: AddressMap<Option<Symbols>, 1> = AddressMap::new();
        let read = || {
            let file = std::fs::File::open(module.path()).ok()?;
            // SAFETY: the loader has mapped the same file, and relies as much on its not changing.
            let bytes = unsafe { memmap2::Mmap::map(&file) }.ok()?;
            ElfFile64::parse(&**Box::leak(Box::new(bytes))).ok().map(Self)
        };
        FILES.get_or_insert(module.addresses.start, read).as_ref()
    }

    /// What the module takes from other libraries.
    pub fn imports(&self) -> impl Iterator<Item = &'static str> {
        let imports = self.0.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        imports.filter_map(|symbol| symbol.name().ok())
    }

    /// The functions that it defines, with their addresses in the file.
    pub fn functions(&self) -> impl Iterator<Item = (Range<u64>, &'static str)> {
        let all = self.0.symbols().chain(self.0.dynamic_symbols());
        all.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition()).filter_map(
            |symbol| {
                let start = symbol.address();
                Some((start..start.saturating_add(symbol.size()), symbol.name().ok()?))
            },
        )
    }

    pub fn is_stripped(&self) -> bool {
        self.0.symbol_table().is_none()
    }

    pub fn has_constant(&self, text: &str) -> bool {
        let constants = self.0.section_by_name(".rodata").and_then(|section| section.data().ok());
        constants.is_some_and(|bytes| bytes.windows(text.len()).any(|part| part == text.as_bytes()))
    }
}

/// The name of the function that holds this code. Without a symbol it is the file and the offset,
/// which `addr2line` takes, and which is the same on every rank.
pub fn function_at(address: usize) -> String {
    static SORTED: AddressMap<Functions, 1> = AddressMap::new();
    let Some(module) = Module::holding(address) else { return UNNAMED.to_owned() };
    let functions = SORTED.get_or_insert(module.addresses.start, || {
        let mut functions: Functions =
            Symbols::of(&module).into_iter().flat_map(Symbols::functions).collect();
        functions.sort_unstable_by_key(|(range, _)| (range.start, range.end));
        functions
    });
    let offset = address.wrapping_sub(module.bias) as u64;
    let before = &functions[..functions.partition_point(|(range, _)| range.start <= offset)];
    match before.last().filter(|(range, _)| range.contains(&offset)) {
        Some((_, symbol)) => readable(symbol),
        None => format!("{}+{offset:#x}", module.file_name()),
    }
}

const UNNAMED: &str = "omp parallel";

/// The name in the source, without parameters.
fn readable(symbol: &str) -> String {
    // Compilers name what they split off a function after it: `solve._omp_fn.0`, `solve.part.1`.
    let symbol = symbol.split('.').next().unwrap_or_default();
    let in_cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol))?.ok()?;
        parsed.demangle_with_options(&options).ok()
    };
    let in_fortran_module = || {
        let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
        Some(format!("{module}::{procedure}"))
    };
    in_cpp().or_else(in_fortran_module).unwrap_or_else(|| {
        let name = match symbol {
            // Older versions of clang call every region's body `.omp_outlined.`.
            "" => UNNAMED,
            "MAIN__" => "main",
            // Fortran adds an underscore to a procedure that is in no module.
            _ => symbol.strip_suffix('_').unwrap_or(symbol),
        };
        name.to_owned()
    })
}

#[test]
fn symbols_read_as_in_the_source() {
    for (symbol, name) in [
        ("solve._omp_fn.0", "solve"),
        ("f._omp_fn.12", "f"),
        ("solve.omp_outlined", "solve"),
        (".omp_outlined..3", "omp parallel"),
        ("MAIN__._omp_fn.1", "main"),
        ("smooth_._omp_fn.0", "smooth"),
        ("__heat_MOD_step._omp_fn.0", "heat::step"),
        ("_ZN4Ring4stepEd._omp_fn.0", "Ring::step"),
        ("_ZL5applyIdEvPT_._omp_fn.0", "apply<double>"),
        ("_Znonsense", "_Znonsense"),
    ] {
        assert_eq!(readable(symbol), name);
    }
}
