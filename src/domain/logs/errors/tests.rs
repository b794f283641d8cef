use super::*;

const ROOM: usize = 1400;

/// The failure in the middle of a long job, which also prints the words of one.
fn buried(failure: &str) -> Finding {
    let noise =
        |count| (0..count).map(|number| format!("   Compiling error-chain v0.{number}: 0 failed so far\n"));
    let log: String = noise(500).chain([failure.to_owned()]).chain(noise(2000)).collect();
    find(&log).unwrap()
}

fn find(log: &str) -> Option<Finding> {
    let mut finder = ErrorFinder::default();
    (1..).zip(log.lines()).for_each(|(number, line)| finder.read(number, line.to_owned().into()));
    finder.finish(ROOM)
}

#[track_caller]
fn shows(finding: &Finding, wanted: &[&str]) {
    assert!(!finding.is_tail && finding.excerpt.len() <= ROOM, "{}", finding.excerpt);
    for words in wanted {
        assert!(finding.excerpt.contains(words), "no {words:?} in\n{}", finding.excerpt);
    }
}

#[test]
fn cargo() {
    let build = "error[E0308]: mismatched types\n --> src/fuel.rs:4:18\n  |\n4 |     let x: u8 = \"a\";\n  |            \
                 --   ^^^ expected `u8`, found `&str`\n\nerror: could not compile `rocket` (lib) due to 1 previous error\n";
    let finding = buried(build);
    shows(&finding, &["E0308", "src/fuel.rs:4:18", "expected `u8`"]);
    assert_eq!(finding.first_line, 501);
    let test = "test burns ... FAILED\n\nfailures:\n\n---- burns stdout ----\n\nthread 'burns' (71) panicked at src/lib.rs:9:5:\n\
                assertion `left == right` failed\n  left: 3\n right: 4\n";
    shows(&buried(test), &["src/lib.rs:9:5", "left: 3", "right: 4"]);
}

#[test]
fn go() {
    let test = "=== RUN   TestBurn\n    fuel_test.go:12: got 3, want 4\n--- FAIL: TestBurn (0.00s)\nFAIL\nFAIL\trocket\t0.003s\n";
    shows(&buried(test), &["TestBurn", "got 3, want 4"]);
    shows(&buried("# rocket\n./fuel.go:7:2: undefined: tank\n"), &["undefined: tank"]);
    shows(
        &buried(
            "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nmain.main()\n\t/w/main.go:5\n",
        ),
        &["main.go:5"],
    );
}

#[test]
fn pytest() {
    let test = "____ test_burn ____\n\n    def test_burn():\n>       assert burn() == 4\nE       assert 3 == 4\nE        +  where 3 = burn()\n\n\
                test_fuel.py:5: AssertionError\n=== short test summary info ===\nFAILED test_fuel.py::test_burn - assert 3 == 4\n";
    shows(
        &buried(test),
        &[">       assert burn() == 4", "where 3 = burn()", "test_fuel.py:5", "::test_burn"],
    );
    let crash = "Traceback (most recent call last):\n  File \"fuel.py\", line 2, in <module>\n    import tank\nModuleNotFoundError: No module named 'tank'\n";
    shows(&buried(crash), &["fuel.py\", line 2", "No module named"]);
}

#[test]
fn npm() {
    let test = "FAIL src/fuel.test.js\n  ● fuel › burns\n\n    expect(received).toBe(expected)\n\n    Expected: 4\n    Received: 3\n";
    shows(&buried(test), &["fuel › burns", "Received: 3"]);
    shows(
        &buried("src/fuel.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.\n"),
        &["TS2322"],
    );
    shows(
        &buried("npm error code ERESOLVE\nnpm error ERESOLVE unable to resolve dependency tree\n"),
        &["dependency tree"],
    );
}

#[test]
fn a_shell_step() {
    shows(
        &buried("+ shipit\n/var/run/act/workflow/2.sh: line 2: shipit: command not found\n"),
        &["shipit: command not found"],
    );
    let silent = "the tank is empty\n  ❌  Failure - Main ./check.sh\nexitcode '3': failure\n";
    shows(&buried(silent), &["the tank is empty", "Failure - Main ./check.sh"]);
}

#[test]
fn the_errors_of_a_step_that_passed_are_not_the_cause() {
    let log = "error: expected in this test\n  ✅  Success - Main make test\nthe tank is empty\n  ❌  Failure - Main make ship\n  \
               ✅  Success - Main tidy up\n";
    let finding = find(log).unwrap();
    shows(&finding, &["the tank is empty"]);
    assert!(!finding.excerpt.contains("expected in this test"));
}

#[test]
fn of_thousands_of_errors_the_first_and_the_last_are_shown() {
    let log: String = (0..5000)
        .map(|number| format!("error: number {number};\n{}", "  | a line of context for it\n".repeat(9)))
        .collect();
    shows(&find(&log).unwrap(), &["number 0;", "[line 49991]\nerror: number 4999;"]);
}

#[test]
fn a_log_with_no_sign_gives_its_end() {
    let finding = find(&(0..100).map(|number| format!("step {number}\n")).collect::<String>()).unwrap();
    assert!(finding.is_tail && finding.excerpt.ends_with("step 99\n"));
    assert!(find("\n\n").is_none());
}

#[test]
fn a_line_that_is_cut_among_blanks_says_so() {
    let found = find(&format!("a{}z\n", " ".repeat(2500))).unwrap();
    assert_eq!(found.excerpt, format!("a{}…\n", " ".repeat(LINE_BYTES - 1)));
}
