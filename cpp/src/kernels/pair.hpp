// Two numbers that go through the same sums, such as those of x and y, in one vector register.
#pragma once

namespace undrift {

#ifdef __GNUC__
using Pair [[gnu::vector_size(16)]] = double;
#else
struct Pair {
  double lane[2];

  double operator[](int k) const { return lane[k]; }
};

inline Pair twice(double value) { return {{value, value}}; }

#define UNDRIFT_BY_LANE(op, assign)                                                  \
  inline Pair operator op(Pair a, Pair b) { return {{a[0] op b[0], a[1] op b[1]}}; } \
  inline Pair operator op(Pair a, double b) { return operator op(a, twice(b)); }     \
  inline Pair operator op(double a, Pair b) { return operator op(twice(a), b); }     \
  inline Pair& operator assign(Pair& a, Pair b) { return a = operator op(a, b); }
UNDRIFT_BY_LANE(+, +=)
UNDRIFT_BY_LANE(-, -=)
UNDRIFT_BY_LANE(*, *=)
UNDRIFT_BY_LANE(/, /=)
#undef UNDRIFT_BY_LANE
#endif

}  // namespace undrift
