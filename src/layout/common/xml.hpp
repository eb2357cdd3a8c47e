#pragma once

#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "io/bytes/bytes.hpp"

namespace lumi_pack::layout {

/// An XML file, whose bytes must outlive it. Names of elements match in any letter case.
class XmlFile {
 public:
  XmlFile(std::string name, io::ByteSpan bytes);

  /// The top element if it has this name, and else an empty node. Throws TextError for a file that is broken
  /// and could be of that kind, that declares entities, or that is nested past the limit.
  [[nodiscard]] pugi::xml_node root(std::string_view name);

  /// "NAME:LINE". It is quick for nodes in the order of the file.
  [[nodiscard]] std::string place(const pugi::xml_node& node);
  /// Throws a TextError for the node's line.
  [[noreturn]] void fail(const pugi::xml_node& node, std::string cause);
  /// A text of that node, trimmed. Throws TextError unless it is UTF-8, which pugixml does not check.
  [[nodiscard]] std::string checked(const pugi::xml_node& node, std::string_view text);

 private:
  [[nodiscard]] std::string place_at(std::ptrdiff_t offset);

  std::string name_;
  io::ByteSpan bytes_;
  pugi::xml_document document_;
  pugi::xml_parse_result result_;
  std::ptrdiff_t counted_ = 0;  // The offset up to which `line_` has counted.
  std::ptrdiff_t line_ = 1;
};

[[nodiscard]] bool is_element(const pugi::xml_node& node, std::string_view name);
[[nodiscard]] pugi::xml_node child(const pugi::xml_node& parent, std::string_view name);
/// Trimmed.
[[nodiscard]] std::string_view child_text(const pugi::xml_node& parent, std::string_view name);

}  // namespace lumi_pack::layout
