//! Sums by number, which come out in the order in which they were begun.

#[derive(Default)]
pub struct Tally {
    sums: Vec<f64>,
    begun: Vec<u32>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, number: u32, amount: f64) {
        let index = number as usize;
        if amount <= 0.0 {
            return;
        }
        if index >= self.sums.len() {
            self.sums.resize(index + 1, 0.0);
        }
        if self.sums[index] == 0.0 {
            self.begun.push(number);
        }
        self.sums[index] += amount;
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, f64)> {
        self.begun.iter().map(|&number| (number, self.sums[number as usize]))
    }

    pub fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.begun.drain(..).map(|number| (number, std::mem::take(&mut self.sums[number as usize])))
    }
}
