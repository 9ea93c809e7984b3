//! The standard library takes 100 faults on behalf of a function.
mod shop {
    #[inline(never)]
    pub fn stock(count: usize) -> Vec<u8> {
        std::hint::black_box(vec![1; count])
    }
}

fn main() {
    shop::stock(std::hint::black_box(101 * 4096));
}
