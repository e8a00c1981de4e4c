//! The reference pages say what gst-inspect-1.0 says.

use std::collections::BTreeMap;

use crate::support::*;

/// Those of GstObject, GstPad and GstAggregator, which GStreamer documents.
const INHERITED: [&str; 7] = [
    "name",
    "parent",
    "emit-signals",
    "latency",
    "min-upstream-latency",
    "start-time",
    "start-time-selection",
];

/// The text under each property of the element and of its pads.
fn inspect(element: &str) -> BTreeMap<String, String> {
    let text = run(Folder::new().command("gst-inspect-1.0").args(["--no-colors", element]));
    let (mut properties, lines) = (BTreeMap::new(), text.lines().collect::<Vec<_>>());
    let starts = (1..lines.len()).filter(|&index| lines[index].trim().starts_with("flags:"));
    for start in starts {
        let name = lines[start - 1].split(':').next().unwrap().trim();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let body = lines[start..].iter().take_while(|line| indent(line) >= indent(lines[start]));
        properties.insert(name.to_owned(), body.copied().collect::<Vec<_>>().join("\n"));
    }
    properties.retain(|name, _| !INHERITED.contains(&name.as_str()));
    properties
}

/// The default and the meaning in each row of the tables of properties.
fn documented(pages: [&str; 2]) -> BTreeMap<String, (String, String)> {
    let text = pages
        .map(|page| std::fs::read_to_string(in_project(&format!("docs/{page}.md"))).unwrap())
        .concat();
    let tables = text.split("\n\n").filter(|block| block.starts_with("| Property |"));
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        (cells[1].to_owned(), (cells[2].to_owned(), line.to_owned()))
    };
    tables.flat_map(|table| table.lines().skip(2).map(row)).collect()
}

#[test]
fn every_property_is_documented_with_its_default_and_its_values() {
    for element in ["smilestyle", "nonnegsynth"] {
        let (actual, rows) = (inspect(element), documented([element, "streams"]));
        assert_eq!(actual.keys().collect::<Vec<_>>(), rows.keys().collect::<Vec<_>>());
        for (text, (default, row)) in actual.values().zip(rows.values()) {
            let stated = text.split("Default: ").nth(1).and_then(|rest| rest.lines().next());
            let stated = stated.unwrap_or("null").trim().trim_end_matches('"');
            assert_eq!(
                stated.rsplit('"').next().unwrap().replace("null", "none"),
                *default,
                "{row}"
            );
            for value in text.lines().filter_map(|line| line.trim().strip_prefix('(')) {
                let nick = value.split_whitespace().nth(1).unwrap();
                assert!(row.contains(&format!("`{nick}`")), "{nick} is not in {row}");
            }
        }
    }
}

#[test]
fn every_format_and_every_field_of_stats_is_documented() {
    let page =
        |name: &str| std::fs::read_to_string(in_project(&format!("docs/{name}.md"))).unwrap();
    let streams = page("streams");
    for format in all_formats() {
        assert!(streams.split([' ', ',', '\n']).any(|word| word == format.to_str()), "{format}");
    }
    let (world, render) = world_and_render();
    for (element, pad) in [("smilestyle", "render"), ("nonnegsynth", "proposal")] {
        let inputs = [("sink", &Clip::still(&world)), (pad, &Clip::still(&render))];
        for field in play_with_stats(element, &inputs).1[0].fields() {
            assert!((page(element) + &streams).contains(&format!("`{field}`")), "{field}");
        }
    }
}
