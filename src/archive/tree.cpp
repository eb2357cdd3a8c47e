#include "archive/tree.hpp"

#include <fmt/format.h>

#include "archive/folder.hpp"
#include "io/text.hpp"

namespace lumi_pack::archive {
namespace {

class FolderTree final : public Tree {
 public:
  FolderTree(std::filesystem::path root, TreeOptions options)
      : root_(std::move(root)), options_(std::move(options)) {}
  Listing list() const override { return list_folder(root_, options_); }
  void stream(const Entry& entry, const io::Sink& sink) const override {
    open_listed(root_, entry)->stream(0, entry.size, sink);
  }

 private:
  std::filesystem::path root_;
  TreeOptions options_;
};

}  // namespace

io::Bytes Tree::read(const Entry& entry, std::uint64_t limit_bytes) const {
  if (entry.size > limit_bytes) {
    throw DataError(fmt::format("{}: is larger than the limit of {}", entry.name, io::size_text(limit_bytes)));
  }
  io::Bytes bytes;
  bytes.reserve(entry.size);
  stream(entry, [&](io::ByteSpan piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

Listing Tree::list_inside(const Entry& archive) const {
  throw DataError(fmt::format("{}: cannot be opened as an archive here", archive.name));
}

std::shared_ptr<const Tree> open_tree(const std::filesystem::path& path, const TreeOptions& options) {
  return std::make_shared<FolderTree>(path, options);
}

}  // namespace lumi_pack::archive
