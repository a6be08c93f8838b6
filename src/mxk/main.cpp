#include <sys/stat.h>
#ifdef __linux__
#include <malloc.h>
#endif

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <map>
#include <new>

#include "MXKernels/records/quantization.hpp"
#include "commands.hpp"
#include "io/messages.hpp"
#include "output_config.hpp"
#include "version.hpp"

namespace {

using MXKernels::ScaleRule;
namespace mxk = MXKernels::detail::mxk;
namespace files = MXKernels::detail::files;

constexpr int failed = 1;
constexpr int misused = 2;

// The command line, before its words become values.
struct Arguments {
  mxk::ConvertOptions options;
  std::string format = "mxfp4";
  std::string rule;
  std::string naming;
};

std::map<std::string, ScaleRule> rules_by_name() {
  std::map<std::string, ScaleRule> rules;
  for (const ScaleRule rule :
       {ScaleRule::even, ScaleRule::floor, ScaleRule::ratio_ceil, ScaleRule::ceil}) {
    rules[mxk::name_of(rule)] = rule;
  }
  return rules;
}

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

void add_patterns(CLI::App& command, const char* name, std::vector<std::string>& patterns,
                  const std::string& help) {
  command.add_option(name, patterns, help + "; may be repeated")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

void add_common_options(CLI::App& command, Arguments& arguments, bool takes_bf16) {
  std::vector<std::string> formats = keys_of(files::formats_by_name());
  if (takes_bf16) formats.emplace_back("bf16");
  command
      .add_option("--format", arguments.format,
                  takes_bf16 ? "The format of the matrices; bf16 undoes a quantisation"
                             : "The format of the matrices")
      ->check(CLI::IsMember(formats))
      ->capture_default_str();
  command
      .add_option("--rule", arguments.rule,
                  "How a block's scale is chosen; by default even for mxfp4, or else ratio_ceil")
      ->check(CLI::IsMember(keys_of(rules_by_name())));
  add_patterns(command, "--exclude", arguments.options.exclude,
               "Keep the tensors or modules that match, such as '*embed*'");
  command
      .add_option("--threads", arguments.options.work.threads,
                  "By default one for each core, up to 16")
      ->check(CLI::Range(1, mxk::Work::max_threads));
}

// Throws a ParseError for options that do not go together.
mxk::ConvertOptions options_from(const Arguments& arguments) {
  mxk::ConvertOptions options = arguments.options;
  options.dequantizes = arguments.format == "bf16";
  if (options.dequantizes) {
    if (arguments.rule.empty() && arguments.naming.empty() && options.include.empty() &&
        options.exclude.empty()) {
      return options;
    }
    throw CLI::ValidationError("--format bf16 takes no --rule, --naming, --include or --exclude");
  }
  mxk::Encoding& encoding = options.work.encoding;
  encoding.format = files::formats_by_name().at(arguments.format);
  MXKernels::Quantization quantization;
  if (!arguments.rule.empty()) quantization.rule = rules_by_name().at(arguments.rule);
  encoding.rule = rule_for(encoding.format, quantization);
  if (arguments.naming.empty()) return options;

  const files::Naming naming =
      arguments.naming == "quark" ? files::Naming::quark : files::Naming::compressed_tensors;
  if (!mxk::has_format(naming, encoding.format)) {
    throw CLI::ValidationError(arguments.naming + " has no " + arguments.format +
                               "; use --naming quark");
  }
  options.naming = naming;
  return options;
}

int run(int argc, char** argv) {
  const char* const checkpoint_help =
      "A safetensors file, the index file of a sharded checkpoint, or a folder with either";
  CLI::App app("Quantises models and checkpoints to MX formats, and lists what they hold.", "mxk");
  app.set_version_flag("--version", mxk_version);
  app.require_subcommand(0, 1);
  Arguments arguments;
  mxk::ConvertOptions& options = arguments.options;

  CLI::App* convert = app.add_subcommand(
      "convert", "Write a Hugging Face model anew, with its linear layers and experts quantised");
  convert->add_option("IN_FOLDER", options.in, "A model, with its config.json")->required();
  convert->add_option("OUT_FOLDER", options.out, "A new or empty folder")->required();
  add_common_options(*convert, arguments, true);
  add_patterns(*convert, "--include", options.include,
               "Also quantise the weights that match, such as lm_head, unless they are excluded");
  convert
      ->add_option("--naming", arguments.naming,
                   "Whose names and quantization_config to write; by default compressed-tensors' "
                   "if it has the format, and gpt-oss's own for that model")
      ->check(CLI::IsMember(std::vector<std::string>{"compressed-tensors", "quark"}));
  convert->add_flag("--dry-run", options.is_dry_run, "Say what would be done, and write nothing");

  CLI::App* quantize = app.add_subcommand(
      "quantize", "Turn each 2-D float *.weight into elements and scales, and copy all the rest");
  quantize->add_option("IN", options.in, checkpoint_help)->required();
  quantize->add_option("OUT", options.out, "The safetensors file to write")->required();
  add_common_options(*quantize, arguments, false);

  CLI::App* info = app.add_subcommand("info", "List the tensors, and which are MX matrices");
  info->add_option("FILE", options.in, checkpoint_help)->required();

  try {
    app.parse(argc, argv);
    options = options_from(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : misused;
  }
  if (info->parsed()) return mxk::info_command(options.in);
  if (quantize->parsed()) return mxk::quantize_command(options);
  if (convert->parsed()) return mxk::convert_command(options);
  std::fputs(app.help().c_str(), stderr);
  return misused;
}

// A reader such as `head` may close its pipe early, which is no error of ours.
void check_output() {
  struct stat status{};
  const bool is_pipe = fstat(fileno(stdout), &status) == 0 && S_ISFIFO(status.st_mode);
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && !is_pipe) {
    files::fail_with_errno("standard output", "cannot write");
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // so that the warnings after a long report are not lost
#ifdef M_ARENA_MAX
  // glibc would reserve 64 MiB of addresses for each thread, which `ulimit -v` counts.
  mallopt(M_ARENA_MAX, 1);
#endif
  try {
    const int status = run(argc, argv);
    check_output();
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("mxk: error: out of memory; fewer --threads take less\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mxk: error: %s\n", error.what());
  }
  return failed;
}
