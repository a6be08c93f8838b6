// For libFuzzer. An input is tried as an index, as a config.json, as a whole file, and as a header
// on its first line with the data after it, which spares the fuzzer from keeping the header's
// length right. If the first line starts with #, the rest of it is the config.json beside that
// file.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "MXKernels/io/calls.hpp"
#include "io/catalog.hpp"
#include "io/conventions.hpp"
#include "io/folder.hpp"
#include "io/header.hpp"
#include "io/messages.hpp"

#ifdef MXKERNELS_MXK
#include "MXKernels/format/block.hpp"
#include "mxk/convert_plan.hpp"
#endif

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

class Scratch {
 public:
  Scratch() { require(mkdtemp(folder_.data()) != nullptr, "a folder can be made"); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code error;
    std::filesystem::remove_all(folder_, error);
  }

  std::string put(const char* name, std::string_view bytes) const {
    std::string path = folder_ + "/" + name;
    Descriptor file;
    file.reset(open(path.c_str(), O_WRONLY | O_CREAT, 0600));
    require(write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
                ftruncate(file.get(), std::ssize(bytes)) == 0,
            "the input can be written");
    return path;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "mxkernels-XXXXXX";
};

// Returns the path.
std::string as_file(std::string_view bytes, const char* name = "model.safetensors") {
  static const Scratch scratch;
  return scratch.put(name, bytes);
}

// Into buffers of the exact size, so that ASan sees any byte beyond them.
void read_blocks_of(const Checkpoint& file, const Request& request, Format format) {
  const auto [rows, cols] = matrix_extents(file, request, format);
  if (rows == 0 || cols == 0) return;
  OwnedPlanes planes = allocate_planes("fuzz", format, rows, cols);
  read_matrix(file, request, format, planes.elements.data(), planes.scales.data());
}

void read_values_of(const Checkpoint& file, const Request& request) {
  const Shape extents = view_extents(file, request, "F32", 2);
  std::vector<float> values(elements_in(extents));
  read_view(file, request, {"F32", extents, {1, extents[0]}}, values.data());
}

void read_all(const Checkpoint& file) {
  const auto formats = formats_by_name();
  for (const auto& [name, tensor] : file.tensors()) {
    const Bytes bytes(file.bytes(name).begin(), file.bytes(name).end());
    require(8 * std::ssize(bytes) == elements_in(tensor.shape) * bits_of(tensor.dtype),
            "a tensor's bytes fit its shape");
    succeeds([&] { read_values_of(file, {name, tensor.input.hadamard}); });
    for (const auto& entry : formats) succeeds([&] { read_blocks_of(file, {name}, entry.second); });

    const std::size_t number = name.find('0');
    if (number == name.npos || name.find('*') != name.npos) continue;
    const Request experts{.name = std::string(name).replace(number, 1, "*"), .is_experts = true};
    succeeds([&] { read_values_of(file, experts); });
    succeeds([&] { read_blocks_of(file, experts, Format::mxfp4); });
  }
  for (const auto& [name, matrix] : file.matrices()) {
    const int size = matrix.input.hadamard;
    require(size == 0 || (size >= 32 && size <= 128 && matrix.cols % size == 0),
            "quantized takes a matrix's rotation");
    succeeds([&] { read_blocks_of(file, {name, size}, formats.at(matrix.format)); });
  }
  for (const auto& [name, reason] : file.refusals()) {
    require(!reason.empty() && printable(reason, 8192) == reason, "a refusal gives its reason");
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

#ifdef MXKERNELS_MXK
Index bytes_written_by(const mxk::Plan& plan, Format format) {
  Index bytes = 0;
  for (const auto& [name, literal] : plan.literals) bytes += std::ssize(literal);
  for (const mxk::Step& step : plan.steps) {
    for (const mxk::Move& move : step.moves) {
      if (step.action == mxk::Action::copy) {
        bytes += step.source.tensor->bytes;
      } else if (step.action == mxk::Action::decode) {
        bytes += move.rows * step.cols() * Index{sizeof(bfloat16)};
      } else {
        bytes += move.rows * blocks_in(step.cols()) * (bytes_per_block(format) + 1);
      }
    }
  }
  return bytes;
}

void plan_conversion(const std::string& path, const mxk::ConvertOptions& options) {
  const Catalog input(path);
  const Json config = read_config(config_path(path));
  const mxk::Model model(input, config);
  const mxk::Planner planner(input, model, options);
  mxk::Findings findings = planner.first_findings();
  for (std::size_t shard = 0; shard < planner.shards(); ++shard) {
    mxk::Plan plan = planner.plan(shard, findings);
    const Outline outline = lay_out("output", plan.output);
    require(bytes_written_by(plan, options.work.encoding.format) ==
                outline.file_bytes - std::ssize(outline.head),
            "a plan writes as many bytes as its shard has");
  }
  print_json(output_config(config, findings.modules, planner.naming(), options.work.encoding));
}

void try_to_convert(const std::string& path) {
  mxk::ConvertOptions options;
  succeeds([&] { plan_conversion(path, options); });
  options.naming = Naming::quark;
  options.work.encoding.format = Format::mxfp6;
  options.include = {"*"};
  succeeds([&] { plan_conversion(path, options); });
  options = {};
  options.dequantizes = true;
  succeeds([&] { plan_conversion(path, options); });
}
#endif

void try_as_file(std::string_view bytes) {
  const std::string path = as_file(bytes);
  Header header;
  if (!succeeds([&] { header = read_header(InputFile(path)); })) return;
  std::optional<Checkpoint> file;
  succeeds([&] { file.emplace(path); });
  if (!file) return;  // its config.json is broken
  read_all(*file);
  file.reset();
#ifdef MXKERNELS_MXK
  try_to_convert(path);
#endif
  write_and_read_again(header);
}

void try_as_config(std::string_view bytes) {
  const std::string path = as_file(bytes, "config.json");
  std::string printed;
  if (succeeds([&] { printed = print_json(parse_json("", "", read_text(InputFile(path)))); })) {
    require(print_json(parse_json("", "", printed)) == printed, "a config reads as it was printed");
  }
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
  std::string_view input(reinterpret_cast<const char*>(data), size);
  try_as_index(input);
  try_as_config(input);
  std::string_view config;
  if (input.starts_with('#') && input.find('\n') != input.npos) {
    config = input.substr(1, input.find('\n'));
    input.remove_prefix(1 + config.size());
  }
  try_as_config(config);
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
