//! A set of integers that keeps them where Python's would. A list of ports in a file must not change with the tool.

use fleetplay_value::Value;

const LEAST_SLOTS: usize = 8;
const NEIGHBOURS: usize = 9;

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Free,
    Vacated,
    Holds(i64),
}

pub struct Integers {
    slots: Vec<Slot>,
    count: usize,
    /// With the vacated ones.
    touched: usize,
}

impl Integers {
    fn new() -> Self {
        Self { slots: vec![Slot::Free; LEAST_SLOTS], count: 0, touched: 0 }
    }

    /// `None` unless every item is an integer.
    pub fn of(items: &[Value]) -> Option<Self> {
        items.iter().map(|item| if let Value::Int(number) = item { Some(*number) } else { None }).collect()
    }

    pub fn numbers(&self) -> impl Iterator<Item = i64> {
        self.slots.iter().filter_map(|slot| if let Slot::Holds(number) = slot { Some(*number) } else { None })
    }

    /// The slot that holds the number, or else the one that it would take.
    fn place(&self, number: i64) -> usize {
        let hash = number % ((1 << 61) - 1);
        let mut unused_bits = (if hash == -1 { -2 } else { hash }) as usize;
        let (last, mut vacated) = (self.slots.len() - 1, None);
        let mut start = unused_bits & last;
        loop {
            for at in start..=if start + NEIGHBOURS <= last { start + NEIGHBOURS } else { start } {
                match self.slots[at] {
                    Slot::Free => return vacated.unwrap_or(at),
                    Slot::Vacated => vacated = Some(at),
                    Slot::Holds(held) if held == number => return at,
                    Slot::Holds(_) => {}
                }
            }
            unused_bits >>= 5;
            start = (start * 5 + 1).wrapping_add(unused_bits) & last;
        }
    }

    fn contains(&self, number: i64) -> bool {
        self.slots[self.place(number)] == Slot::Holds(number)
    }

    fn is_crowded_with(&self, more: usize) -> bool {
        (self.touched + more) * 5 >= (self.slots.len() - 1) * 3
    }

    fn insert(&mut self, number: i64) {
        let at = self.place(number);
        let before = std::mem::replace(&mut self.slots[at], Slot::Holds(number));
        self.count += usize::from(before != Slot::Holds(number));
        self.touched += usize::from(before == Slot::Free);
        if before == Slot::Free && self.is_crowded_with(0) {
            self.make_room();
        }
    }

    /// Says whether it was there.
    fn remove(&mut self, number: i64) -> bool {
        let at = self.place(number);
        let is_there = self.slots[at] == Slot::Holds(number);
        if is_there {
            (self.slots[at], self.count) = (Slot::Vacated, self.count - 1);
        }
        is_there
    }

    fn make_room(&mut self) {
        self.rebuild(self.count * if self.count > 50_000 { 2 } else { 4 });
    }

    fn rebuild(&mut self, more_slots_than: usize) {
        let numbers: Vec<i64> = self.numbers().collect();
        self.slots = vec![Slot::Free; (more_slots_than + 1).next_power_of_two().max(LEAST_SLOTS)];
        self.touched = self.count;
        for number in numbers {
            let at = self.place(number);
            self.slots[at] = Slot::Holds(number);
        }
    }

    fn merged(mut self, other: &Self) -> Self {
        if other.count > 0 && self.is_crowded_with(other.count) {
            self.rebuild((self.count + other.count) * 2);
        }
        if self.touched == 0 && self.slots.len() == other.slots.len() {
            return Self { slots: other.slots.clone(), ..*other };
        }
        for number in other.numbers() {
            self.insert(number);
        }
        self
    }

    fn copy(&self) -> Self {
        Self::new().merged(self)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.copy().merged(other)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let (smaller, larger) = if other.count > self.count { (self, other) } else { (other, self) };
        smaller.numbers().filter(|number| larger.contains(*number)).collect()
    }

    pub fn difference(&self, other: &Self) -> Self {
        if self.count / 4 <= other.count {
            return self.numbers().filter(|number| !other.contains(*number)).collect();
        }
        let mut rest = self.copy();
        for number in other.numbers() {
            rest.remove(number);
        }
        if rest.touched - rest.count > (rest.slots.len() - 1) / 4 {
            rest.make_room();
        }
        rest
    }

    pub fn symmetric_difference(&self, other: &Self) -> Self {
        let mut result = other.copy();
        for number in self.numbers() {
            if !result.remove(number) {
                result.insert(number);
            }
        }
        result
    }
}

impl FromIterator<i64> for Integers {
    fn from_iter<I: IntoIterator<Item = i64>>(numbers: I) -> Self {
        let mut set = Self::new();
        for number in numbers {
            set.insert(number);
        }
        set
    }
}
