//! Added to the mutated copy. `MUTANT` is the number that is on, and `MUTANTS_REACHED` a file that
//! gets the number of each switch that is passed.

use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Mutex};

static ACTIVE: LazyLock<Option<usize>> = LazyLock::new(|| env::var("MUTANT").ok()?.parse().ok());
static RECORD: LazyLock<Option<File>> =
    LazyLock::new(|| File::options().append(true).open(env::var_os("MUTANTS_REACHED")?).ok());
static RECORDED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub fn is_on(number: usize) -> bool {
    if let Some(mut record) = RECORD.as_ref()
        && RECORDED.lock().unwrap().insert(number)
    {
        record.write_all(format!("{number}\n").as_bytes()).unwrap();
    }
    *ACTIVE == Some(number)
}
