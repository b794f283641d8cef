//! What a process has used, from `/proc`.

use std::error::Error;
use std::fs;

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// User and system time together, in hundredths of a second.
pub fn processor_ticks(process: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    stat.split(' ').skip(13).take(2).map(|ticks| Ok(ticks.parse::<f64>()?)).sum()
}

pub fn peak_bytes(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
