//! The reference pages say what gst-inspect-1.0 says.

use std::collections::BTreeMap;

use crate::support::*;

/// Those of GstObject, which GStreamer documents.
const INHERITED: [&str; 2] = ["name", "parent"];

/// The text under each property of the element and of its pads.
fn inspect(element: &str) -> BTreeMap<String, String> {
    let text = run(Folder::new().command("gst-inspect-1.0").args(["--no-colors", element]));
    let (mut properties, lines) = (BTreeMap::new(), text.lines().collect::<Vec<_>>());
    let starts = (1..lines.len()).filter(|&index| lines[index].trim().starts_with("flags:"));
    for start in starts {
        let name = lines[start - 1].split(':').next().unwrap().trim();
        let indent = |line: &str| line.len() - line.trim_start().len();
        let body = lines[start..].iter().take_while(|line| indent(line) >= indent(lines[start]));
        let is_of_pad = !lines[..start].contains(&"Element Properties:");
        let name = if is_of_pad { format!("pad {name}") } else { name.to_owned() };
        properties.insert(name, body.copied().collect::<Vec<_>>().join("\n"));
    }
    properties.retain(|name, _| !INHERITED.contains(&name.as_str()));
    properties
}

/// The default and the meaning in each row of the tables of properties.
fn documented(pages: [&str; 2]) -> BTreeMap<String, (String, String)> {
    let text = pages
        .map(|page| std::fs::read_to_string(in_project(&format!("docs/{page}.md"))).unwrap())
        .concat();
    let tables = text
        .split("\n\n")
        .filter(|block| block.starts_with("| Property |") || block.starts_with("| Pad property |"));
    let mut rows = BTreeMap::new();
    for (table, line) in
        tables.flat_map(|table| table.lines().skip(2).map(move |line| (table, line)))
    {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let prefix = if table.starts_with("| Pad") { "pad " } else { "" };
        for name in cells[1].split(", ") {
            let row = (cells[2].trim_matches('`').to_owned(), line.to_owned());
            rows.insert(format!("{prefix}{}", name.trim_matches('`')), row);
        }
    }
    rows
}

#[test]
fn every_property_is_documented_with_its_default_and_its_values() {
    for element in ["smilestyle", "nonnegsynth", "smilepreview"] {
        let (actual, mut rows) = (inspect(element), documented([element, "streams"]));
        rows.retain(|name, _| element != "smilepreview" || !name.starts_with("pad "));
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
    for (element, pad) in
        [("smilestyle", Some("render")), ("nonnegsynth", Some("proposal")), ("smilepreview", None)]
    {
        let (world, render) = (Clip::still(&world), Clip::still(&render));
        let inputs =
            Vec::from_iter([("sink", &world)].into_iter().chain(pad.map(|pad| (pad, &render))));
        for field in play_with_stats(element, &inputs).1[0].fields() {
            assert!((page(element) + &streams).contains(&format!("`{field}`")), "{field}");
        }
    }
}
