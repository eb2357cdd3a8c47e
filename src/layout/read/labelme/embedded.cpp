#include "layout/read/labelme/embedded.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "archive/names.hpp"
#include "io/messages/naming.hpp"
#include "io/threads/parallel.hpp"
#include "layout/common/label_files.hpp"
#include "layout/common/text_file.hpp"
#include "layout/read/labelme/file.hpp"

namespace lumi_pack::layout {
namespace {

// The address of an embedded picture is this, and then the entry of its JSON file.
constexpr std::string_view embedded_mark = "embedded:";

struct Embedded {
  std::string written;  // The picture's name.
  io::Bytes content;
};

// Nothing if it is not Labelme's. Throws DataError.
std::optional<Embedded> read_embedded(const archive::Tree& tree, const archive::Entry& json) {
  const io::Bytes bytes = tree.read(json, max_labelme_bytes);
  if (io::as_text(bytes).find("\"imageData\"") == std::string_view::npos) return std::nullopt;
  const JsonDocument document(TextFile(json.name, bytes).text());
  const JsonValue root = document.root();
  if (!is_labelme(root)) return std::nullopt;
  return Embedded{std::string(root["imagePath"].text()),
                  io::naming(json.name, [&] { return from_base64(root["imageData"].text()); })};
}

// What is wrong with a file is reported when it is read for its shapes.
std::optional<Embedded> try_embedded(const Catalog& catalog, std::uint32_t json) {
  try {
    return read_embedded(*catalog.tree, catalog.listing.entries[json]);
  } catch (const DataError&) {
    return std::nullopt;
  }
}

class EmbeddingTree final : public archive::Tree {
 public:
  explicit EmbeddingTree(std::shared_ptr<const archive::Tree> tree) : tree_(std::move(tree)) {}

  archive::Listing list() const override { return tree_->list(); }

  void stream(const archive::Entry& entry, const io::Sink& sink) const override {
    if (!entry.address.starts_with(embedded_mark)) return tree_->stream(entry, sink);
    io::ByteReader in(io::as_bytes(entry.address).subspan(embedded_mark.size()));
    const archive::Entry json{in.get_string(), in.get<std::uint64_t>(), entry.mtime_ns, in.get_string()};
    const std::optional<Embedded> picture = read_embedded(*tree_, json);
    if (!picture || picture->content.size() != entry.size)
      throw DataError(json.name + ": has changed since it was listed");
    sink(picture->content);
  }

 private:
  std::shared_ptr<const archive::Tree> tree_;
};

archive::Entry embedded_entry(const archive::Entry& json, const io::Bytes& content) {
  io::ByteWriter address;
  address.put_bytes(io::as_bytes(embedded_mark));
  address.put_string(json.name);
  address.put<std::uint64_t>(json.size);
  address.put_string(json.address);
  const char* ending = io::as_text(content).starts_with("\xff\xd8") ? ".jpg" : ".png";
  return {json.name.substr(0, json.name.rfind('.')) + ending, content.size(), json.mtime_ns,
          std::string(io::as_text(address.bytes()))};
}

std::string_view without_ending(std::string_view path) { return path.substr(0, path.rfind('.')); }

// The JSON files that have no picture of their name beside them.
std::vector<std::uint32_t> lone_json_files(const archive::Listing& listing) {
  std::vector<std::uint32_t> files;
  for (std::uint32_t entry = 0; entry < listing.entries.size(); ++entry) {
    if (extension(listing.entries[entry].name) == "json") files.push_back(entry);
  }
  std::erase_if(files, [&](std::uint32_t json) {
    const std::string start = fmt::format("{}.", without_ending(listing.entries[json].name));
    auto other = std::ranges::lower_bound(listing.entries, start, {}, &archive::Entry::name_view);
    for (; other != listing.entries.end() && other->name.starts_with(start); ++other) {
      if (may_be_picture(other->name) && without_ending(other->name).size() + 1 == start.size()) return true;
    }
    return false;
  });
  return files;
}

}  // namespace

void add_embedded_pictures(const archive::TreeOptions& options, Catalog& catalog) {
  const std::vector<archive::Entry>& entries = catalog.listing.entries;
  const std::vector<std::uint32_t> files = lone_json_files(catalog.listing);
  const auto is_of_labelme = [&](std::uint32_t json) {
    return LabelFile{entries[json].name, json}.head(catalog).find("\"shapes\"") != std::string::npos;
  };
  if (std::ranges::none_of(few_of(files), is_of_labelme)) return;

  const PictureFinder finder(catalog.listing);
  const FolderView top(catalog.listing);
  // A picture elsewhere is the file's own, unless another JSON file lies beside it.
  const auto has_picture = [&](const std::string& json, std::string_view written) {
    const std::optional<std::uint32_t> found = picture_of_sidecar(json, written, finder).entry;
    return found && !top.file(fmt::format("{}.json", without_ending(entries[*found].name)));
  };
  std::vector<std::optional<archive::Entry>> added(files.size());
  const auto work = [&](std::size_t i) {
    const archive::Entry& json = entries[files[i]];
    if (has_picture(json.name, "")) return;
    const std::optional<Embedded> picture = try_embedded(catalog, files[i]);
    if (picture && !picture->content.empty() && !has_picture(json.name, picture->written))
      added[i] = embedded_entry(json, picture->content);
  };
  io::parallel_for(files.size(), options.threads, work, [&] {
    if (options.tick) options.tick(entries.size());
  });
  for (std::optional<archive::Entry>& entry : added) {
    if (entry) catalog.listing.entries.push_back(std::move(*entry));
  }
  archive::sort_listing(catalog.listing);
  // "a.json" and "a.JSON" give one name.
  const auto twins = std::ranges::unique(catalog.listing.entries, {}, &archive::Entry::name);
  catalog.listing.entries.erase(twins.begin(), twins.end());
  catalog.tree = with_embedded_pictures(catalog.tree);
}

std::shared_ptr<const archive::Tree> with_embedded_pictures(std::shared_ptr<const archive::Tree> tree) {
  return std::make_shared<EmbeddingTree>(std::move(tree));
}

}  // namespace lumi_pack::layout
