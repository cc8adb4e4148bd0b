//! Numbers as people read them.

/// Five columns follow the decimal point in any unit, so a right-aligned column lines up.
pub fn time(nanos: u128) -> String {
    let nanos = nanos as f64;
    // Each bound is where rounding would first show one digit too many.
    match nanos {
        ..1e3 => format!("{nanos} ns"),
        ..999_995.0 => format!("{:.2} µs", nanos / 1e3),
        ..999_995e3 => format!("{:.2} ms", nanos / 1e6),
        ..99_999_995e5 => format!("{:.3} s", nanos / 1e9),
        _ => format!("{:.3} h", nanos / 3600e9),
    }
}

pub fn count(count: u64) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// As in "1 thread" and "1,000 threads".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// As in "thread 1", or "thread 1 of rank 3".
pub fn thread(rank: Option<u32>, thread: u32) -> String {
    format!("thread {thread}{}", rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default())
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// A change in percent. One past a million is capped: it only says that the old time was next to 0.
pub fn change(percent: f64) -> String {
    const LARGEST: f64 = 1e6;
    let rounded = (percent * 10.0).round() / 10.0 + 0.0;
    if percent > LARGEST { format!(">+{LARGEST}%") } else { format!("{rounded:+.1}%") }
}

pub fn rate(rate: f64) -> String {
    match rate {
        0.095..1e6 => format!("{rate:.2}"),
        0.00095..0.095 => format!("{rate:.4}"),
        _ => format!("{rate:.2e}"),
    }
}

/// Two fractions as one bar of up to ten columns: a full part, and then a pale one. A bar that has
/// no pale part ends in steps of an eighth of a column.
pub fn bar([full, pale]: [f64; 2]) -> String {
    let steps = |fraction: f64, of: f64| (fraction.clamp(0.0, 1.0) * of).round() as usize;
    if steps(pale, 10.0) > 0 {
        return format!("{:░<1$}", "█".repeat(steps(full, 10.0)), steps(full + pale, 10.0));
    }
    let eighths = steps(full, 80.0);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub fn bytes(bytes: f64) -> String {
    match bytes / f64::from(1 << 20) {
        mebibytes @ ..1023.95 => format!("{mebibytes:.1} MiB"),
        mebibytes => format!("{:.2} GiB", mebibytes / 1024.0),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_that_rounds_up_takes_the_next_unit() {
        let times =
            [999, 1_000, 999_994, 999_995, 999_995_000, 9_999_994_000_000, 36_000_000_000_000];
        let texts =
            ["999 ns", "1.00 µs", "999.99 µs", "1.00 ms", "1.000 s", "9999.994 s", "10.000 h"];
        assert_eq!(times.map(super::time), texts);
    }

    #[test]
    fn a_change_has_no_negative_zero_and_no_endless_digits() {
        assert_eq!([-0.01, -12.34, 2e20].map(super::change), ["+0.0%", "-12.3%", ">+1000000%"]);
    }

    #[test]
    fn counts_are_grouped_in_threes() {
        let texts = ["0", "999", "1,000", "123,456", "18,446,744,073,709,551,615"];
        assert_eq!([0, 999, 1000, 123_456, u64::MAX].map(super::count), texts);
    }
}
