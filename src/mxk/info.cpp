#include <cstdio>
#include <optional>

#include "commands.hpp"
#include "io/conventions.hpp"
#include "io/pairs.hpp"
#include "io/transforms.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {

int info_command(const std::string& path) {
  const files::Catalog catalog(path);
  std::map<std::string, std::string> notes;
  std::vector<std::string> complaints;
  const files::Transforms transforms(catalog);
  // Nothing, and a complaint, for a transform that we cannot apply.
  const auto describe_input = [&](const std::string& name,
                                  const files::Transform& transform) -> std::optional<std::string> {
    if (!transform.refusal.empty()) {
      complaints.push_back(files::about(catalog.path(), name, {transform.refusal}));
      return {};
    }
    if (transform.hadamard == 0) return "";
    return files::join({"its input needs a Hadamard rotation of ", Index{transform.hadamard}});
  };
  std::map<Format, Index> matrices = {{Format::mxfp4, 0}};
  for (const files::Pair& pair : files::find_pairs(catalog)) {
    using Verdict = files::Pair::Verdict;
    if (pair.verdict == Verdict::faulty) {
      complaints.push_back(files::complaint(catalog, pair));
    } else if (pair.verdict != Verdict::matrix) {
      notes[pair.elements] = files::join({"  (not loadable: ", pair.cause, ")"});
    } else if (const auto input =
                   describe_input(pair.name, transforms.of(pair.name, pair.cols, true))) {
      ++matrices[pair.format];
      const std::string stack = pair.groups > 1 ? files::join({pair.groups, " x "}) : "";
      const std::string alias =
          pair.name == pair.elements ? "" : ", loads as " + files::printable(pair.name);
      notes[pair.elements] =
          files::join({"  (", files::title_of(pair.format), ", ", stack,
                       pair.rows / larger<Index>(pair.groups, 1), " x ", pair.cols, ", ",
                       pair.convention, input->empty() ? "" : ", ", *input, alias, ")"});
      if (!pair.scales.empty()) notes[pair.scales] = "  (scales)";
    }
  }
  for (const auto& [name, tensor] : catalog.tensors()) {
    const auto input = describe_input(name, transforms.of_dense(name, tensor));
    if (input && !input->empty()) notes[name] = files::join({"  (", *input, ")"});
  }

  for (const auto& [key, value] : catalog.metadata().value_or(files::Metadata{})) {
    std::printf("metadata %s = %s\n", files::printable(key).c_str(),
                files::printable(value, 200).c_str());
  }
  // Names come last, where neither their length nor their script disturbs a column.
  constexpr const char* row = "%-8s %-20s %10s  %s%s\n";
  std::printf(row, "dtype", "shape", "size", "tensor", "");
  Index bytes = 0;
  for (const auto& [name, tensor] : catalog.tensors()) {
    bytes += tensor.bytes;
    std::printf(row, tensor.dtype.c_str(), files::join({tensor.shape}).c_str(),
                size_text(tensor.bytes).c_str(), files::printable(name).c_str(),
                notes.contains(name) ? notes.at(name).c_str() : "");
  }
  std::string total =
      files::join({"Tensors: ", std::ssize(catalog.tensors()), ", in ", size_text(bytes), "."});
  for (const auto& [format, count] : matrices) {
    total += files::join({" ", files::title_of(format), " matrices: ", count, "."});
  }
  std::puts(total.c_str());

  for (const std::string& complaint : complaints) tell("error", {complaint});
  return complaints.empty() ? 0 : 1;
}

}  // namespace MXKernels::detail::mxk
