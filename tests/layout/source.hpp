#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "layout/catalog.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace lumi_pack::test {

using Strings = std::vector<std::string>;

/// A source folder for a test. Layouts go by names, so its pictures are empty files.
class Source {
 public:
  /// A name that ends in "/" is an empty folder.
  explicit Source(const Strings& names, const std::map<std::string, std::string>& texts = {}) {
    for (const std::string& name : names) {
      name.ends_with('/') ? (void)std::filesystem::create_directories(path() / name) : write(name, "");
    }
    for (const auto& [name, text] : texts) write(name, text);
  }

  [[nodiscard]] std::filesystem::path path() const { return temp_ / "source"; }
  [[nodiscard]] std::filesystem::path beside(const std::string& name) const { return temp_ / name; }
  void write(const std::string& name, const std::string& text) const { write_file(path() / name, text); }

  /// `classes` is the text of a file for `--classes`.
  [[nodiscard]] layout::Catalog read(const std::string& layout = "auto",
                                     const std::string& classes = "") const {
    layout::LayoutOptions options{layout};
    options.tree.threads = 3;
    if (!classes.empty()) write_file(options.classes = beside("order.txt"), classes);
    return layout::read_catalog(path(), options);
  }

  template <class Exception>
  [[nodiscard]] std::string refusal(const std::string& layout = "auto",
                                    const std::string& classes = "") const {
    return message_of<Exception>([&] { return read(layout, classes); });
  }

 private:
  TempFolder temp_;
};

/// "SPLIT NAME LABEL" for each sample, without the label for detection.
inline Strings samples_of(const layout::Catalog& catalog) {
  Strings lines;
  for (const layout::Split& split : catalog.splits) {
    for (const layout::Sample& sample : split.samples) {
      lines.push_back(
          split.name + ' ' + catalog.listing.entries[sample.entry].name +
          (catalog.schema.label_is(FieldType::objects) ? "" : ' ' + std::to_string(sample.label)));
    }
  }
  return lines;
}

inline bool warns(const layout::Catalog& catalog, std::string_view part) {
  return std::ranges::any_of(catalog.warnings, [&](const std::string& line) { return contains(line, part); });
}

}  // namespace lumi_pack::test
