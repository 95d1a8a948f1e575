use super::{Delay, Law, LawError, Random, normal_cdf, normal_quantile};
use statrs::distribution::{self as reference, Continuous, ContinuousCDF, Discrete, DiscreteCDF};

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64) {
    let close = actual == expected || (actual - expected).abs() <= relative * expected.abs();
    assert!(close, "{actual:e} is not {expected:e}");
}

fn delay(law: Result<Law, LawError>) -> Delay {
    Delay::new(law.unwrap()).unwrap()
}

fn delays() -> Vec<Delay> {
    let parts = [(Law::normal(1.0, 2.0), 2.0), (Law::fixed(3.0), 1.0), (Law::uniform(-1.0, 6.0), 1.0)];
    let laws = [
        Law::exponential(0.3),
        Law::normal(150.0, 25.0),
        Law::normal(1.0, 2.0),
        Law::normal(-6.0, 1.0),
        Law::uniform(-1.0, 3.0),
        Law::weibull(16.0, 2.0),
        Law::weibull(3.0, 0.7),
        Law::weibull(100.0, 200.0),
        Law::lognormal(1.0, 0.5),
        Law::gamma(0.6, 2.0),
        Law::gamma(150.0, 1.0),
        Law::triangular(1.0, 2.0, 5.0),
        Law::triangular(-2.0, -2.0, 5.0),
        Law::histogram(&[0.0, 1.0, 2.0, 5.0], &[1.0, 0.0, 3.0]),
        Law::mixture(parts.into_iter().map(|(law, weight)| (law.unwrap(), weight)).collect()),
    ];
    laws.into_iter().map(delay).collect()
}

/// Tanh-sinh quadrature between the law's breaks, up to where its tail is spent.
fn integrate(delay: &Delay, from: f64, f: impl Fn(f64) -> f64) -> f64 {
    let mut cuts = [delay.breaks(), delay.atoms().iter().map(|atom| atom.0).collect()].concat();
    cuts.extend([-1e-9, -0.7, -5.0, -20.0, -70.0].map(|level| delay.age_at_survival(level)));
    cuts.retain(|&cut| cut > from);
    cuts.push(from);
    cuts.sort_by(f64::total_cmp);
    let panel = |ends: &[f64]| {
        let node = |step: i32| {
            let (t, length) = (f64::from(step) / 32.0, ends[1] - ends[0]);
            let u = std::f64::consts::FRAC_PI_2 * t.sinh();
            let weight = length * std::f64::consts::FRAC_PI_4 * t.cosh() / u.cosh().powi(2) / 32.0;
            weight * f(ends[0] + length / (1.0 + (-2.0 * u).exp()))
        };
        (-128..=128).map(node).sum::<f64>()
    };
    cuts.windows(2).filter(|ends| ends[0] < ends[1]).map(panel).sum()
}

#[test]
fn continuous_laws_agree_with_statrs() {
    fn compare(law: Result<Law, LawError>, other: impl Continuous<f64, f64> + ContinuousCDF<f64, f64>) {
        let law = law.unwrap();
        for p in [1e-4, 0.01, 0.2, 0.5, 0.7, 0.99, 0.9999] {
            let x = law.quantile(p);
            assert_close(law.cdf(x), p, 1e-11);
            assert_close(other.cdf(x), p, 1e-9);
            assert_close(law.ln_density(x).exp(), other.pdf(x), 1e-11);
        }
    }
    for a in [0.4, 1.0, 2.5, 14.0, 40.0] {
        for b in [0.3, 1.0, 3.0] {
            compare(Law::exponential(a), reference::Exp::new(a).unwrap());
            compare(Law::normal(a, b), reference::Normal::new(a, b).unwrap());
            compare(Law::lognormal(a, b), reference::LogNormal::new(a, b).unwrap());
            compare(Law::weibull(b, a), reference::Weibull::new(a, b).unwrap());
            compare(Law::gamma(a, b), reference::Gamma::new(a, b).unwrap());
            compare(Law::uniform(-a, b), reference::Uniform::new(-a, b).unwrap());
            compare(Law::triangular(-a, 0.0, b), reference::Triangular::new(-a, b, 0.0).unwrap());
            compare(Law::student_t(a, 0.0, b), reference::StudentsT::new(0.0, b, a).unwrap());
        }
    }
}

#[test]
fn poisson_agrees_with_statrs() {
    for mean in [0.2, 3.0, 40.0, 900.0] {
        let (law, other) = (Law::poisson(mean).unwrap(), reference::Poisson::new(mean).unwrap());
        for count in [0.01, 0.5, 0.99].map(|p| law.quantile(p)) {
            assert_close(law.ln_density(count), other.ln_pmf(count as u64), 1e-11);
            assert_close(law.cdf(count), other.cdf(count as u64), 1e-10);
            assert_eq!(law.ln_density(count + 0.5), f64::NEG_INFINITY);
        }
    }
}

#[test]
fn far_tails_match_closed_forms() {
    let normal = delay(Law::normal(100.0, 1.0));
    for z in [20.0f64, 29.9, 30.1, 100.0, 1e4] {
        let series = (1..12).rev().fold(1.0, |sum, n| 1.0 - f64::from(2 * n - 1) / (z * z) * sum);
        let expected = -0.5 * z * z + (series / z / std::f64::consts::TAU.sqrt()).ln();
        assert_close(normal.ln_survival(100.0 + z), expected, 1e-14);
    }
    assert_close(normal.ln_survival(90.0), -7.619_853_024_160_526e-24, 1e-13);
    for k in [1, 3, 20, 150] {
        let erlang = delay(Law::gamma(f64::from(k), 1.0));
        for x in [1.0, 1.2, 3.0, 20.0].map(|factor| factor * f64::from(k)) {
            let sum = (1..k).rev().fold(1.0, |sum, n| 1.0 + sum * x / f64::from(n));
            assert_close(erlang.ln_survival(x), sum.ln() - x, 1e-13);
        }
    }
    assert_close(delay(Law::gamma(2.0, 1.0)).ln_survival(1e-20), -0.5e-40, 1e-13);
    assert_close(delay(Law::weibull(100.0, 200.0)).ln_survival(100.0), -1.0, 1e-15);
    assert_close(Law::student_t(1.0, 0.0, 1.0).unwrap().cdf(-1e12), 1e-12 / std::f64::consts::PI, 1e-13);
    for p in [1e-250, 1e-30, 1e-5, 0.3] {
        assert_close(normal_cdf(normal_quantile(p)), p, 1e-12);
    }
}

#[test]
fn survival_excess_and_moments_are_integrals_of_the_density() {
    for delay in delays() {
        let survival = |age| delay.ln_survival(age).exp();
        for age in [0.0, delay.quantile(0.1), delay.quantile(0.6), delay.quantile(0.9999)] {
            let atoms: f64 = delay.atoms().iter().filter(|atom| atom.0 > age).map(|atom| atom.1).sum();
            assert_close(survival(age), atoms + integrate(&delay, age, |x| delay.ln_density(x).exp()), 1e-10);
            assert_close(delay.mean_excess(age), integrate(&delay, age, survival), 1e-10);
            let (ln_survival, ln_density) = delay.ln_survival_and_density(age);
            assert_close(ln_survival.exp(), survival(age), 1e-13);
            assert_close(ln_density, delay.ln_density(age), 1e-13);
        }
        assert_close(delay.mean(), delay.mean_excess(0.0), 1e-13);
        let square = integrate(&delay, 0.0, |x| 2.0 * x * survival(x));
        assert_close(delay.sd().powi(2) + delay.mean().powi(2), square, 1e-10);
    }
}

#[test]
fn samples_follow_the_survival_function() {
    const DRAWS: usize = 4000;
    let mut random = Random::new(1, 0);
    for delay in delays() {
        for age in [0.0, delay.quantile(0.5), delay.quantile(0.999)] {
            let ends: Vec<f64> = (0..DRAWS).map(|_| age + delay.sample_remaining(age, &mut random)).collect();
            for share in [0.1f64, 0.5, 0.9] {
                let mark = delay.age_at_survival(delay.ln_survival(age) + share.ln());
                let expected = (delay.ln_survival(mark) - delay.ln_survival(age)).exp();
                let seen = ends.iter().filter(|&&end| end > mark).count() as f64 / DRAWS as f64;
                assert!((seen - expected).abs() < 0.032, "{delay:?} from {age}: {seen} for {expected}");
            }
        }
    }
}

#[test]
fn fixed_and_idle_clocks() {
    let fixed = delay(Law::fixed(2.0));
    assert_eq!((fixed.ln_survival(1.9), fixed.ln_survival(2.0)), (0.0, f64::NEG_INFINITY));
    assert_eq!((fixed.atoms(), fixed.quantile(0.3), fixed.sd()), (&[(2.0, 1.0)][..], 2.0, 0.0));
    let idle = delay(Law::exponential(0.0));
    assert_eq!(idle.ln_survival_and_density(5.0), (0.0, f64::NEG_INFINITY));
    assert_eq!(idle.sample(&mut Random::new(1, 0)), f64::INFINITY);
}

#[test]
fn masses_add_and_outrank_densities() {
    let inflated =
        |law: Result<Law, _>| Law::mixture(vec![(Law::fixed(0.0).unwrap(), 1.0), (law.unwrap(), 3.0)]);
    let counts = inflated(Law::poisson(2.0)).unwrap();
    assert_close(counts.ln_density(0.0).exp(), 0.25 + 0.75 * (-2f64).exp(), 1e-14);
    let amounts = inflated(Law::uniform(0.0, 2.0)).unwrap();
    assert_close(amounts.ln_density(0.0).exp(), 0.25, 1e-14);
    assert_close(amounts.ln_density(1.0).exp(), 0.375, 1e-14);
}

#[test]
fn bad_arguments_are_named() {
    let message = Law::normal(1.0, -2.0).unwrap_err().to_string();
    assert_eq!(message, "`sd` of `normal` must be a finite number above 0, but it is -2");
    assert!(Law::gamma(f64::NAN, 1.0).is_err());
    assert_eq!(Law::choice([(0.0, 0.5), (1.0, 0.25)]), Err(LawError::Sum { sum: 0.75 }));
    assert_eq!(Delay::new(Law::uniform(-2.0, -1.0).unwrap()), Err(LawError::Negative));
}
