//! Every tool through every interface at two sizes, as a table with the costliest first.

use std::collections::BTreeMap;

use vbcdx_forgejo::domain::catalog;

use crate::inputs::Inputs;
use crate::meter::{Interface, Sample, Samples};
use crate::process::median;
use crate::tour;

const SCALES: [usize; 2] = [1, 10];

pub async fn every_tool(program: &str, inputs: &mut Inputs) {
    let mut runs = BTreeMap::<(Interface, usize), Samples>::new();
    for interface in [Interface::Stdio, Interface::Http, Interface::Cli, Interface::Distant] {
        for scale in SCALES {
            runs.insert((interface, scale), tour::run(program, interface, scale, inputs).await);
        }
    }
    let figure = |tool: &str, interface, scale, of: fn(&Sample) -> f64| {
        Some(median(runs[&(interface, scale)].get(tool)?.iter().map(of).collect()))
    };
    let cpu = |sample: &Sample| sample.cpu.as_secs_f64() * 1e6;
    let mut tools: Vec<_> = catalog::entries().iter().map(|entry| entry.spec.name).collect();
    tools.sort_by_key(|tool| {
        let cost =
            figure(tool, Interface::Stdio, 10, cpu).unwrap_or_else(|| panic!("the tour leaves out {tool}"));
        std::cmp::Reverse(cost as u64)
    });

    println!("Each cell is the usual size / ten times that.\n");
    println!(
        "| Tool | CPU on stdio, µs | On HTTP | On the command line | Requests | Round trips | Text, bytes |"
    );
    println!("|---|---|---|---|---|---|---|");
    for tool in tools {
        let cell = |interface, of| {
            let shown = |scale| {
                figure(tool, interface, scale, of).map_or("-".to_owned(), |figure| format!("{figure:.0}"))
            };
            SCALES.map(shown).join(" / ")
        };
        let cells = [
            cell(Interface::Stdio, cpu),
            cell(Interface::Http, cpu),
            cell(Interface::Cli, cpu),
            cell(Interface::Stdio, |sample| sample.requests as f64),
            cell(Interface::Distant, |sample| sample.round_trips as f64),
            cell(Interface::Stdio, |sample| sample.text_bytes as f64),
        ];
        println!("| `{tool}` | {} |", cells.join(" | "));
    }
}
