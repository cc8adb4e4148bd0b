//! The headers and the Fortran modules say what the Rust says.

use timeprofile::bindings::{Status, kinds};

const RUST: [&str; 5] = [
    include_str!("../src/on_behalf.rs"),
    include_str!("../src/by_thread.rs"),
    include_str!("../src/run.rs"),
    include_str!("../src/profiles.rs"),
    include_str!("../src/regions.rs"),
];
const C: &str = include_str!("../include/timeprofile.h");
const CPP: &str = include_str!("../include/timeprofile.hpp");
const FORTRAN: &str = include_str!("../fortran/timeprofile.f90");
const FORTRAN_C: &str = include_str!("../fortran/timeprofile_c.f90");

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("no {start}")).1;
    rest.split_once(end).unwrap_or_else(|| panic!("no {end} after {start}")).0
}

/// Without comments, which here all last to the end of their line.
fn words(text: &str) -> Vec<&str> {
    let code = text.lines().filter_map(|line| line.split('/').next());
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    code.flat_map(|line| line.split(is_gap)).filter(|word| !word.is_empty()).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A type in C, and as an argument in Fortran.
fn translated(rust: &str) -> (String, &'static str) {
    let (int, int64, pointer) =
        ("integer(c_int),value", "integer(c_int64_t),value", "type(c_ptr),value");
    let (c, fortran) = match rust {
        "" => ("void", ""),
        "c_int" => ("int", int),
        "tp_status" => (rust, int),
        "i64" => ("int64_t", int64),
        "u64" => ("uint64_t", int64),
        "f64" => ("double", "real(c_double),value"),
        "*mutc_void" => ("void*", pointer),
        "*constc_char" => ("constchar*", pointer),
        "Out" => ("tp_figures*", "type(tp_figures),intent(out)"),
        "Option<&tp_group>" => ("consttp_group*", "type(tp_group),intent(in)"),
        "tp_state" => (rust, pointer),
        "tp_text" => (rust, "type(tp_text),value"),
        "tp_wait" => (rust, "type(c_funptr),value"),
        "tp_place" | "tp_scope" | "tp_guard" | "tp_span" => (rust, int64),
        handle => return (format!("{handle}*"), pointer),
    };
    (c.to_owned(), fortran)
}

#[test]
fn each_function_has_its_arguments_and_result_in_c_and_fortran() {
    let (rust, c) = (squeezed(&RUST.concat()), squeezed(C));
    let functions: Vec<_> = rust.split("extern\"C\"fn").skip(1).collect();
    assert_eq!(functions.len(), C.matches("\nTP_API ").count());
    for function in functions {
        let (name, result) = (function.split('(').next().unwrap(), between(function, ")", "{"));
        let (c_result, fortran_result) = translated(result.trim_start_matches("->"));
        let arguments: Vec<_> =
            between(function, "(", ")").split(',').filter_map(|one| one.split_once(':')).collect();
        let list: Vec<_> = arguments.iter().map(|(name, of)| translated(of).0 + name).collect();
        let list = if list.is_empty() { "void".to_owned() } else { list.join(",") };
        assert!(c.contains(&format!("TP_API{c_result}{name}({list})")), "{name} in C");

        // Only C++ has a use for spans, and only the hooks for the calls on a program's behalf.
        // Fortran cannot read a thread-local of C.
        if !name.contains("span") && !name.ends_with("_by") && !RUST[0].contains(name) {
            let mut blocks =
                between(FORTRAN_C, "  interface\n", "end interface").split("end function");
            let block = blocks.find(|block| words(block).contains(&name)).expect(name);
            let lines: Vec<_> = block.trim().lines().map(squeezed).collect();
            let names: Vec<_> = arguments.iter().map(|(name, _)| *name).collect();
            let head = format!("{}function", fortran_result.split(',').next().unwrap());
            assert!(lines[0].starts_with(&head), "the result of {name}");
            assert!(lines[0].contains(&format!("({})bind", names.join(","))), "{name} in Fortran");
            for (argument, of) in arguments {
                let mut declarations = lines.iter().filter_map(|line| line.split_once("::"));
                let found = declarations.find(|(_, names)| words(names).contains(&argument));
                assert_eq!(found.map(|(of, _)| of), Some(translated(of).1), "{argument} of {name}");
            }
        }
    }
}

#[test]
fn structures_have_their_fields_in_one_order() {
    let sources = [
        ("tp_figures", include_str!("../src/figures.rs")),
        ("tp_group", include_str!("../src/group_type.rs")),
    ];
    for (name, rust) in sources {
        let lines = between(rust, &format!("struct {name} {{\n"), "}").lines();
        let fields: Vec<_> =
            lines.map(|line| words(line.trim().trim_start_matches("pub "))[0]).collect();
        let c = between(C, &format!("struct {name} {{\n"), "}").lines();
        let c = c.flat_map(|line| words(line.split(")(").next().unwrap()).split_off(1));
        assert_eq!(c.collect::<Vec<_>>(), fields);
        let fortran = between(FORTRAN_C, &format!(":: {name}\n"), "  end type").lines();
        let fortran = fortran.flat_map(|line| line.split_once("::").unwrap().1.split(','));
        assert_eq!(fortran.map(|field| words(field)[0]).collect::<Vec<_>>(), fields);
    }
}

#[test]
fn codes_have_the_same_numbers() {
    let codes: Vec<_> = Status::NAMES.iter().map(|name| format!("TP_{name}")).collect();
    assert_eq!(words(between(C, "tp_status;\nenum {", "}")), codes);
    assert_eq!(words(between(FORTRAN, "enumerator ::", "end enum")), codes);
}

#[test]
fn kinds_have_the_same_numbers() {
    let plain =
        |word: &str| word.replace("TP_", "").replace("_KIND", "").replace('_', "").to_lowercase();
    let kinds: Vec<_> = kinds::built_in().map(plain).collect();
    let total = format!("= {}", kinds::TOTAL);
    for list in
        [between(C, &total, "}"), between(CPP, &total, "}"), between(FORTRAN, &total, "end enum")]
    {
        let listed = words(list).into_iter().filter(|&word| word != "enumerator").map(plain);
        assert_eq!(listed.collect::<Vec<_>>(), kinds);
    }
}
