#include "io/messages/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <vector>

#include "io/bytes/bytes.hpp"
#include "lumi_pack/error.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack {
namespace {

// The length of the well-formed UTF-8 character that `text` begins with, or 0.
std::size_t character_bytes(std::string_view text) {
  utf8proc_int32_t character = 0;
  return std::max<utf8proc_ssize_t>(utf8proc_iterate(io::as_bytes(text).data(), std::ssize(text), &character),
                                    0);
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

std::string normalised(std::string_view text, utf8proc_option_t form) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t count = utf8proc_map(io::as_bytes(text).data(), std::ssize(text), &mapped, form);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, std::free);
  return std::string(count < 0 ? text : io::as_text({mapped, static_cast<std::size_t>(count)}));
}

bool is_control(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  return lead < 0x20 || lead == 0x7f || (lead == 0xc2 && static_cast<unsigned char>(character[1]) < 0xa0);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = character_bytes(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    if (length == 0 || is_control(character)) {
      for (const char byte : character) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    } else {
      out += character;
    }
    text.remove_prefix(character.size());
  }
  return out;
}

Error::Error(std::string_view message) : std::runtime_error(printable(message)) {}

namespace io {

bool is_utf8(std::string_view text) {
  return is_ascii(text) ||
         utf8proc_decompose(io::as_bytes(text).data(), std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : normalised(text, UTF8PROC_COMPOSE);
}

std::vector<std::string> other_spellings(std::string_view text) {
  if (is_ascii(text)) return {};
  std::vector<std::string> spellings{normalised(text, UTF8PROC_COMPOSE),
                                     normalised(text, UTF8PROC_DECOMPOSE)};
  std::erase(spellings, text);
  return spellings;
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return out;
}

std::string with_forward_slashes(std::string_view path) {
  std::string turned(path);
  std::ranges::replace(turned, '\\', '/');
  return turned;
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double value = bytes / 1024.0;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, units[unit]);
}

std::string count_text(std::uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  const std::string_view ending = noun.ends_with('s') || noun.ends_with('x') ? "es" : "s";
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : ending);
}

std::string unknown_choice(std::string_view what, std::string_view given,
                           std::span<const std::string> choices) {
  const std::string typed = lower(given);
  const auto distance = [&](const std::string& choice) { return edit_distance(typed, lower(choice)); };
  const auto nearest = std::ranges::min_element(choices, {}, distance);
  const bool close =
      nearest != choices.end() && distance(*nearest) <= std::max<std::size_t>(2, given.size() / 3);
  return fmt::format("unknown {} \"{}\"; {} choices are {}", what, given,
                     close ? fmt::format("did you mean \"{}\"? The", *nearest) : "the",
                     fmt::join(choices, ", "));
}

}  // namespace io
}  // namespace lumi_pack
