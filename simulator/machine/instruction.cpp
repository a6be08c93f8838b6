#include "instruction.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "opcodes/opcodes.hpp"

namespace MXKernels::simulator {
namespace {

constexpr std::string_view modifier_names[] = {
    "offset",    "offset0",  "offset1",   "offen",      "lds",       "sc0",
    "sc1",       "nt",       "op_sel",    "op_sel_hi",  "neg_lo",    "neg_hi",
    "cbsz",      "blgp",     "clamp",     "bitop3",     "quad_perm", "row_shr",
    "row_bcast", "row_mask", "bank_mask", "bound_ctrl", "dst_sel",   "dst_unused",
    "src0_sel",  "src1_sel", "vmcnt",     "expcnt",     "lgkmcnt"};
constexpr std::string_view select_names[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
                                             "WORD_0", "WORD_1", "DWORD"};

template <std::size_t Size>
std::optional<int> position(const std::string_view (&names)[Size], std::string_view name) {
  const auto* found = std::find(names, names + Size, name);
  return found == names + Size ? std::nullopt : std::optional(static_cast<int>(found - names));
}

bool strip(std::string_view& text, std::string_view prefix, std::string_view suffix = {}) {
  if (!text.starts_with(prefix) || !text.ends_with(suffix)) return false;
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  return true;
}

i64 parse_integer(std::string_view text) {
  const bool is_negative = strip(text, "-");
  const int base = strip(text, "0x") ? 16 : 10;
  i64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end()) fail(Rule::unsupported, "unknown token ", text);
  return is_negative ? -value : value;
}

Operand parse_constant(std::string_view text) {
  Operand constant{.kind = Operand::Kind::constant};
  if (text.find('.') != std::string_view::npos) {
    const double value = std::stod(std::string(text));
    constant.is_float = true;
    constant.bits = std::bit_cast<u32>(static_cast<float>(value));
    constant.double_bits = std::bit_cast<u64>(value);
  } else {
    constant.bits = parse_integer(text);
    // A literal is the upper half of a double.
    constant.double_bits = text.starts_with("0x") ? constant.bits << 32 : constant.bits;
  }
  return constant;
}

// v7, s[4:7] or a[0:3]
Operand parse_register(std::string_view text) {
  const char file = text.front();
  text.remove_prefix(1);
  strip(text, "[", "]");
  const std::size_t colon = text.find(':');
  const auto first = static_cast<int>(parse_integer(text.substr(0, colon)));
  const auto last = static_cast<int>(parse_integer(text.substr(colon + 1)));
  if (last < first || last >= (file == 's' ? vcc_register : first_agpr)) {
    fail(Rule::unsupported, "no such register");
  }
  return {.kind = file == 's' ? Operand::Kind::scalar : Operand::Kind::vector,
          .first = first + (file == 'a' ? first_agpr : 0),
          .count = last - first + 1};
}

Operand parse_operand(std::string_view text) {
  using enum Operand::Kind;
  if (text == "off") return {};
  if (text == "vcc") return {.kind = scalar, .first = vcc_register, .count = 2};
  if (text == "vcc_lo") return {.kind = scalar, .first = vcc_register};
  if (text == "vcc_hi") return {.kind = scalar, .first = vcc_register + 1};
  if (text == "exec") return {.kind = scalar, .first = exec_register, .count = 2};
  if (text == "m0") return {.kind = scalar, .first = m0_register};
  strip(text, "lit(", ")");
  if (text.find_first_of("0123456789") == (text.starts_with('-') ? 1 : 0)) {
    return parse_constant(text);
  }
  const bool negated = strip(text, "-");
  const bool absolute = strip(text, "|", "|");
  if (text.find_first_of("sva") != 0) fail(Rule::unsupported, "unknown operand ", text);
  Operand operand = parse_register(text);
  operand.negated = negated;
  operand.absolute = absolute;
  return operand;
}

int parse_modifier_value(Modifier modifier, std::string_view text) {
  if (strip(text, "[", "]")) {
    const int width = modifier == Modifier::quad_perm ? 2 : 1;
    int packed = 0;
    for (std::size_t i = 0; i < text.size(); i += 2) packed |= (text[i] - '0') << (i / 2 * width);
    return packed;
  }
  if (const std::optional<int> select = position(select_names, text)) return *select;
  if (modifier == Modifier::dst_unused && text == "UNUSED_PAD") return 0;
  return static_cast<int>(parse_integer(text));
}

// name, name:value or name(value). Returns false if the token is no modifier.
bool add_modifier(Instruction& instruction, std::string_view token) {
  const std::string_view name = token.substr(0, token.find_first_of(":("));
  // gfx90a has another name for the bit that makes an access non-temporal.
  const std::optional<int> number = position(modifier_names, name == "slc" ? "nt" : name);
  if (!number) return false;
  const auto modifier = static_cast<Modifier>(*number);
  if (!instruction.opcode->modifiers.has(modifier)) {
    fail(Rule::unsupported, "the simulator does not model ", name, " on this opcode");
  }
  instruction.modifiers.add(modifier);
  token.remove_prefix(name.size());
  if (strip(token, ":") || strip(token, "(", ")")) {
    instruction.values.at(*number) = parse_modifier_value(modifier, token);
  }
  return true;
}

std::string_view next_token(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view token = text.substr(0, text.find(' '));
  text.remove_prefix(token.size());
  strip(token, "", ",");
  return token;
}

}  // namespace

Instruction decode(std::string_view text) {
  Instruction instruction;
  instruction.text = text;
  try {
    std::string_view name = next_token(text);
    // The operands and modifiers say all that the encoding does.
    for (const char* encoding : {"_e32", "_e64", "_sdwa", "_dpp"}) strip(name, "", encoding);
    instruction.opcode = &find_opcode(name);
    const bool is_branch = name == "s_branch" || name.starts_with("s_cbranch");
    for (std::string_view token = next_token(text); !token.empty(); token = next_token(text)) {
      if (is_branch) {
        instruction.operands.push_back({.kind = Operand::Kind::label, .label = std::string(token)});
      } else if (!add_modifier(instruction, token)) {
        instruction.operands.push_back(parse_operand(token));
      }
    }
  } catch (const Fault& fault) {
    fail(fault.rule(), fault.what(), " in `", instruction.text, "`");
  }
  return instruction;
}

}  // namespace MXKernels::simulator
