//! Many short lists of numbers in one allocation.

#[derive(Clone)]
pub struct Groups {
    /// Group `i` is `items[starts[i]..starts[i + 1]]`.
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Default for Groups {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl Groups {
    /// Sorts `(group, item)` pairs into `len` groups, keeping their order within each.
    pub fn collect(len: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; len + 2];
        pairs.clone().for_each(|(group, _)| starts[group as usize + 2] += 1);
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut items = vec![0; starts[len + 1]];
        pairs.for_each(|(group, item)| {
            let next = &mut starts[group as usize + 1];
            items[*next] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn get(&self, group: usize) -> &[u32] {
        &self.items[self.starts[group]..self.starts[group + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> + Clone {
        (0..self.len()).map(|group| self.get(group))
    }

    pub fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(self.items.len());
    }

    /// For each of `len` items, the groups that hold it, in ascending order.
    pub fn inverted(&self, len: usize) -> Self {
        let pairs =
            self.iter().enumerate().flat_map(|(group, items)| items.iter().map(move |&item| (item, group as u32)));
        Self::collect(len, pairs)
    }

    pub fn bytes(&self) -> usize {
        self.starts.capacity() * size_of::<usize>() + self.items.capacity() * size_of::<u32>()
    }
}
