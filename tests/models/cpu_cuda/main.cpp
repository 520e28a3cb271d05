// Usage: main BATCH QUERIES KEYS WIDTH TYPE. Reads each input from standard input after its size in
// bytes, into an allocation of just that size, and writes the output.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "launch.h"

int main(int, char** arguments) {
  std::vector<char> x[7];
  for (auto& input : x) {
    int32_t size;
    if (fread(&size, sizeof size, 1, stdin) != 1) return 2;
    input.resize(size);
    if (fread(input.data(), size, 1, stdin) != 1) return 2;
  }
  std::vector<char> out(x[0].size(), -1), attended = out;
  const auto number = [&](int index) { return atoi(arguments[index]); };
  const AffettoProblem problem{x[0].data(), x[1].data(), x[2].data(), x[3].data(), x[4].data(),
                               x[5].data(), reinterpret_cast<int32_t*>(x[6].data()), out.data(),
                               attended.data(), number(1), number(2), number(3), number(4),
                               AffettoType(number(5))};
  const int status = affetto_gated_attention(&problem, nullptr);
  fwrite(out.data(), out.size(), 1, stdout);
  return status;
}
