#include "code_object.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <memory>

namespace MXKernels::simulator {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

// Of "label:" or "0000000000002ce4 <label>:", or empty.
std::string_view label_of(std::string_view line) {
  if (!line.ends_with(':')) return {};
  line.remove_suffix(line.ends_with(">:") ? 2 : 1);
  return line.substr(line.find('<') + 1);
}

std::string short_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  std::string_view name = demangled ? demangled.get() : symbol.c_str();
  name = name.substr(0, name.find('('));
  return std::string(name.substr(name.find_last_of(": ", name.find('<')) + 1));
}

// "key value" or "key: value", where the value is a number.
void add_property(std::map<std::string, Index, std::less<>>& properties, std::string_view text) {
  const std::string value(trimmed(text.substr(text.find(' ') + 1)));
  if (value.empty() || value.find_first_not_of("0123456789") != npos) return;
  properties[std::string(text.substr(0, text.find_first_of(": ")))] = std::stoll(value);
}

}  // namespace

Index KernelCode::property(std::string_view key) const {
  const auto found = properties.find(key);
  return found == properties.end() ? 0 : found->second;
}

std::vector<Instruction> decode_all(std::string_view text) {
  std::vector<Instruction> instructions;
  std::map<std::string, std::size_t, std::less<>> places;  // by label, and by address
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const std::size_t comment = line.find("//");
    const std::string_view code = trimmed(line.substr(0, comment));
    if (code.empty() || code == "...") continue;
    if (const std::string_view label = label_of(code); !label.empty()) {
      places[std::string(label)] = instructions.size();
      continue;
    }
    Instruction& instruction = instructions.emplace_back(decode(code));
    if (comment == npos) continue;

    const i64 address = std::strtoll(std::string(line.substr(comment + 2)).c_str(), nullptr, 16);
    instruction.address = address;
    places[std::to_string(address)] = instructions.size() - 1;
    for (Operand& operand : instruction.operands) {
      if (operand.label.find_first_of("0123456789") != 0) continue;
      const auto words = static_cast<i16>(std::stoi(operand.label));
      operand.label = std::to_string(address + 4 + 4 * words);
    }
  }
  for (Instruction& instruction : instructions) {
    if (instruction.operands.empty() || instruction[0].kind != Operand::Kind::label) continue;
    const auto place = places.find(instruction[0].label);
    if (place == places.end()) fail(Rule::unsupported, "no target for `", instruction.text, "`");
    instruction.target = place->second;
  }
  return instructions;
}

CodeObject::CodeObject(const std::string& listing_path) {
  std::ifstream listing(listing_path);
  if (!listing) throw std::runtime_error("cannot read " + listing_path);

  Entry* described = nullptr;
  Entry* disassembled = nullptr;
  decltype(KernelCode::properties) metadata;
  std::string metadata_name;
  for (std::string line; std::getline(listing, line);) {
    const std::string_view text = trimmed(line);
    if (text.starts_with(".amdhsa_kernel ")) {
      const std::string name = short_name(std::string(text.substr(text.find(' ') + 1)));
      described = &kernels_[name];
      described->code.name = name;
      disassembled = nullptr;
    } else if (text.starts_with(".amdhsa_") && described != nullptr) {
      add_property(described->code.properties, text.substr(text.find('_') + 1));
    } else if (line.starts_with("    .name:")) {
      metadata_name = short_name(std::string(trimmed(text.substr(text.find(' ')))));
    } else if (line.starts_with("    .wavefront_size:")) {  // a kernel's last key
      kernels_[metadata_name].code.properties.merge(metadata);
      metadata.clear();
    } else if (line.starts_with("    .") || line.starts_with("  - .")) {
      add_property(metadata, text.substr(text.find('.') + 1));
    } else if (line.starts_with("Disassembly of section")) {
      disassembled = nullptr;
    } else if (line.starts_with('\t') || line.ends_with(">:")) {
      if (!line.starts_with('\t')) {
        const auto found = kernels_.find(short_name(std::string(label_of(line))));
        if (found != kernels_.end()) disassembled = &found->second;
      }
      if (disassembled != nullptr) disassembled->text.append(line).push_back('\n');
    }
  }
}

std::vector<std::string> CodeObject::kernel_names() const {
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const auto& [name, entry] : kernels_) names.push_back(name);
  return names;
}

const KernelCode& CodeObject::kernel(const std::string& name) {
  const auto found = kernels_.find(name);
  if (found == kernels_.end()) fail(Rule::unsupported, "the code object has no kernel ", name);
  auto& [code, text] = found->second;
  if (!code.instructions.empty()) return code;
  code.instructions = decode_all(text);
  if (code.preloaded_words() > 0) {
    constexpr i64 skipped_bytes = 256;
    const i64 entry = code.instructions.at(0).address + skipped_bytes;
    code.preloaded_entry = std::ranges::find(code.instructions, entry, &Instruction::address) -
                           code.instructions.begin();
  }
  return code;
}

}  // namespace MXKernels::simulator
