//! Matching the arguments of a call to its parameters.

use super::checker::{Checker, Lowered, all};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::syntax::{Argument, Expression, Parameter};

/// A call as it is written.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Argument],
    pub span: Span,
}

impl<'a> Checker<'a> {
    /// The argument for each of `names`, all of which are required.
    pub fn match_all(&mut self, call: Call<'a>, names: &[&str]) -> Lowered<Vec<&'a Argument>> {
        Ok(self.match_arguments(call, names, |_| false)?.into_iter().flatten().collect())
    }

    /// The value of each parameter, and whether that is its default.
    pub fn match_parameters(
        &mut self,
        call: Call<'a>,
        parameters: &'a [Parameter],
    ) -> Lowered<Vec<(&'a Expression, bool)>> {
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.text.as_str()).collect();
        let given = self.match_arguments(call, &names, |at| parameters[at].default.is_some())?;
        let values = given.into_iter().zip(parameters).filter_map(|(argument, parameter)| match argument {
            Some(argument) => Some((&argument.value, false)),
            None => parameter.default.as_ref().map(|default| (default, true)),
        });
        Ok(values.collect())
    }

    fn match_arguments(
        &mut self,
        call: Call<'a>,
        names: &[&str],
        optional: impl Fn(usize) -> bool,
    ) -> Lowered<Vec<Option<&'a Argument>>> {
        self.spend(names.len() * (1 + call.arguments.len() / 8))?;
        let mut given = vec![None; names.len()];
        all(call.arguments.iter().enumerate().map(|(position, argument)| {
            let at = self.position_of(call, names, position)?;
            if given[at].replace(argument).is_some() {
                let mistake = Diagnostic::new(
                    Code::Arguments,
                    argument.value.span,
                    format!("`{}` is given twice", names[at]),
                );
                return self.fail(mistake.help("name each argument once"));
            }
            Ok(())
        }))?;
        let missing: Vec<&str> =
            (0..names.len()).filter(|&at| given[at].is_none() && !optional(at)).map(|at| names[at]).collect();
        if let Some(first) = missing.first() {
            let message = format!("`{}` lacks {}", call.name, quoted_list(&missing, "and"));
            return self.fail(
                Diagnostic::new(Code::Arguments, call.span, message)
                    .help(format!("add `{first}: ...` to the arguments")),
            );
        }
        Ok(given)
    }

    fn position_of(&mut self, call: Call, names: &[&str], position: usize) -> Lowered<usize> {
        let argument = &call.arguments[position];
        let found = match &argument.label {
            Some(label) => names.iter().position(|name| *name == label.text),
            None => Some(position).filter(|&position| position < names.len()),
        };
        found.ok_or_else(|| {
            let takes = if names.is_empty() {
                "it takes none".to_owned()
            } else {
                format!("it takes {}", quoted_list(names, "and"))
            };
            self.report(match &argument.label {
                Some(label) => Diagnostic::new(
                    Code::Arguments,
                    label.span,
                    format!("`{}` has no argument `{}`", call.name, label.text),
                )
                .help(takes)
                .suggest(&label.text, names.iter().copied()),
                None => Diagnostic::new(
                    Code::Arguments,
                    argument.value.span,
                    format!("`{}` has too many arguments", call.name),
                )
                .help(takes),
            })
        })
    }
}
