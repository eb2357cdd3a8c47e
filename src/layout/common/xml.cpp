#include "layout/common/xml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/messages/text.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int max_xml_depth = 32;

struct DepthCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& /*node*/) override { return depth() < max_xml_depth; }
};

}  // namespace

XmlFile::XmlFile(std::string name, io::ByteSpan bytes)
    : name_(std::move(name)),
      bytes_(bytes),
      result_(document_.load_buffer(bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_doctype)) {}

pugi::xml_node XmlFile::root(std::string_view name) {
  const pugi::xml_node top = child(document_, name);
  if (top.empty() && !document_.document_element().empty()) return top;
  for (const pugi::xml_node& node : document_.children()) {
    const bool is_doctype = node.type() == pugi::node_doctype;
    if (is_doctype && std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos)
      fail(node, "declares XML entities, which are not read");
  }
  if (DepthCheck check; !document_.traverse(check))
    fail(top, fmt::format("is nested past the limit of {} levels", max_xml_depth));
  if (!result_)
    throw TextError({place_at(result_.offset), fmt::format("is not valid XML: {}", result_.description())});
  return top;
}

std::string XmlFile::place_at(std::ptrdiff_t offset) {
  offset = std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(bytes_));
  const std::ptrdiff_t lines = std::count(bytes_.begin() + std::min(offset, counted_),
                                          bytes_.begin() + std::max(offset, counted_), '\n');
  line_ += offset < counted_ ? -lines : lines;
  counted_ = offset;
  return fmt::format("{}:{}", name_, line_);
}

std::string XmlFile::place(const pugi::xml_node& node) { return place_at(node.offset_debug()); }

void XmlFile::fail(const pugi::xml_node& node, std::string cause) {
  throw TextError({place(node), std::move(cause)});
}

std::string XmlFile::checked(const pugi::xml_node& node, std::string_view text) {
  if (!io::is_utf8(text)) fail(node, std::string(not_utf8));
  return std::string(trimmed(text));
}

bool is_element(const pugi::xml_node& node, std::string_view name) {
  return node.type() == pugi::node_element && io::lower(node.name()) == name;
}

pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) {
  return parent.find_child([&](const pugi::xml_node& node) { return is_element(node, name); });
}

std::string_view child_text(const pugi::xml_node& parent, std::string_view name) {
  return trimmed(child(parent, name).child_value());
}

}  // namespace lumi_pack::layout
