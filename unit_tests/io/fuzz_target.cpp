// For libFuzzer. An input is tried as an index, as a whole file, and as a header on its first line
// with the data after it, which spares the fuzzer from keeping the header's length right.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "MXKernels/io/calls.hpp"
#include "io/catalog.hpp"
#include "io/header.hpp"
#include "io/messages.hpp"
#include "io/pairs.hpp"

namespace MXKernels::detail::files {
namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "violated: %s\n", what);
  std::abort();
}

// Any other exception is a fault.
template <class Call>
bool succeeds(const Call& call) {
  try {
    call();
    return true;
  } catch (const std::runtime_error& error) {
    const std::string_view text = error.what();
    require(printable(text, 8192) == text, "an error is short and printable");
    return false;
  }
}

// Returns the path of the same file in memory each time.
std::string as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  require(ftruncate(descriptor, 0) == 0 &&
              pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input can be written");
  return join({"/proc/self/fd/", Index{descriptor}});
}

void read_all(const Checkpoint& file) {
  for (const auto& [name, tensor] : file.tensors()) {
    const Bytes bytes(file.bytes(name).begin(), file.bytes(name).end());
    require(8 * std::ssize(bytes) == elements_in(tensor.shape) * bits_of(tensor.dtype),
            "a tensor's bytes fit its shape");
    succeeds([&] {
      const Shape extents = view_extents(file, name, "F32", 2);
      std::vector<float> values(elements_in(extents));
      read_view(file, name, {"F32", extents, {1, extents[0]}}, values.data());
    });
    for (const auto& entry : formats_by_name()) {
      const Format format = entry.second;
      succeeds([&] {
        const MappedPlanes matrix = map_matrix(file, name, format);
        require(
            std::ssize(matrix.scales) * bytes_per_block(format) == std::ssize(matrix.elements) &&
                matrix.rows * matrix.cols == 32 * std::ssize(matrix.scales),
            "a matrix's bytes fit its shape");
      });
    }
  }
}

void write_and_read_again(Header header) {
  Outline outline = lay_out("output", header);
  outline.head.resize(outline.file_bytes);
  const Catalog again(as_file(outline.head));
  const auto same = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.dtype == b.second.dtype &&
           a.second.shape == b.second.shape && a.second.offset == b.second.offset;
  };
  require(again.metadata() == header.metadata &&
              std::ranges::equal(again.tensors(), header.tensors, same),
          "a header that was written reads the same");
}

void try_as_file(std::string_view bytes) {
  const std::string path = as_file(bytes);
  Header header;
  if (!succeeds([&] { header = read_header(InputFile(path)); })) return;
  read_all(Checkpoint(path));
  write_and_read_again(header);
}

void try_as_index(std::string_view text) {
  succeeds([&] {
    for (const auto& [name, shard] : parse_index("index", text)) {
      require(join({"/", shard, "/"}).find("/../") == std::string::npos && shard.at(0) != '/',
              "a shard stays in the folder");
    }
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  try_as_index(input);
  try_as_file(input);
  const std::uint64_t length = input.find('\n');
  if (length != std::string_view::npos) {
    std::string file(input);
    file.erase(length, 1).insert(0, reinterpret_cast<const char*>(&length), sizeof length);
    try_as_file(file);
  }
  return 0;
}

}  // namespace MXKernels::detail::files
