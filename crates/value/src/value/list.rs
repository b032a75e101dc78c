//! A list. A long one may be kept as what it is made of, and gets its items when somebody first looks at them.

use std::collections::HashMap;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use fleetplay_pycompat::splitlines;
use parking_lot::Mutex;

use super::{Text, Value};

/// From this size on, a text's lines wait until they are read. A short line takes eight times the room of its letters.
const LONG_TEXT: usize = 16 << 10;

#[derive(Default)]
pub struct List {
    items: OnceLock<Vec<Value>>,
    recipe: Option<Box<Recipe>>,
}

struct Recipe {
    parts: Parts,
    len: usize,
    height: usize,
    /// The mark of the last `all_pass` that held.
    passed: AtomicUsize,
}

enum Parts {
    Lines(Text),
    /// The first part is let go once the items are there.
    Joined(Mutex<Option<Arc<List>>>, Vec<Value>),
}

impl List {
    /// Python's `splitlines`. The lines are inert.
    pub fn lines_of(text: &Text) -> Self {
        if text.len() < LONG_TEXT {
            return lines(text).into();
        }
        Self::lazy(Parts::Lines(text.clone()), splitlines(text).count(), 1)
    }

    /// Takes no longer for a long `first`. The caller vouches for `height`: see `finished_height`.
    pub fn joined(first: Arc<Self>, rest: Vec<Value>, height: usize) -> Self {
        let len = first.len() + rest.len();
        Self::lazy(Parts::Joined(Some(first).into(), rest), len, height)
    }

    fn lazy(parts: Parts, len: usize, height: usize) -> Self {
        Self { items: OnceLock::new(), recipe: Some(Box::new(Recipe { parts, len, height, passed: 0.into() })) }
    }

    pub fn len(&self) -> usize {
        self.recipe.as_ref().map_or_else(|| self.deref().len(), |recipe| recipe.len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How deep it nests, if it is known to hold nothing that a render would change.
    pub fn finished_height(&self) -> Option<usize> {
        Some(self.recipe.as_ref()?.height)
    }

    /// The long text whose lines these are.
    pub fn as_text(&self) -> Option<&Text> {
        match &self.recipe.as_ref()?.parts {
            Parts::Lines(text) => Some(text),
            Parts::Joined(..) => None,
        }
    }

    /// Like `all`. A `mark` above 0 names the test, and what has passed it before this list grew is not asked again.
    pub fn all_pass(&self, mark: usize, test: impl FnMut(&Value) -> bool) -> bool {
        let has_passed = |list: &Self| list.recipe.as_ref().is_some_and(|it| it.passed.load(Ordering::Relaxed) == mark);
        let passes = has_passed(self)
            || match self.halves() {
                Some((first, rest)) if has_passed(&first) => rest.iter().all(test),
                _ => self.iter().all(test),
            };
        if let Some(recipe) = self.recipe.as_ref().filter(|_| passes) {
            recipe.passed.store(mark, Ordering::Relaxed);
        }
        passes
    }

    fn halves(&self) -> Option<(Arc<Self>, &[Value])> {
        let Parts::Joined(first, rest) = &self.recipe.as_ref()?.parts else { return None };
        Some((first.lock().clone()?, rest))
    }

    fn let_go_of_first(&self) -> Option<Arc<Self>> {
        let Parts::Joined(first, _) = &self.recipe.as_ref()?.parts else { return None };
        first.lock().take()
    }

    /// Without recursion, since the chain is as long as the loop that made it.
    fn gather(&self) -> Vec<Value> {
        let Some((mut first, rest)) = self.halves() else {
            return self.as_text().map(|it| lines(it)).unwrap_or_default();
        };
        let mut backwards: Vec<Value> = rest.iter().rev().cloned().collect();
        while let Some((earlier, rest)) = first.halves() {
            backwards.extend(rest.iter().rev().cloned());
            first = earlier;
        }
        first.iter().cloned().chain(backwards.into_iter().rev()).collect()
    }
}

/// Short lines are shared. There can be millions, and few different ones.
fn lines(text: &str) -> Vec<Value> {
    let mut short = HashMap::new();
    let line = |line| match str::len(line) {
        ..4 => short.entry(line).or_insert_with(|| Value::from(line)).clone(),
        _ => line.into(),
    };
    splitlines(text).map(line).collect()
}

impl Deref for List {
    type Target = Vec<Value>;

    fn deref(&self) -> &Vec<Value> {
        self.items.get().unwrap_or_else(|| {
            let items = self.items.get_or_init(|| self.gather());
            self.let_go_of_first();
            items
        })
    }
}

impl DerefMut for List {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        if self.recipe.is_some() || self.items.get().is_none() {
            *self = self.to_vec().into();
        }
        self.items.get_mut().expect("a list without a recipe has its items")
    }
}

impl Drop for List {
    fn drop(&mut self) {
        let mut first = self.let_go_of_first();
        while let Some(unshared) = first.and_then(Arc::into_inner) {
            first = unshared.let_go_of_first();
        }
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self { items: items.into(), recipe: None }
    }
}

impl Clone for List {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(count: i64) -> Vec<Arc<List>> {
        let grow = |list: &Arc<List>| Some(Arc::new(List::joined(list.clone(), vec![list.len().into()], 1)));
        std::iter::successors(Some(Arc::default()), grow).take(count as usize + 1).collect()
    }

    #[test]
    fn each_stage_of_a_growing_list_keeps_its_own_items() {
        let stages = grown(200_000);
        let branch = List::joined(stages[2].clone(), vec!["a".into(), "b".into()], 1);
        for count in [7, 200_000, 3, 0] {
            assert_eq!(**stages[count], (0..count).map(Value::from).collect::<Vec<_>>());
        }
        assert_eq!(*branch, [0.into(), 1.into(), "a".into(), "b".into()]);
        // Only the last holds the chain now, and dropping it must not recurse.
        drop(grown(200_000).pop());
    }

    #[test]
    fn a_change_ends_what_was_known_of_a_list() {
        let mut list = grown(2).pop().unwrap();
        Arc::make_mut(&mut list).push(Value::Omit);
        assert_eq!((list.len(), list.finished_height()), (3, None));
    }

    #[test]
    fn items_that_have_passed_a_test_are_asked_again_only_by_another() {
        let (stages, mut asked) = (grown(100), 0);
        let mut count = |_: &Value| {
            asked += 1;
            true
        };
        assert!(stages.iter().all(|stage| stage.all_pass(1, &mut count)));
        assert_eq!(asked, 100);
        assert!(!stages[100].all_pass(2, |item| *item != Value::Int(5)));
        assert!(!stages[100].all_pass(2, |item| *item != Value::Int(5)));
    }

    #[test]
    fn the_lines_of_a_long_text_are_made_when_they_are_read() {
        let list = List::lines_of(&"one\r\ntwo\n".repeat(LONG_TEXT).into());
        assert!(list.len() == 2 * LONG_TEXT && list.items.get().is_none());
        assert_eq!(list[..3], ["one".into(), "two".into(), "one".into()]);
    }
}
