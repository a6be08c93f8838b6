// quantize, dequantize and repack of the N x K matrix of each shape. The rate counts the bytes of
// the dense matrix, or of the quantised one for repack, and memcpy copies as many.
#include <cstring>
#include <stdexcept>

#include "MXKernels/format/dense_blocks.hpp"
#include "MXKernels/format/packed_blocks.hpp"
#include "host_timing.hpp"

namespace MXKernels::perf {
namespace {

using detail::Index;

std::string name_of(const Shape& shape, const std::string& contents) {
  return std::to_string(shape.n) + "x" + std::to_string(shape.k) + " " + contents;
}

// Calls visit(row, block) for every block of the last row, and of others spread over the matrix.
template <class Visit>
void for_each_sample(const Matrix<mxfp4>& matrix, const Visit& visit) {
  for (Index row = matrix.rows() - 1; row >= 0; row -= 37) {
    for (Index block = 0; block < detail::blocks_in(matrix.cols()); ++block) visit(row, block);
  }
}

// Against the scalar codec.
template <class Scalar>
void check_blocks(const char* call, const RowMajor<Scalar>& values, const Matrix<mxfp4>& matrix) {
  for_each_sample(matrix, [&](Index row, Index block) {
    const detail::Block actual = load_block(detail::packed_input<Exec>(matrix), row, block);
    const detail::Block expected =
        quantize_block(detail::dense_record<Exec, const void>(values), row, block, ScaleRule::even);
    if (actual.scale != expected.scale ||
        std::memcmp(&actual.codes, &expected.codes, sizeof(actual.codes)) != 0) {
      throw std::runtime_error(std::string(call) + " is wrong in row " + std::to_string(row));
    }
  });
}

template <class Scalar>
void check_values(const Matrix<mxfp4>& matrix, const RowMajor<Scalar>& values) {
  for_each_sample(matrix, [&](Index row, Index block) {
    const auto [codes, scale] = load_block(detail::packed_input<Exec>(matrix), row, block);
    for (int j = 0; j < detail::block_length(matrix.cols(), block); ++j) {
      if (values(row, block * detail::block_size + j) !=
          detail::decode_element<float>(codes.code(j), scale)) {
        throw std::runtime_error("dequantize is wrong in row " + std::to_string(row));
      }
    }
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
                Layout layout) {
  const Matrix<mxfp4> matrix(Exec{}, "matrix", values.extent(0), values.extent(1), layout);
  const RowMajor<Scalar> restored("restored", values.extent(0), values.extent(1));
  const auto encode = [=] { quantize(Exec{}, values, matrix); };
  const auto decode = [=] { dequantize(Exec{}, matrix, restored); };
  encode();
  check_blocks("quantize", values, matrix);
  decode();
  check_values(matrix, restored);

  const std::size_t bytes = values.size() * sizeof(Scalar);
  Entry entry{.shape = name, .kernel = "quantize", .bytes = static_cast<double>(bytes)};
  add_call(summary, entry, encode);
  entry.kernel = "dequantize";
  add_call(summary, entry, decode);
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
    check_blocks("repack", values, to);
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
  add_codecs(summary, name_of(shape, "bfloat16"), narrow, options.layout);
  add_codecs(summary, name_of(shape, "float"), wide, options.layout);
  add_repacks(summary, name_of(shape, "mxfp4"), narrow, options.layout);
}

}  // namespace
}  // namespace MXKernels::perf

int main(int argc, char** argv) {
  namespace perf = MXKernels::perf;
  return perf::run_on_host(argc, argv, {.shapes = {{1, 8192, 8192}}, .layout = {}},
                           perf::add_entries);
}
