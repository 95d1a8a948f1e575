use super::{Field, Point, Solver, System, Trouble};
use crate::expr::{Binary, Expr, Leaf, Table, Unary};
use crate::net::{Distribution, Name, Net, Var};

const X: Expr = Expr::Leaf(Leaf::Var(0));
const Y: Expr = Expr::Leaf(Leaf::Var(1));
const NOW: Expr = Expr::Leaf(Leaf::Now);

fn with(op: Binary, left: Expr, right: f64) -> Expr {
    Expr::binary(op, left, Expr::Number(right))
}

fn field(rates: &[Expr], guard: Expr, start: &[f64]) -> (Field, Point) {
    let var = |rate: &Expr| Var {
        name: Name::default(),
        start: Distribution::Choice(Vec::new()),
        rate: Some(rate.clone()),
    };
    let mut system = System::new(&Net { vars: rates.iter().map(var).collect(), ..Net::default() });
    let guard = system.smooth(&guard);
    let mut values = start.to_vec();
    values.resize(system.size(), 0.0);
    (Field::new(&system, &[], &[guard], &[]), Point { now: 0.0, values })
}

/// The times of the crossings, and the point at the end.
fn follow(rates: &[Expr], guard: Expr, start: &[f64], until: f64) -> Result<(Vec<f64>, Point), Trouble> {
    let ((field, mut point), mut solver) = (field(rates, guard, start), Solver::new(1e-9, 100_000));
    let mut crossings = Vec::new();
    while point.now < until {
        solver.set_switches(&field, &mut point, &[]);
        crossings.extend(solver.advance(&field, &mut point, &[], until)?.map(|_| point.now));
        assert!(crossings.len() < 100);
    }
    Ok((crossings, point))
}

#[track_caller]
fn assert_near(actual: &[f64], expected: &[f64], within: f64) {
    let near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within);
    assert!(near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

#[test]
fn an_oscillator_crosses_where_the_cosine_does() {
    let rates = [Y, Expr::unary(Unary::Neg, X)];
    for height in [0.5f64, 0.99999] {
        let (crossings, end) = follow(&rates, with(Binary::Gt, X, height), &[1.0, 0.0], 10.0).unwrap();
        let (angle, turn) = (height.acos(), std::f64::consts::TAU);
        assert_near(&crossings, &[angle, turn - angle, turn + angle], 1e-5);
        assert_near(&end.values[..2], &[10f64.cos(), -10f64.sin()], 1e-7);
    }
}

#[test]
fn guards_on_the_time_alone_miss_no_window() {
    let shifts = with(Binary::Lt, with(Binary::Rem, NOW, 24.0), 7.0);
    assert_near(&follow(&[], shifts, &[], 60.0).unwrap().0, &[7.0, 24.0, 31.0, 48.0, 55.0], 1e-9);
    let blip = with(Binary::Lt, with(Binary::Pow, with(Binary::Sub, NOW, 333.0), 2.0), 1.0);
    assert_near(&follow(&[], blip, &[], 1000.0).unwrap().0, &[332.0, 334.0], 1e-8);
    let waves = with(Binary::Gt, Expr::unary(Unary::Sin, NOW), 0.9);
    assert_eq!(follow(&[], waves, &[], 100.0).unwrap().0.len(), 32);
}

#[test]
fn a_tank_drains_to_the_edge_of_its_square_root() {
    let outflow = Expr::unary(Unary::Neg, Expr::unary(Unary::Sqrt, X));
    let rate = Expr::choose(with(Binary::Gt, X, 0.0), outflow, Expr::Number(0.0));
    let (crossings, end) = follow(&[rate], Expr::TRUE, &[4.0], 9.0).unwrap();
    assert_near(&[crossings[0], end.values[0]], &[4.0, 0.0], 1e-3);
}

#[test]
fn a_blow_up_is_reported_at_its_time() {
    let trouble = follow(&[with(Binary::Pow, X, 2.0)], Expr::TRUE, &[0.5], 9.0).unwrap_err();
    assert_eq!((trouble.cause, trouble.culprit), (super::trouble::Cause::BlowUp, Some(Leaf::Var(0))));
    assert_near(&[trouble.time], &[2.0], 1e-6);
}

#[test]
fn points_are_carried_each_for_its_own_time() {
    let (field, point) = field(&[Expr::unary(Unary::Neg, X)], Expr::TRUE, &[1.0]);
    let (mut points, durations) = (vec![point; 3], [2.0, 0.0, -0.5]);
    Solver::new(1e-9, 1000).carry(&field, &mut points, &[], &durations).unwrap();
    let ends: Vec<f64> = points.iter().map(|point| point.values[0]).collect();
    // The last goes forwards by a half, and then back along its tangent by twice that.
    assert_near(&ends, &[(-2.0_f64).exp(), 1.0, 2.0 * (-0.5_f64).exp()], 1e-8);
}

/// Two triangles, a bell, a dome and a box around 51, each of height 1, with its area and its width at half height.
fn pulses(x: Expr) -> [(Expr, f64, f64); 5] {
    use std::f64::consts::{LN_2, PI};
    let off = with(Binary::Sub, x.clone(), 51.0);
    let one_less = |expr| Expr::binary(Binary::Sub, Expr::TRUE, expr);
    let square = Expr::binary(Binary::Mul, off.clone(), off.clone());
    let rise = |at: f64| {
        let growth = Expr::unary(Unary::Exp, with(Binary::Mul, with(Binary::Sub, x.clone(), at), -40.0));
        Expr::binary(Binary::Div, Expr::TRUE, with(Binary::Add, growth, 1.0))
    };
    let table = Table { name: "f".into(), points: vec![(50.0, 0.0), (51.0, 1.0), (52.0, 0.0)] };
    [
        (with(Binary::Max, one_less(Expr::unary(Unary::Abs, off)), 0.0), 1.0, 1.0),
        (Expr::lookup(table.into(), x.clone()), 1.0, 1.0),
        (Expr::unary(Unary::Exp, Expr::unary(Unary::Neg, square.clone())), PI.sqrt(), 2.0 * LN_2.sqrt()),
        (Expr::unary(Unary::Sqrt, with(Binary::Max, one_less(square), 0.0)), PI / 2.0, 3f64.sqrt()),
        (Expr::binary(Binary::Sub, rise(50.0), rise(52.0)), 2.0, 2.0),
    ]
}

#[test]
fn no_pulse_in_a_rate_is_stepped_over() {
    for (pulse, area, _) in [NOW, X].into_iter().flat_map(pulses) {
        for background in [0.0, 1.0] {
            let rates = [Expr::TRUE, with(Binary::Add, pulse.clone(), background)];
            let end = follow(&rates, Expr::TRUE, &[0.0, 0.0], 1000.0).unwrap().1;
            assert_near(&[end.values[1]], &[area + 1000.0 * background], 1e-5);

            let (field, point) = field(&rates, Expr::TRUE, &[0.0, 0.0]);
            let mut points = vec![point; 2];
            Solver::new(1e-9, 10_000).carry(&field, &mut points, &[], &[10.0, 1000.0]).unwrap();
            let ends = [points[0].values[1], points[1].values[1]];
            assert_near(&ends, &[10.0 * background, area + 1000.0 * background], 1e-5);
        }
    }
}

#[test]
fn no_pulse_in_a_guard_is_stepped_over() {
    for (pulse, _, width) in pulses(X) {
        let crossings = follow(&[Expr::TRUE], with(Binary::Gt, pulse, 0.5), &[0.0], 1e6).unwrap().0;
        assert_near(&crossings, &[51.0 - width / 2.0, 51.0 + width / 2.0], 1e-6);
    }
}

#[test]
fn a_polynomial_hides_no_crossing() {
    let off = with(Binary::Sub, NOW, 51.0);
    let well = with(Binary::Lt, with(Binary::Pow, off.clone(), 4.0), 1.0);
    assert_near(&follow(&[], well, &[], 1000.0).unwrap().0, &[50.0, 52.0], 1e-6);
    let rate = with(Binary::Mul, with(Binary::Pow, off, 3.0), 4.0);
    let crossings = follow(&[rate], with(Binary::Lt, X, 1.0), &[51f64.powi(4)], 1000.0).unwrap().0;
    assert_near(&crossings, &[50.0, 52.0], 1e-6);
}
