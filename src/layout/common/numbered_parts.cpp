#include "layout/common/numbered_parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "archive/names.hpp"
#include "layout/common/folder_view.hpp"

namespace lumi_pack::layout {
namespace {

// A renamed entry's address is this, its old name, a zero byte and its old address.
constexpr std::string_view mark = "part:";

class JoinedTree final : public archive::Tree {
 public:
  explicit JoinedTree(std::shared_ptr<const archive::Tree> tree) : tree_(std::move(tree)) {}

  archive::Listing list() const override { return tree_->list(); }

  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    if (!entry.address.starts_with(mark)) return tree_->stream(entry, sink);
    const std::size_t end = entry.address.find('\0');
    tree_->stream({entry.address.substr(mark.size(), end - mark.size()), entry.size, entry.mtime_ns,
                   entry.address.substr(end + 1)},
                  sink);
  }

 private:
  std::shared_ptr<const archive::Tree> tree_;
};

// The name of the only folder in `part`, if the part is named after it with a dash and a number at the end.
std::string whole_of(const FolderView& part) {
  const std::string_view name = part.name();
  if (!is_numbered_part(name)) return "";
  const std::vector<FolderView> inner = part.folders();
  const bool fits =
      inner.size() == 1 && part.files().empty() && name.starts_with(std::string(inner[0].name()) + '-');
  return fits ? std::string(inner[0].name()) : "";
}

}  // namespace

bool is_numbered_part(std::string_view name) {
  const std::size_t dash = name.find_last_not_of("0123456789");
  return dash != std::string_view::npos && name[dash] == '-' && name.size() - dash > 3;
}

void join_numbered_parts(Catalog& catalog) {
  FolderView root(catalog.listing);
  std::vector<FolderView> parts;
  while ((parts = root.folders()).size() == 1) root = parts[0];
  if (parts.size() < 2 || whole_of(parts[0]).empty()) return;
  std::set<std::string_view> names;
  for (const FolderView& part : parts) {
    if (whole_of(part) != whole_of(parts[0])) return;
    for (std::uint32_t entry = part.first(); entry < part.last(); ++entry) {
      if (!names.insert(std::string_view(part.path(entry)).substr(part.prefix().size())).second) return;
    }
  }
  catalog.warnings.push_back(fmt::format("read {} and the parts beside it as the one folder {}",
                                         parts[0].name(), whole_of(parts[0])));
  for (const FolderView& part : parts) {
    const auto joined = [&](const std::string& name) {
      return root.prefix() + name.substr(part.prefix().size());
    };
    for (std::uint32_t i = part.first(); i < part.last(); ++i) {
      archive::Entry& entry = catalog.listing.entries[i];
      entry.address = std::string(mark) + entry.name + '\0' + entry.address;
      entry.name = joined(entry.name);
    }
    for (std::string& folder : catalog.listing.empty_folders) {
      if (folder.starts_with(part.prefix())) folder = joined(folder);
    }
  }
  archive::sort_listing(catalog.listing);
  catalog.tree = with_joined_parts(catalog.tree);
}

std::shared_ptr<const archive::Tree> with_joined_parts(std::shared_ptr<const archive::Tree> tree) {
  return std::make_shared<JoinedTree>(std::move(tree));
}

}  // namespace lumi_pack::layout
