#include "layout/options.hpp"

#include <utility>

namespace lumi_pack::layout {
namespace {

std::vector<std::pair<std::string, std::string>> given_options(const LayoutOptions& options) {
  std::vector<std::pair<std::string, std::string>> given;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) given.emplace_back(flag, value);
  };
  add("--layout", options.layout == "auto" ? "" : options.layout);
  for (const std::string& pattern : options.match) add("--match", pattern);
  for (const std::string& split : options.splits) add("--split", split);
  add("--classes", options.classes);
  add("--labels", options.labels);
  add("--label-field", options.label_field);
  add("--separator", options.separator);
  add("--name-encoding", options.tree.name_encoding);
  return given;
}

}  // namespace

std::vector<std::string> LayoutOptions::words() const {
  std::vector<std::string> all;
  for (const auto& [flag, value] : given_options(*this)) {
    if (value.starts_with('-')) {
      all.push_back(flag + '=');
      all.back() += value;
    } else {
      all.insert(all.end(), {flag, value});
    }
  }
  return all;
}

std::string LayoutOptions::flags() const {
  std::string names;
  for (const auto& [flag, value] : given_options(*this)) {
    if (!names.ends_with(flag)) names += ' ' + flag;
  }
  return names;
}

}  // namespace lumi_pack::layout
