// The epilogue of every x86 GEMM kernel, one row of a panel at a time. A lane is a column of the
// product, and a gated activation makes each two lanes into one:
//
//   alpha * accumulators + beta * C + bias = | g0 u0 g1 u1 ... g15 u15 | -> | c0 c1 ... c15 |
//
// A double C gets its linear part and ReLU in double, so that beta * C and the bias lose nothing.
// With double accumulators everything is in double, and is rounded once.
#include "activate.hpp"
#include "backends/activation_f64.hpp"
#include "backends/linear_part.hpp"
#include "kernels.hpp"
#include "scalars.hpp"

namespace MXKernels::detail::x86 {
namespace {

template <class Vector>
struct Row {
  static constexpr int lanes = sizeof(Vector) / sizeof(Vector{}[0]);
  static constexpr int size = panel_width / lanes;
  Vector parts[size];
};

template <class Stored>
void read(const Stored* from, Floats& to) {
  to = load_eight(from);
}
void read(const bfloat16* from, Doubles& to) {
  to = _mm256_cvtps_pd(__m128(_mm_unpacklo_epi16(__m128i{}, _mm_loadu_si64(from))));
}
void read(const float16* from, Doubles& to) {
  to = _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadu_si64(from)));
}
void read(const float* from, Doubles& to) { to = _mm256_cvtps_pd(load<__m128>(from)); }
void read(const double* from, Doubles& to) { to = load<Doubles>(from); }

template <class Vector, class Stored>
[[gnu::always_inline]] inline Row<Vector> read_row(const Stored* from) {
  Row<Vector> row;
  for (int j = 0; j < row.size; ++j) read(from + j * row.lanes, row.parts[j]);
  return row;
}

template <class Vector>
[[gnu::always_inline]] inline Row<Vector> read_bias(const DenseInput& bias, Index first) {
  if (bias.data == nullptr) {
    Row<Vector> nothing;
    for (Vector& part : nothing.parts) part = -Vector{};  // adding +0 would change a -0
    return nothing;
  }
  return with_scalar_type(bias.type, [&]<class T>(Tag<T>) MXKERNELS_INLINE_LAMBDA {
    return read_row<Vector>(static_cast<const T*>(bias.data) + first);
  });
}

// Each of these writes two vectors.
template <class Stored>
void write(const Floats* from, Stored* to) {
  store_sixteen(to, from[0], from[1]);
}
template <class Stored>
void write(const Doubles* from, Stored* to) {
  constexpr int lanes = Row<Doubles>::lanes;
  for (int i = 0; i < 2 * lanes; ++i) to[i] = round_to<Stored>(from[i / lanes][i % lanes]);
}
void write(const Doubles* from, float* to) {
  store(to, _mm256_set_m128(_mm256_cvtpd_ps(from[1]), _mm256_cvtpd_ps(from[0])));
}
void write(const Doubles* from, double* to) {
  store(to, from[0]);
  store(to + Row<Doubles>::lanes, from[1]);
}

template <class Vector, class Stored>
[[gnu::always_inline]] inline void write_row(const Row<Vector>& row, int columns, Stored* to) {
  for (int j = 0; j * row.lanes < columns; j += 2) write(row.parts + j, to + j * row.lanes);
}

Row<Floats> as_floats(const Row<Floats>& row) { return row; }

Row<Floats> as_floats(const Row<Doubles>& row) {
  double values[panel_width];
  write_row(row, panel_width, values);
  return read_row<Floats>(values);
}

// Out of line, so that one copy serves every type of C.
[[gnu::noinline]] void activate(Activation activation, bool is_gated, float limit,
                                Row<Floats>& row) {
  if (!is_gated) {
    for (Floats& part : row.parts) part = Avx2Activations::apply(activation, part);
    return;
  }
  for (int j = 0; j < Row<Floats>::size / 2; ++j) {
    const Floats gate = _mm256_shuffle_ps(row.parts[2 * j], row.parts[2 * j + 1], 0b10'00'10'00);
    const Floats up = _mm256_shuffle_ps(row.parts[2 * j], row.parts[2 * j + 1], 0b11'01'11'01);
    row.parts[j] = Floats(in_order(__m256i(Avx2Activations::apply(activation, gate, up, limit))));
  }
}

// A product in double is activated in double, an entry at a time.
[[gnu::noinline]] void activate(const Epilogue& epilogue, Row<Doubles>& row) {
  double values[panel_width];
  write_row(row, panel_width, values);
  const int step = epilogue.is_gated() ? 2 : 1;
  for (int j = 0; j < panel_width; j += step) {
    values[j / step] = activate_f64(epilogue, values[j], values[j + step - 1]);
  }
  row = read_row<Doubles>(values);
}

// The records are copies, since the compiler must suppose that a store to C changes any other.
template <class Vector, class Stored, class Real>
void update(Epilogue epilogue, const AccumulatorRow<Real>* accumulators, float unit,
            DenseOutput c) {
  const int width = epilogue.is_gated() ? panel_width / 2 : panel_width;
  for (Index panel = 0; panel * width < c.cols; ++panel) {
    const Row<Vector> bias = read_bias<Vector>(epilogue.bias, panel * panel_width);
    for (Index i = 0; i < c.rows; ++i, ++accumulators) {
      Stored* const to = static_cast<Stored*>(c.data) + i * c.row_stride + panel * width;
      Row<Vector> row = read_row<Vector>(accumulators->values);
      for (int j = 0; j < row.size; ++j) {
        row.parts[j] = linear_part(epilogue.alpha, row.parts[j] * unit, bias.parts[j]);
      }
      if (epilogue.beta != 0) {
        const Row<Vector> before = read_row<Vector>(to);
        for (int j = 0; j < row.size; ++j) {
          row.parts[j] = linear_part(epilogue.beta, before.parts[j], row.parts[j]);
        }
      }
      if (epilogue.activation == Activation::relu) {
        for (Vector& part : row.parts) part = relu(part);
      } else if (epilogue.activation != Activation::none) {
        if constexpr (std::is_same_v<Real, double>) {
          activate(epilogue, row);
          write_row(row, width, to);
        } else {
          Row<Floats> results = as_floats(row);
          activate(epilogue.activation, width < panel_width, swiglu_limit(epilogue), results);
          write_row(results, width, to);
        }
        continue;
      }
      write_row(row, panel_width, to);
    }
  }
}

}  // namespace

void apply_epilogue(const Epilogue& epilogue, const AccumulatorRow<float>* accumulators, float unit,
                    const DenseOutput& c) {
  with_scalar_type(c.type, [&]<class T>(Tag<T>) {
    using Vector = std::conditional_t<std::is_same_v<T, double>, Doubles, Floats>;
    update<Vector, T>(epilogue, accumulators, unit, c);
  });
}

void apply_epilogue(const Epilogue& epilogue, const AccumulatorRow<double>* accumulators,
                    float unit, const DenseOutput& c) {
  with_scalar_type(c.type,
                   [&]<class T>(Tag<T>) { update<Doubles, T>(epilogue, accumulators, unit, c); });
}

}  // namespace MXKernels::detail::x86
