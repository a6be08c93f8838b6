#include <cstdio>
#include <filesystem>

#include "convert_plan.hpp"
#include "io/folder.hpp"
#include "side_files.hpp"
#include "signals.hpp"
#include "terminal.hpp"

namespace MXKernels::detail::mxk {
namespace {

constexpr const char* index_name = "model.safetensors.index.json";

std::string name_of_shard(std::size_t shard, std::size_t shards) {
  char name[80];
  std::snprintf(name, sizeof name, "model-%05zu-of-%05zu.safetensors", shard + 1, shards);
  return shards == 1 ? "model.safetensors" : name;
}

class Conversion {
 public:
  Conversion(const files::Catalog& input, const ConvertOptions& options)
      : input_(input),
        options_(options),
        config_(files::read_config(files::config_path(input.path()))),
        model_(input, config_),
        planner_(input, model_, options),
        findings_(planner_.first_findings()),
        side_files_(find_side_files(input)),
        report_(options.work.encoding.format) {}

  // Plans every shard, so that whatever is wrong shows before anything is written.
  void survey() {
    Index tensor_bytes = 0;
    for (std::size_t shard = 0; shard < planner_.shards(); ++shard) {
      Plan plan = planner_.plan(shard, findings_);
      const std::string name = name_of_shard(shard, planner_.shards());
      shard_bytes_ += lay_out(plan).file_bytes;
      for (const auto& [tensor_name, tensor] : plan.output.tensors) {
        index_ += files::join({index_.empty() ? "\n    " : ",\n    ",
                               files::json_string(tensor_name).value_or(""), ": \"", name, "\""});
        tensor_bytes += tensor.bytes;
      }
      if (std::ssize(index_) > files::max_json_bytes - 100) {
        files::fail(options_.out, {"the index for ", std::ssize(input_.tensors()),
                                   " tensors would be over the limit of 100 MB"});
      }
      if (options_.is_dry_run) report_.add(plan, {});
    }
    index_.insert(0, files::join({"{\n  \"metadata\": {\n    \"total_size\": ", tensor_bytes,
                                  "\n  },\n  \"weight_map\": {"}));
    index_ += "\n  }\n}\n";
  }

  // The index comes first and config.json last, so that no part of the files passes for a model.
  void write() {
    const std::string config = files::print_json(
        output_config(config_, findings_.modules, planner_.naming(), options_.work.encoding));
    const DeferredSignals signals;
    OutputFolder folder(options_.out,
                        shard_bytes_ + side_files_.bytes + std::ssize(index_) + std::ssize(config));
    Progress progress(file_bytes(input_));
    const auto add_text = [&](const char* name, const std::string& text) {
      folder.add(name, std::ssize(text)).write(0, std::ssize(text), text.data());
    };
    const auto on_progress = [&](Index bytes) {
      DeferredSignals::throw_if_received(options_.out);
      progress.add_done(bytes);
    };

    add_text(index_name, index_);
    std::string().swap(index_);
    for (std::size_t shard = 0; shard < planner_.shards(); ++shard) {
      Findings known;
      Plan plan = planner_.plan(shard, known);
      const files::Outline outline = lay_out(plan);
      const auto& file = folder.add(name_of_shard(shard, planner_.shards()), outline.file_bytes);
      report_.add(plan, write_file(input_, plan, outline, options_.work, file, on_progress));
    }
    copy_side_files(side_files_, folder);
    add_text("config.json", config);

    for (const auto& file : input_.files()) file->check_unchanged();
    progress.show("Waiting for the disk");
    folder.flush();
    DeferredSignals::throw_if_received(options_.out);
    folder.commit();
  }

  void print() const {
    report_.print_tensors();
    print_files("Other files, copied:", side_files_.copied);
    print_files("Other files, left out since they hold or describe other weights:",
                side_files_.left_out);
    const Index matrices = report_.count(Action::encode) + report_.count(Action::repack);
    const Index changed = options_.dequantizes ? report_.count(Action::decode) : matrices;
    const Index all = matrices + report_.count(Action::decode) + report_.count(Action::copy);
    const std::string format =
        options_.dequantizes ? "BF16" : files::title_of(options_.work.encoding.format);
    std::puts(files::join({options_.is_dry_run ? "Would convert " : "Converted ", changed, " of ",
                           all, " tensors to ", format, ": ", size_text(file_bytes(input_)),
                           options_.is_dry_run ? " would become " : " became ",
                           size_text(shard_bytes_), "."})
                  .c_str());
    if (changed == 0) tell("warning", {"the model has no weights to convert to ", format});
    findings_.warnings.print();
    report_.print_warnings();
  }

 private:
  files::Outline lay_out(Plan& plan) const {
    plan.output.metadata = findings_.metadata;
    return files::lay_out(options_.out, plan.output);
  }

  static void print_files(const char* heading, const std::vector<std::string>& names) {
    if (!names.empty()) std::puts(heading);
    for (const std::string& name : names) std::printf("  %s\n", files::printable(name).c_str());
  }

  const files::Catalog& input_;
  const ConvertOptions& options_;
  files::Json config_;
  Model model_;
  Planner planner_;
  Findings findings_;
  SideFiles side_files_;
  Report report_;
  std::string index_;
  Index shard_bytes_ = 0;
};

}  // namespace

int convert_command(const ConvertOptions& options) {
  OutputFolder::check_destination(options.out);
  const files::Catalog input(options.in);
  std::error_code error;
  if (!std::filesystem::exists(files::config_path(input.path()), error)) {
    files::fail(options.in, {"there is no config.json; mxk quantize takes weights without one"});
  }
  if (files::is_one_of_several_shards(input.path())) {
    files::fail(options.in, {"this is one shard of a model; name its folder"});
  }
  if (input.tensors().empty()) files::fail(options.in, {"the model has no tensors"});
  warn_of_idle_patterns(input, "--include", options.include);
  warn_of_idle_patterns(input, "--exclude", options.exclude);

  Conversion conversion(input, options);
  conversion.survey();
  if (!options.is_dry_run) conversion.write();
  conversion.print();
  return 0;
}

}  // namespace MXKernels::detail::mxk
