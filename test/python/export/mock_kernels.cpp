// The mock driver, with stand-ins for kernels. A launch prints what it was
// given if show() came before it, and is a matmul if MOCK_MATMUL is set.

#include "../runtime/mock_driver.cpp"

#include <cstdint>
#include <cstdio>

static const char *shown = nullptr;

/// Each letter is a parameter's type, as in Python's struct module, or M for a
/// tensor map.
extern "C" void show(const char *formats) { shown = formats; }

template <typename T> static T read(const void *from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

static void print(const unsigned *size, void *stream, void **parameters) {
  std::printf("<<<%u %u %u, %u %u %u, %u, %zu>>>", size[0], size[1], size[2],
              size[3], size[4], size[5], size[6], size_t(stream));
  for (; *shown; ++shown) {
    auto *words = static_cast<const long *>(*parameters++);
    if (*shown == 'M')
      std::printf(" [%ld %ld %ld %ld]", words[0], words[1], words[2], words[3]);
    else if (*shown == 'f' || *shown == 'd')
      std::printf(" %g",
                  *shown == 'f' ? read<float>(words) : read<double>(words));
    else
      std::printf(" %ld", *shown == 'q'   ? *words
                          : *shown == 'i' ? read<int32_t>(words)
                                          : read<int8_t>(words));
  }
  if (state.cluster[0] != 0)
    std::printf(" in clusters of %d", state.cluster[0]);
  std::printf(" ");
  shown = nullptr;
}

namespace {
/// A matrix of bfloat16, as five parameters describe it.
struct Matrix {
  explicit Matrix(void **parameters)
      : data(read<uint16_t *>(parameters[0])), rows(read<int>(parameters[1])),
        columns(read<int>(parameters[2])), stride(read<int>(parameters[3])) {}
  float get(int row, int column) const {
    uint32_t bits = uint32_t(data[row * stride + column]) << 16;
    return read<float>(&bits);
  }

  uint16_t *data;
  int rows, columns, stride;
};
} // namespace

static void multiply(void **parameters) {
  Matrix a(parameters), b(parameters + 5), out(parameters + 10);
  for (int row = 0; row < out.rows; ++row)
    for (int column = 0; column < out.columns; ++column) {
      float sum = 0;
      for (int k = 0; k < a.columns; ++k)
        sum += a.get(row, k) * b.get(k, column);
      out.data[row * out.stride + column] = read<uint32_t>(&sum) >> 16;
    }
}

static void run(unsigned *size, void *stream, void **parameters) {
  if (shown)
    print(size, stream, parameters);
  else if (std::getenv("MOCK_MATMUL"))
    multiply(parameters);
}

[[gnu::constructor]] static void install() { state.onLaunch = run; }
