//! Finding and checking the models that tests use.

use std::path::Path;
use vss::check::{Checked, Overrides, check};
use vss::ir::Model;

/// The stem and text of each `.vss` file in or below a folder of the package.
pub fn files_in(folder: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(path.to_str().unwrap()));
        } else if path.extension().is_some_and(|extension| extension == "vss") {
            files.push((
                path.file_stem().unwrap().to_str().unwrap().to_owned(),
                std::fs::read_to_string(&path).unwrap(),
            ));
        }
    }
    files.sort();
    files
}

/// The models in a page of the manual.
pub fn code_blocks(page: &str) -> Vec<String> {
    page.split("```vss\n").skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

/// All that `vss check` would say.
pub fn diagnose(text: &str) -> Checked {
    let mut checked =
        check("model.vss", text, &|_| Err(std::io::ErrorKind::NotFound.into()), &Overrides::default());
    match checked.net.clone().map(Model::new) {
        Some(Ok(model)) => {
            checked.diagnostics.extend(vss::lint::warnings(&model, &model.census(1000).unwrap()))
        }
        Some(Err(fault)) => checked.diagnostics.extend(fault.diagnostic()),
        None => {}
    }
    checked
}
