#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse.h>

#include <algorithm>
#include <cerrno>

#include "commands.hpp"
#include "dataset/stored/pack_tree.hpp"
#include "io/local/paths.hpp"
#include "io/messages/log.hpp"
#include "io/remote/locate.hpp"

namespace lumi_pack::cli {
namespace {

// A larger file is checked when it is opened, and then read from its shard.
constexpr std::uint64_t max_held_bytes = 64 << 20;
// A pack never changes, so the kernel may remember everything.
constexpr double cache_seconds = 1e6;

struct Mounted {
  explicit Mounted(const std::filesystem::path& path)
      : tree(std::make_shared<dataset::StoredPack>(io::locate(path))) {
    // An empty folder is an entry whose name ends in a slash.
    archive::Listing listing = tree.list();
    entries = std::move(listing.entries);
    for (const std::string& folder : listing.empty_folders) entries.push_back({folder + '/'});
    std::ranges::sort(entries, {}, &archive::Entry::name_view);
  }

  [[nodiscard]] auto first_from(const std::string& name) const {
    return std::ranges::lower_bound(entries, name, {}, &archive::Entry::name_view);
  }

  dataset::PackTree tree;
  std::vector<archive::Entry> entries;
};

struct OpenFile {
  dataset::Record record;
  std::optional<io::Bytes> content;
};

const Mounted& mounted() { return *static_cast<const Mounted*>(fuse_get_context()->private_data); }

OpenFile* open_file(const fuse_file_info* info) { return std::bit_cast<OpenFile*>(info->fh); }

// What the names inside the folder at `path` begin with.
std::string prefix_of(const char* path) { return path[1] == '\0' ? "" : std::string(path + 1) + '/'; }

template <class Work>
int guarded(Work&& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    io::warn(error.what());
    return -EIO;
  }
}

int get_attributes(const char* path, struct stat* status, fuse_file_info* /*info*/) {
  const Mounted& pack = mounted();
  auto found = pack.first_from(path + 1);
  const bool is_file = found != pack.entries.end() && found->name == path + 1;
  if (!is_file) found = pack.first_from(prefix_of(path));
  if (found == pack.entries.end() || (!is_file && !found->name.starts_with(prefix_of(path)))) return -ENOENT;
  *status = {};
  status->st_mode = is_file ? S_IFREG | 0444 : S_IFDIR | 0555;
  status->st_nlink = 1;
  status->st_uid = ::getuid();
  status->st_gid = ::getgid();
  status->st_size = is_file ? found->size : 0;
  status->st_blocks = (status->st_size + 511) / 512;
  status->st_mtime = found->mtime_ns / 1'000'000'000;
  return 0;
}

int list_folder(const char* path, void* buffer, fuse_fill_dir_t add, off_t /*offset*/,
                fuse_file_info* /*info*/, fuse_readdir_flags /*flags*/) {
  const Mounted& pack = mounted();
  const std::string prefix = prefix_of(path);
  const auto emit = [&](const std::string& name, mode_t type) {
    struct stat status{};
    status.st_mode = type;
    // NOLINTNEXTLINE(bugprone-invalid-enum-*): libfuse means 0 as no flag.
    add(buffer, name.c_str(), &status, 0, {});
  };
  emit(".", S_IFDIR);
  emit("..", S_IFDIR);
  for (auto next = pack.first_from(prefix); next != pack.entries.end() && next->name.starts_with(prefix);) {
    const std::size_t slash = next->name.view().find('/', prefix.size());
    const std::string whole = next->name.substr(0, slash);
    if (whole != prefix) emit(whole.substr(prefix.size()), slash == whole.npos ? S_IFREG : S_IFDIR);
    next = slash == whole.npos ? next + 1 : pack.first_from(whole + static_cast<char>('/' + 1));
  }
  return 0;
}

int open_entry(const char* path, fuse_file_info* info) {
  return guarded([&] {
    const Mounted& pack = mounted();
    const auto entry = pack.first_from(path + 1);
    if (entry == pack.entries.end() || entry->name != path + 1) return -ENOENT;
    auto file = std::make_unique<OpenFile>(OpenFile{dataset::PackTree::record_of(*entry)});
    if (entry->size <= max_held_bytes || file->record.encoding != image::Encoding::file) {
      file->content = pack.tree.read(*entry, entry->size);
    } else {
      pack.tree.stream(*entry, [](io::ByteSpan) {});
    }
    info->fh = std::bit_cast<std::uint64_t>(file.release());
    return 0;
  });
}

int read_entry(const char* /*path*/, char* out, std::size_t count, off_t offset, fuse_file_info* info) {
  return guarded([&] {
    const OpenFile& file = *open_file(info);
    const std::uint64_t size = file.content ? file.content->size() : file.record.size;
    const std::uint64_t start = std::min<std::uint64_t>(offset, size);
    const std::span bytes(reinterpret_cast<std::uint8_t*>(out), std::min(count, size - start));
    if (file.content) {
      std::copy_n(file.content->begin() + start, bytes.size(), bytes.begin());
    } else {
      mounted().tree.pack().read(file.record.shard, file.record.offset + start, bytes);
    }
    return static_cast<int>(bytes.size());
  });
}

fuse_operations operations() {
  fuse_operations table{};
  table.init = [](fuse_conn_info*, fuse_config* config) {
    config->kernel_cache = 1;
    config->entry_timeout = config->attr_timeout = config->negative_timeout = cache_seconds;
    return fuse_get_context()->private_data;
  };
  table.getattr = get_attributes;
  table.readdir = list_folder;
  table.open = open_entry;
  table.read = read_entry;
  table.release = [](const char*, fuse_file_info* info) {
    delete open_file(info);
    return 0;
  };
  return table;
}

}  // namespace

int run_mount(const Arguments& arguments) {
  Mounted pack(arguments.dest);
  io::make_folder(arguments.folder);
  if (!io::names_in(arguments.folder).empty()) throw UsageError(arguments.folder + ": is not empty");

  // An absolute path cannot be taken for an option.
  std::vector<std::string> words{"lumi-pack", std::filesystem::absolute(arguments.folder), "-o",
                                 "ro,fsname=lumi-pack,subtype=lumi-pack"};
  if (arguments.foreground) words.emplace_back("-f");
  std::vector<char*> argv;
  std::ranges::transform(words, std::back_inserter(argv), [](std::string& word) { return word.data(); });
  const fuse_operations table = operations();
  // libfuse's statuses below 7 mean that nothing was mounted. The others come from the way it was ended.
  const int status = fuse_main(static_cast<int>(argv.size()), argv.data(), &table, &pack);
  if (status == 0 || status >= 7) return exit_done;
  throw IoError(arguments.folder + ": cannot mount: that needs /dev/fuse and, without root, fusermount3");
}

}  // namespace lumi_pack::cli
