#include "archive/tree.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <unordered_map>

#include "archive/inflate.hpp"
#include "archive/inflated_archives.hpp"
#include "archive/list_folder.hpp"
#include "archive/parquet.hpp"
#include "archive/reader.hpp"
#include "io/messages/text.hpp"
#include "io/storage/retry.hpp"
#include "io/storage/storage.hpp"

namespace lumi_pack::archive {
namespace {

using SharedReader = std::shared_ptr<const Reader>;

// Archives within a tree that stay open.
constexpr std::size_t max_open_archives = 4096;

// In a folder each holds a descriptor, and packing reads from all of them in a random order.
std::size_t max_open_in_folder() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 4, max_open_archives);
}

// For long work that finds no files, so that it can be interrupted.
void keep_alive(const Tick& tick) {
  if (tick) tick(0);
}

bool holds_parquet(const Region& region) {
  const io::Bytes head = region.read(0, std::min<std::uint64_t>(region.size(), tar_block_bytes));
  return io::as_text(head).starts_with(parquet_magic) && !is_tar(head);
}

// Null for a file that has to be turned into a tar first.
SharedReader reader_for(const Region& region, const TreeOptions& options) {
  const io::Bytes head = region.read(0, std::min<std::uint64_t>(region.size(), tar_block_bytes));
  // A tar begins with a name, which could be any of the others' magic numbers.
  if (is_tar(head)) return make_tar_reader(region);
  if (io::as_text(head).starts_with("PK")) return make_zip_reader(region, options.name_encoding);
  if (io::as_text(head).starts_with("hsqs")) return make_squashfs_reader(region);
  if (is_compressed(head) || holds_parquet(region)) return nullptr;
  region.fail(head.empty() ? "is empty" : "is not a folder, or a zip, tar or SquashFS archive");
}

// Anything but a tar is refused at its start, and not after all of it has been written.
void inflate_tar(const Region& region, const Tick& tick, const io::Sink& sink) {
  io::Bytes head;
  const auto require_tar = [&] {
    if (!is_tar(head)) region.fail("is compressed, but holds no tar");
  };
  const auto inflate = holds_parquet(region) ? parquet_as_tar : inflate_file;
  inflate(region, [&](io::ByteSpan piece) {
    const io::ByteSpan front = piece.first(std::min(piece.size(), tar_block_bytes - head.size()));
    head.insert(head.end(), front.begin(), front.end());
    if (!front.empty() && head.size() == tar_block_bytes) require_tar();
    keep_alive(tick);
    sink(piece);
  });
  require_tar();
}

// Takes a number and the mark after it from the front of an address.
std::uint64_t take_number(std::string_view& text, const Entry& entry) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) throw DataError(fmt::format("{}: is not an entry of this source", entry.name));
  text.remove_prefix(std::min<std::size_t>(end - text.data() + 1, text.size()));
  return number;
}

// An address is its archive's numbers, with commas between. Inside an inner archive these follow
// "ADDRESS@STEM_LENGTH:SIZE:ENDING;", from which that archive's own entry is put together again.
class PathTree final : public Tree {
 public:
  PathTree(std::filesystem::path path, TreeOptions options)
      : path_(std::move(path)), options_(std::move(options)), inflated_(options_.scratch_folder) {
    std::error_code ignored;
    if (is_directory(path_, ignored)) return;
    const auto file = io::Location(path_).open();
    mtime_ns_ = file->mtime_ns();
    file_.emplace(file);
    plain_root_ = reader_for(*file_, options_);
    if (!plain_root_ && options_.scratch_folder.empty()) {
      file_->fail("is compressed as a whole, so it cannot be read in place; pack it or decompress it first");
    }
  }

  Listing list() const override {
    if (!file_) return list_folder(path_, options_);
    const SharedReader reader = root(options_.tick);
    Contents contents(file_->label(), file_->size(), options_.tick);
    reader->list(contents);
    Listing listing = contents.listing("", "", mtime_ns_);
    if (listing.entries.empty() && holds_parquet(*file_)) refuse_parquet_without_pictures(file_->label());
    return listing;
  }

  void stream(const Entry& entry, const io::Sink& sink) const override try {
    const auto [reader, item] = locate(entry);
    reader ? reader->stream(item, sink) : open_listed(path_, entry)->stream(0, entry.size, sink);
  } catch (const IoError& error) {
    io::count_lost_file(error);
    throw;
  }

  Listing list_inside(const Entry& archive, const Tick& tick) const override {
    const std::string stem(archive_stem(archive.name));
    if (stem.empty()) return Tree::list_inside(archive, tick);
    if (const auto [outer, item] = locate(archive); outer)
      outer->check_run(item, [&](io::ByteSpan) { keep_alive(tick); });
    const SharedReader reader = inner(archive, tick);
    Contents contents(reader->region().label(), archive.size, tick);
    reader->list(contents);
    const std::string prefix = fmt::format("{}@{}:{}:{};", archive.address, stem.size(), archive.size,
                                           archive.name.substr(stem.size()));
    return contents.listing(stem, prefix, archive.mtime_ns);
  }

 private:
  // The entry of the inner archive that holds `entry`, if one does.
  static std::optional<Entry> holder_of(const Entry& entry) {
    const std::size_t mark = entry.address.rfind('@');
    if (mark == std::string::npos) return std::nullopt;
    std::string_view text = std::string_view(entry.address).substr(mark + 1);
    std::string name = entry.name.substr(0, take_number(text, entry));
    const std::uint64_t size = take_number(text, entry);
    name += text.substr(0, text.find(';'));
    return Entry{.name = name, .size = size, .address = entry.address.substr(0, mark)};
  }

  // No reader for a file in the folder itself.
  std::pair<SharedReader, Item> locate(const Entry& entry) const {
    const std::optional<Entry> holder = holder_of(entry);
    if (!holder && !file_) return {};
    Item item{entry.name, entry.size};
    if (holder) item.name.remove_prefix(std::min(archive_stem(holder->name).size() + 1, item.name.size()));
    std::string_view numbers = std::string_view(entry.address).substr(entry.address.rfind(';') + 1);
    do {
      item.address.push_back(take_number(numbers, entry));
    } while (!numbers.empty());
    return {holder ? inner(*holder, {}) : root({}), std::move(item)};
  }

  SharedReader root(const Tick& tick) const {
    return plain_root_ ? plain_root_ : inflated(*file_, {file_->label(), file_->size()}, tick);
  }

  SharedReader inner(const Entry& archive, const Tick& tick) const {
    // What leaves the cache is destroyed after the lock is gone, since readers have locks of their own.
    decltype(open_)::node_type dropped;
    std::unique_lock lock(mutex_);
    if (const auto found = open_.find(archive.name); found != open_.end()) return found->second;
    lock.unlock();
    const Region region = region_of(archive, tick);
    SharedReader reader = reader_for(region, options_);
    if (!reader) reader = inflated(region, origin_of(archive), tick);
    const std::scoped_lock again(mutex_);
    if (open_.size() >= (file_ ? max_open_archives : max_open_in_folder()))
      dropped = open_.extract(open_.begin());
    open_.try_emplace(archive.name, reader);
    return reader;
  }

  Region region_of(const Entry& archive, const Tick& tick) const {
    const auto [outer, item] = locate(archive);
    if (!outer) return Region(open_listed(path_, archive));
    const std::string label = fmt::format("{}: {}", outer->region().label(), item.name);
    if (const auto offset = outer->run_offset(item)) return outer->region().part(*offset, item.size, label);
    const auto inflate = [&, &reader = *outer, &file = item](const io::Sink& sink) {
      reader.stream(file, [&](io::ByteSpan piece) {
        keep_alive(tick);
        sink(piece);
      });
    };
    return inflated_.keep("entry " + label, label, origin_of(archive), inflate);
  }

  InflatedArchives::Origin origin_of(const Entry& entry) const {
    if (file_) return {file_->label(), file_->size()};
    const std::optional<Entry> holder = holder_of(entry);
    return holder ? origin_of(*holder) : InflatedArchives::Origin{path_ / entry.name.view(), entry.size};
  }

  SharedReader inflated(const Region& region, const InflatedArchives::Origin& origin,
                        const Tick& tick) const {
    const auto inflate = [&](const io::Sink& sink) { inflate_tar(region, tick, sink); };
    return make_tar_reader(inflated_.keep("tar " + region.label(), region.label(), origin, inflate));
  }

  std::filesystem::path path_;
  TreeOptions options_;
  std::optional<Region> file_;  // Unless it is a folder.
  std::int64_t mtime_ns_ = 0;
  SharedReader plain_root_;  // Unless it has to be inflated first.
  mutable InflatedArchives inflated_;
  mutable io::ForkSafeMutex mutex_;
  mutable std::unordered_map<std::string, SharedReader> open_;
};

}  // namespace

io::Bytes Tree::read(const Entry& entry, std::uint64_t limit_bytes) const {
  if (entry.size > limit_bytes) {
    throw DataError(
        fmt::format("{}: is larger than the limit of {}", entry.name, io::size_text(limit_bytes)));
  }
  io::Bytes bytes;
  bytes.reserve(entry.size);
  stream(entry, [&](io::ByteSpan piece) { bytes.insert(bytes.end(), piece.begin(), piece.end()); });
  return bytes;
}

Listing Tree::list_inside(const Entry& archive, const Tick& /*tick*/) const {
  throw DataError(fmt::format("{}: cannot be opened as an archive", archive.name));
}

std::shared_ptr<const Tree> open_tree(const std::filesystem::path& path, const TreeOptions& options) {
  return std::make_shared<PathTree>(path, options);
}

}  // namespace lumi_pack::archive
