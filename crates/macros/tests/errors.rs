//! What the compiler says. `TRYBUILD=overwrite` rewrites the expected messages.

#[test]
fn errors_are_clear_and_point_at_the_users_lines() {
    trybuild::TestCases::new().compile_fail("tests/errors/*.rs");
}
