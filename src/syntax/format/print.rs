//! From a plan to text, breaking the lines that are too long.

use super::plan::{Piece, Plan, Role};

const WIDTH: usize = 100;
const INDENT: usize = 2;

pub fn print(mut plan: Plan) -> String {
    loop {
        let (text, lines) = render(&plan);
        let long = lines.iter().filter(|line| line.last().is_some_and(|last| last.end > WIDTH));
        if long.filter(|line| shorten(&mut plan, line)).count() == 0 {
            return text;
        }
    }
}

/// A piece and the columns that it takes, with its comma.
struct Placed {
    piece: usize,
    start: usize,
    end: usize,
}

fn render(plan: &Plan) -> (String, Vec<Vec<Placed>>) {
    let commas = commas(plan);
    let (mut text, mut lines) = (String::new(), Vec::<Vec<Placed>>::new());
    let mut indents = vec![0; plan.pieces.len()];
    let (mut indent, mut column, mut previous) = (0, 0, "");
    for (at, piece) in plan.pieces.iter().enumerate().filter(|(_, piece)| piece.role != Role::Dropped) {
        if piece.starts_line() {
            let inner = piece.anchor.map_or(0, |anchor| indents[anchor] + INDENT);
            indent = if piece.role == Role::Closer { inner - INDENT } else { inner };
            start_line(&mut text, piece, previous, inner, indent);
            column = indent;
            lines.push(Vec::new());
        } else if !piece.tight {
            text.push(' ');
            column += 1;
        }
        let (start, comma) = (column, if commas[at] { "," } else { "" });
        text.extend([piece.text, comma]);
        (column, previous, indents[at]) =
            (column + piece.text.chars().count() + comma.len(), piece.text, indent);
        lines.last_mut().expect("the first piece starts a line").push(Placed {
            piece: at,
            start,
            end: column,
        });
    }
    (text, lines)
}

/// Writes a piece's comments and the line breaks before it.
fn start_line(text: &mut String, piece: &Piece, previous: &str, comment_indent: usize, indent: usize) {
    let mut opens_block = previous == "{";
    let mut go_down = |text: &mut String, may_be_blank: bool, indent: usize| {
        if !text.is_empty() {
            text.push_str(if may_be_blank && !opens_block { "\n\n" } else { "\n" });
        }
        text.extend(std::iter::repeat_n(' ', indent));
        opens_block = false;
    };
    for &(breaks, comment) in &piece.comments {
        match breaks {
            0 if !text.is_empty() => text.push(' '),
            _ => go_down(text, breaks > 1 && matches!(piece.role, Role::Item | Role::Closer), comment_indent),
        }
        text.push_str(comment);
    }
    go_down(text, piece.breaks > 1 && piece.role == Role::Item, indent);
}

/// For each piece, whether a comma follows it.
fn commas(plan: &Plan) -> Vec<bool> {
    let mut commas = vec![false; plan.pieces.len()];
    for group in plan.groups.iter().filter(|group| group.commas) {
        let trailing = group.closer.filter(|&closer| plan.pieces[closer].starts_line());
        for &next in group.starts[1..].iter().chain(&trailing) {
            commas[next - 1 - usize::from(plan.pieces[next - 1].role == Role::Dropped)] = true;
        }
    }
    commas
}

/// Breaks a line at its widest group or, if they lie further out, at its soft places. Tells whether it could.
fn shorten(plan: &mut Plan, line: &[Placed]) -> bool {
    let rest = || line[1..].iter().map(|placed| &plan.pieces[placed.piece]);
    let widest = rest()
        .filter_map(|piece| Some((piece.group?, piece.depth)))
        .max_by_key(|&(group, _)| plan.groups[group].width);
    let soft = rest().filter(|piece| piece.role == Role::Soft).map(|piece| piece.depth).min();
    match (widest, soft) {
        (Some((group, depth)), _) if soft.is_none_or(|soft| depth <= soft) => plan.break_group(group),
        (_, Some(depth)) => fill(plan, line, depth),
        _ => return false,
    }
    true
}

/// Puts as much on each line as fits.
fn fill(plan: &mut Plan, line: &[Placed], depth: usize) {
    let is_stop = |placed: &Placed| {
        plan.pieces[placed.piece].role == Role::Soft && plan.pieces[placed.piece].depth == depth
    };
    let runs: Vec<&[Placed]> = line.chunk_by(|_, next| !is_stop(next)).collect();
    let mut shift = 0;
    for run in &runs[1..] {
        if run[run.len() - 1].end > WIDTH + shift {
            plan.pieces[run[0].piece].breaks = 1;
            shift = run[0].start.saturating_sub(line[0].start + INDENT);
        }
    }
}
