#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "commands.hpp"
#include "io/conventions.hpp"
#include "io/header.hpp"
#include "io/pairs.hpp"
#include "pieces.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {
namespace {

// Puts off the signals that ask for an end until its own end, when a named temporary file is gone.
class DeferredSignals {
 public:
  DeferredSignals() {
    for (const int number : numbers) {
      if (std::signal(number, remember) == SIG_IGN) std::signal(number, SIG_IGN);  // as by nohup
    }
    std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then an error like any other
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  ~DeferredSignals() {
    for (const int number : numbers) {
      if (std::signal(number, SIG_DFL) == SIG_IGN) std::signal(number, SIG_IGN);
    }
    if (received != 0) std::raise(received);
  }

  static void throw_if_received(const std::string& path) {
    if (received != 0) files::fail(path, {"interrupted"});
  }

 private:
  static void remember(int number) { received = number; }

  static constexpr int numbers[] = {SIGHUP, SIGINT, SIGTERM};
  static inline std::atomic<int> received = 0;
};

void check_destination(const files::Catalog& input, const std::string& out) {
  for (const auto& file : input.files()) {
    if (file->is_at(out)) files::fail(out, {"OUT is a file of IN; quantising cannot be undone"});
  }
  if (out.ends_with(".json") || out.ends_with('/')) {
    files::fail(out, {"OUT is one safetensors file, even for a sharded IN"});
  }
}

Index input_bytes(const files::Catalog& input) {
  Index bytes = 0;
  for (const auto& file : input.files()) bytes += file->size();
  return bytes;
}

std::vector<Loss> write_output(const files::Catalog& input, const Plan& plan,
                               const files::Outline& outline, const QuantizeOptions& options) {
  const DeferredSignals signals;
  files::OutputFile output(options.out, outline.file_bytes);
  Progress progress(input_bytes(input));
  output.write(0, std::ssize(outline.head), outline.head.data());
  std::vector<Loss> losses = write_tensors(input, plan, options, output, [&](Index bytes) {
    DeferredSignals::throw_if_received(options.out);
    progress.show_done(bytes);
  });
  for (const auto& file : input.files()) file->check_unchanged();
  progress.show("Waiting for the disk");
  output.flush();
  DeferredSignals::throw_if_received(options.out);
  output.commit();
  return losses;
}

void print_tensors(const Plan& plan, const std::vector<Loss>& losses) {
  const char* heading = "Left alone:\n";
  for (const Step& step : plan.steps) {
    if (step.quantizes()) continue;
    std::printf("%s  %s: %s\n", heading, files::printable(step.name).c_str(),
                step.why_copied.c_str());
    heading = "";
  }
  heading = "Quantised:\n    error     before      after  tensor\n";
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    if (!step.quantizes()) continue;
    const double error = losses[i].signal > 0 ? std::sqrt(losses[i].error / losses[i].signal) : 0;
    const auto& written = plan.output.tensors;
    const Index after = written.at(step.name).bytes + written.at(step.name + "_scale").bytes;
    std::printf("%s  %6.2f%% %10s %10s  %s\n", heading, 100 * error,
                size_text(step.from->bytes).c_str(), size_text(after).c_str(),
                files::printable(step.name).c_str());
    heading = "";
  }
}

void print_total(const Plan& plan, Index before, Index after) {
  Index quantized = 0;
  for (const Step& step : plan.steps) quantized += step.quantizes() ? 1 : 0;
  std::puts(files::join({"Quantised ", quantized, " of ", std::ssize(plan.steps),
                         " tensors: ", size_text(before), " became ", size_text(after), ", saving ",
                         size_text(larger<Index>(before - after, 0)), "."})
                .c_str());
}

void warn_of_risks(const Plan& plan, const std::vector<Loss>& losses) {
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const std::string& name = plan.steps[i].name;
    if (losses[i].nan_blocks > 0) {
      tell("warning", {files::quote(name), " holds NaN or Inf in ", losses[i].nan_blocks,
                       " of its blocks, which are now all NaN; its error leaves them out"});
    }
    const auto mentions = [&](const char* word) { return name.find(word) != name.npos; };
    if (plan.steps[i].quantizes() && (mentions("embed") || mentions("wte") || mentions("wpe"))) {
      tell("note",
           {files::quote(name), " looks like a table of embeddings; --exclude would keep it"});
    }
  }
}

}  // namespace

int quantize_command(const QuantizeOptions& options) {
  const files::Catalog input(options.in);
  check_destination(input, options.out);
  Plan plan = make_plan(input, options.encoding.format, options.exclude);
  for (const std::string& pattern : plan.unmatched_patterns) {
    tell("warning", {"--exclude ", files::quote(pattern),
                     " matches no tensor; a pattern covers a whole name, as '*embed*' does"});
  }
  const files::Outline outline = files::lay_out(options.out, plan.output);
  // Nothing is printed until OUT is in place, so a reader that closes the pipe cannot cost the
  // work.
  const std::vector<Loss> losses = write_output(input, plan, outline, options);
  print_tensors(plan, losses);
  print_total(plan, input_bytes(input), outline.file_bytes);
  warn_of_risks(plan, losses);
  return 0;
}

}  // namespace MXKernels::detail::mxk
