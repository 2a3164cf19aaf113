//! Writes the woven text, and notes where each arm ends up.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::ops::Range;

use super::sites::{Function, Shape};
use super::{Loom, MutantId, REACH_LOG, SWITCH, Woven, WovenArm, WovenFunction, iterator, switch_value};

/// The arms of one function, by site.
type ArmsBySite<'a> = BTreeMap<usize, Vec<(MutantId, &'a str)>>;

impl Loom<'_> {
    pub(crate) fn weave(&self, batch: &[MutantId]) -> Woven {
        let mut files = BTreeMap::<&str, BTreeMap<usize, ArmsBySite>>::new();
        for id in batch {
            for arm in &self.arms[id] {
                let sites = files.entry(&arm.file).or_default().entry(arm.function).or_default();
                sites.entry(arm.site).or_default().push((*id, &arm.text));
            }
        }
        let mut woven = Woven::default();
        let mut sites_before = 0;
        for (file, arms) in files {
            let (source, functions) = (&self.sources[file], &self.functions[file]);
            let sites = sites_before..sites_before + arms.values().map(BTreeMap::len).sum::<usize>();
            sites_before = sites.end;
            let mut writer =
                Writer { file, source, copied: 0, text: String::new(), next_site: sites.start, woven: &mut woven };
            let mut module_ends = BTreeSet::new();
            for (function, arms) in &arms {
                let function = &functions[*function];
                writer.close_modules(&mut module_ends, function.start, &sites);
                module_ends.insert(function.module_end);
                writer.function(function, arms);
            }
            writer.close_modules(&mut module_ends, source.len(), &sites);
            writer.copy_to(source.len());
            let text = writer.text;
            woven.files.insert(file.to_owned(), text);
        }
        woven
    }
}

struct Writer<'a> {
    file: &'a str,
    source: &'a str,
    copied: usize,
    text: String,
    next_site: usize,
    woven: &'a mut Woven,
}

impl Writer<'_> {
    fn copy_to(&mut self, offset: usize) {
        self.text += &self.source[self.copied..offset];
        self.copied = offset;
    }

    /// Adds the switch to each module that ends by `offset`.
    fn close_modules(&mut self, module_ends: &mut BTreeSet<usize>, offset: usize, sites: &Range<usize>) {
        for end in module_ends.extract_if(..=offset, |_| true) {
            self.copy_to(end);
            self.text += &switch(sites);
            if self.text.contains("__RedloopSide") {
                self.text += iterator::SIDES;
            }
        }
    }

    fn function(&mut self, function: &Function, arms: &ArmsBySite) {
        self.copy_to(function.start);
        let start = self.text.len();
        self.text += "#[allow(unused, unreachable_code)] ";
        let body_end = function.sites[0].range.end;
        self.sites_up_to(body_end, function, &mut arms.iter().peekable());
        let mutants = BTreeSet::from_iter(arms.values().flatten().map(|(mutant, _)| *mutant)).into_iter().collect();
        self.woven.functions.push(WovenFunction { file: self.file.to_owned(), range: start..self.text.len(), mutants });
    }

    fn sites_up_to<'s>(
        &mut self,
        end: usize,
        function: &Function,
        sites: &mut Peekable<impl Iterator<Item = (&'s usize, &'s Vec<(MutantId, &'s str)>)>>,
    ) {
        while let Some((index, arms)) = sites.next_if(|(index, _)| function.sites[**index].range.end <= end) {
            let site = &function.sites[*index];
            // An early return would leave the enum behind.
            let item = function
                .item_type
                .clone()
                .filter(|_| *index == 0 && !self.source[site.range.clone()].contains("return"));
            let item = item.map(|range| &self.source[range]);
            let brackets = |position| match (item, site.shape) {
                (Some(item), _) => iterator::wrapping(item, position, arms.len()),
                (None, Shape::Statements) => ("{".into(), "}".into()),
                (None, _) => ("(".into(), ")".into()),
            };
            let (open, close) = brackets(0);
            let number = self.next_site;
            self.next_site += 1;
            let values: Vec<_> = arms.iter().map(|(mutant, _)| switch_value(*mutant).to_string()).collect();

            self.copy_to(site.range.start);
            let none_of_these = format!("__on if !::core::matches!(__on, {})", values.join(" | "));
            self.text += &format!(" match __redloop_mutant({number}) {{ {none_of_these} => {open}");
            self.sites_up_to(site.range.end, function, sites);
            self.text += &close;
            for (position, (mutant, text)) in arms.iter().enumerate() {
                let pattern = if position + 1 == arms.len() { "_" } else { &values[position] };
                self.text += &format!(", {pattern} => ");
                let (start, (open, close)) = (self.text.len(), brackets(position + 1));
                self.text += &format!("{open}{text}{close}");
                self.woven.sites.entry(*mutant).or_default().push(number);
                self.woven.arms.push(WovenArm {
                    file: self.file.to_owned(),
                    range: start..self.text.len(),
                    mutant: *mutant,
                    has_fixed_type: *index == 0,
                    in_opaque_function: !function.has_plain_return_type && item.is_none(),
                });
            }
            self.text += " }";
        }
        self.copy_to(end);
    }
}

/// The function that woven sites call. Each module gets its own, so no crate root or manifest has to change.
fn switch(sites: &Range<usize>) -> String {
    let (first, count) = (sites.start, sites.len());
    format!(
        r#"
#[allow(warnings, unused, unused_extern_crates, unused_qualifications, unused_results)]
fn __redloop_mutant(site: usize) -> usize {{
    extern crate std;
    use std::sync::atomic::{{AtomicBool, Ordering}};
    static ON: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    static REACHED: [AtomicBool; {count}] = [const {{ AtomicBool::new(false) }}; {count}];
    if !REACHED[site - {first}].swap(true, Ordering::Relaxed) {{
        std::env::var_os("{REACH_LOG}")
            .and_then(|path| std::fs::OpenOptions::new().append(true).open(path).ok())
            .map(|mut log| std::io::Write::write_all(&mut log, std::format!("{{}}\n", site).as_bytes()));
    }}
    *ON.get_or_init(|| std::env::var("{SWITCH}").ok().and_then(|on| on.parse().ok()).unwrap_or(0))
}}
"#
    )
}
