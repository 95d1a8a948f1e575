//! Bayes' rule over candidate models.

/// The probability of each candidate from its log-likelihood (`None` if the log is impossible) and its
/// prior. All are zero if no candidate is possible.
pub fn posterior(candidates: &[(Option<f64>, f64)]) -> Vec<f64> {
    let ln_weights = candidates.iter().map(|(ln, prior)| ln.map_or(f64::NEG_INFINITY, |ln| ln + prior.ln()));
    let largest = ln_weights.clone().fold(f64::MIN, f64::max);
    let weights = ln_weights.map(|ln| (ln - largest).exp());
    let total = weights.clone().sum::<f64>().max(1.0);
    weights.map(|weight| weight / total).collect()
}
