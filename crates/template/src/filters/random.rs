//! Random choices. With a seed they are Python's, so that a host keeps its cron minute when the tool changes.

use fleetplay_value::{Error, Result, Value};
use num_bigint::{BigInt, BigUint};
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::{Arguments, Table, items, limits, strings};

pub const FILTERS: Table = &[("random", random), ("shuffle", shuffle)];

pub enum Random {
    Seeded(Box<Mt>),
    /// Fit for passwords.
    Unpredictable,
}

impl Random {
    pub fn new(seed: Option<&Value>) -> Result<Self> {
        let number = match seed {
            None => return Ok(Self::Unpredictable),
            Some(Value::Str(text)) => {
                BigUint::from_bytes_be(&[text.as_bytes(), &Sha512::digest(text.as_bytes())].concat())
            }
            Some(seed) => {
                let whole =
                    seed.to_big().or_else(|| BigInt::from_f64(seed.number().filter(|seed| seed.fract() == 0.0)?));
                whole.ok_or_else(|| Error::new("the seed must be a string or a whole number"))?.into_parts().1
            }
        };
        let key = if number.is_zero() { vec![0] } else { number.to_u32_digits() };
        Ok(Self::Seeded(Box::new(Mt::new_with_key(key))))
    }

    fn word(&mut self) -> u32 {
        match self {
            Self::Seeded(twister) => twister.next_u32(),
            Self::Unpredictable => rand::random(),
        }
    }

    /// Draws as many bits as `bound` has until they fall below it, as Python does. `bound` must be above 0.
    pub fn below(&mut self, bound: &BigUint) -> BigUint {
        loop {
            let words =
                (0..bound.bits()).step_by(32).map(|drawn| self.word() >> 32_u64.saturating_sub(bound.bits() - drawn));
            let number = BigUint::new(words.collect());
            if number < *bound {
                return number;
            }
        }
    }

    fn index(&mut self, count: usize) -> usize {
        self.below(&count.into()).to_usize().unwrap_or(0)
    }

    pub fn choice<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        if items.is_empty() { None } else { items.get(self.index(items.len())) }
    }

    /// `length` characters drawn from `letters`.
    pub fn text(&mut self, letters: &str, length: usize) -> String {
        let letters: Vec<char> = letters.chars().collect();
        (0..length).filter_map(|_| self.choice(&letters)).collect()
    }
}

fn random(input: &Value, args: &Arguments) -> Result<Value> {
    let [start, step, seed] = args.bind(["start", "step", "seed"])?;
    let mut random = Random::new(seed.value())?;
    let Some(end) = input.to_big() else {
        if !matches!(input, Value::List(_) | Value::Str(_)) {
            return Err(Error::new("random can only be used on sequences and integers"));
        }
        if start.truth_or(false) || step.truth_or(false) {
            return Err(Error::new("start and step can only be used with integer values"));
        }
        return random
            .choice(&items::iterate(input)?)
            .cloned()
            .ok_or_else(|| Error::new("Cannot choose from an empty sequence"));
    };
    let (start, step) = (start.int_or(0)?, BigInt::from(step.int()?.filter(|step| *step != 0).unwrap_or(1)));
    let count = (end - start + &step - step.signum()) / &step;
    if !count.is_positive() {
        return Err(Error::new("the range to choose from is empty"));
    }
    Ok((BigInt::from(random.below(count.magnitude())) * step + start).into())
}

fn shuffle(input: &Value, args: &Arguments) -> Result<Value> {
    let [seed] = args.bind(["seed"])?;
    // Ansible hands back what it cannot shuffle.
    let Ok(mut items) = items::iterate(input).map(|items| items.into_owned()) else { return Ok(input.clone()) };
    let mut random = Random::new(seed.value().filter(|seed| seed.is_truthy()))?;
    for last in (1..items.len()).rev() {
        items.swap(last, random.index(last + 1));
    }
    Ok(items.into())
}

/// Jinja's `lipsum()`: paragraphs of filler.
pub fn lipsum(args: &Arguments) -> Result<String> {
    const WORDS: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut \
        labore et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip";
    const WORDS_IN_A_SENTENCE: usize = 12;
    let [count, html, least, most] = args.bind(["n", "html", "min", "max"])?;
    let size = |number: i64| limits::items(usize::try_from(number).unwrap_or(0));
    let (count, least, most) = (size(count.int_or(5)?)?, size(least.int_or(20)?)?, size(most.int_or(100)?)?);
    if most <= least {
        return Err(Error::new("`max` must be above `min`"));
    }
    limits::items(count.checked_mul(most))?;
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), Random::Unpredictable);
    let mut paragraph = || {
        let length = least + random.index(most - least);
        let chosen: Vec<&str> = (0..length).filter_map(|_| random.choice(&words).copied()).collect();
        let sentences = chosen.chunks(WORDS_IN_A_SENTENCE).map(|words| strings::capitalize(&words.join(" ")) + ".");
        sentences.collect::<Vec<_>>().join(" ")
    };
    Ok(match html.truth_or(true) {
        true => (0..count).map(|_| format!("<p>{}</p>", paragraph())).collect::<Vec<_>>().join("\n"),
        false => (0..count).map(|_| paragraph()).collect::<Vec<_>>().join("\n\n"),
    })
}
