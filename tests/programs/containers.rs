//! The standard library takes 100 faults on behalf of a function.
mod shop {
    #[inline(never)]
    pub fn stock(count: usize) -> Vec<u8> {
        vec![1; count]
    }
}

fn main() {
    let items = shop::stock(std::env::args().count() * 101 * 4096);
    assert_eq!(items.last(), Some(&1));
}
