// quantize, dequantize and repack of the N x K matrix of each shape, in --b_format, and with
// --hadamard the rotation alone. The rate counts the bytes of the dense matrix, or of the quantised
// one for repack, and memcpy copies as many.
#include <cstring>
#include <stdexcept>

#include "MXKernels/format/packed_blocks.hpp"
#include "backends/reference/codec.hpp"
#include "host_timing.hpp"

namespace MXKernels::perf {
namespace {

using detail::Index;
namespace reference = detail::reference;

std::string name_of(const Shape& shape, const std::string& contents) {
  return std::to_string(shape.n) + "x" + std::to_string(shape.k) + " " + contents;
}

// Throws unless is_right(row, block) for every block of the last row, and of others spread over the
// matrix.
template <class IsRight>
void check_samples(const char* call, Index rows, Index cols, const IsRight& is_right) {
  for (Index row = rows - 1; row >= 0; row -= 149) {
    for (Index block = 0; block < detail::blocks_in(cols); ++block) {
      if (is_right(row, block)) continue;
      throw std::runtime_error(std::string(call) + " is wrong in row " + std::to_string(row));
    }
  }
}

detail::PackedInput record_of(const AnyMatrix& matrix) {
  return std::visit([](const auto& typed) { return detail::packed_input<Exec>(typed); }, matrix);
}

template <class Scalar>
detail::DenseInput record_of(const RowMajor<Scalar>& values) {
  return detail::dense_record<Exec, const void>(values);
}

void check_blocks(const char* call, const detail::DenseInput& values, int hadamard,
                  const detail::PackedInput& matrix) {
  check_samples(call, matrix.rows, matrix.cols, [&](Index row, Index block) {
    const detail::UnpackedBlock actual = detail::load_unpacked(matrix, row, block);
    const detail::UnpackedBlock expected =
        reference::encode(reference::read_values(values, row, block, hadamard),
                          rule_for(matrix.format, {}), matrix.format);
    return actual.scale == expected.scale &&
           std::memcmp(&actual.codes, &expected.codes, sizeof(actual.codes)) == 0;
  });
}

void check_values(const detail::PackedInput& matrix, const detail::DenseInput& values) {
  check_samples("dequantize", matrix.rows, matrix.cols, [&](Index row, Index block) {
    return reference::read_values(values, row, block) ==
           reference::decode(detail::load_unpacked(matrix, row, block), matrix.format);
  });
}

template <class Scalar>
void check_rotation(const RowMajor<Scalar>& from, int size, const RowMajor<Scalar>& to) {
  check_samples("hadamard", to.extent(0), to.extent(1), [&](Index row, Index block) {
    reference::Values expected = reference::read_values(record_of(from), row, block, size);
    for (double& value : expected) value = detail::round_to<Scalar>(value);
    return reference::read_values(record_of(to), row, block) == expected;
  });
}

void add_memcpy(Summary& summary, const std::string& name, std::size_t bytes) {
  const Kokkos::View<char*, Exec> from("from", bytes);
  const Kokkos::View<char*, Exec> to("to", bytes);
  Kokkos::deep_copy(from, 1);
  const auto copy = [=](std::size_t begin, std::size_t end) {
    std::memcpy(to.data() + begin, from.data() + begin, end - begin);
  };
  add_call(
      summary,
      {.shape = name, .kernel = "memcpy", .is_baseline = true, .bytes = static_cast<double>(bytes)},
      [=] { on_every_thread(bytes, copy); });
}

template <class Scalar>
void add_codecs(Summary& summary, const std::string& name, const RowMajor<Scalar>& values,
                const Options& options) {
  const AnyMatrix matrix =
      any_matrix(options.b_format, values.extent(0), values.extent(1), options.layout);
  const RowMajor<Scalar> restored("restored", values.extent(0), values.extent(1));
  const int size = options.hadamard;
  const auto encode = [=] {
    std::visit([&](const auto& to) { quantize(Exec{}, values, to, {.hadamard = size}); }, matrix);
  };
  const auto decode = [=] {
    std::visit([&](const auto& from) { dequantize(Exec{}, from, restored); }, matrix);
  };
  encode();
  check_blocks("quantize", record_of(values), size, record_of(matrix));
  decode();
  check_values(record_of(matrix), record_of(restored));

  const std::size_t bytes = values.size() * sizeof(Scalar);
  Entry entry{.shape = name, .kernel = "quantize", .bytes = static_cast<double>(bytes)};
  add_call(summary, entry, encode);
  entry.kernel = "dequantize";
  add_call(summary, entry, decode);
  if (size != 0) {
    const auto rotate = [=] { hadamard(Exec{}, values, restored, size); };
    rotate();
    check_rotation(values, size, restored);
    entry.kernel = "hadamard";
    add_call(summary, entry, rotate);
  }
  add_memcpy(summary, name, bytes);
}

void add_repacks(Summary& summary, const std::string& name, const RowMajor<bfloat16>& values,
                 Layout layout) {
  const Matrix<mxfp4> from(Exec{}, "from", values.extent(0), values.extent(1), layout);
  quantize(Exec{}, values, from);
  const std::size_t bytes =
      from.rows() * detail::blocks_in(from.cols()) * (detail::block_bytes + 1);
  const std::pair<const char*, Layout> targets[] = {
      {"native", native_layout}, {"aiter", aiter_layout}, {"row_major", {}}};
  for (const auto& [target_name, target] : targets) {
    if (target == layout) continue;
    const Matrix<mxfp4> to(Exec{}, "to", from.rows(), from.cols(), target);
    const auto move = [=] { repack(Exec{}, from, to); };
    move();
    check_blocks("repack", record_of(values), 0, record_of(to));
    add_call(summary,
             {.shape = name,
              .kernel = std::string("repack to ") + target_name,
              .bytes = static_cast<double>(bytes)},
             move);
  }
  add_memcpy(summary, name, bytes);
}

void add_entries(Summary& summary, const Shape& shape, const Options& options) {
  const RowMajor<bfloat16> narrow = random_normal(shape.n, shape.k, 1);
  const RowMajor<float> wide("wide", shape.n, shape.k);
  convert(narrow, wide);
  add_codecs(summary, name_of(shape, "bfloat16"), narrow, options);
  add_codecs(summary, name_of(shape, "float"), wide, options);
  // Only mxfp4 has a native layout and a tuned repack.
  if (options.b_format != detail::Format::mxfp4) return;
  add_repacks(summary, name_of(shape, "mxfp4"), narrow, options.layout);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_on_host(argc, argv, {.shapes = {{1, 8192, 8192}}, .layout = {}},
                           perf::add_entries);
}
