#include "report.hpp"

#include <cmath>
#include <cstdio>

#include "MXKernels/format/block.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {
namespace {

// The error and the sizes, in columns.
std::string figures_of(const Step& step, const Loss* loss, Format format) {
  Index rows = 0;
  for (const Move& move : step.moves) rows += move.rows;
  const Index after = rows * blocks_in(step.cols()) * (bytes_per_block(format) + 1);
  char error[32] = "";
  if (loss != nullptr) {
    std::snprintf(error, sizeof error, "%.2f%%",
                  loss->signal > 0 ? 100 * std::sqrt(loss->error / loss->signal) : 0);
  }
  char text[96];
  std::snprintf(text, sizeof text, "%7s %10s %10s  ", error,
                size_text(step.source.tensor->bytes).c_str(), size_text(after).c_str());
  return text;
}

}  // namespace

void Report::add(const Plan& plan, const std::vector<Loss>& losses) {
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    const Loss* const loss = losses.empty() ? nullptr : &losses[i];
    lines_[step.action].push_back(
        files::join({step.action == Action::encode ? figures_of(step, loss, format_) : "",
                     files::printable(step.name), step.reason.empty() ? "" : ": ", step.reason}));
    if (loss != nullptr && loss->nan_blocks > 0) {
      warnings_.push_back(
          files::join({files::quote(step.name), " holds NaN or Inf in ", loss->nan_blocks,
                       " of its blocks, which are now all NaN; its error leaves them out"}));
    }
  }
}

void Report::print_tensors() const {
  constexpr std::pair<Action, const char*> headings[] = {
      {Action::copy, "Left alone:"},
      {Action::drop, "Dropped:"},
      {Action::decode, "Written as BF16:"},
      {Action::repack, "Stored anew, with the same codes:"},
      {Action::encode, "Quantised:\n    error     before      after  tensor"}};
  for (const auto& [action, heading] : headings) {
    if (count(action) == 0) continue;
    std::puts(heading);
    for (const std::string& line : lines_.at(action)) std::printf("  %s\n", line.c_str());
  }
}

void Report::print_warnings() const {
  for (const std::string& warning : warnings_) tell("warning", {warning});
}

Index Report::count(Action action) const {
  return lines_.contains(action) ? std::ssize(lines_.at(action)) : 0;
}

void Warnings::add(const std::string& name, const char* fault) {
  Tensors& tensors = by_fault_[fault];
  if (tensors.count++ == 0) tensors.first = name;
}

void Warnings::print() const {
  for (const auto& [fault, tensors] : by_fault_) {
    const std::string more =
        tensors.count > 1 ? files::join({" (and ", tensors.count - 1, " more)"}) : "";
    tell("warning", {files::quote(tensors.first), more, " ", fault});
  }
}

Index file_bytes(const files::Catalog& input) {
  Index bytes = 0;
  for (const auto& file : input.files()) bytes += file->size();
  return bytes;
}

}  // namespace MXKernels::detail::mxk
