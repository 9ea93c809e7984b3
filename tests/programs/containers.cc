// The standard library takes 100 faults on behalf of a method.
#include <vector>

namespace shop {
template <typename Item> class Shelf {
    std::vector<Item> items;

  public:
    __attribute__((noinline)) bool stock(unsigned long count) {
        items.resize(count);
        return items.back();
    }
};
} // namespace shop

int main(int argc, char **) {
    return shop::Shelf<char>().stock(argc * 101UL * 4096);
}
