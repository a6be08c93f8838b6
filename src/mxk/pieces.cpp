#include "pieces.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include "MXKernels/format/block.hpp"
#include "io/conventions.hpp"
#include "io/pairs.hpp"
#include "io/real_dtypes.hpp"

namespace MXKernels::detail::mxk {
namespace {

// Writes are long, for the disk. Reads are short, so that the encoder finds them in the cache.
constexpr Index write_bytes = Index{2} << 20;
constexpr Index read_bytes = Index{128} << 10;

constexpr Index piece_blocks(Format format) { return write_bytes / bytes_per_block(format); }

// Bytes of an input tensor. K is whole blocks, so a piece need not care where rows end.
struct Piece {
  std::size_t step;
  Index begin;
  Index end;
  Loss loss = {};
};

Index bytes_per_input_block(const files::Tensor& tensor) {
  return block_size * files::bits_of(tensor.dtype) / 8;
}

// The pieces come in the order of the input's bytes, which is the one that read-ahead serves.
std::vector<Piece> cut_into_pieces(const Plan& plan, Format format) {
  std::map<std::pair<int, Index>, std::size_t> in_order;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const files::Tensor& from = *plan.steps[i].from;
    if (from.bytes > 0) in_order[{from.file, from.offset}] = i;
  }
  std::vector<Piece> pieces;
  for (const auto& [place, i] : in_order) {
    const files::Tensor& from = *plan.steps[i].from;
    const Index length = plan.steps[i].quantizes()
                             ? piece_blocks(format) * bytes_per_input_block(from)
                             : write_bytes;
    for (Index begin = 0; begin < from.bytes; begin += length) {
      pieces.push_back({.step = i, .begin = begin, .end = smaller(begin + length, from.bytes)});
    }
  }
  return pieces;
}

class Worker {
 public:
  Worker(const files::Catalog& input, const Plan& plan, Encoding encoding,
         const files::OutputFile& output)
      : input_(input), plan_(plan), encoding_(encoding), output_(output) {}

  void process(Piece& piece) {
    const Step& step = plan_.steps[piece.step];
    if (step.quantizes()) {
      quantize(step, piece);
    } else {
      read(step, piece.begin, piece.end, written_.data());
      write(step.name, piece.begin, piece.end - piece.begin, written_.data());
    }
  }

 private:
  void read(const Step& step, Index begin, Index end, void* to) const {
    input_.file_of(*step.from).read(step.from->offset + begin, end - begin, to);
  }

  void write(const std::string& name, Index begin, Index bytes, const void* from) const {
    output_.write(plan_.output.tensors.at(name).offset + begin, bytes, from);
  }

  void quantize(const Step& step, Piece& piece) {
    const Index unit = bytes_per_input_block(*step.from);
    const ScalarType type = files::scalar_type_of(step.from->dtype);
    const Index bytes = bytes_per_block(encoding_.format);
    Index blocks = 0;
    for (Index begin = piece.begin; begin < piece.end; begin += read_bytes) {
      const Index end = smaller(begin + read_bytes, piece.end);
      read(step, begin, end, values_.data());
      piece.loss += encode(type, values_.data(), (end - begin) / unit, encoding_,
                           &written_[blocks * bytes], &scales_[blocks]);
      blocks += (end - begin) / unit;
    }
    const Index first = piece.begin / unit;
    write(step.name, first * bytes, blocks * bytes, written_.data());
    write(step.name + "_scale", first, blocks, scales_.data());
  }

  const files::Catalog& input_;
  const Plan& plan_;
  Encoding encoding_;
  const files::OutputFile& output_;
  std::vector<std::uint8_t> values_ = std::vector<std::uint8_t>(read_bytes);
  std::vector<std::uint8_t> written_ = std::vector<std::uint8_t>(write_bytes);
  std::vector<std::uint8_t> scales_ = std::vector<std::uint8_t>(piece_blocks(encoding_.format));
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

std::vector<Loss> write_tensors(const files::Catalog& input, const Plan& plan,
                                const QuantizeOptions& options, const files::OutputFile& output,
                                const std::function<void(Index)>& on_progress) {
  std::vector<Piece> pieces = cut_into_pieces(plan, options.encoding.format);
  std::atomic<std::size_t> next = 0;
  std::atomic<Index> bytes_read = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first_error;
  const auto work = [&](bool reports) {
    try {
      Worker worker(input, plan, options.encoding, output);
      for (std::size_t i = next++; i < pieces.size() && !failed; i = next++) {
        worker.process(pieces[i]);
        bytes_read += pieces[i].end - pieces[i].begin;
        if (reports) on_progress(bytes_read);
      }
    } catch (...) {
      if (!failed.exchange(true)) first_error = std::current_exception();
    }
  };
  {
    const int threads = options.threads > 0 ? options.threads : default_threads();
    std::vector<std::jthread> helpers(threads - 1);
    for (std::jthread& helper : helpers) helper = std::jthread(work, false);
    work(true);
  }
  if (first_error) std::rethrow_exception(first_error);

  std::vector<Loss> losses(plan.steps.size());
  for (const Piece& piece : pieces) losses[piece.step] += piece.loss;
  return losses;
}

}  // namespace MXKernels::detail::mxk
