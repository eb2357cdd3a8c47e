#include "layout/read/voc/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "io/messages/text.hpp"
#include "layout/common/text_file.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int max_xml_depth = 32;

struct DepthCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& /*node*/) override { return depth() < max_xml_depth; }
};

pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) {
  return parent.find_child([&](const pugi::xml_node& node) { return io::lower(node.name()) == name; });
}

std::string_view text(const pugi::xml_node& parent, std::string_view name) {
  return trimmed(child(parent, name).child_value());
}

class XmlParser {
 public:
  XmlParser(const std::string& name, io::ByteSpan bytes) : name_(name), bytes_(bytes) {}

  std::optional<VocFile> run() {
    pugi::xml_document document;
    const pugi::xml_parse_result result =
        document.load_buffer(bytes_.data(), bytes_.size(), pugi::parse_default | pugi::parse_doctype);
    for (const pugi::xml_node& node : document.children()) {
      if (node.type() == pugi::node_doctype &&
          std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos)
        fail(node.offset_debug(), "declares XML entities, which are not read");
    }
    const pugi::xml_node root = child(document, "annotation");
    if (root.empty() && !document.document_element().empty()) return std::nullopt;
    if (DepthCheck check; !document.traverse(check))
      fail(0, fmt::format("is nested past the limit of {} levels", max_xml_depth));
    if (!result) fail(result.offset, fmt::format("is not valid XML: {}", result.description()));

    const pugi::xml_node size = child(root, "size");
    VocFile file{
        std::string(text(root, "filename")),
        {whole_number(text(size, "width")).value_or(0), whole_number(text(size, "height")).value_or(0)}};
    for (const pugi::xml_node& node : root.children()) {
      if (io::lower(node.name()) == "object") add_object(node, file);
    }
    return file;
  }

 private:
  [[noreturn]] void fail(std::ptrdiff_t offset, std::string cause) const {
    const io::ByteSpan before = bytes_.first(std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(bytes_)));
    throw TextError({fmt::format("{}:{}", name_, 1 + std::ranges::count(before, '\n')), std::move(cause)});
  }

  void add_object(const pugi::xml_node& node, VocFile& file) const {
    const std::string& name = file.names.emplace_back(text(node, "name"));
    if (name.empty()) fail(node.offset_debug(), "has an object without a name");
    if (!io::is_utf8(name)) fail(node.offset_debug(), "is not UTF-8 text; save it with that encoding");
    const auto side = [&, box = child(node, "bndbox")](const char* key) {
      const std::optional<double> value = number(text(box, key));
      if (value && std::abs(*value) < 1e30) return static_cast<float>(*value);
      fail((box.empty() ? node : box).offset_debug(),
           fmt::format("expected a number for {} in bndbox, found {}", key, excerpt(text(box, key))));
    };
    const std::array box{side("xmin"), side("ymin"), side("xmax"), side("ymax")};
    file.objects.boxes.push_back({std::min(box[0], box[2]), std::min(box[1], box[3]),
                                  std::max(box[0], box[2]), std::max(box[1], box[3])});
    for (const char* key : {"difficult", "truncated"})
      file.objects.keys[key].push_back(
          number(text(node, key)).value_or(io::lower(text(node, key)) == "true") != 0);
  }

  const std::string& name_;
  io::ByteSpan bytes_;
};

}  // namespace

std::optional<VocFile> parse_voc(const std::string& name, io::ByteSpan bytes) {
  return XmlParser(name, bytes).run();
}

}  // namespace lumi_pack::layout
