#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>
#include <map>

#include "MXKernels/records/quantization.hpp"
#include "commands.hpp"
#include "io/conventions.hpp"
#include "io/messages.hpp"
#include "io/pairs.hpp"
#include "version.hpp"

namespace {

using MXKernels::ScaleRule;
namespace mxk = MXKernels::detail::mxk;

constexpr int failed = 1;
constexpr int misused = 2;

int run(int argc, char** argv) {
  const char* const checkpoint_help =
      "A safetensors file, the index file of a sharded checkpoint, or a folder with either";
  CLI::App app("Quantises safetensors checkpoints to MX formats, and lists what they hold.", "mxk");
  app.set_version_flag("--version", mxk_version);
  app.require_subcommand(0, 1);

  const std::map<std::string, ScaleRule> rules{{"even", ScaleRule::even},
                                               {"floor", ScaleRule::floor},
                                               {"ratio_ceil", ScaleRule::ratio_ceil},
                                               {"ceil", ScaleRule::ceil}};
  const auto formats = MXKernels::detail::files::formats_by_name();
  std::string format = "mxfp4";
  std::string rule;
  mxk::QuantizeOptions options;
  CLI::App* quantize = app.add_subcommand(
      "quantize", "Turn each 2-D float *.weight into elements and scales, and copy all the rest");
  quantize->add_option("IN", options.in, checkpoint_help)->required();
  quantize->add_option("OUT", options.out, "The safetensors file to write")->required();
  quantize
      ->add_option("--rule", rule,
                   "How a block's scale is chosen; by default even for mxfp4, or else ratio_ceil")
      ->check(CLI::IsMember(rules));
  quantize->add_option("--format", format, "The format of the matrices")
      ->check(CLI::IsMember(formats))
      ->capture_default_str();
  quantize
      ->add_option("--exclude", options.exclude,
                   "Copy the tensors that match, such as '*embed*'; may be repeated")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  quantize->add_option("--threads", options.threads, "By default one for each core, up to 16")
      ->check(CLI::Range(1, mxk::QuantizeOptions::max_threads));

  std::string file;
  CLI::App* info = app.add_subcommand("info", "List the tensors, and which are MX matrices");
  info->add_option("FILE", file, checkpoint_help)->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : misused;
  }
  if (info->parsed()) return mxk::info_command(file);
  if (quantize->parsed()) {
    options.encoding.format = formats.at(format);
    MXKernels::Quantization quantization;
    if (!rule.empty()) quantization.rule = rules.at(rule);
    options.encoding.rule = rule_for(options.encoding.format, quantization);
    return mxk::quantize_command(options);
  }
  std::fputs(app.help().c_str(), stderr);
  return misused;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      MXKernels::detail::files::fail_with_errno("standard output", "cannot write");
    }
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mxk: error: %s\n", error.what());
    return failed;
  }
}
