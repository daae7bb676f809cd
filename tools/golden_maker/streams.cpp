// Prints random values as the C++ library makes them, since the wheels do not expose them.
// Usage: streams mt32|mt64 SEED words|wide|narrow|shuffle COUNT LOW HIGH
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

template <class Engine> void print(Engine engine, char **argv) {
    const std::string kind = argv[3];
    std::vector<std::uint64_t> order(std::stoull(argv[4]));
    std::iota(order.begin(), order.end(), 0);
    if (kind == "shuffle") std::shuffle(order.begin(), order.end(), engine);
    std::uniform_real_distribution<double> wide(-1, 1);
    std::uniform_real_distribution<float> narrow(std::stof(argv[5]), std::stof(argv[6]));
    std::cout.precision(17);
    for (auto item : order) {
        if (kind == "wide") std::cout << static_cast<float>(wide(engine)) << '\n';
        else if (kind == "narrow") std::cout << narrow(engine) << '\n';
        else std::cout << (kind == "words" ? engine() : item) << '\n';
    }
}

int main(int, char **argv) {
    const std::uint64_t seed = std::stoull(argv[2]);
    std::seed_seq halves{seed & 0xFFFFFFFF, seed >> 32};
    if (std::string(argv[1]) == "mt64") print(std::mt19937_64(seed), argv);
    else print(seed >> 32 ? std::mt19937(halves) : std::mt19937(seed), argv);
}
