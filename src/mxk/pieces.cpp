#include "pieces.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "MXKernels/format/block.hpp"
#include "io/blocks.hpp"
#include "tile_reader.hpp"

namespace MXKernels::detail::mxk {
namespace {

// Writes are long, for the disk. Tiles are small, so that the encoder finds them in the cache.
constexpr Index write_bytes = Index{2} << 20;
constexpr Index tile_values = Index{64} << 10;
// A transposed piece takes a short run from each stored row, so it is larger to lengthen them.
constexpr Index transposed_write_bytes = 2 * write_bytes;
constexpr Index max_transposed_rows = 4096;
// The longest rotation, which no cut along a stored row may divide.
constexpr Index grain = 128;

// A rectangle of a move, or some bytes of a copy as one row.
struct Piece {
  const Step* step;
  const Move* move;
  Index row;
  Index rows;
  Index col;
  Index cols;
  Loss loss = {};

  Index input_bytes() const {
    if (step->action == Action::copy) return cols;
    const Source& source = step->source;
    const auto values = static_cast<double>(source.groups * source.rows * source.cols);
    return static_cast<Index>(static_cast<double>(rows * cols) / values *
                              static_cast<double>(source.tensor->bytes));
  }
};

void cut_move(const Step& step, const Move& move, Format format, std::vector<Piece>& pieces) {
  const bool is_copy = step.action == Action::copy;
  const Index rows = is_copy ? 1 : move.rows;
  const Index cols = is_copy ? step.source.tensor->bytes : step.cols();
  if (rows == 0 || cols == 0) return;
  const Index bits = is_copy ? 8 : step.action == Action::decode ? 16 : element_format(format).bits;
  const Index values = 8 * (step.transposes ? transposed_write_bytes : write_bytes) / bits;
  const Index min_rows = step.transposes ? grain : 1;
  const Index width = smaller(round_up(cols, block_size), values / min_rows / grain * grain);
  Index height = values / width / min_rows * min_rows;
  if (step.transposes) height = smaller(height, max_transposed_rows);
  for (Index row = 0; row < rows; row += height) {
    for (Index col = 0; col < cols; col += width) {
      pieces.push_back(
          {&step, &move, row, smaller(height, rows - row), col, smaller(width, cols - col)});
    }
  }
}

// The pieces come in the order of the input's bytes, which is the one that read-ahead serves.
std::vector<Piece> cut_into_pieces(const Plan& plan, Format format) {
  std::multimap<std::pair<int, Index>, const Step*> in_order;
  for (const Step& step : plan.steps) {
    in_order.emplace(std::pair(step.source.tensor->file, step.source.tensor->offset), &step);
  }
  std::vector<Piece> pieces;
  for (const auto& [place, step] : in_order) {
    for (const Move& move : step->moves) cut_move(*step, move, format, pieces);
  }
  return pieces;
}

void copy_rows(const std::uint8_t* from, Index rows, Index width, std::uint8_t* to, Index pitch) {
  for (Index i = 0; i < rows; ++i) std::memcpy(to + i * pitch, from + i * width, width);
}

class Worker {
 public:
  Worker(const files::Catalog& input, Encoding encoding, const files::OutputFile& output)
      : input_(input), encoding_(encoding), output_(output), reader_(input) {}

  void process(Piece& piece) {
    switch (piece.step->action) {
      case Action::copy:
        return copy(piece);
      case Action::decode:
        return write_values(piece);
      case Action::encode:
      case Action::repack:
        return write_blocks(piece);
      case Action::drop:
        return;
    }
  }

 private:
  void copy(const Piece& piece) {
    const files::Tensor& from = *piece.step->source.tensor;
    std::uint8_t* const bytes = room_in(written_, piece.cols);
    input_.file_of(from).read(from.offset + piece.col, piece.cols, bytes);
    output_.write(piece.move->to->offset + piece.col, piece.cols, bytes);
  }

  // Calls visit(tile, its first row in the piece, its first column in the piece).
  template <class Visit>
  void for_each_tile(const Piece& piece, const Visit& visit) {
    const Step& step = *piece.step;
    const Index width = step.transposes
                            ? round_up(tile_values / round_up(piece.rows, grain), block_size)
                            : smaller(round_up(piece.cols, block_size), tile_values);
    const Index height = step.transposes ? piece.rows : tile_values / width;
    for (Index row = 0; row < piece.rows; row += height) {
      for (Index col = 0; col < piece.cols; col += width) {
        const Window window{.group = piece.move->group,
                            .row = piece.move->first_row + piece.row + row,
                            .rows = smaller(height, piece.rows - row),
                            .col = piece.col + col,
                            .cols = smaller(width, piece.cols - col)};
        visit(reader_.read(step.source, step.transposes, window), row, col);
      }
    }
  }

  void write_values(const Piece& piece) {
    constexpr Index size = sizeof(bfloat16);
    std::uint8_t* const values = room_in(written_, piece.rows * piece.cols * size);
    for_each_tile(piece, [&](const DenseInput& tile, Index row, Index col) {
      convert(tile, {values + (row * piece.cols + col) * size, ScalarType::bf16, tile.rows,
                     tile.cols, piece.cols});
    });
    const Move& move = *piece.move;
    const Index pitch = move.to->shape.back();
    const Index first = (move.to_row + piece.row) * pitch + move.to_col + piece.col;
    output_.write({move.to->offset + first * size, pitch * size, piece.rows, piece.cols * size},
                  values);
  }

  void write_blocks(Piece& piece) {
    const Step& step = *piece.step;
    const Move& move = *piece.move;
    const Index bytes = bytes_per_block(encoding_.format);
    const Index blocks = blocks_in(piece.cols);
    std::uint8_t* const elements = room_in(written_, piece.rows * blocks * bytes);
    std::uint8_t* const scales = room_in(scales_, piece.rows * blocks);
    if (step.action == Action::repack) {
      const Index row = move.group * step.source.rows + move.first_row + piece.row;
      files::read_blocks(input_, *step.source.pair,
                         {row, piece.rows, piece.col / block_size, blocks}, elements, scales);
    } else {
      for_each_tile(piece, [&](const DenseInput& tile, Index row, Index col) {
        const Index at = row * blocks + col / block_size;
        piece.loss += encode_tile(tile, blocks, elements + at * bytes, scales + at);
      });
    }
    const Index pitch = blocks_in(step.cols());
    const Index first = (move.to_row + piece.row) * pitch + piece.col / block_size;
    output_.write({move.to->offset + first * bytes, pitch * bytes, piece.rows, blocks * bytes},
                  elements);
    output_.write({move.to_scales->offset + first, pitch, piece.rows, blocks}, scales);
  }

  // Into rows of `pitch` blocks.
  Loss encode_tile(const DenseInput& tile, Index pitch, std::uint8_t* elements,
                   std::uint8_t* scales) {
    const Index blocks = blocks_in(tile.cols);
    const Index count = tile.rows * blocks;
    if (blocks == pitch) return encode(tile.type, tile.data, count, encoding_, elements, scales);
    const Index bytes = bytes_per_block(encoding_.format);
    std::uint8_t* const own_elements = room_in(tile_blocks_, count * (bytes + 1));
    std::uint8_t* const own_scales = own_elements + count * bytes;
    const Loss loss = encode(tile.type, tile.data, count, encoding_, own_elements, own_scales);
    copy_rows(own_elements, tile.rows, blocks * bytes, elements, pitch * bytes);
    copy_rows(own_scales, tile.rows, blocks, scales, pitch);
    return loss;
  }

  const files::Catalog& input_;
  Encoding encoding_;
  const files::OutputFile& output_;
  TileReader reader_;
  std::vector<std::uint8_t> written_;
  std::vector<std::uint8_t> scales_;
  std::vector<std::uint8_t> tile_blocks_;
};

int default_threads() {
  auto cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return std::clamp(cores, 1, 16);
}

}  // namespace

std::vector<Loss> write_file(const files::Catalog& input, const Plan& plan,
                             const files::Outline& outline, const Work& work,
                             const files::OutputFile& output,
                             const std::function<void(Index)>& on_progress) {
  output.write(0, std::ssize(outline.head), outline.head.data());
  for (const auto& [name, bytes] : plan.literals) {
    output.write(plan.output.tensors.at(name).offset, std::ssize(bytes), bytes.data());
  }

  std::vector<Piece> pieces = cut_into_pieces(plan, work.encoding.format);
  std::atomic<std::size_t> next = 0;
  std::atomic<Index> bytes_read = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first_error;
  const auto take_pieces = [&](bool reports) {
    try {
      Worker worker(input, work.encoding, output);
      for (std::size_t i = next++; i < pieces.size() && !failed; i = next++) {
        worker.process(pieces[i]);
        bytes_read += pieces[i].input_bytes();
        if (reports) on_progress(bytes_read.exchange(0));
      }
    } catch (...) {
      if (!failed.exchange(true)) first_error = std::current_exception();
    }
  };
  {
    const Index threads =
        smaller<Index>(work.threads > 0 ? work.threads : default_threads(), std::ssize(pieces));
    std::vector<std::jthread> helpers;
    try {
      while (std::ssize(helpers) + 1 < threads) helpers.emplace_back(take_pieces, false);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The process may have no more threads, and those that it has can do the work.
    }
    take_pieces(true);
  }
  if (first_error) std::rethrow_exception(first_error);
  on_progress(bytes_read);

  std::vector<Loss> losses(plan.steps.size());
  for (const Piece& piece : pieces) losses[piece.step - plan.steps.data()] += piece.loss;
  return losses;
}

}  // namespace MXKernels::detail::mxk
