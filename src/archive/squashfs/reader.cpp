#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "archive/limits.hpp"
#include "archive/pool.hpp"
#include "archive/reader.hpp"

extern "C" {
#include <squashfuse.h>
}

namespace lumi_pack::archive {
namespace {

// libsquashfuse's view of a region. The library trusts every length and offset in an image, so each is
// checked here before the library gets it, and data blocks do not go through it at all.
class Image {
 public:
  explicit Image(const Region& region) : region_(region) {
    const io::Bytes used = region.read(offsetof(squashfs_super_block, bytes_used), sizeof(std::uint64_t));
    region.require(0, io::ByteReader(used).get<std::uint64_t>());
    const sqfs_err status = sqfs_init(&fs_, region.descriptor(), region.start());
    if (status == SQFS_BADVERSION) region.fail("is not of SquashFS version 4");
    if (status == SQFS_BADCOMP)
      region.fail("has a compression that this libsquashfuse lacks; use gzip or zstd");
    require(status == SQFS_OK);
    owner_.reset(&fs_);
#ifdef LUMI_PACK_WITHOUT_LZO
    if (fs_.sb.compression == LZO_COMPRESSION)
      region.fail("has LZO compression, which the self-contained wheel lacks; use gzip or zstd");
#endif
    require(std::has_single_bit(fs_.sb.block_size) && fs_.sb.block_size >= 4096 &&
            fs_.sb.block_size <= 1 << 20);
  }
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  void list(Contents& contents) { add(contents, "", sqfs_inode_root(&fs_), 0); }

  void stream(const Item& item, const io::Sink& sink) {
    reading_ = item.name;
    std::uint64_t size = item.size;
    sqfs_inode file = inode(item.address.at(0));
    require(S_ISREG(file.base.mode) && file.xtra.reg.file_size == size);
    sqfs_blocklist blocks;
    for (sqfs_blocklist_init(&fs_, &file, &blocks); blocks.remain > 0;) {
      require(sqfs_blocklist_next(&blocks) == SQFS_OK);
      const std::uint64_t count = std::min<std::uint64_t>(size, fs_.sb.block_size);
      const io::Bytes bytes = blocks.input_size == 0 ? io::Bytes(count) : block(blocks.block, blocks.header);
      require(bytes.size() == count);
      sink(bytes);
      size -= count;
    }
    if (size == 0) return;
    if (fragment_index_ != file.xtra.reg.frag_idx) {
      const squashfs_fragment_entry entry = fragment_of(file);
      fragment_ = block(entry.start_block, entry.size);
      fragment_index_ = file.xtra.reg.frag_idx;
    }
    require(file.xtra.reg.frag_off + size <= fragment_.size());
    sink(io::ByteSpan(fragment_).subspan(file.xtra.reg.frag_off, size));
  }

 private:
  void require(bool holds) const {
    if (holds) return;
    reading_.empty() ? region_.fail("is a damaged SquashFS image") : region_.fail(reading_, "is damaged");
  }

  // That the metadata block at `position` has at least so many bytes.
  void require_metadata(std::uint64_t position, std::size_t bytes) {
    auto known = metadata_sizes_.find(position);
    if (known == metadata_sizes_.end()) {
      sqfs_block* block = nullptr;
      std::size_t stored = 0;
      require(sqfs_md_block_read(&fs_, position, &stored, &block) == SQFS_OK);
      known = metadata_sizes_.emplace(position, block->size).first;
      sqfs_block_dispose(block);
    }
    require(bytes <= known->second);
  }

  sqfs_inode inode(sqfs_inode_id id) {
    require_metadata(fs_.sb.inode_table_start + (id >> 16), id & 0xffff);
    sqfs_inode found;
    require(sqfs_inode_get(&fs_, &found, id) == SQFS_OK);
    // The library adds the type to the stored mode, which may claim another.
    found.base.mode = sqfs_mode(found.base.inode_type);
    return found;
  }

  squashfs_fragment_entry fragment_of(const sqfs_inode& file) {
    squashfs_fragment_entry entry{};
    require(file.xtra.reg.frag_idx < fs_.sb.fragments);
    const std::uint64_t position = file.xtra.reg.frag_idx * sizeof entry;
    require_metadata(fs_.frag_table.blocks[position / SQUASHFS_METADATA_SIZE],
                     position % SQUASHFS_METADATA_SIZE + sizeof entry);
    require(sqfs_frag_entry(&fs_, &entry, file.xtra.reg.frag_idx) == SQFS_OK);
    return entry;
  }

  io::Bytes block(std::uint64_t position, std::uint32_t header) const {
    bool compressed = false;
    std::uint32_t stored_bytes = 0;
    sqfs_data_header(header, &compressed, &stored_bytes);
    require(stored_bytes <= fs_.sb.block_size);
    io::Bytes stored = region_.read(position, stored_bytes);
    if (!compressed) return stored;
    std::size_t size = fs_.sb.block_size;
    io::Bytes plain(size);
    require(fs_.decompressor(stored.data(), stored.size(), plain.data(), &size) == SQFS_OK);
    plain.resize(size);
    return plain;
  }

  // The offset if the file is one bare run, and otherwise its inode and a filler.
  Address address_of(sqfs_inode& file, sqfs_inode_id id) {
    const auto& place = file.xtra.reg;
    if (place.file_size == 0) return {0};
    if (place.frag_idx != SQUASHFS_INVALID_FRAG) {
      const squashfs_fragment_entry entry = fragment_of(file);
      const bool bare = (entry.size & SQUASHFS_COMPRESSED_BIT_BLOCK) != 0 &&
                        place.file_size < fs_.sb.block_size &&
                        place.frag_off + place.file_size <= (entry.size ^ SQUASHFS_COMPRESSED_BIT_BLOCK);
      return bare ? Address{entry.start_block + place.frag_off} : Address{id, 0};
    }
    sqfs_blocklist blocks;
    sqfs_blocklist_init(&fs_, &file, &blocks);
    for (std::uint64_t done = 0; done < place.file_size; done += fs_.sb.block_size) {
      require(sqfs_blocklist_next(&blocks) == SQFS_OK);
      const auto count = std::min<std::uint64_t>(place.file_size - done, fs_.sb.block_size);
      if (blocks.header != (count | SQUASHFS_COMPRESSED_BIT_BLOCK)) return {id, 0};
    }
    return {place.start_block};
  }

  void add(Contents& contents, const std::string& name, sqfs_inode_id id, std::size_t depth) {
    sqfs_inode found = inode(id);
    if (S_ISREG(found.base.mode)) {
      contents.add_file(name, found.xtra.reg.file_size, address_of(found, id));
    } else if (S_ISLNK(found.base.mode)) {
      std::string target(max_name_bytes + 1, '\0');
      std::size_t size = target.size();
      require(sqfs_readlink(&fs_, &found, target.data(), &size) == SQFS_OK);
      contents.add_symbolic_link(name, target.c_str());
    } else if (S_ISDIR(found.base.mode)) {
      require(folders_.insert(id).second);
      contents.add_folder(name);
      if (depth <= max_name_parts) add_children(contents, name.empty() ? "" : name + "/", found, depth + 1);
    } else {
      contents.add_unusable(name, "is not a regular file");
    }
  }

  void add_children(Contents& contents, const std::string& prefix, sqfs_inode& folder, std::size_t depth) {
    sqfs_dir cursor;
    require(sqfs_dir_open(&fs_, &folder, &cursor, 0) == SQFS_OK);
    if (cursor.total > 0) require_metadata(cursor.cur.block, cursor.cur.offset);
    sqfs_dir_entry entry;
    sqfs_dentry_init(&entry, part_.data());
    sqfs_err status = SQFS_OK;
    while (sqfs_dir_next(&fs_, &cursor, &entry, &status)) {
      add(contents, prefix + part_.substr(0, entry.name_size), entry.inode, depth);
    }
    require(status == SQFS_OK);
  }

  const Region& region_;
  std::string_view reading_;  // The file that damage is blamed on.
  sqfs fs_{};
  std::unique_ptr<sqfs, void (*)(sqfs*)> owner_{nullptr, sqfs_destroy};
  std::unordered_map<std::uint64_t, std::size_t> metadata_sizes_;
  std::unordered_set<sqfs_inode_id> folders_;      // Those listed, since an image could loop.
  std::string part_ = std::string(0x10001, '\0');  // As long as a directory can claim a name to be.
  std::optional<std::uint32_t> fragment_index_;    // Of the block last read, which neighbours share.
  io::Bytes fragment_;
};

class SquashfsReader final : public Reader {
 public:
  using Reader::Reader;

  void list(Contents& contents) const override { Image(region()).list(contents); }

 private:
  void decode(const Item& item, const io::Sink& sink) const override {
    images_.use(region(), [&](Image& image) { image.stream(item, sink); });
  }

  mutable Pool<Image> images_;
};

}  // namespace

std::unique_ptr<Reader> make_squashfs_reader(Region region) {
  return std::make_unique<SquashfsReader>(std::move(region));
}

}  // namespace lumi_pack::archive
