#include "archive/zip/entry_names.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "io/messages/text.hpp"
#include "lumi_pack/error.hpp"

namespace lumi_pack::archive {
namespace {

// Those of Western, American, Central European, Cyrillic, Chinese, Japanese and Korean computers.
constexpr std::array usual_code_pages{"cp850", "cp437", "cp852", "cp866", "gbk", "big5", "cp932", "cp949"};

// Nothing if the bytes are no text in that encoding, or there is none of that name.
std::optional<std::string> decoded_name(std::string bytes, const std::string& encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(4 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &in, &unread, &out, &room);
  ::iconv(converter, nullptr, nullptr, &out, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(text) : std::nullopt;
}

[[noreturn]] void ask_for_code_page(std::string_view bytes, const std::string& given, std::string_view zip) {
  std::string choices;
  for (const char* code_page : usual_code_pages) {
    if (const std::optional<std::string> text = decoded_name(std::string(bytes), code_page))
      choices +=
          fmt::format("{} --name-encoding {} gives \"{}\"", choices.empty() ? "" : ";", code_page, *text);
  }
  const std::string fault = given.empty() ? "is in a code page that the zip does not state"
                                          : "cannot be read with --name-encoding " + given;
  throw UsageError(fmt::format("{}: the name \"{}\" {}.{}", zip, bytes, fault, choices));
}

}  // namespace

std::string entry_name(const StoredName& name, const std::string& encoding, std::string_view zip) {
  const bool is_ascii = std::ranges::all_of(name.bytes, [](unsigned char byte) { return byte < 0x80; });
  const bool is_utf8 = is_ascii || io::is_utf8(name.bytes);
  std::optional<std::string> text(name.bytes);
  if (encoding.empty()) {
    if (!is_utf8 && !name.from_unix) text.reset();
  } else if (!is_ascii && !name.is_stated_utf8 && !(is_utf8 && name.from_unix)) {
    text = decoded_name(*text, encoding);
  }
  if (!text) ask_for_code_page(name.bytes, encoding, zip);
  // Only now, since in the code pages of East Asia a backslash is also the second half of some characters.
  return name.from_unix ? *text : io::with_forward_slashes(*text);
}

}  // namespace lumi_pack::archive
