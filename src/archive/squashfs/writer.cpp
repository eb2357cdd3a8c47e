// SquashFS 4.0 with nothing compressed and no fragments, so that every file is one run.
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "archive/limits.hpp"
#include "archive/writers.hpp"

namespace lumi_pack::archive {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t;

constexpr std::size_t superblock_bytes = 96;
constexpr uint16_t block_log = 17;
constexpr uint64_t block_bytes = 1 << block_log;
constexpr uint32_t plain_block = 1 << 24;
constexpr uint64_t metadata_bytes = 8192;
constexpr uint16_t plain_metadata = 1 << 15;
constexpr uint32_t none = 0xffffffff;
constexpr uint64_t no_table = ~uint64_t{0};
constexpr std::size_t max_group_entries = 256;
// A loop device drops a last sector that is not whole.
constexpr uint64_t sector_bytes = 4096;

// A directory names the basic type. Inodes have the extended one, whose fields are wide enough for anything.
enum Type : uint16_t { folder_type = 1, file_type = 2 };
constexpr uint16_t extended = 7;

struct File {
  std::string name;
  uint64_t offset;
  uint64_t size;
};

// A position in a table, which is stored in blocks with two bytes in front of each.
struct Place {
  explicit Place(uint64_t position)
      : block(position / metadata_bytes * (metadata_bytes + 2)), offset(position % metadata_bytes) {}
  uint32_t block;
  uint16_t offset;
};

struct Inode {
  std::string_view name;
  Type type;
  uint32_t number;
  Place place;
};

// The inode and directory tables.
class Tables {
 public:
  io::ByteWriter inodes;
  io::ByteWriter directories;
  uint32_t count = 0;

  // `files` are all that lie below the folder, whose own path is the first `skip` bytes of their names.
  Inode add_folder(std::string_view name, std::span<const File> files, std::size_t skip, uint32_t parent) {
    const uint32_t number = ++count;
    std::vector<Inode> children;
    while (!files.empty()) {
      const std::string_view path = files[0].name;
      const std::size_t slash = path.find('/', skip);
      std::size_t taken = 1;
      if (slash == std::string_view::npos) {
        children.push_back(add_file(path.substr(skip), files[0]));
      } else {
        while (taken < files.size() && files[taken].name.starts_with(path.substr(0, slash + 1))) ++taken;
        children.push_back(
            add_folder(path.substr(skip, slash - skip), files.first(taken), slash + 1, number));
      }
      files = files.subspan(taken);
    }

    const uint64_t start = directories.size();
    io::ByteWriter index;
    const uint16_t index_count = add_directory(children, index);
    const Inode inode = begin_inode(name, folder_type, number);
    inodes.put<uint32_t>(2 + std::ranges::count(children, folder_type, &Inode::type));  // Links.
    inodes.put<uint32_t>(directories.size() - start + 3);  // "." and ".." count, but are not stored.
    inodes.put<uint32_t>(Place(start).block);
    inodes.put<uint32_t>(parent != 0 ? parent : count + 1);
    inodes.put<uint16_t>(index_count);
    inodes.put<uint16_t>(Place(start).offset);
    inodes.put<uint32_t>(none);  // Extended attributes.
    inodes.put_bytes(index.bytes());
    return inode;
  }

 private:
  Inode begin_inode(std::string_view name, Type type, uint32_t number) {
    const Inode inode{name, type, number, Place(inodes.size())};
    inodes.put<uint16_t>(type + extended);
    inodes.put<uint16_t>(type == folder_type ? 0755 : 0644);
    inodes.put<uint64_t>(0);  // Owner, group and time.
    inodes.put<uint32_t>(number);
    return inode;
  }

  Inode add_file(std::string_view name, const File& file) {
    const Inode inode = begin_inode(name, file_type, ++count);
    inodes.put<uint64_t>(file.offset);
    inodes.put<uint64_t>(file.size);
    inodes.put<uint64_t>(0);  // Sparse bytes.
    // Links, fragment, offset in the fragment, extended attributes.
    for (const uint32_t value : {1U, none, 0U, none}) inodes.put<uint32_t>(value);
    for (uint64_t done = 0; done < file.size; done += block_bytes) {
      inodes.put<uint32_t>(plain_block | std::min(block_bytes, file.size - done));
    }
    return inode;
  }

  // Entries come in groups that share an inode block. The index names the first group of each directory
  // block, without which every lookup would read the folder from its start. Returns the index's length.
  uint16_t add_directory(std::span<const Inode> children, io::ByteWriter& index) {
    const uint64_t start = directories.size();
    uint32_t indexed_block = Place(start).block;
    uint16_t index_count = 0;
    while (!children.empty()) {
      const Inode& first = children[0];
      if (const Place here(directories.size()); here.block != indexed_block && index_count < 0xffff) {
        indexed_block = here.block;
        ++index_count;
        index.put<uint32_t>(directories.size() - start);
        index.put<uint32_t>(here.block);
        index.put<uint32_t>(first.name.size() - 1);
        index.put_bytes(io::as_bytes(first.name));
      }
      std::size_t length = 1;
      while (length < std::min(children.size(), max_group_entries) &&
             children[length].place.block == first.place.block &&
             children[length].number - first.number <= 0x7fff) {
        ++length;
      }
      directories.put<uint32_t>(length - 1);
      directories.put<uint32_t>(first.place.block);
      directories.put<uint32_t>(first.number);
      for (const Inode& child : children.first(length)) {
        directories.put<uint16_t>(child.place.offset);
        directories.put<uint16_t>(child.number - first.number);
        directories.put<uint16_t>(child.type);
        directories.put<uint16_t>(child.name.size() - 1);
        directories.put_bytes(io::as_bytes(child.name));
      }
      children = children.subspan(length);
    }
    return index_count;
  }
};

class SquashfsWriter final : public Writer {
 public:
  explicit SquashfsWriter(io::OutputFile& out) : out_(out) { out_.append_zeros(superblock_bytes); }

  uint64_t add(const Member& member) override {
    std::size_t part_bytes = 0;
    for (const char letter : member.name) {
      part_bytes = letter == '/' ? 0 : part_bytes + 1;
      if (part_bytes > max_part_bytes) {
        throw DataError(fmt::format("{}: the name is too long for SquashFS", member.name));
      }
    }
    files_.push_back({std::string(member.name), append_run(out_, member), member.size});
    return files_.back().offset;
  }

  void finish(std::size_t footer_bytes) override {
    // With "/" lowest, each folder's children come in the order that lookups count on.
    std::ranges::sort(files_, [](const File& a, const File& b) {
      const auto rank = [](unsigned char letter) { return letter == '/' ? 0 : letter; };
      return std::ranges::lexicographical_compare(a.name, b.name, {}, rank, rank);
    });
    Tables tables;
    const Place root = tables.add_folder("", files_, 0, 0).place;
    const uint64_t inode_table = append_table(tables.inodes.bytes());
    const uint64_t directory_table = append_table(tables.directories.bytes());
    const uint64_t id_block = append_table(io::Bytes(sizeof(uint32_t)));  // Root owns everything.
    const uint64_t id_table = out_.size();
    out_.append(io::bytes_of(std::vector{id_block}));

    io::ByteWriter super;
    super.put_bytes(io::as_bytes("hsqs"));
    super.put<uint32_t>(tables.count);
    super.put<uint32_t>(0);  // Time.
    super.put<uint32_t>(block_bytes);
    super.put<uint32_t>(0);  // Fragments.
    super.put<uint16_t>(1);  // gzip: every reader accepts the name, and no block uses it.
    super.put<uint16_t>(block_log);
    super.put<uint16_t>(0x0b1b);  // Nothing is compressed; no fragments; no extended attributes.
    super.put<uint16_t>(1);       // Owners.
    super.put<uint16_t>(4);       // Version 4.0.
    super.put<uint16_t>(0);
    super.put<uint64_t>((uint64_t{root.block} << 16) | root.offset);
    super.put<uint64_t>(out_.size());
    // Owners, extended attributes, inodes, directories, fragments (empty, but unsquashfs checks where),
    // export.
    for (const uint64_t table : {id_table, no_table, inode_table, directory_table, id_block, no_table}) {
      super.put<uint64_t>(table);
    }
    out_.rewrite_head(0, super.bytes());
    out_.append_zeros((sector_bytes - (out_.size() + footer_bytes) % sector_bytes) % sector_bytes);
  }

 private:
  uint64_t append_table(io::ByteSpan table) {
    const uint64_t start = out_.size();
    while (!table.empty()) {
      const std::size_t count = std::min<uint64_t>(table.size(), metadata_bytes);
      out_.append(io::bytes_of(std::vector{static_cast<uint16_t>(plain_metadata | count)}));
      out_.append(table.first(count));
      table = table.subspan(count);
    }
    return start;
  }

  io::OutputFile& out_;
  std::vector<File> files_;
};

}  // namespace

std::unique_ptr<Writer> make_squashfs_writer(io::OutputFile& out) {
  return std::make_unique<SquashfsWriter>(out);
}

}  // namespace lumi_pack::archive
